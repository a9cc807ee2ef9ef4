"""Searching for the binary tree that a recursive network scores highest: greedily, or in a chart.

A parent is tanh(W1 left + before + W2 right + after), where `before` depends on its first word and
`after` on its last. So each node is multiplied once, for its use on either side, and trying a pair
costs only a sum, a tanh and an inner product. Trees are the `pairs` of `Binary`, as arrays.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from arcspan.kernels.activations import tanh
from arcspan.kernels.arrays import Array, Floats, Ints
from arcspan.kernels.compiled import compiled
from arcspan.kernels.matmul import FINE, Dense, accumulate
from arcspan.kernels.simd import LANES
from arcspan.store.weights import quantise

NO_TREE = np.empty((0, 2), np.int64)
_CHART_ITEMS = 2**17  # the most trees in a chart; a wide beam is narrowed to fit
_LEVELS = np.float32(FINE.levels)


class Scorer(NamedTuple):
    """W1, W2, and the vector w that scores a parent."""

    left: Array  # the panels of a `Dense`
    right: Array
    weights: Floats

    @classmethod
    def of(cls, join: Floats, weights: Floats) -> Scorer:
        """`join` is `[W1 W2]`. The search rounds it to 8 bits, for the integer kernel."""
        matrix, scales = quantise(join)
        left, right = (Dense.of(half, scales, None, FINE).panels for half in np.hsplit(matrix, 2))
        return cls(left, right, weights)


class LeafArrays(NamedTuple):
    """Word vectors (within ±1), and the context terms of a parent that starts or ends there."""

    vectors: Floats
    before: Floats
    after: Floats

    def part(self, start: int, end: int) -> LeafArrays:
        return LeafArrays(self.vectors[start:end], self.before[start:end], self.after[start:end])


class _Nodes(NamedTuple):
    """Each node's term as a left child and as a right one. The first nodes are the words."""

    lefts: Floats
    rights: Floats
    waiting: Array  # the vectors, as integers, of new nodes that are yet to be multiplied
    units: Floats  # the scale of each row of `waiting`


@compiled
def _multiply(scorer: Scorer, nodes: _Nodes, first: int, count: int) -> None:
    accumulate(nodes.waiting, nodes.units, scorer.left, nodes.lefts[first:], count)
    accumulate(nodes.waiting, nodes.units, scorer.right, nodes.rights[first:], count)


@compiled(fastmath=True)
def _start(scorer: Scorer, words: LeafArrays, capacity: int, at_once: int) -> _Nodes:
    length, size = words.vectors.shape
    shape = capacity, len(scorer.left) * LANES
    nodes = _Nodes(
        np.empty(shape, np.float32),
        np.empty(shape, np.float32),
        np.zeros((at_once, shape[1]), np.int16),
        np.full(at_once, 1 / _LEVELS, np.float32),
    )
    for word in range(length):
        for unit in range(size):
            nodes.waiting[word, unit] = np.int32(np.rint(words.vectors[word, unit] * _LEVELS))
            nodes.lefts[word, unit] = words.before[word, unit]
            nodes.rights[word, unit] = words.after[word, unit]
    _multiply(scorer, nodes, 0, length)
    return nodes


@compiled(fastmath=True, forceinline=True)
def _score(weights: Floats, lefts: Floats, rights: Floats, left: int, right: int) -> np.float32:
    total = np.float32(0)
    for unit in range(len(weights)):
        total += weights[unit] * tanh(lefts[left, unit] + rights[right, unit])
    return total


@compiled(fastmath=True)
def _compose(
    words: LeafArrays, nodes: _Nodes, node: int, place: int, pair: Ints, start: int, end: int
) -> None:
    """Make `node` from a pair that covers `start:end`, with its vector in `waiting[place]`."""
    lefts, rights, waiting, _ = nodes
    left, right, size = pair[0], pair[1], words.vectors.shape[1]
    for unit in range(size):
        value = tanh(lefts[left, unit] + rights[right, unit])
        waiting[place, unit] = np.int32(np.rint(value * _LEVELS))
    for unit in range(size):
        lefts[node, unit] = words.before[start, unit]
    for unit in range(size):
        rights[node, unit] = words.after[end - 1, unit]


@compiled
def spans_of(words: int, pairs: Ints) -> Ints:
    """The half-open span of each node, the words first."""
    spans = np.empty((words + len(pairs), 2), np.int64)
    for word in range(words):
        spans[word, 0], spans[word, 1] = word, word + 1
    for index in range(len(pairs)):
        spans[words + index, 0] = spans[pairs[index, 0], 0]
        spans[words + index, 1] = spans[pairs[index, 1], 1]
    return spans


@compiled(fastmath=True)
def greedy_search(
    scorer: Scorer, words: LeafArrays, gold: Ints, penalty: float
) -> tuple[float, Ints, Ints]:
    """Join the best pair of neighbours until one node is left: the score, the tree, and rivals.

    With a `gold` tree, each step joins the best pair that is right. If a wrong pair comes within
    `penalty` of it, that pair of gold nodes is its rival. A node without a rival has -1 there.
    """
    length = len(words.vectors)
    nodes = _start(scorer, words, 2 * length, length)
    pairs, rivals = np.empty((length - 1, 2), np.int64), np.full((length - 1, 2), -1)
    parents = np.zeros(2 * length, np.int64)  # without a gold tree, every pair is right
    for index in range(len(gold)):
        parents[gold[index, 0]] = parents[gold[index, 1]] = index
    # For each tree that is left: its root, that node's number in `gold`, and its first word.
    roots, names, starts = np.arange(length), np.arange(length), np.arange(length + 1)
    scores, total = np.empty(length, np.float32), 0.0
    stale = range(length - 1)
    for step in range(length - 1):
        for at in stale:
            scores[at] = _score(scorer.weights, nodes.lefts, nodes.rights, roots[at], roots[at + 1])
        best, wrong, candidates = -1, -1, length - 1 - step
        for at in range(candidates):
            if parents[names[at]] == parents[names[at + 1]]:
                best = at if best < 0 or scores[at] > scores[best] else best
            elif wrong < 0 or scores[at] > scores[wrong]:
                wrong = at
        index = parents[names[best]] if len(gold) else step
        if wrong >= 0 and scores[wrong] + penalty > scores[best]:
            rivals[index, 0], rivals[index, 1] = names[wrong], names[wrong + 1]
        total += scores[best]
        pairs[step, 0], pairs[step, 1] = roots[best], roots[best + 1]
        _compose(words, nodes, length + step, 0, pairs[step], starts[best], starts[best + 2])
        _multiply(scorer, nodes, length + step, 1)
        roots[best], names[best] = length + step, length + index
        for at in range(best + 1, candidates):
            roots[at], names[at], scores[at] = roots[at + 1], names[at + 1], scores[at + 1]
        for at in range(best + 1, candidates + 1):
            starts[at] = starts[at + 1]
        stale = range(max(best - 1, 0), min(best + 1, candidates - 1))
    return total, pairs, rivals


@compiled
def _trees(children: Ints, length: int, first: int, count: int) -> Ints:
    trees = np.empty((count, length - 1, 2), np.int64)
    items = np.empty(length, np.int64)  # by their place in the tree, which is filled from the top
    for rank in range(count):
        items[length - 2], free = first + rank, length - 2
        for index in range(length - 2, -1, -1):
            for side in range(2):
                child = children[items[index], side]
                if child >= length:
                    free -= 1
                    items[free], child = child, length + free
                trees[rank, index, side] = child
    return trees


@compiled(fastmath=True)
def chart_search(
    scorer: Scorer, words: LeafArrays, beam: int, gold: Ints, penalty: float
) -> tuple[Floats, Ints]:
    """CKY that keeps `beam` trees for each span: the scores and the trees `[kept, n - 1, 2]`.

    A span that `gold` lacks adds `penalty`. The search is inexact unless the beam holds every
    tree, since a parent's score depends on all that is below it. Of the ith best left part and the
    jth best right part, only those with i * j <= beam are tried.
    """
    length = len(words.vectors)
    cells = length * (length + 1) // 2
    beam = max(min(beam, _CHART_ITEMS // cells), 1)
    nodes = _start(scorer, words, cells * beam, length * beam)
    lefts, rights, weights = nodes.lefts, nodes.rights, scorer.weights
    scores, children = np.zeros(cells * beam, np.float32), np.empty((cells * beam, 2), np.int64)
    extras = np.full((length + 1, length + 1), penalty, np.float32)
    spans = spans_of(length, gold)
    for index in range(len(spans)):
        extras[spans[index, 0], spans[index, 1]] = 0
    # A span has `sizes[start, end]` items, from `firsts[start, end]` on, the best first.
    firsts = np.empty((length + 1, length + 1), np.int64)
    sizes = np.ones((length + 1, length + 1), np.int64)
    for word in range(length):
        firsts[word, word + 1] = word
    made = length
    for width in range(2, length + 1):
        level = made
        for start in range(length - width + 1):
            end, kept = start + width, 0
            for split in range(start + 1, end):
                for i in range(sizes[start, split]):
                    for j in range(min(sizes[split, end], beam // (i + 1))):
                        left, right = firsts[start, split] + i, firsts[split, end] + j
                        score = _score(weights, lefts, rights, left, right) + extras[start, end]
                        score += scores[left] + scores[right]
                        if kept == beam and score <= scores[made + kept - 1]:
                            continue
                        kept = min(kept + 1, beam)
                        at = made + kept - 1
                        while at > made and scores[at - 1] < score:
                            scores[at] = scores[at - 1]
                            children[at, 0] = children[at - 1, 0]
                            children[at, 1] = children[at - 1, 1]
                            at -= 1
                        scores[at], children[at, 0], children[at, 1] = score, left, right
            for item in range(made, made + kept):
                _compose(words, nodes, item, item - level, children[item], start, end)
            firsts[start, end], sizes[start, end] = made, kept
            made += kept
        _multiply(scorer, nodes, level, made - level)
    first, kept = firsts[0, length], sizes[0, length]
    return scores[first : first + kept].copy(), _trees(children, length, first, kept)
