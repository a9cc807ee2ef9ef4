"""Whole pictures: one tree or both, alone or against the gold analysis."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from arcspan.document import Sentence, Tree, UsageError, normalise
from arcspan.drawing.canvas import GOLD, HIGHLIGHT, Figure, caption, stack
from arcspan.drawing.constituency import constituency_figure
from arcspan.drawing.dependency import Analysis, dependency_figure
from arcspan.drawing.marks import THRESHOLD, Marks, compare

DEPENDENCY, CONSTITUENCY = "dependency", "constituency"
NOTEBOOK_SENTENCES = 20
_GOLD_CAPTION = "Gold"


def dependency_svg(
    sentence: Sentence,
    *,
    gold: Sentence | None = None,
    highlight: Iterable[int] = (),
    threshold: float = THRESHOLD,
    enhanced: bool = False,
) -> str:
    """An arc diagram. `highlight` holds word ids; arcs and entities below `threshold` are dashed.

    With `enhanced`, it also shows how the graph in DEPS differs from the tree.
    """
    if enhanced:
        if gold is not None:
            raise UsageError("enhanced and gold cannot be combined: both draw below the words")
        _check_graph(sentence)
    ours, theirs = analyse([sentence], [] if gold is None else [gold])
    figures = _dependencies(ours, theirs, set(highlight), threshold, enhanced)
    return stack(figures).svg(sentence.text)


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
) -> str:
    """A phrase tree, or a part of one. `highlight` holds some of its nodes."""
    fills = {node.index: HIGHLIGHT for node in highlight}
    if gold is None:
        return constituency_figure(tree, Marks(), fills, threshold).svg(tree.text)
    tree, gold = tree if fills else _as_scored(tree), _as_scored(gold)
    [ours], [theirs] = compare([tree.sentence], [gold.sentence])
    figures = [constituency_figure(tree, ours, fills, threshold)]
    if ours.in_constituents or theirs.in_constituents:
        figures += [caption(_GOLD_CAPTION, GOLD), constituency_figure(gold, theirs, {}, 0)]
    return stack(figures).svg(tree.text)


def sentence_svg(
    sentence: Sentence, *, threshold: float = THRESHOLD, enhanced: bool = False
) -> str:
    """Each tree that the sentence has, one above the other."""
    if enhanced:
        _check_graph(sentence)
    return stack(draw(*analyse([sentence], []), None, threshold, enhanced)).svg(sentence.text)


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


def analyse(
    system: Sequence[Sentence], gold: Sequence[Sentence], pairs: Mapping[int, int] | None = None
) -> tuple[list[Analysis], list[Analysis]]:
    """The sentences of both sides, each with its differences. `gold` may be empty."""
    ours, theirs = compare(system, gold, pairs) if gold else ([Marks() for _ in system], [])
    return list(map(Analysis, system, ours)), list(map(Analysis, gold, theirs))


def draw(
    ours: Sequence[Analysis],
    theirs: Sequence[Analysis],
    only: str | None = None,
    threshold: float = THRESHOLD,
    enhanced: bool = False,
) -> list[Figure]:
    """The figures of one passage, followed by the gold ones where they differ.

    `only` names one kind of tree. A sentence with no tree at all is drawn as its words.
    """
    figures = []
    parsed = [each for each in ours if _gets_arc_diagram(each.sentence)]
    if parsed and only != CONSTITUENCY:
        comparable = [each for each in theirs if _gets_arc_diagram(each.sentence)]
        figures += _dependencies(parsed, comparable, (), threshold, enhanced)
    if only != DEPENDENCY and (trees := _constituents(ours, threshold)):
        figures += trees
        if any(each.marks.in_constituents for each in (*ours, *theirs)):
            gold_trees = _constituents(theirs, 0)
            figures += [caption(_GOLD_CAPTION, GOLD), *gold_trees] if gold_trees else []
    return figures


def _gets_arc_diagram(sentence: Sentence) -> bool:
    parsed = any(head is not None for head in sentence.columns.head)
    return parsed or sentence.brackets is None or bool(sentence.entities)


def _dependencies(
    ours: Sequence[Analysis],
    theirs: Sequence[Analysis],
    highlight: Collection[int],
    threshold: float,
    enhanced: bool,
) -> list[Figure]:
    differ = any(each.marks.in_dependencies for each in (*ours, *theirs))
    split_alike = not any(each.marks.words for each in (*ours, *theirs))
    if len(ours) == len(theirs) == 1 and split_alike:
        return [dependency_figure(ours[0], theirs[0], highlight, threshold)]
    figures = [dependency_figure(each, None, highlight, threshold, enhanced) for each in ours]
    if theirs and differ:
        figures += [caption(_GOLD_CAPTION, GOLD), *(dependency_figure(each) for each in theirs)]
    return figures


def _constituents(analyses: Sequence[Analysis], threshold: float) -> list[Figure]:
    return [
        constituency_figure(tree, marks, {}, threshold)
        for sentence, marks in analyses
        if (tree := sentence.constituency) is not None
    ]
