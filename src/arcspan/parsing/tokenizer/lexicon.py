"""The lexicon of a script without spaces: a trie of strings, with what is known of each.

Its entries are a treebank's words and pairs of characters, a pretrained model's subwords, and all
their prefixes. They are spelt in symbols, one for each atom.
"""

from __future__ import annotations

import io
from typing import NamedTuple

import numpy as np

from arcspan.kernels.arrays import Array, Ints, offsets_of
from arcspan.kernels.compiled import compiled
from arcspan.store.weights import shaped

LONGEST = 10  # symbols of an entry
STEPS = 4  # a cost is a negative log probability in whole steps, of which this many make a nat


@compiled
def _match(symbols: Ints, joins: Array, firsts: Ints, lasts: Ints, found: Array) -> None:
    for start in range(len(symbols)):
        entry, place = 1 + symbols[start], start
        found[start, 0] = entry
        while joins[place] and place + 1 < min(start + LONGEST, len(symbols)):
            place += 1
            low, high = firsts[entry], firsts[entry + 1]
            while high - low > 1:
                middle = (low + high) >> 1
                if lasts[middle] <= symbols[place]:
                    low = middle
                else:
                    high = middle
            if low == high or lasts[low] != symbols[place]:
                break
            entry = low
            found[start, place - start] = entry


class Lexicon(NamedTuple):
    """A value for each entry. Entries are sorted by length, and then by their symbols.

    So entry 0 is the empty string, and entry `1 + symbol` is that symbol alone.
    """

    children: Ints  # the number of entries that are one symbol longer
    lasts: Ints  # the last symbol
    seen: Ints  # how often the treebank's text holds the string
    words: Ints  # how often it is a token there
    cuts: Ints  # of a pair: how often a token ends between its symbols
    tags: Ints  # its usual tag as a token, counted from 1
    costs: Ints  # as a subword; 0 if it is none
    embedded: Ints  # 1 if it is a subword of several symbols, which has a vector

    @classmethod
    def from_bytes(cls, content: bytes) -> Lexicon:
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            arrays = [stored[name].astype(np.uint32).astype(np.int64) for name in cls._fields]
        size = 1 + int(arrays[0].sum())
        return cls(*(shaped("the lexicon", array, size) for array in arrays))

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        small = {k: v.astype(np.min_scalar_type(v.max())) for k, v in self._asdict().items()}
        np.savez_compressed(file, **small)
        return file.getvalue()

    def strings(self) -> list[tuple[int, ...]]:
        """The symbols of each entry."""
        strings: list[tuple[int, ...]] = [()]
        parents = np.arange(len(self.children)).repeat(self.children)
        for parent, last in zip(parents.tolist(), self.lasts[1:].tolist(), strict=True):
            strings.append((*strings[parent], last))
        return strings


class Matcher:
    def __init__(self, children: Ints, lasts: Ints) -> None:
        self._firsts, self._lasts = 1 + offsets_of(children), lasts

    def __call__(self, symbols: Ints, joins: Array) -> Array:
        """`[atoms, LONGEST]`: the entry of each length that starts at each atom, or 0.

        An entry runs on from an atom only where `joins` is true.
        """
        found = np.zeros((len(symbols), LONGEST), np.int32)
        _match(symbols, joins, self._firsts, self._lasts, found)
        return found
