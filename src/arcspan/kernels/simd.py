"""Sixteen floats as one value of compiled code, for loops too short for numba's own vectoriser.

These are LLVM's portable vector instructions. Arrays are flat float32, and no bound is checked.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("arcspan.Lanes")


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_TYPE = _Lanes()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(typing: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _TYPE(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, array: Any, at: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _TYPE), emit


@intrinsic  # type: ignore[untyped-decorator]
def spread(typing: Any, value: Any) -> Any:
    """The value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))

    return _TYPE(types.float32), emit


@intrinsic  # type: ignore[untyped-decorator]
def relax(typing: Any, best: Any, first: Any, second: Any) -> Any:
    """In each lane, `max(best, first + second)`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = builder.fadd(*arguments[1:])
        return builder.select(builder.fcmp_ordered(">", total, arguments[0]), total, arguments[0])

    return _TYPE(_TYPE, _TYPE, _TYPE), emit


@intrinsic  # type: ignore[untyped-decorator]
def any_above(typing: Any, values: Any, floors: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *arguments), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_TYPE, _TYPE), emit
