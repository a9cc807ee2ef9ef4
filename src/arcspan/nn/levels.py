"""Running a network up many trees at once: one step for all the nodes of the same height."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from arcspan.kernels.arrays import Ints, offsets_of
from arcspan.kernels.compiled import compiled


class Level(NamedTuple):
    """The nodes of one height, and the edges up to them in the order in which they were given."""

    nodes: Ints
    edges: Ints
    owners: Ints  # for each of `edges`, its parent's place in `nodes`


# A level's states [nodes, ...], from those of its edges' children [edges, ...].
Combine = Callable[[Level, Tensor], Tensor]


def _split(values: Ints, keys: Ints, count: int) -> list[Ints]:
    """Cut `values`, which are in the order of their `keys`, into a part for each key."""
    offsets = offsets_of(np.bincount(keys, minlength=count)).tolist()
    return [values[start:end] for start, end in pairwise(offsets)]


def _sorting(keys: Ints) -> Ints:
    return np.argsort(keys, kind="stable")


def _inverse(order: Ints) -> Ints:
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order))
    return places


@compiled
def _climb(waiting: Ints, offsets: Ints, above: Ints, heights: Ints, ready: Ints) -> int:
    """Fill `heights` in topological order, and return the number of nodes that were reached."""
    found = done = 0
    for node in range(len(waiting)):
        if waiting[node] == 0:
            ready[found], found = node, found + 1
    while done < found:
        node, done = ready[done], done + 1
        for edge in range(offsets[node], offsets[node + 1]):
            parent = above[edge]
            heights[parent] = heights[node] + 1  # the last child to be visited is the highest
            waiting[parent] -= 1
            if waiting[parent] == 0:
                ready[found], found = parent, found + 1
    return found


def _heights(count: int, children: Ints, parents: Ints) -> Ints:
    waiting, uses = (np.bincount(ends, minlength=count) for ends in (parents, children))
    if max(len(waiting), len(uses)) > count:
        raise ValueError("an edge names a node that does not exist")
    heights, above = np.zeros(count, np.int64), parents[np.argsort(children)]
    if _climb(waiting, offsets_of(uses), above, heights, np.empty_like(heights)) < count:
        raise ValueError("the edges form a cycle")
    return heights


def _rows(states: Tensor, places: Ints) -> Tensor:
    return states.index_select(0, torch.as_tensor(places, device=states.device))


class Levels:
    """`count` nodes, with an edge from each of `children` up to each of `parents`.

    A node may have several parents, so the trees of a K-best list can share their subtrees.
    """

    def __init__(self, count: int, children: Ints, parents: Ints) -> None:
        self.heights = heights = _heights(count, children, parents)
        depth = int(heights.max(initial=0)) + 1
        order = _sorting(heights)
        nodes, self._order = _split(order, heights, depth), _inverse(order)
        self.leaves = nodes[0]
        rows = self._order - offsets_of(np.bincount(heights))[heights]
        source, target = heights[children], heights[parents]
        upward = _sorting(target)
        into, owners = (_split(x, target, depth) for x in (upward, rows[parents[upward]]))
        self.levels = list(map(Level, nodes[1:], into[1:], owners[1:]))
        # A level sends each row straight to the level that uses it. Gathering from a table of all
        # the states so far would cost the whole table at each step, and again for the gradient.
        places = _inverse(_sorting(target * depth + source))
        places -= offsets_of(np.bincount(target))[target]
        self._arrivals = _split(places[upward], target, depth)[1:]
        routes = source * depth + target
        leaving = _split(rows[children[_sorting(routes)]], source, depth)
        routes, counts = np.unique(routes, return_counts=True)
        users, sizes = (_split(x, routes // depth, depth) for x in (routes % depth, counts))
        self._departures = [
            (own, to.tolist(), size.tolist())
            for own, to, size in zip(leaving, users, sizes, strict=True)
        ]

    @classmethod
    def binary(cls, leaves: int, pairs: Ints) -> Levels:
        """Node `leaves + k` joins `pairs[k]`. A level's children then view as [nodes, 2, ...]."""
        count = leaves + len(pairs)
        return cls(count, pairs.ravel(), np.repeat(np.arange(leaves, count), 2))

    def compose(self, leaves: Tensor, combine: Combine) -> Tensor:
        """The states of all nodes [count, ...], from those of `self.leaves` [leaves, ...]."""
        sent: list[list[Tensor]] = [[] for _ in self._departures]
        states = [leaves]
        for height, level in enumerate(self.levels):
            rows, users, sizes = self._departures[height]
            for user, part in zip(users, _rows(states[-1], rows).split(sizes), strict=True):
                sent[user].append(part)
            below = _rows(torch.cat(sent[height + 1]), self._arrivals[height])
            states.append(combine(level, below))
        return _rows(torch.cat(states), self._order)
