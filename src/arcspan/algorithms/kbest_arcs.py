"""The K best dependency trees with one root, and the total weight of all such trees.

The ranking is that of Camerini, Fratta and Maffioli (1980), "The k best spanning arborescences of
a network", in O(K n^2). Both functions take `scores[dependent, head]` [n + 1, n + 1], with the root
at index 0. Minus infinity forbids an arc; the other scores must be small beside `_HEAVY`.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from itertools import count as counter

import numpy as np
from numpy.typing import NDArray

from arcspan.algorithms.spanning_tree import max_spanning_tree
from arcspan.kernels.compiled import compiled

_HEAVY = 1e6  # the penalty on each arc from the root, so that a best tree has only one
_FAVOUR = 1e-8  # added to the arcs of a best tree, to break ties in its favour

Scores = NDArray[np.float32]
Heads = NDArray[np.int32]
Constraint = tuple[int, int, bool]  # dependent, head, and whether the arc is required or forbidden


@compiled
def _weakest_arc(weights: NDArray[np.float64], heads: Heads) -> tuple[float, int]:
    """What the second best tree loses to the best, `heads`, and a word whose head it changes.

    This repeats the contractions of Chu-Liu-Edmonds, and overwrites `weights`. Where a node takes
    an arc of the best tree, it could take the next best that does not come from below that arc.
    A node has the row of one of its words; the columns stay words.
    """
    size = len(weights)
    seconds = np.empty((size, size), np.float64)  # the next best arc from that word into that node
    targets = np.empty((size, size), np.int32)  # the word at which the best one enters
    below = np.empty((size, size), np.bool_)
    node_of, source = np.empty(size, np.int64), np.empty(size, np.int64)
    for word in range(size):
        node_of[word], source[word] = word, -1
        for other in range(size):
            seconds[word, other], targets[word, other], below[other, word] = -np.inf, word, False
        above = word
        while above:
            below[above, word] = True
            above = heads[above - 1]

    least, weakest, node = np.inf, 0, 1
    while node < size:
        head = 0
        for other in range(size):
            if node_of[other] != node and weights[node, other] > weights[node, head]:
                head = other
        chosen, word = weights[node, head], targets[node, head]
        if heads[word - 1] == head:
            rival = seconds[node, head]
            for other in range(size):
                if other != head and not below[word, other] and weights[node, other] > rival:
                    rival = weights[node, other]
            if chosen - rival < least:
                least, weakest = chosen - rival, word
        for other in range(size):
            weights[node, other] -= chosen
            seconds[node, other] -= chosen
        source[node], member = head, node_of[head]
        while member != node and source[member] >= 0:
            member = node_of[source[member]]
        if member != node:
            node += 1
            continue
        member = node_of[head]
        while member != node:  # a cycle, which becomes this node and chooses again
            following = node_of[source[member]]
            for other in range(size):
                own, new = weights[node, other], weights[member, other]
                if new > own:
                    weights[node, other], targets[node, other] = new, targets[member, other]
                runner_up = max(seconds[node, other], seconds[member, other])
                seconds[node, other] = max(min(own, new), runner_up)
                if node_of[other] == member:
                    node_of[other] = node
            member = following
    return least, weakest


def constrain(scores: Scores, constraints: list[Constraint]) -> Scores:
    """A copy in which the arcs that break a constraint are forbidden."""
    scores = scores.copy()
    for word, head, required in constraints:
        if required:
            scores[word, :head] = scores[word, head + 1 :] = -np.inf
        else:
            scores[word, head] = -np.inf
    return scores


def best_tree(scores: Scores) -> Heads:
    return max_spanning_tree(np.maximum(scores, np.float32(-_HEAVY)))


def ranked_trees(scores: Scores) -> Iterator[tuple[float, Heads]]:
    """All trees, best first, each with the sum of its arcs. One tree must be allowed."""
    words, order = np.arange(1, len(scores)), counter()
    found: list[tuple[float, Heads]] = []
    # Each entry is a set of trees whose best is found already; it is keyed by its second best.
    queue: list[tuple[float, int, int, int, list[Constraint]]] = []

    def add(constraints: list[Constraint]) -> None:
        heads = best_tree(constrain(scores, constraints))
        found.append((float(scores[words, heads].sum(dtype=np.float64)), heads))

    def offer(rank: int, constraints: list[Constraint]) -> None:
        total, heads = found[rank]
        weights = constrain(scores, constraints).astype(np.float64)
        weights[:, 0] -= _HEAVY
        weights[words, heads] += _FAVOUR
        loss, word = _weakest_arc(weights, heads)
        if loss < _HEAVY / 2:
            heapq.heappush(queue, (loss - total, next(order), rank, word, constraints))

    add([])
    yield found[-1]
    offer(0, [])
    while queue:
        _, _, rank, word, constraints = heapq.heappop(queue)
        head = int(found[rank][1][word - 1])
        without = [*constraints, (word, head, False)]
        add(without)
        yield found[-1]
        offer(rank, [*constraints, (word, head, True)])
        offer(len(found) - 1, without)


def log_total(scores: Scores) -> float:
    """The log of the sum of `exp(score)` over all trees with one root.

    This is the determinant of the matrix-tree theorem. Words are eliminated as by Grassmann, Taksar
    and Heyman (1985), with no subtraction, since a trained network's matrix is nearly singular.
    """
    weights = scores.astype(np.float64)
    weights[:, 0] -= _HEAVY
    total = _HEAVY
    for word in range(len(weights) - 1, 0, -1):
        pivot = np.logaddexp.reduce(weights[word, :word])
        rest = weights[1:word, :word]
        np.logaddexp(rest, weights[1:word, word, None] + (weights[word, :word] - pivot), out=rest)
        total += float(pivot)
    return total
