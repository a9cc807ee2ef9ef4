"""The best projective dependency tree with one root.

Eisner (1996), "Three new probabilistic models for dependency parsing", in the form with complete
and incomplete spans of McDonald, Crammer and Pereira (2005). The chart covers the words only, and
the root then takes one word that heads both its sides.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arcspan.algorithms.arc_weights import arc_weight
from arcspan.algorithms.spanning_tree import max_spanning_tree
from arcspan.algorithms.tree_rules import has_crossing
from arcspan.kernels.compiled import compiled


@compiled(fastmath={"nnan", "nsz"})
def eisner(scores: NDArray[np.float32]) -> NDArray[np.int32]:
    """The heads [n] of words 1 to n, given `scores[dependent, head]` [n + 1, n + 1].

    Index 0 is the root. An arc scored minus infinity or NaN is used only when no projective tree
    can do without such arcs: the result is always a tree.
    """
    size = scores.shape[0]
    heads = np.empty(size - 1, np.int32)
    if size == 1:
        return heads
    # Each table is indexed [head, other end], so the order of the two gives the direction.
    complete = np.empty((size, size), np.float64)
    incomplete = np.empty((size, size), np.float64)
    turned = np.empty((size, size), np.float64)  # `complete` transposed, so that loops read rows
    one = np.uint64(1)  # unsigned indices spare the loops numba's test for negative ones
    for right in range(1, size):
        complete[right, right] = turned[right, right] = 0.0
        for left in range(right - 1, 0, -1):
            best = rightward = leftward = -np.inf
            for split in range(np.uint64(left), np.uint64(right)):
                best = max(best, complete[left, split] + complete[right, split + one])
            incomplete[left, right] = best + arc_weight(scores[right, left])
            incomplete[right, left] = best + arc_weight(scores[left, right])
            for split in range(np.uint64(left), np.uint64(right)):
                rightward = max(
                    rightward, incomplete[left, split + one] + turned[right, split + one]
                )
                leftward = max(leftward, incomplete[right, split] + turned[left, split])
            complete[left, right] = turned[right, left] = rightward
            complete[right, left] = turned[left, right] = leftward

    root, best = 1, -np.inf
    for word in range(1, size):
        score = complete[word, 1] + complete[word, size - 1] + arc_weight(scores[word, 0])
        if score > best:
            root, best = word, score
    heads[root - 1] = 0

    pending = np.empty((2 * size, 2), np.int32)  # complete spans, as (head, other end)
    pending[0, 0], pending[0, 1], pending[1, 0], pending[1, 1] = root, 1, root, size - 1
    count = 2
    while count:
        count -= 1
        head: Any = np.int64(pending[count, 0])
        end: Any = np.int64(pending[count, 1])
        while head != end:
            low, high = min(head + 1, end), max(head, end + 1)
            dependent, best = low, -np.inf
            for word in range(low, high):
                score = incomplete[head, word] + complete[word, end]
                if score > best:
                    dependent, best = word, score
            heads[dependent - 1] = head
            left, right = min(head, dependent), max(head, dependent)
            last, best = left, -np.inf  # of the left half
            for word in range(left, right):
                score = complete[left, word] + complete[right, word + 1]
                if score > best:
                    last, best = word, score
            pending[count, 0], pending[count, 1] = left, last
            pending[count + 1, 0], pending[count + 1, 1] = right, last + 1
            count += 2
            head = dependent
    return heads


@compiled
def _firmly_crossing(scores: NDArray[np.float32], heads: NDArray[np.int32], margin: float) -> bool:
    """Whether every tree within `margin` of the best must have two of its arcs that cross."""
    length, slack = len(heads), margin
    gaps = np.empty(length, np.float64)  # from a word's best arc to the best that the tree lacks
    for word in range(length):
        own, rival = scores[word + 1, heads[word]], np.float32(-np.inf)
        for head in range(length + 1):
            if head != heads[word] and head != word + 1:
                rival = max(rival, scores[word + 1, head])
        gaps[word] = max(own - rival, 0.0)
        slack += max(rival - own, 0.0)
    for word in range(length):
        low, high = min(word + 1, heads[word]), max(word + 1, heads[word])
        for inner in range(low, high - 1 if gaps[word] > slack else low):
            if gaps[inner] > slack and (heads[inner] < low or heads[inner] > high):
                return True
    return False


@compiled
def tree_by_margin(scores: NDArray[np.float32], margin: float) -> NDArray[np.int32]:
    """The best tree, where one with crossing arcs must beat all projective ones by `margin`."""
    heads = max_spanning_tree(scores)
    if margin > 0 and has_crossing(heads) and not _firmly_crossing(scores, heads, margin):
        projective, lead = eisner(scores), 0.0
        for word in range(len(heads)):
            lead += arc_weight(scores[word + 1, heads[word]])
            lead -= arc_weight(scores[word + 1, projective[word]])
        if lead < margin:
            return projective
    return heads
