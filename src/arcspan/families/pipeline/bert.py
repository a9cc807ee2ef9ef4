"""BERT (Devlin et al., 2019) and the encoders that share its layers, run from their weights.

ONNX Runtime computes the integer products and the attention, and `bert_loops.py` the steps between
them. The subwords of a batch are the rows of one matrix, without padding, and only attention looks
at where a window ends. The tensors have the names of Hugging Face's `BertModel`.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from arcspan.families.pipeline import bert_loops
from arcspan.families.pipeline.operators import Attention, IntegerProduct
from arcspan.families.pipeline.stored import NETWORK
from arcspan.kernels.arrays import Array, Floats, Ints
from arcspan.parsing.subwords import Windows
from arcspan.store.architectures import BERT_KINDS
from arcspan.store.weights import Weights, shaped

_EMBEDDINGS = NETWORK + "pretrained.embeddings."


def _table(weights: Weights, name: str) -> Floats:
    integers, scales = weights.matrix(f"{name}.weight")
    return integers * scales[:, None]


class _Quantised(NamedTuple):
    integers: Array
    ranges: Floats

    @classmethod
    def of(cls, values: Floats) -> _Quantised:
        rows = cls(np.empty(values.shape, np.uint8), np.empty((len(values), 2), np.float32))
        bert_loops.quantise(values, *rows)
        return rows


class _Linear:
    """Affine layers that read the same input, as one product."""

    def __init__(self, weights: Weights, names: list[str], inputs: int, outputs: int) -> None:
        matrices, affine = [], []
        for name in names:
            matrix, scales = weights.matrix(f"{name}.weight")
            matrices.append(shaped(name, matrix, outputs, inputs))
            totals = matrix.sum(axis=1, dtype=np.int32) * scales
            affine.append(np.stack([scales, totals, weights[f"{name}.bias"]], dtype=np.float32))
        self._product = IntegerProduct(np.vstack(matrices))
        self._affine = shaped(names[0], np.hstack(affine), 3, len(names) * outputs)
        self._parts, self._outputs = len(names), outputs

    def __call__(self, rows: _Quantised) -> Floats:
        """The outputs, `[layers, rows, outputs]`."""
        out = np.empty((self._parts, len(rows.ranges), self._outputs), np.float32)
        bert_loops.dequantise(self._product(rows.integers), rows.ranges, self._affine, out)
        return out

    def activated(self, rows: _Quantised) -> _Quantised:
        """The GELU of the outputs. `rows` is used up."""
        sums = self._product(rows.integers)
        scratch, integers = np.empty((1, sums.shape[1]), np.float32), np.empty(sums.shape, np.uint8)
        bert_loops.activate(sums, rows.ranges, self._affine, scratch, integers)
        return _Quantised(integers, rows.ranges)


class _Norm:
    def __init__(self, weights: Weights, name: str, architecture: Mapping[str, Any]) -> None:
        norm = np.stack([weights[f"{name}.weight"], weights[f"{name}.bias"]], dtype=np.float32)
        self._norm = shaped(name, norm, 2, architecture["hidden_size"])
        self._epsilon = np.float32(architecture["layer_norm_eps"])

    def add(self, states: Floats, added: Floats) -> None:
        bert_loops.add_and_normalise(states, added, self._norm, self._epsilon)


class _Layer:
    def __init__(self, weights: Weights, name: str, architecture: Mapping[str, Any]) -> None:
        size, inner = architecture["hidden_size"], architecture["intermediate_size"]
        projections = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        self.project = _Linear(weights, projections, size, size)
        self._merge = _Linear(weights, [f"{name}.attention.output.dense"], size, size)
        self._attention_norm = _Norm(weights, f"{name}.attention.output.LayerNorm", architecture)
        self._widen = _Linear(weights, [f"{name}.intermediate.dense"], size, inner)
        self._narrow = _Linear(weights, [f"{name}.output.dense"], inner, size)
        self._output_norm = _Norm(weights, f"{name}.output.LayerNorm", architecture)

    def update(self, states: Floats, attended: Floats) -> None:
        """All that follows attention, in place."""
        self._attention_norm.add(states, self._merge(_Quantised.of(attended))[0])
        inner = self._widen.activated(_Quantised.of(states))
        self._output_norm.add(states, self._narrow(inner)[0])


class Bert:
    """A `transformer.Network` for an `architecture` of which `is_bert` holds."""

    mixes_lengths = True

    def __init__(self, weights: Weights, architecture: Mapping[str, Any]) -> None:
        self._subwords, self._scales = weights.matrix(_EMBEDDINGS + "word_embeddings.weight")
        shaped("word_embeddings", self._subwords, len(self._scales), architecture["hidden_size"])
        self._cases = _table(weights, NETWORK + "cases")
        first = architecture["pad_token_id"] + 1 if BERT_KINDS[architecture["model_type"]] else 0
        positions = _table(weights, _EMBEDDINGS + "position_embeddings")[first:]
        positions = positions + _table(weights, _EMBEDDINGS + "token_type_embeddings")[0]
        self._positions = shaped("positions", positions, len(positions), self._subwords.shape[1])
        self._norm = _Norm(weights, _EMBEDDINGS + "LayerNorm", architecture)
        self._attention = Attention(architecture["num_attention_heads"])
        self._layers = [
            _Layer(weights, f"{NETWORK}pretrained.encoder.layer.{number}", architecture)
            for number in range(architecture["num_hidden_layers"])
        ]

    def __call__(self, windows: Windows, wanted: Ints) -> Floats:
        filled = np.arange(windows.ids.shape[1]) < windows.lengths[:, None]
        ids = windows.ids[filled]
        states = self._subwords[ids] * self._scales[ids, None] + self._cases[windows.cases[filled]]
        self._norm.add(states, self._positions[np.nonzero(filled)[1]])
        runs = [(len(list(same)), length) for length, same in groupby(windows.lengths.tolist())]
        rows, order = np.unique(np.cumsum(filled)[wanted] - 1, return_inverse=True)
        for layer in self._layers:
            attended = self._attend(layer.project(_Quantised.of(states)), runs)
            if layer is self._layers[-1]:  # nothing reads the other rows any more
                states, attended = states[rows], attended[rows]
            layer.update(states, attended)
        return states[order]

    def _attend(self, projected: Floats, runs: list[tuple[int, int]]) -> Floats:
        """Attention within each window. A run is a number of windows and their common length."""
        parts, start = [], 0
        for count, length in runs:
            end = start + count * length
            attended = self._attention(*projected[:, start:end].reshape(3, count, length, -1))
            parts.append(attended.reshape(end - start, -1))
            start = end
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
