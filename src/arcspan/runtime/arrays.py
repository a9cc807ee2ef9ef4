"""Ragged arrays: many sequences in one flat array, with the bounds between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Array = NDArray[Any]


def bounds_of(lengths: Sequence[int] | Array) -> Ints:
    """Where each sequence starts, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def ranges(starts: Array, lengths: Array) -> Ints:
    """The concatenation of `range(start, start + length)` for each pair."""
    bounds = bounds_of(lengths)
    return np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], lengths)


def objects(values: Iterable[Any]) -> Array:
    """An array of Python objects, so that numpy can look many of them up at once."""
    return np.fromiter(values, object)


def number(strings: Sequence[str]) -> tuple[list[str], Ints]:
    """The distinct strings in order of appearance, and each string's index among them."""
    index: dict[str, int] = defaultdict(count().__next__)
    ids = np.fromiter(map(index.__getitem__, strings), np.int64, len(strings))
    return list(index), ids


class Batch(NamedTuple):
    """Some of the sequences: their numbers, the flat positions of their items, and new bounds."""

    members: Ints
    rows: Ints
    bounds: Ints

    @classmethod
    def of(cls, bounds: Ints, members: Ints) -> Batch:
        starts = bounds[members]
        lengths = bounds[members + 1] - starts
        return cls(members, ranges(starts, lengths), bounds_of(lengths))


class Sequences(NamedTuple):
    """Sequences of strings, each distinct spelling held once."""

    spellings: list[str]
    ids: Ints
    bounds: Ints

    @classmethod
    def of(cls, sequences: Sequence[Sequence[str]]) -> Sequences:
        spellings, ids = number(list(chain.from_iterable(sequences)))
        return cls(spellings, ids, bounds_of([len(sequence) for sequence in sequences]))


def runs(sizes: Array, budget: int, multiple: int = 1) -> Iterator[slice]:
    """Cut a list of sizes into runs whose sum is within the budget, or that hold one item.

    A run's number of items is a multiple of `multiple`, unless it is less or the run is the last.
    """
    totals = bounds_of(sizes)
    start = 0
    while start < len(sizes):
        end = max(int(np.searchsorted(totals, totals[start] + budget, "right")) - 1, start + 1)
        if start + multiple < end < len(sizes):
            end -= (end - start) % multiple
        yield slice(start, end)
        start = end


def by_length(bounds: Ints, budget: int, multiple: int = 1) -> Iterator[Batch]:
    """Batches of about `budget` items from sequences of like length, the longest first."""
    lengths = np.diff(bounds)
    order = np.argsort(-lengths, kind="stable")
    for run in runs(lengths[order], budget, multiple):
        yield Batch.of(bounds, order[run])
