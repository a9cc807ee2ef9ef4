"""ONNX graphs, run by ONNX Runtime. Their weights lie in the model's safetensors file."""

from __future__ import annotations

from collections.abc import Sequence

import onnxruntime

from arcspan.runtime.arrays import Array
from arcspan.runtime.weights import Weights


class Graph:
    """A graph whose external tensors, `names`, are supplied from memory.

    It runs on the calling thread: the parser spreads whole batches over threads instead.
    """

    def __init__(self, definition: bytes, weights: Weights, names: Sequence[str]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # a plan is cached for each input shape, without bound
        options.add_session_config_entry("session.disable_quant_qdq", "1")  # unpack tables once
        options.log_severity_level = 4  # an error is raised, and need not be printed too
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(weights.tensors[n]) for n in names]
        options.add_external_initializers(list(names), values)
        self._session = onnxruntime.InferenceSession(definition, options, ["CPUExecutionProvider"])
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, **inputs: Array) -> dict[str, Array]:
        return dict(zip(self._outputs, self._session.run(self._outputs, inputs), strict=True))
