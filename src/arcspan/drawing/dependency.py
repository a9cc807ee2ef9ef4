"""A dependency tree as an arc diagram."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from arcspan.document import Sentence, Span, Word
from arcspan.drawing.arc_layout import Arc, lay_out
from arcspan.drawing.canvas import (
    BAND,
    ENHANCED,
    FAINT,
    GOLD,
    HIGHLIGHT,
    TAG_SIZE,
    WORD_SIZE,
    Canvas,
    Figure,
    Pen,
)
from arcspan.drawing.graph import Changes, Edge, graph_changes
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
WORD_ROW, TAG_ROW, ENTITY_ROW, TOKEN_ROW = 25, 15, 23, 22


class Analysis(NamedTuple):
    sentence: Sentence
    marks: Marks


class _Arrow(NamedTuple):
    """An edge with its style, its tool tip's lines and its `data-mark`."""

    edge: Edge
    pen: Pen
    label_pen: Pen
    tip: Sequence[str | None]
    mark: str


def dependency_figure(
    shown: Analysis,
    gold: Analysis | None = None,
    highlight: Collection[int] = (),
    threshold: float = THRESHOLD,
    enhanced: bool = False,
) -> Figure:
    """Draw the arcs above the words, and below them the tags and the entities.

    Lower still is what `gold`, which must have the same words, has instead, or with `enhanced`
    the arcs that the enhanced graph adds.
    """
    sentence, marks = shown
    words = sentence.words
    gold_tags = {i: _tag(Word(gold.sentence, i)) for i in gold.marks.tags} if gold else {}
    upper, lower = list(_tree_arrows(words, marks, threshold)), []
    bands = [(sentence.entities, marks, threshold)]
    if gold:
        lower = list(_tree_arrows((Word(gold.sentence, i) for i in gold.marks.arcs), gold.marks, 0))
        missed = [each for each in gold.sentence.entities if each.start in gold.marks.entities]
        bands.append((missed, gold.marks, 0))
    elif enhanced:
        changes = graph_changes(sentence)
        upper = [_changed(arrow, changes) for arrow in upper]
        lower = [_added(edge, words) for edge in changes.added if edge.head != edge.dependent]
    bands = [band for band in bands if band[0]]
    above, below = _arcs(upper), _arcs(lower)
    widths = [
        max(
            text_width(word.text, WORD_SIZE, word.index in marks.words),
            text_width(_tag(word), TAG_SIZE, word.index in marks.tags),
            text_width(gold_tags.get(word.index, ""), TAG_SIZE, bold=True),
        )
        for word in words
    ]
    for start, end, form, *_ in sentence.multiwords:
        _widen(widths, start, end, text_width(form, TAG_SIZE))
    for entities, side, _ in bands:
        for entity in entities:
            needed = text_width(entity.type or "", TAG_SIZE, entity.start in side.entities)
            _widen(widths, entity.start, entity.end, needed)
    centres, width = lay_out(widths, [above, below])

    def extent(start: int, end: int) -> tuple[float, float]:
        return centres[start] - widths[start] / 2, centres[end - 1] + widths[end - 1] / 2

    top = _height(above)
    tag_rows = any(map(_tag, words)) + bool(gold_tags)
    bands_top = top + WORD_ROW + TAG_ROW * tag_rows
    tokens_top = bands_top + ENTITY_ROW * len(bands)
    bottom = tokens_top + TOKEN_ROW * bool(sentence.multiwords)
    canvas = Canvas(width, bottom + _height(below), is_right_to_left(sentence.columns.form))
    for word, x, column in zip(words, centres, widths, strict=True):
        index, highlighted = word.index, word.id in highlight
        tip = [*word_tip(word), marks.words.get(index) or marks.tags.get(index)]
        if enhanced and word.deps:
            tip.append(f"enhanced: {word.deps}")
        names = marks.names(index in marks.words or index in marks.tags, highlighted=highlighted)
        with canvas.group(tip, word=word.id, mark=names):
            if highlighted:
                canvas.patch(x, top + 2, column + 6, WORD_ROW - 4, HIGHLIGHT)
            canvas.text(x, top + 18, word.text, WORD_SIZE, marks.pen(index in marks.words))
            baseline = top + WORD_ROW + TAG_SIZE
            pen = marks.pen(index in marks.tags, FAINT)
            canvas.text(x, baseline, _tag(word), TAG_SIZE, pen)
            canvas.text(x, baseline + TAG_ROW, gold_tags.get(index, ""), TAG_SIZE, GOLD)
    for row, (entities, side, least) in enumerate(bands):
        for entity in entities:
            place = *extent(entity.start, entity.end), bands_top + ENTITY_ROW * row + 2
            _draw_entity(canvas, entity, place, side, least)
    for start, end, form, *_ in sentence.multiwords:
        left, right = extent(start, end)
        with canvas.group([f"{form} ({start + 1}-{end})"], token=f"{start + 1}-{end}"):
            corners = (left, 0), (left, 4), (right, 4), (right, 0)
            canvas.line("M" + "L".join(canvas.point(x, tokens_top + y) for x, y in corners), FAINT)
            canvas.text((left + right) / 2, tokens_top + 17, form, TAG_SIZE, FAINT)
    _draw_arcs(canvas, upper, above, centres, top, -1)
    _draw_arcs(canvas, lower, below, centres, bottom + 2, 1)
    return canvas.figure()


def _tag(word: Word) -> str:
    return word.upos or word.xpos or ""


def _widen(widths: list[float], start: int, end: int, needed: float) -> None:
    widths[start:end] = [max(width, needed / (end - start)) for width in widths[start:end]]


def _draw_entity(
    canvas: Canvas, entity: Span, place: tuple[float, float, float], marks: Marks, threshold: float
) -> None:
    """A band with the entity's type. `place` holds its left, right and top."""
    left, right, top = place
    difference = marks.entities.get(entity.start)
    doubtful = entity.confidence is not None and entity.confidence < threshold
    pen, names = marks.pen(bool(difference), FAINT), marks.names(bool(difference), doubtful)
    tip = [entity.text, f"entity: {entity.type}", confidence_line(entity.confidence), difference]
    with canvas.group(tip, entity=f"{entity.start + 1}-{entity.end}", mark=names):
        canvas.patch((left + right) / 2, top, right - left + 6, ENTITY_ROW - 6, BAND, doubtful)
        canvas.text((left + right) / 2, top + 12.5, entity.type or "", TAG_SIZE, pen)


def _tree_arrows(words: Iterable[Word], marks: Marks, threshold: float) -> Iterator[_Arrow]:
    """The arcs into these words. A head that is missing, out of range or a self-loop gives none."""
    for word in words:
        if word.head is None or not 0 <= word.head <= len(word.sentence) or word.head == word.id:
            continue
        confidence, difference = arc_confidence(word), marks.arcs.get(word.index)
        doubtful = confidence is not None and confidence < threshold
        pen = marks.pen(bool(difference), doubtful=doubtful)
        tip = [
            f"{word.text} ({word.id})",
            relation_line(word),
            confidence_line(confidence),
            difference,
        ]
        edge = Edge(word.index, word.head - 1 if word.head else None, word.deprel or "")
        yield _Arrow(edge, pen, pen, tip, marks.names(bool(difference), doubtful))


def _changed(arrow: _Arrow, changes: Changes) -> _Arrow:
    """A basic arc as it stands in the enhanced graph."""
    edge, pen, label_pen, tip, mark = arrow
    if label := changes.relabelled.get(edge.dependent):
        label_pen, line, name = ENHANCED, f"enhanced: {label}", "relabelled"
    elif edge.dependent in changes.dropped:
        pen = label_pen = FAINT._replace(dashed=pen.dashed)
        label, line, name = f"({edge.label})", "not in the enhanced graph", "basic-only"
    else:
        return arrow
    return _Arrow(
        edge._replace(label=label), pen, label_pen, [*tip, line], f"{mark} {name}".strip()
    )


def _added(edge: Edge, words: Sequence[Word]) -> _Arrow:
    word = words[edge.dependent]
    governor = "" if edge.head is None else f" of {words[edge.head].text} ({edge.head + 1})"
    tip = [f"{word.text} ({word.id})", f"enhanced: {edge.label}{governor}"]
    return _Arrow(edge, ENHANCED._replace(bold=False), ENHANCED, tip, "enhanced")


def _arcs(arrows: Iterable[_Arrow]) -> list[Arc]:
    return [
        Arc(edge.dependent, edge.head, text_width(edge.label, TAG_SIZE, label_pen.bold))
        for edge, _, label_pen, _, _ in arrows
    ]


def _height(arcs: Sequence[Arc]) -> int:
    return max((arc.level * LEVEL + TAG_SIZE + 4 for arc in arcs), default=0)


def _draw_arcs(
    canvas: Canvas,
    arrows: Sequence[_Arrow],
    arcs: Sequence[Arc],
    centres: Sequence[float],
    base: float,
    outward: int,
) -> None:
    """Draw arcs from the line `base`: upward if `outward` is -1, and downward if it is 1."""
    point = canvas.point
    for (edge, pen, label_pen, tip, mark), arc in zip(arrows, arcs, strict=True):
        end = centres[arc.dependent] + arc.ports[arc.dependent]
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
        head = 0 if arc.head is None else arc.head + 1
        with canvas.group(tip, arc=arc.dependent + 1, head=head, mark=mark):
            canvas.line(f"{path}L{point(end, neck)}", pen)
            canvas.arrowhead(end, base, neck, pen)
            middle = sum(centres[at] + offset for at, offset in arc.label_between) / 2
            baseline = y - 4 if outward < 0 else y + TAG_SIZE + 1
            canvas.text(middle, baseline, edge.label, TAG_SIZE, label_pen)
