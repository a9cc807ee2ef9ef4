"""What BERT computes between its matrix products, each step in one pass over the rows.

A quantised row stands for `low + step * integers`, and `ranges` holds each row's `(step, low)`.
`sums` is the product of such integers and a layer's. The layer's `affine` has three rows: the scale
of each output's weights, the sum of those weights, and the bias.

Every row takes the same path through a loop, so its result does not depend on its batch.
"""

from __future__ import annotations

import numpy as np

from arcspan.kernels.arrays import Array, Floats
from arcspan.kernels.compiled import compiled


@compiled(fastmath=True)
def quantise(values: Floats, integers: Array, ranges: Floats) -> None:
    """Round each row to 256 levels that span its values, and of which one is 0."""
    for row in range(len(values)):
        # Only a maximum of integers is vectorised. As signed integers, the bits of positive
        # floats are the greatest, and as unsigned integers those of negative ones.
        above, below = np.int32(0), np.uint32(1 << 31)
        for column in range(values.shape[1]):
            value = np.float32(values[row, column])
            above, below = max(above, value.view(np.int32)), max(below, value.view(np.uint32))
        high, low = np.int32(above).view(np.float32), np.uint32(below).view(np.float32)
        step = max(high - low, np.float32(1e-9)) / np.float32(254)
        low = step * np.floor(low / step)
        ranges[row, 0], ranges[row, 1] = step, low
        factor = np.float32(1) / step
        for column in range(values.shape[1]):
            integers[row, column] = np.int32((values[row, column] - low) * factor + np.float32(0.5))


@compiled(fastmath=True)
def dequantise(sums: Array, ranges: Floats, affine: Floats, out: Floats) -> None:
    """A layer's outputs, cut into parts of equal width: `out` is `[parts, rows, width]`."""
    width = np.uint64(out.shape[2])  # an unsigned index needs no test for wrapping around
    for row in range(len(sums)):
        step, low = ranges[row, 0], ranges[row, 1]
        for part in range(len(out)):
            first = np.uint64(part) * width
            for column in range(width):
                at = first + column
                product = np.float32(sums[row, at]) * step * affine[0, at]
                out[part, row, column] = product + low * affine[1, at] + affine[2, at]


@compiled(fastmath=True)
def activate(sums: Array, ranges: Floats, affine: Floats, scratch: Floats, integers: Array) -> None:
    """The GELU of a layer's outputs, quantised into `integers` and `ranges`.

    The normal distribution's tail is formula 26.2.19 of Abramowitz and Stegun.
    `scratch` holds one row.
    """
    for row in range(len(sums)):
        step, low = ranges[row, 0], ranges[row, 1]
        for at in range(sums.shape[1]):
            product = np.float32(sums[row, at]) * step * affine[0, at]
            x = product + low * affine[1, at] + affine[2, at]
            size = min(abs(x), np.float32(6))
            t = np.float32(0.0000053830) * size + np.float32(0.0000488906)
            t = (t * size + np.float32(0.0000380036)) * size + np.float32(0.0032776263)
            t = (t * size + np.float32(0.0211410061)) * size + np.float32(0.0498673470)
            t = t * size + np.float32(1)
            t *= t
            t *= t
            t *= t
            scratch[0, at] = max(x, np.float32(0)) - np.float32(0.5) * size / (t * t)
        quantise(scratch, integers[row:], ranges[row:])


@compiled(fastmath=True)
def add_and_normalise(states: Floats, added: Floats, norm: Floats, epsilon: np.float32) -> None:
    """Replace `states` by the layer norm of the sum. `norm` holds the gain and the bias."""
    width = states.shape[1]
    for row in range(len(states)):
        mean = variance = np.float32(0)
        for at in range(width):
            states[row, at] += added[row, at]
            mean += states[row, at]
        mean /= np.float32(width)
        for at in range(width):
            variance += (states[row, at] - mean) * (states[row, at] - mean)
        factor = np.float32(1) / np.sqrt(variance / np.float32(width) + epsilon)
        for at in range(width):
            states[row, at] = (states[row, at] - mean) * factor * norm[0, at] + norm[1, at]
