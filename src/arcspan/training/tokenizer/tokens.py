"""Running text with its tokens and sentences marked, from which a tokenizer learns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from arcspan.document import Sentence
from arcspan.document.sentence import space_follows
from arcspan.kernels.arrays import Array, Ints, objects, offsets_of

# The white space after a token. After END comes another text.
GLUED, SPACE, PARAGRAPH, END, LINE, INDENT = range(6)
_GAPS = objects(["", " ", "\n\n", "\n\n", "\n", "\n   "])
FINAL = (".", "!", "?", "。", "！", "？")  # the marks that end a sentence


class Token(NamedTuple):
    form: str
    gap: int = SPACE
    multiword: bool = False
    closes: bool = False  # whether it ends a sentence
    sure: bool = True  # whether `closes` is reliable enough to learn from


class Tokens(NamedTuple):
    """An array for each field of `Token`."""

    forms: Array
    gaps: Array
    multiword: Array
    closes: Array
    sure: Array

    @classmethod
    def of(cls, sentences: Iterable[Sentence]) -> Tokens:
        rows: list[Token] = []
        for sentence in sentences:
            if rows and (sentence.starts("newpar") or sentence.starts("newdoc")):
                rows[-1] = rows[-1]._replace(gap=PARAGRAPH)
            rows += surface(sentence, 0, len(sentence))
        rows[-1] = rows[-1]._replace(gap=END)
        return cls.from_rows(rows)

    @classmethod
    def from_rows(cls, rows: Sequence[Token]) -> Tokens:
        forms, *others = zip(*rows, strict=True)
        return cls(objects(forms), *map(np.array, others))

    @classmethod
    def join(cls, parts: Iterable[Tokens]) -> Tokens:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, places: Array | slice) -> Tokens:
        return Tokens(*(values[places] for values in self))

    def rows(self) -> list[Token]:
        return list(map(Token, *(values.tolist() for values in self)))

    def paragraphs(self) -> Ints:
        """Where each paragraph starts, and where the last one ends."""
        return np.concatenate([[0], np.flatnonzero(np.isin(self.gaps, (PARAGRAPH, END))) + 1])

    @property
    def spaced(self) -> bool:
        """Whether the language puts spaces between its words."""
        return bool(np.mean(self.gaps != GLUED) > 0.5)

    def texts(self) -> tuple[list[str], Ints]:
        """The texts, and where each token ends in all of them together."""
        parts = np.stack([self.forms, _GAPS[self.gaps]], axis=1).ravel().tolist()
        offsets = offsets_of(np.fromiter(map(len, parts), np.int64))
        whole, cuts = "".join(parts), offsets[2::2][self.gaps == END].tolist()
        return [whole[start:end] for start, end in pairwise([0, *cuts])], offsets[1::2]


def surface(sentence: Sentence, start: int, end: int) -> list[Token]:
    """The tokens of the words `start:end`, as a sentence of their own."""
    return [
        Token(form, SPACE if space_follows(misc) else GLUED, last - first > 1, last == end)
        for first, last, form, misc in sentence.surface(start, end)
    ]
