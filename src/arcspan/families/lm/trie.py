"""A back-off n-gram model in sorted arrays, and its look-up.

The n-grams form a trie, numbered order by order, and within an order by context and then by word.
The unigrams are the words' own numbers. One word stands for both boundaries of a line: first in an
n-gram it is the start, and last it is the end, after which no n-gram goes on.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from arcspan.kernels.arrays import Array
from arcspan.kernels.compiled import compiled


class Level(NamedTuple):
    """One order's n-grams. `contexts` are indices into the order below; logarithms are natural."""

    contexts: Array
    words: Array
    log_probabilities: Array
    backoffs: Array


class Trie(NamedTuple):
    """`P(w | h)` is that of the n-gram `h w`, or else `backoff(h) P(w | h less its first word)`.

    Order `k` starts at `offsets[k - 1]`, and the n-grams that extend `i` at `children[i]`. The
    highest order has neither children nor back-off weights.
    """

    offsets: Array
    words: Array
    children: Array
    log_probabilities: Array
    backoffs: Array

    @classmethod
    def of(cls, levels: Sequence[Level]) -> Trie:
        offsets = np.cumsum([0, *(len(level.words) for level in levels)])
        index = np.int32 if offsets[-1] < 2**31 else np.int64
        children = [
            (offsets[k] + np.searchsorted(level.contexts, np.arange(len(below.words)))).astype(
                index
            )
            for k, (below, level) in enumerate(pairwise(levels), 1)
        ]
        return cls(
            offsets,
            np.concatenate([level.words for level in levels], dtype=np.int32),
            np.concatenate([*children, offsets[-1:]], dtype=index),
            np.concatenate([level.log_probabilities for level in levels], dtype=np.float32),
            np.concatenate([level.backoffs for level in levels], dtype=np.float32)[: offsets[-2]],
        )

    @property
    def order(self) -> int:
        return len(self.offsets) - 1

    def spell(self, nodes: Array, order: int) -> Array:
        """The words `[nodes, order]` of n-grams of one order."""
        columns = []
        for _ in range(order):
            columns.append(self.words[nodes])
            nodes = np.searchsorted(self.children, nodes.astype(self.children.dtype), "right") - 1
        return np.stack(columns[::-1], axis=1)

    def score(self, ids: Array) -> Array:
        """The log probability of each word after those before it."""
        return _score(ids, self.order, *self[1:])

    def distribution(self, history: Array) -> Array:
        """The log probability of every word after `history`."""
        scores = self.log_probabilities[: self.offsets[1]].astype(np.float64)
        for length in range(1, min(len(history) + 1, self.order)):
            node, *rest = history[-length:].tolist()
            for word in rest:
                start, end = self.children[node : node + 2]
                node = start + np.searchsorted(self.words[start:end], word)
                if node == end or self.words[node] != word:
                    break
            else:
                seen = slice(*self.children[node : node + 2])
                scores += self.backoffs[node]
                scores[self.words[seen]] = self.log_probabilities[seen]
        return scores


@compiled
def _score(
    ids: Array, order: int, words: Array, children: Array, log_probabilities: Array, backoffs: Array
) -> Array:
    """Search one order at a time, for all positions at once.

    The time goes into cache misses. So each loop that reads the model is short, has no branch, and
    writes to fixed addresses, which lets the processor wait for many misses together.
    """
    total = len(ids)
    scores, nodes, positions = np.empty(total, np.float64), ids.copy(), np.arange(total)
    for i in range(total):
        scores[i] = log_probabilities[ids[i]]
    sizes, wanted, found = np.empty_like(ids), np.empty_like(ids), np.empty_like(ids)
    weights, searching = np.empty(total, np.float32), np.empty_like(ids)
    matched = total  # `nodes[:matched]` are the n-grams that end at `positions[:matched]`
    for _ in range(order - 1):
        if matched and positions[matched - 1] == total - 1:
            matched -= 1
        for i in range(matched):
            node = np.uint64(nodes[i])
            weights[i], nodes[i] = backoffs[node], children[node]
            sizes[i] = children[node + np.uint64(1)] - children[node]
        pending = 0
        for i in range(matched):
            positions[i] += 1
            scores[positions[i]] += weights[i]
            wanted[i] = ids[positions[i]] if sizes[i] else -1
            nodes[i] *= sizes[i] > 0
            # Word `w` has at most `w` before it, and the commonest words have the lowest numbers.
            sizes[i] = min(sizes[i], wanted[i] + 1)
            searching[pending] = i
            pending += sizes[i] > 1
        while pending:  # a step of every binary search
            for turn in range(pending):
                at = np.uint64(searching[turn])
                found[turn] = words[np.uint64(nodes[at] + (sizes[at] >> 1))]
            left = 0
            for turn in range(pending):
                at = np.uint64(searching[turn])
                half = sizes[at] >> 1
                nodes[at] += half * (found[turn] <= wanted[at])
                sizes[at] -= half
                searching[left] = at
                left += sizes[at] > 1
            pending = left
        for i in range(matched):
            found[i], weights[i] = words[nodes[i]], log_probabilities[nodes[i]]
        kept = 0
        for i in range(matched):
            nodes[kept], positions[kept], weights[kept] = nodes[i], positions[i], weights[i]
            kept += found[i] == wanted[i]
        matched = kept
        for i in range(matched):
            scores[positions[i]] = weights[i]
    return scores
