"""A pretrained transformer in ONNX Runtime. `arcspan.nn.transformer` is its trainable form."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import onnxruntime

from arcspan.kernels.arrays import Array, Batch, Floats, Ints, Sequences, runs
from arcspan.parsing.subwords import SubwordIds, Subwords
from arcspan.store.weights import Weights

BATCH_SUBWORDS = 256


class Graph:
    """An ONNX graph whose external tensors, `names`, come from the model's weights.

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


class TransformerEncoder:
    """A batch holds only sentences that have the same number of subwords.

    Without padding there is no mask, no wasted work, and no rounding that depends on the batch,
    which 8-bit activations would magnify.
    """

    def __init__(self, subwords: Subwords, graph: Graph) -> None:
        self._subwords = subwords
        self._graph = graph

    def __call__(self, sequences: Sequences) -> Iterator[tuple[Batch, Callable[[], Floats]]]:
        pieces = self._subwords.cut(sequences.spellings)
        sizes = np.add.reduceat(np.diff(pieces.offsets)[sequences.ids], sequences.offsets[:-1])
        for size in np.unique(sizes)[::-1]:
            members = np.flatnonzero(sizes == size)
            for run in runs(sizes[members], BATCH_SUBWORDS):
                batch = Batch.of(sequences.offsets, members[run])
                yield batch, partial(self._encode, pieces, sequences.ids[batch.rows], batch.offsets)

    def _encode(self, pieces: SubwordIds, words: Ints, offsets: Ints) -> Floats:
        windows = self._subwords.windows(pieces, words, offsets)
        states = self._graph(ids=windows.ids, cases=windows.cases)["states"]
        states = states.reshape(-1, states.shape[-1])
        return (states[windows.first] + states[windows.last]) * np.float32(0.5)
