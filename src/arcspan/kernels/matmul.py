"""Matrix products of 16-bit activations and 8-bit weights, callable from compiled loops.

The sums are exact integers and every scale belongs to one row, so a row's result does not depend
on its batch. The inner tile is written in LLVM's portable vector instructions, which become
`pmaddwd` on x86; numba's own vectoriser does not keep a tile of sums in registers.
"""

from __future__ import annotations

from math import prod
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from arcspan.kernels.arrays import Array, Floats
from arcspan.kernels.compiled import compiled

ROWS = 4
COLUMNS = 16
CACHE_LINE = 64  # bytes
LEVELS = 8191  # of an activation: with 8-bit weights, 2,064 products fit a 32-bit sum
MAX_INPUTS = 2048
_LANES = 8
_BLOCK = 64  # rows that stay in the cache while the panels pass by
_NEVER = -1e9


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def relu(values: Floats) -> Floats:
    """Rectify in place. NumPy clips much faster than it takes the maximum with a scalar."""
    return values.clip(0, np.inf, out=values)


def aligned(*shape: int) -> Array:
    """An empty int16 array that starts at a cache line, so that no vector load reads two lines."""
    buffer = np.empty(prod(shape) + CACHE_LINE, np.int16)
    start = -buffer.ctypes.data % CACHE_LINE // buffer.itemsize
    return buffer[start : start + prod(shape)].reshape(shape)


def _emit_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """Emit `out[tile] += (inputs[rows] @ panel) * row_scales * column_scales`."""
    inputs, row_scales, panels, column_scales, out = (
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args[:5], arguments[:5], strict=True)
    )
    row, panel = arguments[5:]
    word, half, real = ir.IntType(32), ir.IntType(16), ir.FloatType()
    sums, reals = ir.VectorType(word, _LANES), ir.VectorType(real, _LANES)
    halves, wide = ir.VectorType(half, 2 * _LANES), ir.VectorType(word, 2 * _LANES)
    vectors = COLUMNS // _LANES

    def offset(base: Any, scale: Any, *more: Any) -> Any:
        terms = [row.type(x) if isinstance(x, int) else x for x in (scale, *more)]
        total = builder.mul(base, terms[0])
        for term in terms[1:]:
            total = builder.add(total, term)
        return total

    def pointer(array: Any, position: Any, kind: Any) -> Any:
        return builder.bitcast(builder.gep(array.data, [position]), kind.as_pointer())

    def load(array: Any, position: Any, kind: Any) -> Any:
        return builder.load(pointer(array, position, kind), align=2)

    def pick(vector: Any, lanes: Any) -> Any:
        return builder.shuffle_vector(vector, vector, sums(list(lanes)))

    def broadcast(value: Any, kind: Any) -> Any:
        return pick(builder.insert_element(kind(ir.Undefined), value, word(0)), [0] * _LANES)

    pairs = builder.extract_value(panels.shape, 1)
    width, out_width = (builder.extract_value(array.shape, 1) for array in (inputs, out))
    rows = [offset(row, 1, step) for step in range(ROWS)]
    totals = [
        [cgutils.alloca_once_value(builder, sums(None)) for _ in range(vectors)] for _ in rows
    ]

    def add_pair(place: Any) -> None:
        first = offset(panel, pairs, place)
        weights = [
            builder.sext(load(panels, offset(first, 2 * COLUMNS, 2 * _LANES * v), halves), wide)
            for v in range(vectors)
        ]
        for index, row_totals in zip(rows, totals, strict=True):
            pair = load(inputs, offset(index, width, offset(place, 2)), word)
            repeated = builder.sext(builder.bitcast(broadcast(pair, sums), halves), wide)
            for weight, total in zip(weights, row_totals, strict=True):
                product = builder.mul(repeated, weight)
                even, odd = (pick(product, range(k, 2 * _LANES, 2)) for k in (0, 1))
                builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)

    with cgutils.for_range(builder, builder.udiv(pairs, row.type(2))) as loop:  # unrolled
        add_pair(offset(loop.index, 2))
        add_pair(offset(loop.index, 2, 1))
    with builder.if_then(builder.trunc(pairs, ir.IntType(1))):  # an odd number leaves one
        add_pair(offset(pairs, 1, -1))
    for index, row_totals in zip(rows, totals, strict=True):
        row_scale = broadcast(load(row_scales, index, real), reals)
        for v, total in enumerate(row_totals):
            column = offset(panel, COLUMNS, _LANES * v)
            scale = builder.fmul(row_scale, load(column_scales, column, reals))
            value = builder.fmul(builder.sitofp(builder.load(total), reals), scale)
            target = pointer(out, offset(index, out_width, column), reals)
            builder.store(builder.fadd(builder.load(target, align=4), value), target, align=4)


@intrinsic  # type: ignore[untyped-decorator]
def _tile(
    typing: Any, inputs: Any, rows: Any, panels: Any, columns: Any, out: Any, row: Any, panel: Any
) -> Any:
    return types.void(inputs, rows, panels, columns, out, types.intp, types.intp), _emit_tile


def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    kind, word, address = signature.args[0], ir.IntType(32), ir.IntType(8).as_pointer()
    array = context.make_array(kind)(context, builder, arguments[0])
    item = cgutils.get_item_pointer(context, builder, kind, array, arguments[1:])
    shape = ir.FunctionType(ir.VoidType(), [address, word, word, word])
    function = builder.module.declare_intrinsic("llvm.prefetch", [address], shape)
    reading, every_level, data = word(0), word(3), word(1)
    builder.call(function, [builder.bitcast(item, address), reading, every_level, data])


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """Start to load the cache line of `array[row, column]`, and go on without waiting for it."""
    return types.void(array, types.intp, types.intp), _emit_prefetch


@compiled
def accumulate(
    inputs: Array, row_scales: Floats, rows: int, panels: Array, scales: Floats, out: Floats
) -> None:
    """Add the product for the first `rows` rows to `out`; the buffers are padded to `ROWS`."""
    for block in range(0, rows, _BLOCK):
        for panel in range(len(panels)):
            for row in range(block, min(block + _BLOCK, rows), ROWS):
                _tile(inputs, row_scales, panels, scales, out, row, panel)


@compiled(fastmath=True)
def quantise_rows(values: Floats, magnitudes: Array, inputs: Array, row_scales: Floats) -> None:
    scale_bits = row_scales.view(np.int32)
    for row in range(len(values)):
        largest = np.int32(0x2B800000)  # 2 ** -40; floats without a sign order as integers do
        for column in range(values.shape[1]):
            largest = max(largest, np.int32(magnitudes[row, column] & 0x7FFFFFFF))
        scale_bits[row] = largest
        row_scales[row] /= np.float32(LEVELS)
        factor = np.float32(1) / row_scales[row]
        for column in range(values.shape[1]):
            inputs[row, column] = np.int32(np.rint(values[row, column] * factor))


@compiled
def affine(
    inputs: Array, row_scales: Floats, panels: Array, scales: Floats, bias: Floats, out: Floats
) -> None:
    for first in range(0, len(out), _BLOCK):
        block = out[first : first + _BLOCK]
        for row in range(len(block)):
            for column in range(len(bias)):
                block[row, column] = bias[column]
        accumulate(inputs[first:], row_scales[first:], len(block), panels, scales, block)


class Rows(NamedTuple):
    """Activations as integers, padded to whole tiles, for several layers to share."""

    values: Array
    scales: Floats
    length: int

    @classmethod
    def of(cls, values: Floats) -> Rows:
        padded = round_up(len(values), ROWS)
        integers = np.zeros((padded, round_up(values.shape[1], 2)), np.int16)
        scales = np.zeros(padded, np.float32)
        values = np.ascontiguousarray(values)
        quantise_rows(values, values.view(np.int32), integers, scales)
        return cls(integers, scales, len(values))


class Dense(NamedTuple):
    """An affine layer. `panels` is `[outputs / 16, inputs / 2, 32]`, with the inputs in pairs."""

    panels: Array
    scales: Floats
    bias: Floats
    outputs: int

    @classmethod
    def of(cls, weight: Array, scales: Floats, bias: Floats | None = None) -> Dense:
        """Pack an int8 matrix `[outputs, inputs]` that has one scale for each output."""
        outputs, inputs = weight.shape
        if inputs > MAX_INPUTS:
            raise ValueError(f"a layer has {inputs} inputs, and the limit is {MAX_INPUTS}")
        padded = np.zeros((round_up(outputs, COLUMNS), round_up(inputs, 2)), np.int16)
        padded[:outputs, :inputs] = weight
        panels = aligned(len(padded) // COLUMNS, padded.shape[1] // 2, COLUMNS, 2)
        panels[...] = padded.reshape(len(panels), COLUMNS, -1, 2).transpose(0, 2, 1, 3)
        bias = np.zeros_like(scales) if bias is None else bias
        return cls(
            panels.reshape(len(panels), -1, 2 * COLUMNS),
            np.pad(scales, (0, len(padded) - outputs)),
            np.pad(bias, (0, len(padded) - outputs), constant_values=_NEVER),
            outputs,
        )

    def padded(self, inputs: Floats | Rows) -> Floats:
        """The outputs, and after them columns that are never the largest."""
        rows = inputs if isinstance(inputs, Rows) else Rows.of(inputs)
        if rows.values.shape[1] != 2 * self.panels.shape[1]:
            raise ValueError("the inputs do not fit the layer")
        out = np.empty((len(rows.values), len(self.scales)), np.float32)
        affine(rows.values, rows.scales, self.panels, self.scales, self.bias, out)
        return out[: rows.length]

    def __call__(self, inputs: Floats | Rows) -> Floats:
        return np.ascontiguousarray(self.padded(inputs)[:, : self.outputs])
