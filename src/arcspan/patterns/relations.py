"""Relations between the numbered nodes of many sentences, evaluated for all nodes at once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arcspan.kernels.arrays import Ints, offsets_of, ranges

Mask = NDArray[np.bool_]
Pairs = tuple[Ints, Ints]  # ascending indices into the queried nodes, and a target for each

MOST_PAIRS = 2_000_000


class TooManyPairs(Exception):
    """A join would exceed `MOST_PAIRS`. The solver then retries with fewer nodes."""


def expand_ranges(starts: Ints, counts: Ints) -> Pairs:
    """For each i, the pairs of i and every number in `range(starts[i], starts[i] + counts[i])`."""
    return np.repeat(np.arange(len(counts)), counts), ranges(starts, counts)


def check_pair_count(count: int) -> None:
    if count > MOST_PAIRS:
        raise TooManyPairs


def merge_pairs(parts: list[tuple[Ints, Ints]]) -> Pairs:
    rows, values = (np.concatenate(column) for column in zip(*parts, strict=True))
    check_pair_count(len(rows))
    order = np.argsort(rows, kind="stable")
    return rows[order], values[order]


def at(values: Ints, places: Ints) -> Ints:
    """`values[places]`, where the place -1 gives -1."""
    return np.append(values, -1)[places]


def chain_ends(following: Ints, stops: Mask) -> Ints:
    """From each node, the first node in `stops` along `following`, or -1, by pointer jumping."""
    jumps = np.where(stops, np.arange(len(stops)), following)
    for _ in range(len(stops).bit_length()):
        jumps, before = at(jumps, jumps), jumps
        if np.array_equal(jumps, before):
            break
    return jumps


class Relation(ABC):
    """A binary relation on nodes. `wanted` marks the nodes that count as targets."""

    @abstractmethod
    def first(self, wanted: Mask) -> Ints:
        """For every node, a wanted node that it is related to, or -1."""

    @abstractmethod
    def pairs(self, nodes: Ints, wanted: Mask) -> Pairs:
        """All the wanted nodes that each of `nodes` is related to."""

    def holds(self, nodes: Ints, targets: Ints, wanted: Mask) -> Mask:
        """Whether `nodes[i]` is related to `targets[i]`. The targets must be wanted nodes."""
        rows, found = self.pairs(nodes, wanted)
        return np.bincount(rows[found == targets[rows]], minlength=len(nodes)) > 0


@dataclass
class Ranges(Relation):
    """Node n is related to the nodes `order[starts[n]:ends[n]]`, if they are `allowed`."""

    order: Ints
    starts: Ints
    ends: Ints
    allowed: Mask | bool = True

    @classmethod
    def to(cls, targets: Ints, where: Mask | bool = True) -> Ranges:
        """A relation to at most one node."""
        exists = (targets >= 0) & where
        starts = np.where(exists, targets, 0)
        return cls(np.arange(len(targets)), starts, starts + exists)

    @classmethod
    def keyed(cls, keys: Ints, least: Ints, beyond: Ints, allowed: Mask | bool = True) -> Ranges:
        """Node n is related to the nodes whose keys are in `range(least[n], beyond[n])`."""
        order = np.argsort(keys, kind="stable")
        return cls(
            order, keys[order].searchsorted(least), keys[order].searchsorted(beyond), allowed
        )

    def _hits(self, wanted: Mask) -> tuple[Ints, Ints]:
        chosen = (wanted & self.allowed)[self.order]
        return np.append(self.order[chosen], -1), offsets_of(chosen)

    def first(self, wanted: Mask) -> Ints:
        hits, before = self._hits(wanted)
        starts = before[self.starts]
        return np.where(starts < before[self.ends], hits[starts], -1)

    def pairs(self, nodes: Ints, wanted: Mask) -> Pairs:
        hits, before = self._hits(wanted)
        starts = before[self.starts[nodes]]
        counts = np.maximum(before[self.ends[nodes]] - starts, 0)
        check_pair_count(counts.sum())
        rows, places = expand_ranges(starts, counts)
        return rows, hits[places]

    @cached_property
    def _ranks(self) -> Ints:
        return np.where(self.allowed, np.argsort(self.order), -1)

    def holds(self, nodes: Ints, targets: Ints, wanted: Mask) -> Mask:
        ranks = self._ranks[targets]
        return (self.starts[nodes] <= ranks) & (ranks < self.ends[nodes])


@dataclass
class Either(Relation):
    """The union of two relations."""

    one: Relation
    other: Relation

    def first(self, wanted: Mask) -> Ints:
        found = self.one.first(wanted)
        return np.where(found >= 0, found, self.other.first(wanted))

    def pairs(self, nodes: Ints, wanted: Mask) -> Pairs:
        return merge_pairs([self.one.pairs(nodes, wanted), self.other.pairs(nodes, wanted)])


@dataclass
class Chain(Relation):
    """From `least` to `most` steps: any number of `step`, through `via` nodes, and one `last`."""

    step: Relation
    last: Relation
    via: Mask
    least: int = 1
    most: int = 1 << 62

    def first(self, wanted: Mask) -> Ints:
        found, exact = np.full(len(wanted), -1), self.last.first(wanted)
        for distance in range(1, self.most + 1):
            if distance >= self.least:
                found = np.where(found >= 0, found, exact)
            exact = at(exact, self.step.first(self.via & (exact >= 0)))
            if exact.max() < 0:
                break
        return found

    def pairs(self, nodes: Ints, wanted: Mask) -> Pairs:
        rows, total = np.arange(len(nodes)), 0
        parts = [(rows[:0], rows[:0])]
        for distance in range(1, self.most + 1):
            if distance >= self.least:
                places, targets = self.last.pairs(nodes, wanted)
                parts.append((rows[places], targets))
                check_pair_count(total := total + len(places))
            places, nodes = self.step.pairs(nodes, self.via)
            rows, nodes = np.divmod(np.unique(rows[places] * len(wanted) + nodes), len(wanted))
            if not len(nodes):
                break
        return merge_pairs(parts)


@dataclass
class Path(Relation):
    """One or more steps along `following`.

    The nodes passed on the way must be in `via`, and the last step must start in `exits`.
    """

    following: Ints
    via: Mask | bool = True
    exits: Mask | bool = True
    inverse: Relation | None = None

    def _arrivals(self, wanted: Mask) -> tuple[Ints, Ints]:
        """Each node's next node on a path, and the first node on it whose step hits a target."""
        exists = self.following >= 0
        passable = np.broadcast_to(self.via, len(wanted))[self.following]
        onward = np.where(passable, self.following, -1)
        return onward, chain_ends(onward, exists & wanted[self.following] & self.exits)

    def first(self, wanted: Mask) -> Ints:
        return at(self.following, self._arrivals(wanted)[1])

    def pairs(self, nodes: Ints, wanted: Mask) -> Pairs:
        onward, arrivals = self._arrivals(wanted)
        later = at(arrivals, onward)
        rows, nodes, total = np.arange(len(nodes)), arrivals[nodes], 0
        parts = [(rows[:0], rows[:0])]
        while (live := nodes >= 0).any():
            rows, nodes = rows[live], nodes[live]
            parts.append((rows, self.following[nodes]))
            check_pair_count(total := total + len(rows))
            nodes = later[nodes]
        return merge_pairs(parts)

    def holds(self, nodes: Ints, targets: Ints, wanted: Mask) -> Mask:
        if self.inverse is None:
            return super().holds(nodes, targets, wanted)
        return self.inverse.holds(targets, nodes, wanted)


class AdjacentChain(Chain):
    """Chains of adjacent nodes. Node n spans from the position `near[n]` to a higher `far[n]`."""

    def __init__(self, near: Ints, far: Ints, via: Mask) -> None:
        step = Ranges.keyed(near, far, far + 1)
        super().__init__(step, step, via)
        self._near, self._far = near, far

    def first(self, wanted: Mask) -> Ints:
        reached = np.full(self._far.max() + 1, -1)
        reached[self._far] = self.step.first(wanted)
        places = reached.tolist()
        bridges = np.flatnonzero(self.via)
        bridges = bridges[np.argsort(-self._near[bridges], kind="stable")]
        for near, far in zip(
            self._near[bridges].tolist(), self._far[bridges].tolist(), strict=True
        ):
            if places[near] < 0:
                places[near] = places[far]
        return np.array(places)[self._far]
