"""A grammar's rules from tags to words, smoothed so that every word has some tag.

    P(word | symbol) = P(symbol | tag, word) P(tag | word) P(word) / P(symbol)

P(tag | word) is refined in steps, as in Brants (2000), "TnT": from the rare words, to those with
the same shape, to those that also end alike, to the word's other spellings, to the word itself.
An unknown word has the P(word) of one that was seen once, unless it is another spelling of words
with symbols of their own, as a plain quotation mark is of `` and ''. It then stands for them all.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby, repeat
from typing import NamedTuple

import numpy as np

from arcspan.kernels.arrays import Array, Floats, Ints, number, ranges
from arcspan.parsing.word_features import folded

_RARE = 10  # unknown words are modelled on those seen at most so often
_ENDINGS = 4  # the longest suffix that defines a class of words
_SHAPE = 4  # the most runs of capitals, small letters or digits in a word's shape
# In each step of smoothing, the estimate of the step before counts as so many observations.
_ENDING_PRIOR, _SPELLING_PRIOR, _WORD_PRIOR, _SYMBOL_PRIOR = 5.0, 1.0, 0.5, 5.0
_LEAST = 1e-3  # a tag below this share of the likeliest tag's probability is ruled out
UNSEEN = 0.01  # added to each symbol's count, so that none is zero


def _kind(char: str) -> str:
    if char.isalpha():
        return "A" if char.isupper() else "a"
    return "0" if char.isdigit() else char


def _classes(word: str) -> list[str]:
    """Ever smaller classes of words that hold this one; the last is that of its spellings."""
    shape, plain = "".join([kind for kind, _ in groupby(word, _kind)][:_SHAPE]), folded(word)
    endings = [f"{size} {shape} {plain[-size:]}" for size in range(1, _ENDINGS + 1)]
    return [f"0 {shape}", *endings, f"= {plain}"]


def counted_form(word: str, split: frozenset[str]) -> str:
    """A word as it is counted. The `split` ones have symbols of their own, in any letter case."""
    return lowered if (lowered := word.lower()) in split else word


class Terminals:
    """The words of a treebank, and their classes. Row -1 stands for an unknown word or class."""

    def __init__(self, words: Sequence[str], split: Sequence[str]) -> None:
        self.words, self.split = list(words), frozenset(split)
        self.rows = {word: row for row, word in enumerate(words)}
        names, classes = number([name for word in words for name in _classes(word)])
        self.class_rows = {name: row for row, name in enumerate(names)}
        self.classes = classes.reshape(len(words), -1)
        self.is_split = np.array([word in self.split for word in words] + [False])

    def look_up(self, spellings: Sequence[str]) -> tuple[Ints, Ints]:
        """Each spelling's row, and the rows of its classes."""
        rows = np.array([self.rows.get(counted_form(x, self.split), -1) for x in spellings])
        classes = self.classes[rows]
        for place in np.flatnonzero(rows < 0).tolist():
            classes[place] = list(map(self.class_rows.get, _classes(spellings[place]), repeat(-1)))
        return rows, classes


class _SparseCounts(NamedTuple):
    """A sparse table, with an empty row at -1."""

    firsts: Ints
    sizes: Ints
    columns: Ints
    counts: Array
    width: int

    @classmethod
    def of(cls, rows: Ints, columns: Ints, counts: Array, height: int, width: int) -> _SparseCounts:
        keys, places = np.unique(rows * width + columns, return_inverse=True)
        sizes = np.bincount(keys // width, minlength=height + 1)
        return cls(
            np.cumsum(sizes) - sizes, sizes, keys % width, np.bincount(places, counts), width
        )

    def rows(self, rows: Ints) -> Array:
        table, sizes = np.zeros((len(rows), self.width), np.float32), self.sizes[rows]
        places = ranges(self.firsts[rows], sizes)
        table[np.repeat(np.arange(len(rows)), sizes), self.columns[places]] = self.counts[places]
        return table


def _smoothed(probabilities: Array, counts: Array, prior: float) -> Array:
    return (counts + prior * probabilities) / (counts.sum(axis=1, keepdims=True) + prior)


class Emissions:
    """The words' probabilities, from rows of word, symbol and count, and each symbol's tag."""

    def __init__(self, terminals: Terminals, seen: Array, tags: Array) -> None:
        self._terminals, self._tags = terminals, tags
        words, symbols, counts = seen.astype(np.int64).T
        size, kinds = len(terminals.words), int(tags.max()) + 1
        self._by_symbol = _SparseCounts.of(words, symbols, counts, size, len(tags))
        self._by_tag = _SparseCounts.of(words, tags[symbols], counts, size, kinds)
        self._totals = (np.bincount(symbols, counts, len(tags)) + UNSEEN).astype(np.float32)
        shared = self._totals.copy()
        shared[symbols[terminals.is_split[words]]] = 0
        of_tags = np.bincount(tags, shared)
        self._shares = (shared / np.maximum(of_tags, UNSEEN)[tags]).astype(np.float32)

        own, spellings = terminals.is_split[words], terminals.classes[words, -1]
        self._by_spelling = _SparseCounts.of(
            spellings, symbols, counts * own, len(terminals.class_rows), len(tags)
        )
        counts = np.where(own, 0, counts)
        rare = np.where(np.bincount(words, counts)[words] <= _RARE, np.minimum(counts, 1), 0)
        of_rare = np.bincount(tags[symbols], rare, kinds) + of_tags / of_tags.sum()
        self._unknown = (of_rare / of_rare.sum()).astype(np.float32)
        classes = terminals.classes[words].T
        self._by_class = _SparseCounts.of(
            classes.ravel(),
            np.tile(tags[symbols], len(classes)),
            np.concatenate([*[rare] * (len(classes) - 1), counts]),
            len(terminals.class_rows),
            kinds,
        )

    def __call__(self, spellings: Sequence[str]) -> Floats:
        """log P(word | symbol), as `[spellings, symbols]`."""
        rows, classes = self._terminals.look_up(spellings)
        by_symbol, by_tag = self._by_symbol.rows(rows), self._by_tag.rows(rows)
        probabilities = self._unknown
        for alike in classes.T[:-1]:
            probabilities = _smoothed(probabilities, self._by_class.rows(alike), _ENDING_PRIOR)
        others = np.maximum(self._by_class.rows(classes[:, -1]) - by_tag, 0)
        probabilities = _smoothed(
            _smoothed(probabilities, others, _SPELLING_PRIOR), by_tag, _WORD_PRIOR
        )
        probabilities[
            (probabilities < _LEAST * probabilities.max(axis=1, keepdims=True)) & (by_tag == 0)
        ] = 0
        frequency = by_tag.sum(axis=1, keepdims=True)
        probabilities *= np.maximum(frequency, 1) / (by_tag + _SYMBOL_PRIOR)
        expected = probabilities[:, self._tags] * (by_symbol + _SYMBOL_PRIOR * self._shares)
        exact = self._terminals.is_split[rows] & (frequency[:, 0] > 0)
        expected[exact] = by_symbol[exact]
        respelt = self._by_spelling.rows(np.where(rows < 0, classes[:, -1], -1))
        expected = np.where(respelt.any(axis=1, keepdims=True), respelt, expected)
        with np.errstate(divide="ignore"):
            return np.log(expected / self._totals, order="C")
