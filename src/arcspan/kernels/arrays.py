"""Ragged arrays: many sequences in one flat array, with the offsets between them.

A call on one sentence runs all the code that a batch does, and NumPy's functions cost several times
what its methods do. So code that every parse runs prefers methods, and skips steps with no work.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Array = NDArray[Any]
Index = int | np.int64  # callers widen an int32, or numba would compile a second version


def offsets_of(lengths: Sequence[int] | Array) -> Ints:
    """Where each sequence starts, and where the last one ends: the running sums, from 0."""
    if isinstance(lengths, list):
        return np.fromiter(accumulate(lengths, initial=0), np.int64, len(lengths) + 1)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def lengths_of(offsets: Ints) -> Ints:
    """The reverse of `offsets_of`."""
    return offsets[1:] - offsets[:-1]


def owners(offsets: Ints) -> Ints:
    """The number of the sequence that each item is in."""
    return np.arange(len(offsets) - 1).repeat(lengths_of(offsets))


def ranges(starts: Array, lengths: Array) -> Ints:
    """The concatenation of `range(start, start + length)` for each pair."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths)


def objects(values: Iterable[Any]) -> Array:
    """An array of Python objects, so that numpy can look many of them up at once."""
    return np.fromiter(values, object)


def renumber(ids: Ints, count: int) -> tuple[Ints, Ints]:
    """The ids that occur, of those below `count`, and each item's index among them."""
    places = np.zeros(count, np.int64)
    places[ids] = 1
    (used,) = places.nonzero()
    places[used] = np.arange(len(used))
    return used, places[ids]


def number(strings: Sequence[str]) -> tuple[list[str], Ints]:
    """The distinct strings in order of appearance, and each string's index among them."""
    index: dict[str, int] = defaultdict(count().__next__)
    ids = np.fromiter(map(index.__getitem__, strings), np.int64, len(strings))
    return list(index), ids


class Batch(NamedTuple):
    """Some of the sequences: their numbers, the flat positions of their items, and new offsets."""

    members: Ints
    rows: Ints
    offsets: Ints

    @classmethod
    def of(cls, offsets: Ints, members: Ints) -> Batch:
        starts = offsets[members]
        lengths = offsets[members + 1] - starts
        return cls(members, ranges(starts, lengths), offsets_of(lengths))


class Sequences(NamedTuple):
    """Sequences of strings, each distinct spelling held once."""

    spellings: list[str]
    ids: Ints
    offsets: Ints

    @classmethod
    def of(cls, sequences: Sequence[Sequence[str]]) -> Sequences:
        spellings, ids = number(list(chain.from_iterable(sequences)))
        return cls(spellings, ids, offsets_of([len(sequence) for sequence in sequences]))


def runs(sizes: Array, budget: int, multiple: int = 1) -> Iterator[slice]:
    """Cut a list of sizes into runs whose sum is within the budget, or that hold one item.

    A run's number of items is a multiple of `multiple`, unless it is less or the run is the last.
    """
    totals = offsets_of(sizes)
    start = 0
    while start < len(sizes):
        end = max(int(totals.searchsorted(totals[start] + budget, "right")) - 1, start + 1)
        if start + multiple < end < len(sizes):
            end -= (end - start) % multiple
        yield slice(start, end)
        start = end


def by_length(offsets: Ints, budget: int, multiple: int = 1) -> Iterator[Batch]:
    """Batches of about `budget` items from sequences of like length, the longest first."""
    if len(offsets) == 2:
        yield Batch(np.arange(1), np.arange(offsets[1]), offsets)
        return
    lengths = lengths_of(offsets)
    order = (-lengths).argsort(kind="stable")
    for run in runs(lengths[order], budget, multiple):
        yield Batch.of(offsets, order[run])


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
