"""Combining results: the best sums from ranked lists, and given heads with a predicted tree."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np


def best_choices(lists: Sequence[Sequence[float]], count: int) -> list[tuple[float, list[int]]]:
    """The `count` best ways to take one score from each list: their sums and places, best first."""
    totals, steps = np.zeros(1), []
    for scores in lists:
        sums = np.add.outer(totals, scores).ravel()
        chosen = np.argsort(-sums, kind="stable")[:count]
        totals = sums[chosen]
        steps.append(np.divmod(chosen, len(scores)))
    places, ranks = np.empty((len(totals), len(lists)), np.int64), np.arange(len(totals))
    for index, (earlier, own) in reversed(list(enumerate(steps))):
        places[:, index], ranks = own[ranks], earlier[ranks]
    return list(zip(totals.tolist(), places.tolist(), strict=True))


def graft(heads: Sequence[int], given: Sequence[int | None], rootable: Sequence[bool]) -> list[int]:
    """A tree with all `given` heads, and with those of the tree `heads` that still fit.

    Heads are CoNLL-U's. The given ones must be part of some tree whose root is `rootable`. A word
    whose own head would close a cycle, or be a second root, hangs from the root.
    """
    result = [0, *(head or 0 for head in given)]
    links = [head or word for word, head in enumerate(result)]

    def top(word: int) -> int:
        while links[word] != word:
            links[word] = links[links[word]]
            word = links[word]
        return word

    free = [word for word, head in enumerate(given, 1) if head is None]
    if 0 in given:
        root = given.index(0) + 1
    else:
        old = heads.index(0) + 1
        choices = [top(old), *(word for word in free if heads[word - 1] == old), *free]
        root = next(word for word in choices if rootable[word - 1])
    for word in free:
        if word != root:
            head = heads[word - 1]
            result[word] = links[word] = head if head and top(head) != word else root
    return result[1:]
