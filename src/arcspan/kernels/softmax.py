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
def _softmax(logits: Floats, best: Ints, out: Floats) -> None:
    width = logits.shape[1]
    for row in range(len(logits)):
        tops, sums = read(logits, row, 0), spread(0)
        for column in range(LANES, width, LANES):
            tops = higher(tops, read(logits, row, column))
        top, column = highest(tops), 0
        while leading_below(read(logits, row, column), top) == LANES:
            column += LANES
        best[row] = column + leading_below(read(logits, row, column), top)
        for column in range(0, width, LANES):
            weights = exp(higher(read(logits, row, column) - top, -30))
            write(out, row, column, weights)
            sums = sums + weights
        share = np.float32(1) / total(sums)
        for column in range(0, width, LANES):
            write(out, row, column, read(out, row, column) * share)


def argmax_and_softmax(logits: Floats) -> tuple[Ints, Floats]:
    """No probability is less than `exp(-30)` times the highest."""
    whole = in_whole_vectors(logits, NEVER)
    best, probabilities = np.empty(len(whole), np.int64), np.empty(whole.shape, np.float32)
    _softmax(whole, best, probabilities)
    return best, probabilities[:, : logits.shape[1]]
