"""A constituency tree as a picture: a row for each depth, and a column for each word."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf

from arcspan.document import Tree, Word
from arcspan.document.sentiment import CLASSES, NAMES, is_sentiment_tree
from arcspan.drawing.canvas import (
    BAND,
    FAINT,
    HIGHLIGHT,
    MARGIN,
    PLAIN,
    TAG_SIZE,
    WORD_SIZE,
    Canvas,
    Figure,
    caption,
    stack,
)
from arcspan.drawing.layers import Layer
from arcspan.drawing.lettering import MOST_CHARACTERS, is_right_to_left, shorten, text_width
from arcspan.drawing.marks import THRESHOLD, Label, Marks, confidence_line, word_tip
from arcspan.drawing.tree_layout import LABEL_ROW, Box, lay_out_parts

LABEL_SIZE = 13
WORD_ROW = 22
LEAST_PATCH = 18
# From very negative to very positive: red, through white, to blue.
SENTIMENT_COLOURS = ("#f08a73", "#fbd0bd", "#ffffff", "#c6e0f2", "#7db6e0")
_KEY_SIZE, _KEY_HEIGHT, _PADDING, _GAP = TAG_SIZE + 1, 18, 12, 4
_PART_WIDTH, _PART_ROW = 58, 18  # of the patch with a part's number
_END_CHARACTERS = 10  # of the first and the last word, where they stand for a part


def constituency_figures(
    tree: Tree,
    marks: Marks,
    fills: Mapping[int, str],
    threshold: float = THRESHOLD,
    width: int | None = None,
) -> list[Figure]:
    """A figure for each part of at most `width`, or one for the whole tree.

    `fills` gives background colours to some nodes, indexed as in `Brackets.walk`. The other nodes
    of a sentiment tree get the colours of their labels.
    """
    if not tree.label and tree.index not in fills and len(below := tree.children) == 1:
        tree = below[0]  # skip the unlabelled outer bracket that some treebanks have
    painter = _Painter(marks, {**sentiment_fills(tree), **fills}, threshold)
    parts = lay_out_parts(tree, painter.own_width, inf if width is None else width - 2 * MARGIN)
    painter.numbers = {boxes[0]: number for number, boxes in enumerate(parts, 1)}
    mirrored = is_right_to_left(tree.sentence.columns.form[slice(*tree.span)])
    first, *others = (painter.figure(boxes, mirrored) for boxes in parts)
    name = "Gold, part" if marks.gold else "Part"
    return [first, *(stack([caption(f"{name} {n}"), x]) for n, x in enumerate(others, 2))]


@dataclass(slots=True)
class _Painter:
    """Measures and draws the boxes of one tree. `numbers` holds the top box of each part."""

    marks: Marks
    fills: Mapping[int, str]
    threshold: float
    numbers: dict[Box, int] = field(default_factory=dict)

    def _skips(self, node: Tree) -> bool:
        if node.index < 0:
            return self.marks.skips(Layer.TREE_TAGS, ~node.index)
        return self.marks.skips(Layer.PHRASES)

    def _label(self, box: Box) -> Label:
        node = box.tree
        if box.continued:
            return Label(f"more of {node.label}" if node.label else "more", FAINT)
        faint = node.index < 0 and self.fills.get(node.index) in (None, HIGHLIGHT)
        differs = node.index in self.marks.nodes
        return self.marks.label(node.label, differs, self._skips(node), FAINT if faint else PLAIN)

    def own_width(self, box: Box) -> float:
        index, (text, pen) = box.tree.index, self._label(box)
        if index < 0:
            word = text_width(box.tree.words[0].text, WORD_SIZE, ~index in self.marks.words)
            return max(text_width(text, TAG_SIZE, pen.bold), word)
        width = text_width(text, LABEL_SIZE, pen.bold)
        return max(width, _PART_WIDTH, text_width(_ends(box), TAG_SIZE)) if box.part else width

    def figure(self, boxes: list[Box], mirrored: bool) -> Figure:
        height = max(box.top + _PART_ROW * bool(box.part) for box in boxes) + LABEL_ROW + WORD_ROW
        canvas = Canvas(boxes[0].width, height, mirrored)
        above: list[Box] = []
        for box in boxes:
            del above[box.depth :]
            if box.part or box.continued:
                self._draw_link(canvas, box, above[-1] if above else None)
            else:
                self._draw_node(canvas, box, above[-1] if above else None)
            above.append(box)
        return canvas.figure()

    def _is_doubtful(self, node: Tree) -> bool:
        return node.confidence is not None and node.confidence < self.threshold

    def _draw_branch(self, canvas: Canvas, box: Box, parent: Box | None) -> None:
        if parent is None:
            return
        node, own = box.tree, not box.continued
        joint = parent.top + (LABEL_ROW if self._label(parent).text else LABEL_ROW / 2)
        foot = box.top if self._label(box).text or node.index < 0 else box.top + LABEL_ROW / 2
        differs = own and node.index >= 0 and node.index in self.marks.nodes
        skipped = self.marks.skips(Layer.PHRASES)
        pen = self.marks.pen(differs, PLAIN, own and self._is_doubtful(node), skipped)
        canvas.line(f"M{canvas.point(parent.x, joint)}L{canvas.point(box.x, foot)}", pen)

    def _draw_link(self, canvas: Canvas, box: Box, parent: Box | None) -> None:
        """The stand-in for a part, or the top of a part that continues a node."""
        x, top, (text, pen) = box.x, box.top, self._label(box)
        number = self.numbers[box.part] if box.part else None
        with canvas.group([text, _spelt(box)], part=number):
            self._draw_branch(canvas, box, parent)
            canvas.text(x, top + 14, text, LABEL_SIZE, pen)
            if number:
                canvas.patch(x, top + LABEL_ROW + 1, _PART_WIDTH, _PART_ROW, BAND)
                canvas.text(x, top + LABEL_ROW + 14, f"part {number}", TAG_SIZE)
                canvas.text(x, top + LABEL_ROW + _PART_ROW + 15, _ends(box), TAG_SIZE, FAINT)

    def _draw_node(self, canvas: Canvas, box: Box, parent: Box | None) -> None:
        node, x, top, marks = box.tree, box.x, box.top, self.marks
        index, (start, end) = node.index, node.span
        difference, fill = marks.nodes.get(index), self.fills.get(index)
        word = Word(node.sentence, start) if index < 0 else None
        if word is None:
            tip, split = (
                [node.label, _spelt(box), confidence_line(node.confidence), difference],
                None,
            )
        else:
            split = marks.words.get(start)
            tip = [*word_tip(word), split or difference]
        differs, (text, pen) = bool(difference or split), self._label(box)
        names = marks.names(differs, self._is_doubtful(node), fill == HIGHLIGHT, self._skips(node))
        with canvas.group(tip, word=word and word.id, span=f"{start + 1}-{end}", mark=names):
            self._draw_branch(canvas, box, parent)
            tagged = bool(node.label)
            if fill:
                height = LABEL_ROW - 2 if word is None else WORD_ROW + (LABEL_ROW - 4) * tagged
                canvas.patch(x, top + 1, max(box.own_width + 6, LEAST_PATCH), height, fill)
            if word is None:
                canvas.text(x, top + 14, text, LABEL_SIZE, pen)
            else:
                canvas.text(x, top + 13, text, TAG_SIZE, pen)
                pen = marks.pen(bool(split), FAINT if marks.skips(Layer.PHRASES) else PLAIN)
                canvas.text(x, top + 17 + 15 * tagged, word.text, WORD_SIZE, pen)


def _spelt(box: Box) -> str:
    start, end = box.span
    return shorten(box.tree.sentence.spell(start, min(end, start + MOST_CHARACTERS)))


def _ends(box: Box) -> str:
    """The first and the last word below a box."""
    forms, (start, end) = box.tree.sentence.columns.form, box.span
    return " … ".join(shorten(forms[at], _END_CHARACTERS) for at in sorted({start, end - 1}))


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
