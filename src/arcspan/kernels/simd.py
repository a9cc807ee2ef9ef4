"""Sixteen floats as one value of compiled code, for loops too short for numba's own vectoriser.

These are LLVM's portable vector instructions. `+`, `-`, `*` and `/` work lane by lane, and a
float32 beside a vector stands in every lane. Arrays are contiguous, and no bound is checked.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from arcspan.kernels.lowering import array_field

LANES = 16
CACHE_LINE = 64  # bytes
REALS, WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)

Lanes = Any  # such a vector, in annotations


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("arcspan.Lanes")


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, REALS))
_TYPE = _Lanes()


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call of one of LLVM's intrinsic functions."""
    shape = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), arguments)


def pick(builder: Any, vector: Any, lanes: Iterable[int]) -> Any:
    """Emit a vector of some lanes of another."""
    chosen = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(WORDS.element, len(chosen))(chosen))


def broadcast(builder: Any, value: Any) -> Any:
    """Emit a vector with a number in every lane. A vector stays as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    one = builder.insert_element(empty, value, WORDS.element(0))
    return builder.shuffle_vector(one, one, WORDS(None))


def row_address(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    """Emit the address at which `array[row]` starts."""
    shape = array_field(context, builder, kind, array, "shape")
    for axis in range(1, kind.ndim):
        row = builder.mul(row, builder.extract_value(shape, axis))
    return builder.gep(array_field(context, builder, kind, array, "data"), [row])


def _operation(result: Any) -> Callable[[Any], Any]:
    """Make a function of compiled code from one that emits it, given vectors."""

    def decorate(emit_vectors: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = cgutils.unpack_tuple(builder, arguments[0])
            return emit_vectors(builder, *(broadcast(builder, value) for value in values))

        def typed(typing: Any, *kinds: Any) -> Any:
            floats = [kind if kind == _TYPE else types.float32 for kind in kinds]
            return result(types.StarArgTuple(floats)), emit

        return intrinsic(typed)

    return decorate


def _define_operator(function: Any, instruction: str) -> None:
    allowed = (_TYPE, _TYPE), (_TYPE, types.float32), (types.float32, _TYPE)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*(broadcast(builder, value) for value in arguments))

    type_callable(function)(lambda context: lambda a, b: _TYPE if (a, b) in allowed else None)
    for pair in allowed:
        lower_builtin(function, *pair)(emit)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _flat(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = row_address(context, builder, signature.args[0], *arguments[:2])
    return builder.bitcast(address, REALS.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(typing: Any, array: Any, at: Any) -> Any:
    """From a flat array of float32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_flat(context, builder, signature, arguments), align=4)

    return _TYPE(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, array: Any, at: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _flat(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _TYPE), emit


def _in_row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of the vector at `matrix[row, column]`, of the matrix's own kind of number."""
    start = row_address(context, builder, signature.args[0], *arguments[:2])
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES)
    return builder.bitcast(builder.gep(start, [arguments[2]]), vector.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def read(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """From a matrix of float32 or of signed integers, whose width is a multiple of `LANES`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_in_row(context, builder, signature, arguments), align=1)
        return values if matrix.dtype == types.float32 else builder.sitofp(values, REALS)

    return _TYPE(matrix, types.intp, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def write(typing: Any, matrix: Any, row: Any, column: Any, values: Any) -> Any:
    """The reverse of `read`. Integers are rounded and must fit; unsigned ones have 128 added."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, values = _in_row(context, builder, signature, arguments), arguments[3]
        if matrix.dtype != types.float32:
            # Adding 1.5 * 2 ** 23 leaves the nearest whole number in the last bits of a float.
            shift = 1.5 * 2**23 + (0 if matrix.dtype.signed else 128)
            bits = builder.bitcast(builder.fadd(values, REALS([shift] * LANES)), WORDS)
            values = builder.trunc(bits, address.type.pointee)
        builder.store(values, address, align=1)

    return types.void(matrix, types.intp, types.intp, _TYPE), emit


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start to load the cache line of `matrix[row, column]`, and go on without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _in_row(context, builder, signature, arguments)
        reading, every_level, data = map(WORDS.element, (0, 3, 1))
        address = builder.bitcast(address, cgutils.voidptr_t)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, reading, every_level, data)

    return types.void(matrix, types.intp, types.intp), emit


def _higher(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", second, first), second, first)


def _across(builder: Any, values: Any, combine: Any) -> Any:
    """Combine all lanes, half with half."""
    while (count := values.type.count) > 1:
        halves = range(count // 2), range(count // 2, count)
        values = combine(builder, *(pick(builder, values, half) for half in halves))
    return builder.extract_element(values, WORDS.element(0))


def _above(builder: Any, values: Any, floors: Any) -> Any:
    return builder.bitcast(builder.fcmp_ordered(">", values, floors), ir.IntType(LANES))


higher = _operation(_TYPE)(_higher)


@_operation(_TYPE)
def spread(builder: Any, values: Any) -> Any:
    """A number in every lane."""
    return values


@_operation(_TYPE)
def lower(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", second, first), second, first)


@_operation(_TYPE)
def magnitude(builder: Any, values: Any) -> Any:
    return call(builder, "llvm.fabs.v16f32", REALS, values)


@_operation(_TYPE)
def exp(builder: Any, values: Any) -> Any:
    """For values within ±87, to six digits: a power of two, times a Taylor series for the rest."""

    def constant(value: float) -> Any:
        return REALS([value] * LANES)

    shift = constant(1.5 * 2**23 + 127)  # rounds as in `write`, and adds the exponent's bias
    shifted = builder.fadd(builder.fmul(values, constant(1.4426950409)), shift)
    power = builder.shl(builder.bitcast(shifted, WORDS), WORDS([23] * LANES))
    rest = builder.fsub(values, builder.fmul(builder.fsub(shifted, shift), constant(0.6931471806)))
    series = constant(1 / 720)
    for factorial in (120, 24, 6, 2, 1, 1):
        series = call(builder, "llvm.fmuladd.v16f32", REALS, series, rest, constant(1 / factorial))
    return builder.fmul(series, builder.bitcast(power, REALS))


@_operation(types.float32)
def highest(builder: Any, values: Any) -> Any:
    return _across(builder, values, _higher)


@_operation(types.float32)
def total(builder: Any, values: Any) -> Any:
    return _across(builder, values, ir.IRBuilder.fadd)


@_operation(types.boolean)
def any_above(builder: Any, values: Any, floors: Any) -> Any:
    bits = _above(builder, values, floors)
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@_operation(types.intp)
def leading_below(builder: Any, values: Any, bars: Any) -> Any:
    """How many lanes come before the first that reaches its bar."""
    reached = builder.not_(_above(builder, bars, values))
    return builder.zext(builder.cttz(reached, cgutils.false_bit), cgutils.intp_t)
