"""Whole pictures: one tree or both, alone or against the gold analysis."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from arcspan.document import Sentence, Tree, UsageError, normalise
from arcspan.drawing.canvas import FAINT, GOLD, HIGHLIGHT, Figure, caption, stack
from arcspan.drawing.comparison import Comparison, compare
from arcspan.drawing.constituency import constituency_figures
from arcspan.drawing.dependency import dependency_figures
from arcspan.drawing.layers import CONSTITUENCY, DEPENDENCY, Coverage, Layer, gets_arc_diagram
from arcspan.drawing.marks import THRESHOLD, Analysis, Marks

NOTEBOOK_SENTENCES = 20
LEAST_WIDTH = 400


class Style(NamedTuple):
    """`only` names one kind of tree. Figures wider than `width` pixels are wrapped."""

    only: str | None = None
    threshold: float = THRESHOLD
    enhanced: bool = False
    width: int | None = None


def dependency_svg(
    sentence: Sentence,
    *,
    gold: Sentence | None = None,
    highlight: Iterable[int] = (),
    threshold: float = THRESHOLD,
    enhanced: bool = False,
    width: int | None = None,
) -> str:
    """An arc diagram. `highlight` holds word ids; arcs and entities below `threshold` are dashed.

    With `enhanced`, it also shows how the graph in DEPS differs from the tree. A diagram wider
    than `width` pixels is broken into lines.
    """
    if enhanced:
        if gold is not None:
            raise UsageError("enhanced and gold cannot be combined: both draw below the words")
        _check_graph(sentence)
    style = Style(DEPENDENCY, threshold, enhanced, checked_width(width))
    if gold is None:
        figures = _dependencies([Analysis(sentence, Marks())], [], set(highlight), style)
    else:
        found = compare([sentence], [gold], Coverage.of([sentence], [gold], DEPENDENCY))
        figures = _dependencies(found.system, found.gold, set(highlight), style)
        figures += _gap_note(found, style.width)
    return stack(figures).svg(sentence.text)


def checked_width(width: int | None) -> int | None:
    """0 and None both stand for no wrapping."""
    if width and width < LEAST_WIDTH:
        raise UsageError(f"the width must be at least {LEAST_WIDTH} pixels, or 0 for no wrapping")
    return width or None


def _gap_note(found: Comparison, width: int | None) -> list[Figure]:
    return [caption(line, FAINT, width)] if (line := found.gap_line()) else []


def _check_graph(sentence: Sentence) -> None:
    if any(sentence.columns.head) and not any(sentence.columns.deps):
        raise UsageError(
            "the sentence has no enhanced dependencies to draw: parse it with enhanced=True, or "
            "pass it to arcspan.enhanced.enhance"
        )


def constituency_svg(
    tree: Tree,
    *,
    gold: Tree | None = None,
    highlight: Iterable[Tree] = (),
    threshold: float = THRESHOLD,
    width: int | None = None,
) -> str:
    """A phrase tree, or a part of one. `highlight` holds some of its nodes.

    A tree wider than `width` pixels is cut into parts.
    """
    fills, width = {node.index: HIGHLIGHT for node in highlight}, checked_width(width)
    if gold is None:
        return stack(constituency_figures(tree, Marks(), fills, threshold, width)).svg(tree.text)
    tree, gold = tree if fills else _as_scored(tree), _as_scored(gold)
    sides = [tree.sentence], [gold.sentence]
    found = compare(*sides, Coverage.of(*sides, CONSTITUENCY))
    ours, theirs = found.system[0].marks, found.gold[0].marks
    figures = constituency_figures(tree, ours, fills, threshold, width)
    if ours.in_constituents or theirs.in_constituents:
        figures += _headed(caption("Gold", GOLD), constituency_figures(gold, theirs, {}, 0, width))
    return stack(figures + _gap_note(found, width)).svg(tree.text)


def sentence_svg(
    sentence: Sentence,
    *,
    threshold: float = THRESHOLD,
    enhanced: bool = False,
    width: int | None = None,
) -> str:
    """Each tree that the sentence has, one above the other."""
    if enhanced:
        _check_graph(sentence)
    style = Style(None, threshold, enhanced, checked_width(width))
    return stack(draw([Analysis(sentence, Marks())], [], style)).svg(sentence.text)


def notebook_html(sentences: Sequence[Sentence]) -> str:
    """The first sentences of a document, as a notebook shows them."""
    parts = [
        f'<div style="overflow-x:auto;margin-bottom:.5em">{sentence_svg(sentence)}</div>'
        for sentence in sentences[:NOTEBOOK_SENTENCES]
    ]
    if len(sentences) > NOTEBOOK_SENTENCES:
        parts.append(f"<p>The first {NOTEBOOK_SENTENCES} of {len(sentences):,} sentences.</p>")
    # Without the class, MathJax would set the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _as_scored(tree: Tree) -> Tree:
    """Strip a whole tree of traces and function tags. A subtree is returned unchanged."""
    return tree if tree.index else normalise(tree.sentence).constituency or tree


def draw(ours: Sequence[Analysis], theirs: Sequence[Analysis], style: Style) -> list[Figure]:
    """The figures of one passage, followed by the gold ones where they differ.

    `theirs` may be empty. A sentence with no tree at all is drawn as its words.
    """
    marks = [each.marks for each in (*ours, *theirs)]
    trees_show_breaks = Layer.PHRASES not in marks[0].skipped
    figures = []
    if style.only != CONSTITUENCY and (
        any(gets_arc_diagram(each.sentence) for each in ours)
        or any(each.in_columns or (each.in_breaks and not trees_show_breaks) for each in marks)
    ):
        needed = not trees_show_breaks or any(gets_arc_diagram(each.sentence) for each in theirs)
        figures += _dependencies(ours, theirs if needed else [], (), style)
    if style.only != DEPENDENCY and (trees := _constituents(ours, style)):
        if theirs and not trees_show_breaks:
            trees = _headed(caption("Not compared: the gold has no phrase tree."), trees)
        figures += trees
        if any(each.in_constituents for each in marks):
            figures += _headed(
                caption("Gold", GOLD), _constituents(theirs, style._replace(threshold=0))
            )
    return figures


def _headed(heading: Figure, figures: list[Figure]) -> list[Figure]:
    """The heading joins the first figure, so that no page break comes between them."""
    return [stack([heading, figures[0]]), *figures[1:]] if figures else []


def _in_turn(
    analyses: Sequence[Analysis], draw_one: Callable[[Analysis], list[Figure]]
) -> list[Figure]:
    """The figures of each sentence, and a line at each break that the other side lacks."""
    figures = []
    for each in analyses:
        figures += (own := draw_one(each))
        if own and each.marks.extra_break:
            text = f"Sentence break that the {'system' if each.marks.gold else 'gold'} lacks"
            figures[-1] = stack([own[-1], caption(text, each.marks.pen(True))])
    return figures


def _dependencies(
    ours: Sequence[Analysis], theirs: Sequence[Analysis], highlight: Collection[int], style: Style
) -> list[Figure]:
    _, threshold, enhanced, width = style
    if theirs and not any(each.marks.in_breaks for each in (*ours, *theirs)):
        return dependency_figures(ours[0], theirs[0], highlight, threshold, False, width)
    figures = _in_turn(
        ours, lambda each: dependency_figures(each, None, highlight, threshold, enhanced, width)
    )
    expected = _in_turn(theirs, lambda each: dependency_figures(each, threshold=0, width=width))
    return figures + _headed(caption("Gold", GOLD), expected)


def _constituents(analyses: Sequence[Analysis], style: Style) -> list[Figure]:
    def draw_one(each: Analysis) -> list[Figure]:
        if (tree := each.sentence.constituency) is None:
            return []
        return constituency_figures(tree, each.marks, {}, style.threshold, style.width)

    return _in_turn(analyses, draw_one)
