"""A dependency tree as an arc diagram."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from arcspan.document import Sentence, Word
from arcspan.drawing.arc_layout import Arc, lay_out
from arcspan.drawing.canvas import FAINT, GOLD, HIGHLIGHT, TAG_SIZE, WORD_SIZE, Canvas, Figure
from arcspan.drawing.lettering import is_right_to_left, text_width
from arcspan.drawing.marks import (
    THRESHOLD,
    Marks,
    arc_confidence,
    confidence_line,
    relation_line,
    word_tip,
)

LEVEL, CORNER, ARROW = 21, 6, 7
WORD_ROW, TAG_ROW, TOKEN_ROW = 25, 15, 22


class Analysis(NamedTuple):
    sentence: Sentence
    marks: Marks


def dependency_figure(
    shown: Analysis,
    gold: Analysis | None = None,
    highlight: Collection[int] = (),
    threshold: float = THRESHOLD,
) -> Figure:
    """Draw the arcs above the words, and below them the arcs and tags in which `gold` differs.

    `gold` must have the same words.
    """
    sentence, marks = shown
    words = sentence.words
    gold_tags = {i: _tag(Word(gold.sentence, i)) for i in gold.marks.tags} if gold else {}
    above = _arcs(words, marks)
    below = _arcs((Word(gold.sentence, i) for i in gold.marks.arcs), gold.marks) if gold else []
    widths = [
        max(
            text_width(word.text, WORD_SIZE, word.index in marks.words),
            text_width(_tag(word), TAG_SIZE, word.index in marks.tags),
            text_width(gold_tags.get(word.index, ""), TAG_SIZE, bold=True),
        )
        for word in words
    ]
    for start, end, form, *_ in sentence.multiwords:
        share = text_width(form, TAG_SIZE) / (end - start)
        widths[start:end] = [max(width, share) for width in widths[start:end]]
    centres, width = lay_out(widths, [above, below])

    top = _height(above)
    tag_rows = any(map(_tag, words)) + bool(gold_tags)
    tokens_top = top + WORD_ROW + TAG_ROW * tag_rows
    bottom = tokens_top + TOKEN_ROW * bool(sentence.multiwords)
    canvas = Canvas(width, bottom + _height(below), is_right_to_left(sentence.columns.form))
    for word, x, column in zip(words, centres, widths, strict=True):
        index, highlighted = word.index, word.id in highlight
        tip = [*word_tip(word), marks.words.get(index) or marks.tags.get(index)]
        names = marks.names(index in marks.words or index in marks.tags, highlighted=highlighted)
        with canvas.group(tip, word=word.id, mark=names):
            if highlighted:
                canvas.patch(x, top + 2, column + 6, WORD_ROW - 4, HIGHLIGHT)
            canvas.text(x, top + 18, word.text, WORD_SIZE, marks.pen(index in marks.words))
            baseline = top + WORD_ROW + TAG_SIZE
            pen = marks.pen(index in marks.tags, FAINT)
            canvas.text(x, baseline, _tag(word), TAG_SIZE, pen)
            canvas.text(x, baseline + TAG_ROW, gold_tags.get(index, ""), TAG_SIZE, GOLD)
    for start, end, form, *_ in sentence.multiwords:
        left, right = centres[start] - widths[start] / 2, centres[end - 1] + widths[end - 1] / 2
        with canvas.group([f"{form} ({start + 1}-{end})"], token=f"{start + 1}-{end}"):
            corners = (left, 0), (left, 4), (right, 4), (right, 0)
            canvas.line("M" + "L".join(canvas.point(x, tokens_top + y) for x, y in corners), FAINT)
            canvas.text((left + right) / 2, tokens_top + 17, form, TAG_SIZE, FAINT)
    _draw_arcs(canvas, shown, above, centres, top, -1, threshold)
    if gold:
        _draw_arcs(canvas, gold, below, centres, bottom + 2, 1, 0)
    return canvas.figure()


def _tag(word: Word) -> str:
    return word.upos or word.xpos or ""


def _arcs(words: Iterable[Word], marks: Marks) -> list[Arc]:
    """The arcs into these words. A head that is missing, out of range or a self-loop gives none."""
    return [
        Arc(
            word.index,
            word.head - 1 if word.head else None,
            text_width(word.deprel or "", TAG_SIZE, word.index in marks.arcs),
        )
        for word in words
        if word.head is not None and 0 <= word.head <= len(word.sentence) and word.head != word.id
    ]


def _height(arcs: Sequence[Arc]) -> int:
    return max((arc.level * LEVEL + TAG_SIZE + 4 for arc in arcs), default=0)


def _draw_arcs(
    canvas: Canvas,
    analysis: Analysis,
    arcs: Sequence[Arc],
    centres: Sequence[float],
    base: float,
    outward: int,
    threshold: float,
) -> None:
    """Draw arcs from the line `base`: upward if `outward` is -1, and downward if it is 1."""
    sentence, marks = analysis
    point = canvas.point
    for arc in arcs:
        word = Word(sentence, arc.dependent)
        confidence, difference = arc_confidence(word), marks.arcs.get(word.index)
        doubtful = confidence is not None and confidence < threshold
        pen = marks.pen(bool(difference), doubtful=doubtful)
        end = centres[word.index] + arc.ports[word.index]
        y, neck = base + outward * arc.level * LEVEL, base + outward * ARROW
        if arc.head is None:
            path = f"M{point(end, y)}"
        else:
            start = centres[arc.head] + arc.ports[arc.head]
            turn, bend = CORNER if start < end else -CORNER, y - outward * CORNER
            path = (
                f"M{point(start, base)}L{point(start, bend)}"
                f"Q{point(start, y)} {point(start + turn, y)}L{point(end - turn, y)}"
                f"Q{point(end, y)} {point(end, bend)}"
            )
        tip = [
            f"{word.text} ({word.id})",
            relation_line(word),
            confidence_line(confidence),
            difference,
        ]
        names = marks.names(bool(difference), doubtful)
        with canvas.group(tip, arc=word.id, head=word.head, mark=names):
            canvas.line(f"{path}L{point(end, neck)}", pen)
            canvas.arrowhead(end, base, neck, pen)
            middle = sum(centres[at] + offset for at, offset in arc.label_between) / 2
            baseline = y - 4 if outward < 0 else y + TAG_SIZE + 1
            canvas.text(middle, baseline, word.deprel or "", TAG_SIZE, pen)
