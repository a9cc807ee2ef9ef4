"""The inner loops of the integer matrix product, written in LLVM's instructions.

A tile keeps the sums of a few rows and columns in registers, which numba's own vectoriser does not
do. Each step takes 32 bits from a row of activations and from each column of weights: four bytes on
a processor with VNNI, and otherwise two 16-bit numbers. All tiles give the same exact sums.

A panel `[WEIGHTS + steps, LANES]` of 32-bit words holds all that is needed for `LANES` outputs.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from arcspan.kernels.compiled import compiles_for
from arcspan.kernels.simd import LANES, REALS, WORDS, broadcast, call, pick, row_address

SCALES, BIAS, FIRST_SUMS, WEIGHTS = range(4)  # the rows of a panel
PANELS = 2  # a layer has a multiple of this many
ROWS = 4  # that a tile spans; those that are left over go one at a time
_BLOCK = 48  # rows that stay in the cache while the panels pass by


def _pairs(builder: Any, sums: Any, activations: Any, weights: Any) -> Any:
    """Portable instructions, which become `pmaddwd` on x86."""
    halves, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
    factors = (builder.sext(builder.bitcast(x, halves), wide) for x in (activations, weights))
    products = builder.mul(*factors)
    even, odd = (pick(builder, products, range(first, 2 * LANES, 2)) for first in (0, 1))
    return builder.add(sums, builder.add(even, odd))


def _vnni(builder: Any, sums: Any, activations: Any, weights: Any) -> Any:
    """Unsigned by signed bytes. Where LLVM wants the factors as bytes, it converts the call."""
    name = f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}"
    return call(builder, name, sums.type, sums, activations, weights)


def _vnni_in_halves(builder: Any, *operands: Any) -> Any:
    low, high = (
        _vnni(builder, *(pick(builder, operand, lanes) for operand in operands))
        for lanes in (range(LANES // 2), range(LANES // 2, LANES))
    )
    return builder.shuffle_vector(low, high, WORDS(list(range(LANES))))


class Tile(NamedTuple):
    name: str
    needs: tuple[str, ...]  # sets of instructions, under LLVM's names
    bits: int  # of each factor
    widths: tuple[int, ...]  # in panels; the narrower one takes what is left over
    add_products: Callable[..., Any]


TILES = (  # the fastest first
    Tile("vnni512", ("avx512vnni",), 8, (4, 2), _vnni),
    Tile("vnni256", ("avxvnni",), 8, (1,), _vnni_in_halves),
    Tile("pairs512", ("avx512bw",), 16, (2,), _pairs),
    Tile("portable", (), 16, (1,), _pairs),
)
# The tiles in use, by the bits of their factors.
CHOSEN = {tile.bits: tile for tile in reversed(TILES) if all(map(compiles_for, tile.needs))}


class _Product:
    """Emits `out = inputs @ weights * scales + bias`, or with `out` itself in place of the bias."""

    def __init__(self, context: Any, builder: Any, kinds: Any, arrays: Any, adds: bool) -> None:
        self._context, self._builder, self._adds = context, builder, adds
        self._inputs, self._scales, self._panels, self._out = zip(kinds, arrays, strict=True)
        self._tile = CHOSEN[kinds[0].dtype.bitwidth]
        shape = context.make_array(kinds[2])(context, builder, arrays[2]).shape
        self._panel_count, depth, _ = cgutils.unpack_tuple(builder, shape)
        self._steps = builder.sub(depth, depth.type(WEIGHTS))

    def emit(self, rows: Any) -> None:
        builder, size = self._builder, rows.type
        loop = partial(cgutils.for_range_slice, builder)
        with loop(size(0), rows, size(_BLOCK)) as (first, _):
            end = builder.add(first, size(_BLOCK))
            end = builder.select(builder.icmp_signed("<", end, rows), end, rows)
            whole, done = builder.and_(end, size(-ROWS)), size(0)
            for width in self._tile.widths:
                begun, done = done, builder.and_(self._panel_count, size(-width))
                with loop(begun, done, size(width)) as (panel, _):
                    for start, stop, height in ((first, whole, ROWS), (whole, end, 1)):
                        with loop(start, stop, size(height)) as (row, _):
                            self._emit_tile(row, height, panel, width)

    def _address(self, array: tuple[Any, Any], index: Any, kind: Any) -> Any:
        """Of a row. `array` is a type and a value."""
        address = row_address(self._context, self._builder, *array, index)
        return self._builder.bitcast(address, kind.as_pointer())

    def _emit_tile(self, first_row: Any, height: int, first_panel: Any, width: int) -> None:
        builder, size = self._builder, first_row.type
        rows = [builder.add(first_row, size(row)) for row in range(height)]
        panels = [builder.add(first_panel, size(panel)) for panel in range(width)]
        row_starts = [self._address(self._inputs, row, WORDS.element) for row in rows]
        panel_starts = [self._address(self._panels, panel, WORDS) for panel in panels]

        def load(start: Any, place: Any, kind: Any = None) -> Any:
            value = builder.load(builder.gep(start, [place]), align=2)
            return builder.bitcast(value, kind) if kind else value

        firsts = [load(start, size(FIRST_SUMS)) for start in panel_starts]
        sums = [[cgutils.alloca_once_value(builder, first) for first in firsts] for _ in rows]
        with cgutils.for_range(builder, self._steps) as step:
            place = builder.add(step.index, size(WEIGHTS))
            weights = [load(start, place) for start in panel_starts]
            for start, row_sums in zip(row_starts, sums, strict=True):
                activations = broadcast(builder, load(start, step.index))
                for total, factors in zip(row_sums, weights, strict=True):
                    added = self._tile.add_products(
                        builder, builder.load(total), activations, factors
                    )
                    builder.store(added, total)

        scales = [load(start, size(SCALES), REALS) for start in panel_starts]
        biases = [load(start, size(BIAS), REALS) for start in panel_starts]
        for row, row_sums in zip(rows, sums, strict=True):
            row_scale = builder.load(self._address(self._scales, row, REALS.element))
            row_scale, out = broadcast(builder, row_scale), self._address(self._out, row, REALS)
            for panel, total, scale, bias in zip(panels, row_sums, scales, biases, strict=True):
                terms = builder.sitofp(builder.load(total), REALS), builder.fmul(row_scale, scale)
                value = call(
                    builder,
                    "llvm.fmuladd.v16f32",
                    REALS,
                    *terms,
                    load(out, panel) if self._adds else bias,
                )
                builder.store(value, builder.gep(out, [panel]), align=4)


def _product(adds: bool) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _Product(context, builder, signature.args[:4], arguments[:4], adds).emit(arguments[4])

    def typed(typing: Any, inputs: Any, scales: Any, panels: Any, out: Any, rows: Any) -> Any:
        return types.void(inputs, scales, panels, out, types.intp), emit

    return intrinsic(typed)


write_product, add_product = _product(adds=False), _product(adds=True)
