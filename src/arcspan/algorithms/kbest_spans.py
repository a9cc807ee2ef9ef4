"""The K best bracketings: sets of spans that do not cross, scored by the sum of their spans.

Binary trees would give one bracketing many times over. Here each has a single derivation, since the
inside of a span is always split after its first child:

    inside(i, j) = first(i, m) + any(m, j)        nothing, if the span is one word
    any(i, j)    = inside(i, j), with or without a bracket around it
    first(i, j)  = inside(i, j) with a bracket    any(i, j), if the span is one word

Each cell of the chart holds its K best, as in Huang and Chiang (2005), "Better k-best parsing".
Spans that score too low for any of the K are left out, and so are the cells that only they need.
Both functions take finite `scores[start, end]` [n + 1, n + 1], and read only `start < end`.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from arcspan.algorithms.joining import best_choices
from arcspan.kernels.compiled import compiled

Scores = NDArray[np.float32]
_INSIDE, _ANY = 0, 1
_RANK_BITS = 20
_RANK = (1 << _RANK_BITS) - 1


def _floor(scores: Scores, count: int) -> float:
    """A score below which no span is needed.

    Brackets around single words cross nothing, so putting them in or out gives `count` bracketings
    within some loss of the best. One with a span that costs more would gain more by dropping it.
    """
    cheapest = np.sort(np.abs(scores.diagonal(1)))[: 2 * count.bit_length()].tolist()
    choices = best_choices([(0.0, -loss) for loss in cheapest], count)
    return choices[-1][0] if len(choices) == count else -np.inf


@compiled
def _fill(
    scores: Scores,
    floor: float,
    chart: NDArray[np.float64],
    steps: NDArray[np.int64],
    sizes: NDArray[np.int64],
) -> None:
    """Fill `chart[kind, start, end, rank]`, and `sizes[kind, start, end]`, which starts as zeros.

    A step of `inside` packs the split and the two ranks; one of `any` is `2 * rank + bracket`.
    """
    length, count = len(scores) - 1, chart.shape[3]
    for end in range(1, length + 1):
        reach = 0
        while end < length and reach < end - 1 and scores[reach, end] < floor:
            reach += 1
        for start in range(end - 1, reach - 1, -1):
            size = 0
            best, how = chart[_INSIDE, start, end], steps[_INSIDE, start, end]
            if start == end - 1:
                best[0], size = 0.0, 1
            for split in range(start + 1, end):
                kind = _ANY if split == start + 1 else _INSIDE
                bracket = 0.0 if kind == _ANY else np.float64(scores[start, split])
                for left in range(sizes[kind, start, split]):
                    first = chart[kind, start, split, left] + bracket
                    if size == count and first + chart[_ANY, split, end, 0] <= best[size - 1]:
                        break
                    for right in range(sizes[_ANY, split, end]):
                        total = first + chart[_ANY, split, end, right]
                        if size < count:
                            size += 1
                        elif total <= best[size - 1]:
                            break
                        rank = size - 1
                        while rank and total > best[rank - 1]:
                            best[rank], how[rank] = best[rank - 1], how[rank - 1]
                            rank -= 1
                        best[rank] = total
                        how[rank] = (split << _RANK_BITS | left) << _RANK_BITS | right
            sizes[_INSIDE, start, end], sizes[_ANY, start, end] = size, min(2 * size, count)
            bare, closed, own = 0, 0, np.float64(scores[start, end])
            for rank in range(sizes[_ANY, start, end]):
                if bare == size or (closed < size and best[closed] + own > best[bare]):
                    total, step, closed = best[closed] + own, 2 * closed + 1, closed + 1
                else:
                    total, step, bare = best[bare], 2 * bare, bare + 1
                chart[_ANY, start, end, rank], steps[_ANY, start, end, rank] = total, step


def best_bracketings(scores: Scores, count: int) -> list[tuple[float, list[tuple[int, int]]]]:
    """Up to `count` bracketings, best first, each with its score and its spans in preorder."""
    length = len(scores) - 1
    sizes = np.zeros((2, length + 1, length + 1), np.int64)
    chart, steps = np.empty((*sizes.shape, count)), np.empty((*sizes.shape, count), np.int64)
    _fill(scores, _floor(scores, count), chart, steps, sizes)
    found = []
    for place in range(sizes[_ANY, 0, length]):
        spans, pending = [], [(_ANY, 0, length, place)]
        while pending:
            kind, start, end, rank = pending.pop()
            bracket = 1  # an `inside` is pending only as a first child
            if kind == _ANY:
                rank, bracket = divmod(steps.item(_ANY, start, end, rank), 2)
            if bracket:
                spans.append((start, end))
            if end - start > 1:
                step = steps.item(_INSIDE, start, end, rank)
                split, left = divmod(step >> _RANK_BITS, _RANK + 1)
                pending.append((_ANY, split, end, step & _RANK))
                pending.append((_ANY if split == start + 1 else _INSIDE, start, split, left))
        found.append((chart.item(_ANY, 0, length, place), spans))
    return found


def _log_sums(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """As `np.logaddexp.reduce` along each row, in a fraction of its time."""
    most = rows.max(axis=1, keepdims=True)
    sums: NDArray[np.float64] = most[:, 0] + np.log(np.exp(rows - most).sum(axis=1))
    return sums


def log_total(scores: Scores) -> float:
    """The log of the sum of `exp(score)` over all bracketings."""
    length = len(scores) - 1
    # `first` is indexed [start, width] and `any` [end, width], so that a width is a few slices.
    firsts, anys = np.zeros((2, length + 1, length + 1))
    for width in range(1, length + 1):
        own, starts = scores.diagonal(width).astype(np.float64), slice(length - width + 1)
        splits = firsts[starts, 1:width] + anys[width:, width - 1 : 0 : -1]
        inside = _log_sums(splits) if width > 1 else 0.0
        anys[width:, width] = inside + np.logaddexp(own, 0)
        firsts[starts, width] = inside + own if width > 1 else anys[width:, width]
    return float(anys[length, length])
