"""The best dependency tree with one root, crossing arcs allowed.

This is the Chu-Liu-Edmonds algorithm in the quadratic form of Tarjan (1977), "Finding optimum
branchings", with the expansion of Camerini, Fratta and Maffioli (1979). Arcs from the root are
held back until all words are one contracted node, which yields the best tree with a single root
(Gabow and Tarjan 1984; Zmigrod, Vieira and Cotterell 2020, "Please mind the root").
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from arcspan.algorithms.arc_weights import arc_weight
from arcspan.kernels.compiled import compiled


@compiled
def max_spanning_tree(scores: NDArray[np.float32]) -> NDArray[np.int32]:
    """The heads [n] of words 1 to n, given `scores[dependent, head]` [n + 1, n + 1].

    Index 0 is the root. An arc scored minus infinity or NaN is used only when no tree can do
    without such arcs: the result is always a tree.
    """
    size = scores.shape[0]
    heads = np.empty(size - 1, np.int32)
    visitor = np.empty(size, np.int32)
    roots = 0
    for dependent in range(1, size):
        best, best_score = 0, scores[dependent, 0]
        for head in range(1, size):
            if scores[dependent, head] > best_score and head != dependent:
                best, best_score = head, scores[dependent, head]
        heads[dependent - 1] = best
        visitor[dependent] = 0
        roots += best == 0
        if best_score != best_score:  # NaN on the root's arc hid the other heads
            roots += 2
    is_tree = roots == 1
    for start in range(1, size):
        word = start
        while word != 0 and visitor[word] == 0:
            visitor[word] = start
            word = heads[word - 1]
        if word != 0 and visitor[word] == start:
            is_tree = False
    if size > 1 and not is_tree:
        _contract_and_expand(scores, heads)
    return heads


@compiled
def _contract_and_expand(scores: NDArray[np.float32], heads: NDArray[np.int32]) -> None:
    """Follow best incoming arcs from word 1, contracting each cycle met, and write `heads`.

    A node is a word or a contracted cycle. It occupies one slot (a row and a column) of `weights`;
    `arcs` names the original arc behind each weight as `dependent * size + head`.
    """
    size = scores.shape[0]
    weights = np.empty((size, size), np.float64)
    arcs = np.empty((size, size), np.int32)
    node_in = np.empty(size, np.int32)  # by slot; 0 once the slot is merged into another
    place = np.empty(size, np.int32)  # by slot: its index in `path`, or -1
    path = np.empty(size, np.int32)
    entering = np.empty(2 * size, np.int32)  # by node: its best incoming arc
    parent = np.empty(2 * size, np.int32)  # by node: the cycle that it went into
    for slot in range(1, size):
        node_in[slot], place[slot] = slot, -1
        for head in range(size):
            weights[slot, head] = arc_weight(scores[slot, head])
            arcs[slot, head] = slot * size + head

    nodes, depth = size, 0
    path[0], place[1] = 1, 0
    while True:
        slot = path[depth]
        source = 0
        for other in range(1, size):
            if other == slot or node_in[other] == 0:
                continue
            if source == 0 or weights[slot, other] > weights[slot, source]:
                source = other
        entering[node_in[slot]] = arcs[slot, source]
        if source == 0:
            break
        # From here on a weight is the gain from using that arc in place of the chosen one.
        chosen = weights[slot, source]
        for other in range(size):
            weights[slot, other] -= chosen
        if place[source] < 0:
            depth += 1
            path[depth], place[source] = source, depth
            continue
        while depth > place[source]:
            member = path[depth]
            depth -= 1
            parent[node_in[member]], node_in[member] = nodes, 0
            for other in range(size):
                if weights[member, other] > weights[source, other]:
                    weights[source, other] = weights[member, other]
                    arcs[source, other] = arcs[member, other]
                if other != 0 and weights[other, member] > weights[other, source]:
                    weights[other, source] = weights[other, member]
                    arcs[other, source] = arcs[other, member]
        parent[node_in[source]], node_in[source] = nodes, nodes
        nodes += 1

    # Outermost node first: its chosen arc replaces those of the inner nodes that it also enters.
    while nodes > 1:
        nodes -= 1
        arc = entering[nodes]
        if arc >= 0:
            inner = arc // size
            heads[inner - 1] = arc - inner * size
            while inner != nodes:
                entering[inner] = -1
                inner = parent[inner]
