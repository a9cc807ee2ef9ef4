"""What a picture adds to a tree: differences from another analysis, confidence and tool tips."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from arcspan.document import Sentence, Word
from arcspan.drawing.canvas import GOLD, PLAIN, UNCOMPARED, WRONG, Pen
from arcspan.drawing.layers import Layer

THRESHOLD = 0.7  # an arc or a phrase with a lower confidence is dashed
NOTHING = "(none)"  # stands for a value that one side lacks


class Cell(NamedTuple):
    """A word's values in one layer that only this side has, and those that only the other has."""

    own: Sequence[str]
    other: Sequence[str]


class Label(NamedTuple):
    text: str
    pen: Pen


@dataclass(slots=True)
class Marks:
    """The parts of a sentence that differ from the other analysis, most with a tool tip's line.

    Words are counted from 0, and nodes are indexed as in `Brackets.walk`. An entity goes by its
    first word. Each of `arcs` is also in `heads` or `relations`, or both. The layers in `skipped`
    were not compared, nor were single words in `unmatched`. With `extra_break`, the other side's
    sentence goes on where this one ends.
    """

    gold: bool = False
    skipped: frozenset[Layer] = frozenset()
    unmatched: set[tuple[Layer, int]] = field(default_factory=set)
    extra_break: bool = False
    words: dict[int, str] = field(default_factory=dict)
    cells: dict[Layer, dict[int, Cell]] = field(default_factory=dict)
    arcs: dict[int, str] = field(default_factory=dict)
    heads: set[int] = field(default_factory=set)
    relations: set[int] = field(default_factory=set)
    entities: dict[int, str] = field(default_factory=dict)
    nodes: dict[int, str] = field(default_factory=dict)

    @property
    def in_breaks(self) -> bool:
        return bool(self.words or self.extra_break)

    @property
    def in_columns(self) -> bool:
        return bool(self.cells or self.arcs or self.entities)

    @property
    def in_constituents(self) -> bool:
        return self.in_breaks or bool(self.nodes)

    def skips(self, layer: Layer, word: int = -1) -> bool:
        return layer in self.skipped or (layer, word) in self.unmatched

    def pen(
        self, differs: bool, usual: Pen = PLAIN, doubtful: bool = False, skipped: bool = False
    ) -> Pen:
        pen = (GOLD if self.gold else WRONG) if differs else UNCOMPARED if skipped else usual
        return pen._replace(dashed=True) if doubtful else pen

    def label(self, text: str, differs: bool, skipped: bool, usual: Pen = PLAIN) -> Label:
        """A label that was not compared ends with a question mark."""
        asks = bool(text) and skipped and not differs
        return Label(text + "?" * asks, self.pen(differs, usual, skipped=skipped))

    def names(
        self,
        differs: bool,
        doubtful: bool = False,
        highlighted: bool = False,
        skipped: bool = False,
    ) -> str:
        """The value of an element's `data-mark` attribute."""
        names = {
            "gold": self.gold,
            "different": differs,
            "not-compared": skipped and not differs,
            "low-confidence": doubtful,
            "highlight": highlighted,
        }
        return " ".join(name for name, applies in names.items() if applies)


class Analysis(NamedTuple):
    sentence: Sentence
    marks: Marks


def arc_confidence(word: Word) -> float | None:
    """The word's confidence. It is read from MISC if only some of the sentence's words have one."""
    if word.confidence is None and word.misc:
        for entry in word.misc.split("|"):
            if entry.startswith("Confidence="):
                with suppress(ValueError):
                    number = float(entry.removeprefix("Confidence="))
                    return number if 0 <= number <= 1 else None
    return word.confidence


def confidence_line(confidence: float | None) -> str | None:
    return None if confidence is None else f"confidence: {confidence:.2f}"


def relation_line(word: Word) -> str | None:
    head = word.head_word
    return f"{word.deprel or 'dependent'} of {head.text} ({head.id})" if head else word.deprel


def word_tip(word: Word) -> list[str | None]:
    return [
        f"{word.text} ({word.id})",
        word.lemma and f"lemma: {word.lemma}",
        " ".join(filter(None, (word.upos, word.xpos))),
        word.feats,
        relation_line(word),
        confidence_line(arc_confidence(word)),
    ]
