"""Pseudo-projective parsing (Nivre and Nilsson 2005), with their "head" encoding.

A crossing arc is lifted until it crosses nothing, and is marked with the label of its true head.
After parsing, a marked arc is lowered to the nearest word with that label. Heads count from 0 here,
and a root's head is NONE.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from arcspan.families.transition.arc_standard import NONE
from arcspan.kernels.arrays import Array
from arcspan.kernels.compiled import compiled


@compiled
def _crosses(heads: Array, word: int) -> bool:
    """Whether some word under the arc to `word` does not descend from that arc's head."""
    head = heads[word]
    for between in range(min(head, word) + 1, max(head, word)):
        while between != head and between != NONE:
            between = heads[between]
        if between == NONE:
            return True
    return False


@compiled
def lift(heads: Array, offsets: Array) -> Array:
    """Projective trees, made by moving the shortest crossing arc up by one head at a time."""
    heads = heads.copy()
    for sentence in range(len(offsets) - 1):
        while True:
            chosen, shortest = NONE, len(heads)
            for word in range(offsets[sentence], offsets[sentence + 1]):
                length = abs(heads[word] - word)
                if heads[word] != NONE and length < shortest and _crosses(heads, word):
                    chosen, shortest = word, length
            if chosen == NONE:
                break
            heads[chosen] = heads[heads[chosen]]
    return heads


def lower(heads: Sequence[int], labels: Sequence[str], marks: Sequence[str | None]) -> list[int]:
    """One sentence's heads, with each marked word moved down, breadth first, if a word fits."""
    lowered = list(heads)
    dependents: list[list[int]] = [[] for _ in heads]
    for word, head in enumerate(heads):
        if head != NONE:
            dependents[head].append(word)
    for word, mark in enumerate(marks):
        queue = deque(dependents[lowered[word]] if mark else ())
        while queue:
            candidate = queue.popleft()
            if candidate == word:  # its own descendants would make a cycle
                continue
            if labels[candidate] == mark:
                dependents[lowered[word]].remove(word)
                dependents[candidate].append(word)
                lowered[word] = candidate
                break
            queue += dependents[candidate]
    return lowered
