"""Relations on a directed graph, in which a node may have several heads and lie on a cycle."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from arcspan.kernels.arrays import Ints, offsets_of
from arcspan.patterns.relations import (
    Mask,
    Pairs,
    Relation,
    at,
    check_pair_count,
    expand_ranges,
    merge_pairs,
)


def _distinct(rows: Ints, nodes: Ints, size: int) -> Pairs:
    return np.divmod(np.unique(rows * size + nodes), size)


class _ByPairs(Relation):
    def holds(self, nodes: Ints, targets: Ints, wanted: Mask) -> Mask:
        distinct, places = np.unique(nodes, return_inverse=True)
        rows, found = self.pairs(distinct, wanted)
        return np.isin(places * len(wanted) + targets, rows * len(wanted) + found)


@dataclass
class Composed(_ByPairs):
    """A step of `one`, and then a step of `other`."""

    one: Relation
    other: Relation

    def first(self, wanted: Mask) -> Ints:
        onward = self.other.first(wanted)
        return at(onward, self.one.first(onward >= 0))

    def pairs(self, nodes: Ints, wanted: Mask) -> Pairs:
        rows, middles = self.one.pairs(nodes, self.other.first(wanted) >= 0)
        places, targets = self.other.pairs(middles, wanted)
        return _distinct(rows[places], targets, len(wanted))


class _Neighbours:
    """The targets of the arcs, by their sources."""

    def __init__(self, sources: Ints, targets: Ints, size: int) -> None:
        self._counts = np.bincount(sources, minlength=size)
        self._starts = offsets_of(self._counts)
        self._targets = targets[np.argsort(sources, kind="stable")]

    def of(self, nodes: Ints) -> Pairs:
        rows, places = expand_ranges(self._starts[nodes], self._counts[nodes])
        return rows, self._targets[places]

    def count(self, nodes: Ints) -> int:
        return int(self._counts[nodes].sum())


class Walks(_ByPairs):
    """From `least` to `most` arcs, each from a source to its target. A walk may repeat a node.

    After `least` steps the search is breadth-first, so it ends on a cycle too.
    """

    def __init__(self, sources: Ints, targets: Ints, size: int, least: int, most: int) -> None:
        self._forward = _Neighbours(sources, targets, size)
        self._backward = _Neighbours(targets, sources, size)
        self._size, self._least, self._most = size, least, most

    def first(self, wanted: Mask) -> Ints:
        found = np.full(self._size, -1)
        frontier = np.flatnonzero(wanted)
        found[frontier] = frontier
        for distance in range(self._most):
            rows, sources = self._backward.of(frontier)
            ends = found[frontier[rows]]
            if distance < self._least:  # shorter walks do not count
                found[frontier] = -1
            new = found[sources] < 0
            frontier, places = np.unique(sources[new], return_index=True)
            found[frontier] = ends[new][places]
            if not len(frontier):
                break
        return found if self._least <= self._most else np.full(self._size, -1)

    def pairs(self, nodes: Ints, wanted: Mask) -> Pairs:
        rows = np.arange(len(nodes))
        parts = [(rows[:0], rows[:0])]
        seen: set[int] = set()
        for distance in range(self._most + 1):
            keys = set((rows * self._size + nodes).tolist()) - seen
            if not keys:
                break
            rows, nodes = np.divmod(np.fromiter(keys, np.int64, len(keys)), self._size)
            if distance >= self._least:
                seen |= keys
                parts.append((rows[wanted[nodes]], nodes[wanted[nodes]]))
            check_pair_count(len(seen) + self._forward.count(nodes))
            places, nodes = self._forward.of(nodes)
            rows = rows[places]
        return _distinct(*merge_pairs(parts), self._size)
