"""Running text with its tokens and sentences marked, from which a tokenizer learns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from arcspan.document import Sentence
from arcspan.document.sentence import space_follows
from arcspan.kernels.arrays import Array, Ints, lengths_of, objects, offsets_of, ranges
from arcspan.parsing.tokenizer.atoms import Atoms

# The white space after a token. After END comes another text.
GLUED, SPACE, PARAGRAPH, END, LINE, INDENT = range(6)
_GAPS = objects(["", " ", "\n\n", "\n\n", "\n", "\n   "])
FINAL = (".", "!", "?", "。", "！", "？")  # the marks that end a sentence
_UPOS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
TAG_NUMBERS = {tag: number for number, tag in enumerate(_UPOS.split(), 1)}


class Token(NamedTuple):
    form: str
    gap: int = SPACE
    multiword: bool = False
    closes: bool = False  # whether it ends a sentence
    sure: bool = True  # whether `closes` is reliable enough to learn from
    tag: int = 0  # the UPOS of its first word, if that is known


class Tokens(NamedTuple):
    """An array for each field of `Token`."""

    forms: Array
    gaps: Array
    multiword: Array
    closes: Array
    sure: Array
    tags: Array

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

    def atoms(self, unspaced: bool) -> tuple[Atoms, Ints, Array]:
        """The atoms of the texts, the token that each ends in, and whether it ends that token."""
        texts, token_ends = self.texts()
        atoms = Atoms.of(texts, unspaced)
        origins = offsets_of(list(map(len, texts)))[:-1]
        ends = atoms.ends + origins.repeat(lengths_of(atoms.offsets))
        owners = token_ends.searchsorted(ends)
        return atoms, owners, token_ends[owners] == ends

    def shuffled(self, random: np.random.Generator) -> Tokens:
        """With runs of a few sentences in a new order, so that their neighbours are new."""
        ends = np.flatnonzero(self.closes[:-1]) + 1
        offsets = np.array([0, *ends[random.random(len(ends)) < 0.5], len(self.forms)])
        order = random.permutation(len(offsets) - 1)
        tokens = self.take(ranges(offsets[order], lengths_of(offsets)[order]))
        tokens.gaps[-1] = END
        return tokens


def surface(sentence: Sentence, start: int, end: int) -> list[Token]:
    """The tokens of the words `start:end`, as a sentence of their own."""
    tags = sentence.columns.upos
    return [
        Token(
            form,
            SPACE if space_follows(misc) else GLUED,
            multiword=last - first > 1,
            closes=last == end,
            tag=TAG_NUMBERS.get(tags[first] or "", 0),
        )
        for first, last, form, misc in sentence.surface(start, end)
    ]
