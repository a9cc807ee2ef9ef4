"""The best binary tree over scored spans.

CKY without a grammar, as in Stern, Andreas and Klein (2017), "A minimal span-based neural
constituency parser": a tree's score is the sum of its spans' scores.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from arcspan.kernels.compiled import compiled


@compiled
def cky(scores: NDArray[np.float32]) -> NDArray[np.int32]:
    """The best tree's spans [2n - 1, 2] in preorder, given `scores[start, end]` [n + 1, n + 1].

    Spans are half-open, and only entries with `start < end` are read. A span scored minus infinity
    or NaN is avoided where possible: the result is always a tree. Ties branch to the right.
    """
    length = scores.shape[0] - 1
    spans = np.empty((2 * length - 1 if length else 0, 2), np.int32)
    if length == 0:
        return spans
    # A span's score is stored at [start, end] and at [end, start], so that the inner loop reads two
    # contiguous rows. Unsigned indices spare that loop numba's test for negative ones.
    chart = np.empty((length + 1, length + 1), np.float32)
    for width in range(1, length + 1):
        for start in range(length - width + 1):
            end = start + width
            best = np.float32(-np.inf if width > 1 else 0.0)
            for inside in range(np.uint64(start + 1), np.uint64(end)):
                score = chart[start, inside] + chart[end, inside]
                best = score if score > best else best
            chart[start, end] = chart[end, start] = best + scores[start, end]

    # In preorder a left child follows its parent, and its subtree has 2 * width - 1 rows.
    spans[0, 0], spans[0, 1] = 0, length
    for row in range(2 * length - 1):
        start, end = spans[row, 0], spans[row, 1]
        if end - start > 1:
            split, highest = start + 1, -np.inf
            for middle in range(start + 1, end):
                score = chart[start, middle] + chart[end, middle]
                if score > highest:
                    split, highest = middle, score
            right = row + 2 * (split - start)
            spans[row + 1, 0], spans[row + 1, 1] = start, split
            spans[right, 0], spans[right, 1] = split, end
    return spans
