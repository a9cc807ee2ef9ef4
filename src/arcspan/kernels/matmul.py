"""Matrix products of integer activations and 8-bit weights, callable from compiled loops.

The sums are exact integers and every scale belongs to one row, so a row's result does not depend
on its batch. Activations are rounded alike on every processor; only their storage follows the tile.
"""

from __future__ import annotations

from math import prod
from typing import Any, NamedTuple

import numpy as np

from arcspan.kernels import tiles
from arcspan.kernels.arrays import Array, Floats, Index
from arcspan.kernels.compiled import compiled
from arcspan.kernels.simd import CACHE_LINE, LANES, higher, highest, magnitude, read, spread, write
from arcspan.kernels.tiles import add_product, write_product

COLUMNS = LANES * tiles.PANELS  # a layer's outputs are padded to a multiple of this
MAX_INPUTS = 2048
NEVER = -1e9  # the output in a column of padding
_WIDE = 48  # inputs; a narrower layer is cheap anyway, and its rounding errors do not average out


class Precision(NamedTuple):
    """How activations are rounded and stored."""

    levels: float  # on each side of zero
    dtype: Any

    @staticmethod
    def of(inputs: int) -> Precision:
        return COARSE if inputs >= _WIDE else FINE


FINE = Precision(8191.0, np.int16)  # with 8-bit weights, 2,064 products fit a 32-bit sum
COARSE = Precision(127.0, np.uint8 if 8 in tiles.CHOSEN else np.int16)


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def relu(values: Floats) -> Floats:
    """Rectify in place. NumPy clips much faster than it takes the maximum with a scalar."""
    return values.clip(0, np.inf, out=values)


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """An empty array that starts at a cache line, so that no vector load reads two lines."""
    buffer = np.empty(prod(shape) + CACHE_LINE, dtype)
    start = -buffer.ctypes.data % CACHE_LINE // buffer.itemsize
    return buffer[start : start + prod(shape)].reshape(shape)


def in_whole_vectors(values: Array, fill: float = 0) -> Array:
    """A contiguous matrix, with more columns if its width is no multiple of `LANES`."""
    if missing := -values.shape[1] % LANES:
        values = np.hstack([values, np.full((len(values), missing), fill, values.dtype)])
    return np.ascontiguousarray(values)


@compiled
def quantise_rows(values: Floats, levels: float, inputs: Array, scales: Floats) -> None:
    """Round each row of `values`, which is `in_whole_vectors`, and note its scale."""
    for row in range(len(values)):
        largest = spread(2.0**-40)
        for column in range(0, values.shape[1], LANES):
            largest = higher(largest, magnitude(read(values, row, column)))
        scales[row] = highest(largest) / np.float32(levels)
        factor = np.float32(1) / scales[row]
        for column in range(0, values.shape[1], LANES):
            write(inputs, row, column, read(values, row, column) * factor)


@compiled
def affine(inputs: Array, scales: Floats, panels: Array, out: Floats, rows: Index) -> None:
    """Write a layer's outputs for the first `rows` rows."""
    write_product(inputs, scales, panels, out, rows)


@compiled
def accumulate(inputs: Array, scales: Floats, panels: Array, out: Floats, rows: int) -> None:
    """Add the product, without the bias, to the first `rows` rows of `out`."""
    add_product(inputs, scales, panels, out, rows)


class Rows(NamedTuple):
    """Activations as integers, for several layers to share."""

    values: Array
    scales: Floats

    @classmethod
    def of(cls, values: Floats, precision: Precision | None = None) -> Rows:
        values = in_whole_vectors(values)
        levels, dtype = precision or Precision.of(values.shape[1])
        integers, scales = np.empty(values.shape, dtype), np.empty(len(values), np.float32)
        quantise_rows(values, levels, integers, scales)
        return cls(integers, scales)

    @classmethod
    def exact(cls, matrix: Array, scales: Floats) -> Rows:
        """The rows of an int8 matrix as they are, for a layer of `COARSE` precision."""
        values = in_whole_vectors(matrix).astype(COARSE.dtype)
        return cls(values + 128 if COARSE.dtype is np.uint8 else values, scales)

    @property
    def length(self) -> int:
        return len(self.scales)


class Dense(NamedTuple):
    """An affine layer, packed for the tiles."""

    panels: Array
    precision: Precision
    inputs: int  # with their padding
    outputs: int
    width: int  # the outputs with their padding

    @classmethod
    def of(
        cls,
        weight: Array,
        scales: Floats,
        bias: Floats | None = None,
        precision: Precision | None = None,
    ) -> Dense:
        """Pack an int8 matrix `[outputs, inputs]` that has one scale for each output."""
        outputs, inputs = weight.shape
        if inputs > MAX_INPUTS:
            raise ValueError(f"a layer has {inputs} inputs, and the limit is {MAX_INPUTS}")
        width, length = round_up(outputs, COLUMNS), round_up(inputs, LANES)
        precision = precision or Precision.of(length)
        in_bytes = precision.dtype is np.uint8
        padded = np.zeros((width, length), np.int8 if in_bytes else np.int16)
        padded[:outputs, :inputs] = weight
        words = np.hstack([np.zeros((width, tiles.WEIGHTS), np.int32), padded.view(np.int32)])
        reals = words.view(np.float32)
        reals[:outputs, tiles.SCALES] = scales
        reals[:outputs, tiles.BIAS] = 0 if bias is None else bias
        reals[outputs:, tiles.BIAS] = NEVER
        if in_bytes:  # each activation is stored with 128 added
            words[:, tiles.FIRST_SUMS] = -128 * padded.sum(axis=1, dtype=np.int32)
        panels = aligned((width // LANES, words.shape[1], LANES), np.int32)
        panels[...] = words.reshape(len(panels), LANES, -1).transpose(0, 2, 1)
        return cls(panels, precision, length, outputs, width)

    def padded(self, inputs: Floats | Rows) -> Floats:
        """The outputs, and after them columns that are never the largest."""
        values, scales = inputs if isinstance(inputs, Rows) else Rows.of(inputs, self.precision)
        if values.shape[1] != self.inputs or values.dtype != self.precision.dtype:
            raise ValueError("the inputs do not fit the layer")
        out = np.empty((len(scales), self.width), np.float32)
        affine(values, scales, self.panels, out, len(scales))
        return out

    def __call__(self, inputs: Floats | Rows) -> Floats:
        out = self.padded(inputs)
        return out if self.width == self.outputs else np.ascontiguousarray(out[:, : self.outputs])
