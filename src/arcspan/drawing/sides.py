"""One side of a comparison, and the record of a difference between the two."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from arcspan.document import Sentence, Span, base_label
from arcspan.document.normalise import WRAPPERS
from arcspan.drawing.layers import Layer
from arcspan.drawing.marks import Analysis, Marks

ROOT = -1  # the number of the root's head

Confusion = tuple[str, str]  # what the gold has, and what the system has instead


class Difference(NamedTuple):
    """One word, break, entity or phrase. A word has a confusion for each feature or arc."""

    layer: Layer
    confusions: Sequence[Confusion]


class Side:
    """The sentences of one analysis, with their words numbered consecutively across them."""

    def __init__(self, sentences: Sequence[Sentence], gold: bool, skipped: frozenset[Layer]):
        self.name = "gold" if gold else "system"
        self.analyses = [Analysis(sentence, Marks(gold, skipped)) for sentence in sentences]
        self.words = [word for sentence in sentences for word in sentence.words]
        self.marks_at = [marks for sentence, marks in self.analyses for _ in range(len(sentence))]
        self.links: dict[int, int] = {}  # the number of each word's counterpart

    def number(self, dependent: int, head: int | None) -> int | None:
        """The number of the word with the id `head` in the dependent's sentence."""
        word = self.words[dependent]
        if head is None or not 0 <= head <= len(word.sentence):
            return None
        return dependent + head - word.id if head else ROOT

    def across(self, number: int | None) -> int | None:
        """A word's number on the other side."""
        return number if number is None or number == ROOT else self.links.get(number)

    def graph(self, number: int) -> list[tuple[int | None, str]]:
        """The heads and relations of a word's enhanced arcs."""
        arcs = self.words[number].enhanced_heads
        return [(self.number(number, head.id if head else 0), label) for head, label in arcs]

    def entities(self) -> Iterator[tuple[Marks, Span, int, int]]:
        """Each entity, with the numbers of its first and its last word."""
        first = 0
        for sentence, marks in self.analyses:
            for entity in sentence.entities:
                yield marks, entity, first + entity.start, first + entity.end - 1
            first += len(sentence)

    def phrases(self) -> Iterator[tuple[Marks, int, str, int, int]]:
        """`(marks, node, label, start, end)` for all but the wrappers, the innermost first."""
        first = 0
        for sentence, marks in self.analyses:
            if tree := sentence.brackets:
                top = 0 if WRAPPERS.isdisjoint(tree.labels[:1]) else 1
                for node in reversed(range(top, len(tree.labels))):
                    start, end = first + tree.starts[node], first + tree.ends[node]
                    yield marks, node, base_label(tree.labels[node]), start, end
            first += len(sentence)
