"""ONNX Runtime's sessions: of a stored graph, and of single operators.

An operator's graph is written here, field by field of `onnx.proto`, because parsing does without
the `onnx` package.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import onnxruntime

from arcspan.kernels.arrays import Array, Floats

_FLOAT, _UINT8, _INT8, _INT32 = 1, 2, 3, 6  # TensorProto.DataType
_INTEGER_ATTRIBUTE, _EXTERNAL_DATA = 2, 1
_IR_VERSION, _OPSET = 11, 23  # the first with the operator Attention

# The sessions share one pool of memory. A pool for each matrix would be many times as large, and
# without a pool the aligned blocks fragment the heap. Only sessions that ask for it get this one.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    None,
)


def open_session(definition: bytes, tensors: Mapping[str, Array]) -> onnxruntime.InferenceSession:
    """A session that copies its external `tensors`.

    It runs on the calling thread: the parser spreads whole batches over threads instead.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.enable_mem_pattern = False  # a plan is cached for each input shape, without bound
    options.add_session_config_entry("session.disable_quant_qdq", "1")  # unpack tables once
    options.log_severity_level = 4  # an error is raised, and need not be printed too
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(tensor) for tensor in tensors.values()]
    options.add_external_initializers(list(tensors), values)
    return onnxruntime.InferenceSession(definition, options, ["CPUExecutionProvider"])


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """A protocol buffer, from the number and the value of each field."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value)
        else:
            content = value.encode() if isinstance(value, str) else value
            encoded += _varint(number << 3 | 2) + _varint(len(content)) + content
    return encoded


def _value(name: str, kind: int) -> bytes:
    """A ValueInfoProto: a tensor of any shape."""
    return _message((1, name), (2, _message((1, _message((1, kind))))))


def _operator(
    name: str,
    inputs: Mapping[str, int],
    output: int,
    matrices: Mapping[str, Array],
    attributes: Mapping[str, int],
) -> onnxruntime.InferenceSession:
    """One operator on `inputs` of those types and then on constant int8 `matrices`."""
    node = _message(
        *((1, given) for given in (*inputs, *matrices)),
        (2, "output"),
        (4, name),
        *((5, _message((1, k), (3, v), (20, _INTEGER_ATTRIBUTE))) for k, v in attributes.items()),
    )
    elsewhere = (13, _message((1, "location"), (2, "memory"))), (14, _EXTERNAL_DATA)
    graph = _message(
        (1, node),
        (2, name),
        *(
            (5, _message(*((1, size) for size in matrix.shape), (2, _INT8), (8, key), *elsewhere))
            for key, matrix in matrices.items()
        ),
        *((11, _value(*given)) for given in inputs.items()),
        (12, _value("output", output)),
    )
    model = _message((1, _IR_VERSION), (7, graph), (8, _message((2, _OPSET))))
    return open_session(model, matrices)


class IntegerProduct:
    """The exact int32 product of uint8 rows and an int8 matrix `[outputs, inputs]`.

    The weights must have 7 bits: without VNNI, x86 adds pairs of products in 16 bits.
    """

    def __init__(self, weight: Array) -> None:
        columns = {"columns": np.ascontiguousarray(weight.T)}
        self._session = _operator("MatMulInteger", {"rows": _UINT8}, _INT32, columns, {})

    def __call__(self, rows: Array) -> Array:
        return self._session.run(["output"], {"rows": rows})[0]


class Attention:
    """Scaled dot-product attention. Inputs and output are `[sequences, length, size]`."""

    def __init__(self, heads: int) -> None:
        inputs = dict.fromkeys("qkv", _FLOAT)
        attributes = {"q_num_heads": heads, "kv_num_heads": heads}
        self._session = _operator("Attention", inputs, _FLOAT, {}, attributes)

    def __call__(self, queries: Floats, keys: Floats, values: Floats) -> Floats:
        return self._session.run(["output"], {"q": queries, "k": keys, "v": values})[0]
