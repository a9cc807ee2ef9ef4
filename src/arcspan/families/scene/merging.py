"""Trees of merges over a graph of regions.

With `n` regions, a tree is `pairs [n - 1, 2]`, and node `n + k` joins the nodes `pairs[k]`.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from arcspan.kernels.activations import tanh
from arcspan.kernels.arrays import Array, Floats, Ints
from arcspan.kernels.compiled import compiled

_MIXED, _WRONG = -1, -2  # a node's object, if it is several whole ones, or else a wrong merge


def find_objects(edges: Ints, classes: Ints) -> Ints:
    """Number the objects: the largest connected sets of regions of one class."""
    one, other = edges[classes[edges[:, 0]] == classes[edges[:, 1]]].T
    graph = coo_array((np.ones(len(one)), (one, other)), shape=(len(classes),) * 2)
    return connected_components(graph, directed=False)[1].astype(np.int64)


@compiled(fastmath={"reassoc", "contract", "nsz"})
def _score(left: Floats, right: Floats, scorer: Floats) -> np.float32:
    total = np.float32(0)
    for unit in range(len(scorer)):
        total += scorer[unit] * tanh(left[unit] + right[unit])
    return total


@compiled(fastmath={"reassoc", "contract", "nsz"})
def _project(vector: Floats, weights: Floats, bias: Floats, halves: Floats) -> None:
    """Fill `halves` with a node's terms in a parent: as left child plus the bias, and as right."""
    size = len(vector)
    for side in range(2):
        for unit in range(size):
            row, total = weights[unit, side * size :], np.float32(0) if side else bias[unit]
            for at in range(size):
                total += row[at] * vector[at]
            halves[side, unit] = total


@compiled
def _parent_object(one: int, other: int, owners: Ints, missing: Ints) -> int:
    """The object of a parent. `missing` counts the regions of its object that a node lacks."""
    if owners[one] == _WRONG or owners[other] == _WRONG:
        return _WRONG
    if owners[one] == owners[other]:
        return owners[one]
    return _WRONG if missing[one] or missing[other] else _MIXED


@compiled
def merge_greedily(
    leaves: Floats,
    edges: Ints,
    objects: Ints,
    weights: Floats,
    bias: Floats,
    scorer: Floats,
    bonus: float,
) -> tuple[Ints, Array]:
    """Join the best pair of neighbours, in its better order, until one node is left.

    A parent is `tanh(weights [first; second] + bias)`, and its score the product with `scorer`.
    It is wrong unless it lies within one of `objects` or is made of whole ones, and its children
    are right. A wrong parent scores `bonus` more, so minus infinity gives a correct tree. The
    result is the tree, and which merges are wrong. The graph of `edges` must be connected.
    """
    count, size = leaves.shape
    pairs, parent = np.empty((count - 1, 2), np.int64), np.empty(size, np.float32)
    halves = np.empty((2 * count, 2, size), np.float32)
    owners, missing = np.empty(2 * count, np.int64), np.empty(2 * count, np.int64)
    sizes, met = np.zeros(count, np.int64), np.zeros(2 * count, np.int64)
    for leaf in range(count):
        sizes[objects[leaf]] += 1
    for leaf in range(count):
        _project(leaves[leaf], weights, bias, halves[leaf])
        owners[leaf], missing[leaf] = objects[leaf], sizes[objects[leaf]] - 1
    first, second = edges[:, 0].copy(), edges[:, 1].copy()
    scores, live = np.empty(len(edges), np.float64), len(edges)
    for node in range(count, 2 * count - 1):
        best = 0
        for edge in range(live):
            one, other = first[edge], second[edge]
            if node == count or other == node - 1:  # not scored yet
                ahead = _score(halves[one, 0], halves[other, 1], scorer)
                behind = _score(halves[other, 0], halves[one, 1], scorer)
                if behind > ahead:
                    first[edge], second[edge] = other, one
                is_wrong = _parent_object(one, other, owners, missing) == _WRONG
                scores[edge] = max(ahead, behind) + (bonus if is_wrong else 0.0)
            if scores[edge] > scores[best]:
                best = edge

        left, right = first[best], second[best]
        pairs[node - count, 0], pairs[node - count, 1] = left, right
        for unit in range(size):
            parent[unit] = tanh(halves[left, 0, unit] + halves[right, 1, unit])
        _project(parent, weights, bias, halves[node])
        owners[node] = owner = _parent_object(left, right, owners, missing)
        missing[node] = missing[left] + missing[right] - sizes[owner] if owner >= 0 else 0

        remaining = 0  # the children's edges pass to the parent, one for each neighbour
        for edge in range(live):
            one, other = first[edge], second[edge]
            if one == left or one == right:  # noqa: SIM109
                one, other = other, one
            if other == left or other == right:  # noqa: SIM109
                if edge == best or met[one] == node:
                    continue
                met[one], other = node, node
            first[remaining], second[remaining], scores[remaining] = one, other, scores[edge]
            remaining += 1
        live = remaining
    return pairs, owners[count : 2 * count - 1] == _WRONG


def merge_randomly(count: int, edges: Ints, random: np.random.Generator) -> Ints:
    """At each step, every pair of neighbours is as likely as any other."""
    waiting = edges.tolist()
    pairs: list[tuple[int, int]] = []
    neighbours: dict[int, set[int]] = {region: set() for region in range(count)}
    for one, other in waiting:
        neighbours[one].add(other)
        neighbours[other].add(one)
    while len(neighbours) > 1:
        at = int(random.random() * len(waiting))
        waiting[at], waiting[-1] = waiting[-1], waiting[at]
        left, right = waiting.pop()
        if left in neighbours and right in neighbours:
            node = count + len(pairs)
            pairs.append((left, right))
            neighbours[node] = (neighbours.pop(left) | neighbours.pop(right)) - {left, right}
            for other in sorted(neighbours[node]):
                neighbours[other] = (neighbours[other] - {left, right}) | {node}
                waiting.append((other, node))
    return np.array(pairs, np.int64).reshape(-1, 2)


@compiled
def subtree_sums(pairs: Ints, values: Array) -> Array:
    """For every node, the sum of its regions' `values` [regions, k]."""
    count, size = values.shape
    sums = np.empty((count + len(pairs), size), np.float64)
    for node in range(len(sums)):
        for at in range(size):
            if node < count:
                sums[node, at] = values[node, at]
            else:
                sums[node, at] = sums[pairs[node - count, 0], at] + sums[pairs[node - count, 1], at]
    return sums


@compiled
def ancestors(pairs: Ints, sizes: Ints) -> Ints:
    """For each region and each of `sizes`, its lowest ancestor of so many regions, or the root."""
    count = len(pairs) + 1
    regions = subtree_sums(pairs, np.ones((count, 1)))
    found = np.full((2 * count - 1, len(sizes)), 2 * count - 2)
    for merge in range(count - 2, -1, -1):
        for child in pairs[merge]:
            for at in range(len(sizes)):
                large = regions[child, 0] >= sizes[at]
                found[child, at] = child if large else found[count + merge, at]
    return found[:count]


def pure_merges(pairs: Ints, classes: Ints) -> int:
    """How many of the merges give a node whose regions are all of one class."""
    kinds = classes.tolist()
    for left, right in pairs.tolist():
        kinds.append(kinds[left] if kinds[left] == kinds[right] else None)
    return sum(kind is not None for kind in kinds[len(classes) :])
