"""The likeliest column of each row of logits, and the probabilities of all."""

from __future__ import annotations

import numpy as np

from arcspan.kernels.arrays import Floats, Ints
from arcspan.kernels.compiled import compiled
from arcspan.kernels.matmul import NEVER, in_whole_vectors
from arcspan.kernels.simd import (
    LANES,
    exp,
    higher,
    highest,
    leading_below,
    read,
    spread,
    total,
    write,
)


@compiled
def _softmax(logits: Floats, best: Ints, tops: Floats) -> None:
    width = logits.shape[1]
    for row in range(len(logits)):
        largest, sums = read(logits, row, 0), spread(0)
        for column in range(LANES, width, LANES):
            largest = higher(largest, read(logits, row, column))
        top, column = highest(largest), 0
        while leading_below(read(logits, row, column), top) == LANES:
            column += LANES
        best[row] = column + leading_below(read(logits, row, column), top)
        for column in range(0, width, LANES):
            weights = exp(higher(read(logits, row, column) - top, -30))
            write(logits, row, column, weights)
            sums = sums + weights
        tops[row] = np.float32(1) / total(sums)


def likeliest(logits: Floats) -> tuple[Ints, Floats]:
    """Each row's best column and its probability, given the logits of `Dense.padded`.

    The logits become each column's probability over that of the best, and at least `exp(-30)`.
    """
    best, tops = np.empty(len(logits), np.int64), np.empty(len(logits), np.float32)
    _softmax(logits, best, tops)
    return best, tops


def argmax_and_softmax(logits: Floats) -> tuple[Ints, Floats]:
    ratios = in_whole_vectors(logits.copy(), NEVER)
    best, tops = likeliest(ratios)
    return best, ratios[:, : logits.shape[1]] * tops[:, None]
