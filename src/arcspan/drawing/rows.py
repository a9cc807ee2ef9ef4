"""The rows of small text under the words of an arc diagram: tags, and the values that differ."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from arcspan.document import Word
from arcspan.drawing.canvas import FAINT, GOLD, WRONG
from arcspan.drawing.layers import Layer
from arcspan.drawing.marks import Label, Marks

GOLD_NAME = Label("gold", GOLD._replace(bold=False))
_NAMES = {
    Layer.UPOS: "UPOS",
    Layer.XPOS: "XPOS",
    Layer.LEMMAS: "lemma",
    Layer.FEATURES: "features",
    Layer.RELATIONS: "relation",
    Layer.ENHANCED: "enhanced",
    Layer.WORDS: "form",
    Layer.TOKENS: "multiword",
}


class Row(NamedTuple):
    """A name for the margin, and the lines under some of the words."""

    name: Label
    cells: Mapping[int, Sequence[Label]]


def number_row(words: Sequence[Word]) -> Row:
    return Row(Label("", FAINT), {word.index: [Label(str(word.id), FAINT)] for word in words})


def value_rows(words: Sequence[Word], marks: Marks) -> list[Row]:
    """Every word's tag. Then, for the system, a row and the gold's for each layer that differs."""
    main = Layer.UPOS if any(word.upos for word in words) else Layer.XPOS
    differing, tags = marks.cells.get(main, {}), {}
    for word in words:
        if cell := differing.get(word.index):
            tags[word.index] = [Label(cell.own[0], marks.pen(True))]
        elif tag := word.upos or word.xpos:
            tags[word.index] = [marks.label(tag, False, skips_tag(word, marks), FAINT)]
    rows = [Row(Label(_NAMES[main], FAINT), tags)]
    for layer, name in _NAMES.items():
        if (cells := marks.cells.get(layer)) and not marks.gold:
            own = {i: [Label(text, WRONG) for text in cell.own] for i, cell in cells.items()}
            other = {i: [Label(text, GOLD) for text in cell.other] for i, cell in cells.items()}
            rows += [Row(Label(name, FAINT), own)] * (layer != main) + [Row(GOLD_NAME, other)]
    return rows


def skips_tag(word: Word, marks: Marks) -> bool:
    """Whether the word shows a tag that was not compared."""
    layer = Layer.UPOS if word.upos else Layer.XPOS
    return bool(word.upos or word.xpos) and marks.skips(layer, word.index)


def difference_lines(index: int, marks: Marks) -> list[str]:
    """The lines of a word's tool tip that say what the other side has."""
    side = "system" if marks.gold else "gold"
    return [
        f"{side} {name}: {' '.join(cell.other)}"
        for layer, name in _NAMES.items()
        if (cell := marks.cells.get(layer, {}).get(index))
    ]
