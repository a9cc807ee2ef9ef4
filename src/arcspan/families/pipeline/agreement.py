"""Bonuses and penalties that make a sentence's dependency tree and its brackets agree.

A word's subtree is taken as the span from its first word to its last, both with and without the
punctuation at its edges. Heads are CoNLL-U's, and spans are half-open.
"""

from __future__ import annotations

import numpy as np

from arcspan.kernels.arrays import Array, Index
from arcspan.kernels.compiled import compiled

# A word's role: the subtree of a modifier or an argument is usually a phrase, and that of an
# argument should cross no bracket.
OTHER, PUNCTUATION, MODIFIER, ARGUMENT = range(4)
_START, _END, _BARE_START, _BARE_END, _ROLE = range(5)
_MAX_GAIN = 4.0  # a bracket's gain is capped at this when it changes the arcs' scores


@compiled
def subtrees(heads: Array, roles: Array, offsets: Array) -> Array:
    """For each word of some sentences: its subtree's span, that without punctuation, its role."""
    found = np.empty((len(heads), 5), np.int64)
    for sentence in range(len(offsets) - 1):
        first, length = offsets[sentence], offsets[sentence + 1] - offsets[sentence]
        for word in range(length):
            found[first + word, _START] = found[first + word, _BARE_START] = word
            found[first + word, _END] = found[first + word, _BARE_END] = word + 1
            found[first + word, _ROLE] = roles[first + word]
        for word in range(length):
            above = first + heads[first + word] - 1
            while above >= first:
                found[above, _START] = min(found[above, _START], word)
                found[above, _END] = max(found[above, _END], word + 1)
                if roles[first + word] != PUNCTUATION:
                    found[above, _BARE_START] = min(found[above, _BARE_START], word)
                    found[above, _BARE_END] = max(found[above, _BARE_END], word + 1)
                above = first + heads[above] - 1
    return found


@compiled
def crosses_argument(trees: Array, start: Index, end: Index) -> bool:
    """Whether a span crosses the subtree of an argument, among one sentence's `subtrees`."""
    for word in range(len(trees)):
        if trees[word, _ROLE] == ARGUMENT:
            for edge in range(_START, _ROLE, 2):
                first, last = trees[word, edge], trees[word, edge + 1]
                if first < start < last < end or start < first < end < last:
                    return True
    return False


@compiled
def favour_subtrees(gains: Array, trees: Array, bonus: float, penalty: float, floor: float) -> None:
    """Change one sentence's `gains[start, end]` by its `subtrees`, and raise all to `floor`."""
    for word in range(len(trees)):
        if trees[word, _ROLE] >= MODIFIER:
            gains[trees[word, _BARE_START], trees[word, _BARE_END]] += bonus
    for start in range(len(trees)):
        for end in range(start + 1, len(trees) + 1):
            if penalty and gains[start, end] > floor and crosses_argument(trees, start, end):
                gains[start, end] -= penalty
            gains[start, end] = max(gains[start, end], floor)


@compiled
def favour_bracket(
    scores: Array, heads: Array, start: int, end: int, gain: float, weight: float
) -> None:
    """Change `scores[dependent, head]` in favour of the trees that agree with a bracket.

    In those, one arc leaves the bracket, and arcs from outside enter it at that word. So every arc
    that leaves it is penalised, as is each that enters at a word which `heads` attaches inside it.
    """
    cost = np.float32(weight * min(gain, _MAX_GAIN))
    for inner in range(start + 1, end + 1):
        for outer in range(len(scores)):
            if not start < outer <= end:
                scores[inner, outer] -= cost
                if start < heads[inner - 1] <= end:
                    scores[outer, inner] -= cost
