"""The arrows of an arc diagram: their styles and labels, and drawing them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from arcspan.document import Word
from arcspan.drawing.arc_layout import Arc
from arcspan.drawing.canvas import ENHANCED, FAINT, GOLD, PLAIN, TAG_SIZE, Canvas, Pen
from arcspan.drawing.graph import Changes, Edge
from arcspan.drawing.layers import Layer
from arcspan.drawing.lettering import shorten, text_width
from arcspan.drawing.marks import Marks, arc_confidence, confidence_line, relation_line

LEVEL, CORNER, ARROW = 21, 6, 7
HEAD_CHARACTERS = 14  # of a head that a label names


class Arrow(NamedTuple):
    """An edge with its style, its tool tip's lines and its `data-mark`."""

    edge: Edge
    pen: Pen
    label_pen: Pen
    tip: Sequence[str | None]
    mark: str


def tree_arrows(words: Iterable[Word], marks: Marks, threshold: float) -> Iterator[Arrow]:
    """The arcs into these words. A head that is missing, out of range or a self-loop gives none.

    The line shows whether the head differs, and the label whether the relation does.
    """
    for word in words:
        if word.head is None or not 0 <= word.head <= len(word.sentence) or word.head == word.id:
            continue
        index, confidence = word.index, arc_confidence(word)
        difference, skipped = marks.arcs.get(index), marks.skips(Layer.HEADS, index)
        doubtful = confidence is not None and confidence < threshold
        usual = GOLD._replace(bold=False) if difference and marks.gold else PLAIN
        pen = marks.pen(index in marks.heads, usual, doubtful, skipped)
        label, label_pen = marks.label(
            word.deprel or "", index in marks.relations, marks.skips(Layer.RELATIONS, index), usual
        )
        tip = [
            f"{word.text} ({word.id})",
            relation_line(word),
            confidence_line(confidence),
            difference,
        ]
        edge = Edge(index, word.head - 1 if word.head else None, label)
        mark = marks.names(bool(difference), doubtful, skipped=skipped)
        yield Arrow(edge, pen, label_pen, tip, mark)


def changed(arrow: Arrow, changes: Changes) -> Arrow:
    """A basic arc as it stands in the enhanced graph."""
    edge, pen, label_pen, tip, mark = arrow
    if label := changes.relabelled.get(edge.dependent):
        label_pen, line, name = ENHANCED, f"enhanced: {label}", "relabelled"
    elif edge.dependent in changes.dropped:
        pen = label_pen = FAINT._replace(dashed=pen.dashed)
        label, line, name = f"({edge.label})", "not in the enhanced graph", "basic-only"
    else:
        return arrow
    return Arrow(edge._replace(label=label), pen, label_pen, [*tip, line], f"{mark} {name}".strip())


def added(edge: Edge, words: Sequence[Word]) -> Arrow:
    word = words[edge.dependent]
    governor = "" if edge.head is None else f" of {words[edge.head].text} ({edge.head + 1})"
    tip = [f"{word.text} ({word.id})", f"enhanced: {edge.label}{governor}"]
    return Arrow(edge, ENHANCED._replace(bold=False), ENHANCED, tip, "enhanced")


def into_line(arrows: Sequence[Arrow], line: range, words: Sequence[Word]) -> list[Arrow]:
    """The arrows, which are in the order of their dependents, into the words of one line.

    One whose head is on another line comes straight down, as the root's does, and its label names
    the head. All such arrows into one word are drawn as one.
    """
    first, last = (
        bisect_left(arrows, at, key=lambda arrow: arrow.edge.dependent)
        for at in (line.start, line.stop)
    )
    kept: list[Arrow] = []
    upright: dict[int, int] = {}  # a word's place in `kept`
    for arrow in arrows[first:last]:
        dependent, head, label = arrow.edge
        if head is not None and head in line:
            kept.append(arrow)
            continue
        if head is not None:
            label = f"{label} of {shorten(words[head].text, HEAD_CHARACTERS)} ({head + 1})".strip()
        place = upright.setdefault(dependent, len(kept))
        if place < len(kept):
            label = f"{kept[place].edge.label}; {label}"
            arrow = kept[place]._replace(tip=[*kept[place].tip, *arrow.tip[1:]])
        kept[place : place + 1] = [arrow._replace(edge=arrow.edge._replace(label=label))]
    return kept


def unrouted(arrows: Iterable[Arrow], line: range) -> list[Arc]:
    """The arrows' arcs, with words counted from the start of the line."""
    return [
        Arc(
            edge.dependent - line.start,
            edge.head - line.start if edge.head is not None and edge.head in line else None,
            text_width(edge.label, TAG_SIZE, label_pen.bold),
        )
        for edge, _, label_pen, _, _ in arrows
    ]


def arcs_height(arcs: Sequence[Arc]) -> int:
    return max((arc.level * LEVEL + TAG_SIZE + 4 for arc in arcs), default=0)


def draw_arcs(
    canvas: Canvas,
    arrows: Sequence[Arrow],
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
        head = 0 if edge.head is None else edge.head + 1
        with canvas.group(tip, arc=edge.dependent + 1, head=head, mark=mark):
            canvas.line(f"{path}L{point(end, neck)}", pen)
            canvas.arrowhead(end, base, neck, pen)
            middle = sum(centres[at] + offset for at, offset in arc.label_between) / 2
            baseline = y - 4 if outward < 0 else y + TAG_SIZE + 1
            canvas.text(middle, baseline, edge.label, TAG_SIZE, label_pen)
