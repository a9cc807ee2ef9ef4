"""A constituency tree as a picture: a row for each depth, and a column for each word."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate

from arcspan.document import Tree, Word
from arcspan.document.sentiment import CLASSES, NAMES, is_sentiment_tree
from arcspan.drawing.canvas import FAINT, HIGHLIGHT, PLAIN, TAG_SIZE, WORD_SIZE, Canvas, Figure
from arcspan.drawing.lettering import MOST_CHARACTERS, is_right_to_left, shorten, text_width
from arcspan.drawing.marks import (
    THRESHOLD,
    Marks,
    confidence_line,
    word_tip,
)

LABEL_SIZE = 13
LABEL_ROW, WORD_ROW, GAP = 19, 22, 12
LEAST_PATCH = 18
LEAST_DROP, MOST_DROP, SLOPE = 22, 90, 0.13  # the height of the branches between two rows
# From very negative to very positive: red, through white, to blue.
SENTIMENT_COLOURS = ("#f08a73", "#fbd0bd", "#ffffff", "#c6e0f2", "#7db6e0")
_KEY_SIZE, _KEY_HEIGHT, _PADDING, _GAP = TAG_SIZE + 1, 18, 12, 4


@dataclass(slots=True)
class _Box:
    """The space that a subtree takes. `left` is relative to its parent until the layout ends."""

    tree: Tree
    depth: int
    own_width: float
    children: list[_Box] = field(default_factory=list)
    width: float = 0
    left: float = 0
    centre: float = 0
    top: float = 0

    @property
    def x(self) -> float:
        return self.left + self.centre


def constituency_figure(
    tree: Tree, marks: Marks, fills: Mapping[int, str], threshold: float = THRESHOLD
) -> Figure:
    """`fills` gives background colours to some nodes, indexed as in `Brackets.walk`.

    The other nodes of a sentiment tree get the colours of their labels.
    """
    if not tree.label and tree.index not in fills and len(below := tree.children) == 1:
        tree = below[0]  # skip the unlabelled outer bracket that some treebanks have
    fills = {**sentiment_fills(tree), **fills}
    boxes = _lay_out(tree, marks)
    height = max(box.top for box in boxes) + LABEL_ROW + WORD_ROW
    forms = tree.sentence.columns.form[slice(*tree.span)]
    canvas = Canvas(boxes[0].width, height, is_right_to_left(forms))
    above: list[_Box] = []
    for box in boxes:
        del above[box.depth :]
        _draw_node(canvas, box, above[-1] if above else None, marks, fills, threshold)
        above.append(box)
    return canvas.figure()


def _lay_out(tree: Tree, marks: Marks) -> list[_Box]:
    """The boxes in preorder, with `left` measured in the whole figure."""
    boxes: list[_Box] = []
    above: list[_Box] = []
    for node, depth in tree.walk():
        index, bold = node.index, node.index in marks.nodes
        width = text_width(node.label, TAG_SIZE if index < 0 else LABEL_SIZE, bold)
        if index < 0:
            width = max(width, text_width(node.words[0].text, WORD_SIZE, ~index in marks.words))
        boxes.append(_Box(node, depth, width))
        above[depth:] = boxes[-1:]
        if depth:
            above[depth - 1].children.append(boxes[-1])
    for box in reversed(boxes):
        edge = 0.0
        for child in box.children:
            child.left, edge = edge, edge + child.width + GAP
        middle = sum(child.x for child in box.children) / max(len(box.children), 1)
        box.centre = max(middle, box.own_width / 2)
        for child in box.children:
            child.left += box.centre - middle
        box.width = max(edge - GAP + box.centre - middle, box.centre + box.own_width / 2)
    for box in boxes:
        for child in box.children:
            child.left += box.left
    _set_tops(boxes)
    return boxes


def _set_tops(boxes: list[_Box]) -> None:
    """Leave more space under a row with wide branches, so that they stay apart."""
    drops: list[float] = [LEAST_DROP] * (max(box.depth for box in boxes) + 1)
    for box in boxes:
        if box.children:
            reach = max(box.x - box.children[0].x, box.children[-1].x - box.x)
            drops[box.depth] = max(drops[box.depth], min(round(reach * SLOPE), MOST_DROP))
    tops = list(accumulate((LABEL_ROW + drop for drop in drops), initial=0))
    for box in boxes:
        box.top = tops[box.depth]


def _draw_node(
    canvas: Canvas,
    box: _Box,
    parent: _Box | None,
    marks: Marks,
    fills: Mapping[int, str],
    threshold: float,
) -> None:
    node, x, top = box.tree, box.x, box.top
    index, (start, end) = node.index, node.span
    difference, fill = marks.nodes.get(index), fills.get(index)
    doubtful = node.confidence is not None and node.confidence < threshold
    word = Word(node.sentence, start) if index < 0 else None
    if word is None:
        text = shorten(node.sentence.spell(start, min(end, start + MOST_CHARACTERS)))
        tip, split = [node.label, text, confidence_line(node.confidence), difference], None
    else:
        split = marks.words.get(start)
        tip = [*word_tip(word), split or difference]
    names = marks.names(bool(difference or split), doubtful, fill == HIGHLIGHT)
    with canvas.group(tip, word=word and word.id, span=f"{start + 1}-{end}", mark=names):
        if parent is not None:
            joint = parent.top + (LABEL_ROW if parent.tree.label else LABEL_ROW / 2)
            foot = top if node.label or word else top + LABEL_ROW / 2
            pen = marks.pen(bool(difference) and word is None, doubtful=doubtful)
            canvas.line(f"M{canvas.point(parent.x, joint)}L{canvas.point(x, foot)}", pen)
        tagged = bool(node.label)
        if fill:
            height = LABEL_ROW - 2 if word is None else WORD_ROW + (LABEL_ROW - 4) * tagged
            canvas.patch(x, top + 1, max(box.own_width + 6, LEAST_PATCH), height, fill)
        if word is None:
            canvas.text(x, top + 14, node.label, LABEL_SIZE, marks.pen(bool(difference)))
        else:
            pen = marks.pen(bool(difference), FAINT if fill in (None, HIGHLIGHT) else PLAIN)
            canvas.text(x, top + 13, node.label, TAG_SIZE, pen)
            pen = marks.pen(bool(split), PLAIN)
            canvas.text(x, top + 17 + 15 * tagged, word.text, WORD_SIZE, pen)


def sentiment_fills(tree: Tree) -> dict[int, str]:
    """The colour of each labelled node of a sentiment tree. Empty for any other tree."""
    if not is_sentiment_tree(tree.sentence.brackets):
        return {}
    nodes = (node for node in tree.subtrees() if node.label in CLASSES)
    return {node.index: SENTIMENT_COLOURS[CLASSES[node.label]] for node in nodes}


def sentiment_legend() -> Figure:
    """The legend of a sentiment tree's colours."""
    texts = [f"{number} {name}" for number, name in enumerate(NAMES)]
    widths = [text_width(text, _KEY_SIZE, False) + _PADDING for text in texts]
    canvas, left = Canvas(sum(widths) + _GAP * (len(texts) - 1), _KEY_HEIGHT), 0.0
    for text, width, colour in zip(texts, widths, SENTIMENT_COLOURS, strict=True):
        canvas.patch(left + width / 2, 0, width, _KEY_HEIGHT, colour)
        canvas.text(left + width / 2, 13, text, _KEY_SIZE)
        left += width + _GAP
    return canvas.figure()
