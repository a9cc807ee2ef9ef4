"""The recurrent encoder at parse time, for every cell and connection of `arcspan.nn.cells`.

Each step is a few array operations over the sentences that are still running. The usual encoder,
LSTMs with residual connections, has a faster compiled form in `arcspan.parsing.bilstm`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from arcspan.kernels.activations import SLOW_DECAY
from arcspan.kernels.arrays import Batch, Floats, Ints, Sequences, by_length
from arcspan.kernels.matmul import FINE, Dense
from arcspan.parsing.embedder import Embedder
from arcspan.parsing.word_features import Featuriser
from arcspan.store.weights import Weights

_BATCH_WORDS = 2048

# Takes the projected input, the projected last output and the memory; gives output and memory.
Step = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]


def _sigmoid(values: Floats) -> Floats:
    return (np.tanh(values / 2) + 1) / 2


def _elman(projected: Floats, fed_back: Floats, memory: Floats) -> tuple[Floats, Floats]:
    return np.tanh(projected + fed_back), memory


def _gru(projected: Floats, fed_back: Floats, memory: Floats) -> tuple[Floats, Floats]:
    size = memory.shape[1]
    gates = _sigmoid(projected[:, : 2 * size] + fed_back[:, : 2 * size])
    new = np.tanh(projected[:, 2 * size :] + gates[:, :size] * fed_back[:, 2 * size :])
    output = new + gates[:, size:] * (memory - new)
    return output, output


def _lstm(projected: Floats, fed_back: Floats, memory: Floats) -> tuple[Floats, Floats]:
    admit, forget, update, emit = np.hsplit(projected + fed_back, 4)
    memory = _sigmoid(forget) * memory + _sigmoid(admit) * np.tanh(update)
    return _sigmoid(emit) * np.tanh(memory), memory


_STEPS: dict[str, Step] = {"elman": _elman, "scrn": _elman, "gru": _gru, "lstm": _lstm}


class _Direction:
    """One cell, reading the words that `order` lists for each step."""

    def __init__(self, cell: str, weights: Weights, name: str) -> None:
        self._step = _STEPS[cell]
        self._slow = None
        if cell == "scrn":
            self._slow = Dense.of(*weights.matrix(f"{name}.slow.weight"), None, FINE)
        name += ".fast" if cell == "scrn" else ""
        self._size = weights.matrix(f"{name}.weight_hh_l0")[0].shape[1]
        self._project, self._fed_back = (
            Dense.of(*weights.matrix(f"{name}.weight_{x}_l0"), weights[f"{name}.bias_{x}_l0"], FINE)
            for x in ("ih", "hh")
        )

    def __call__(self, inputs: Floats, order: list[Ints]) -> Floats:
        slow = inputs[:, :0]
        if self._slow:
            slow = (1 - SLOW_DECAY) * self._slow(inputs)
            for before, words in pairwise(order):
                slow[words] += SLOW_DECAY * slow[before[: len(words)]]
        projected = self._project(np.hstack([inputs, slow]))
        outputs = np.empty((len(inputs), self._size), np.float32)
        last = memory = np.zeros((len(order[0]), self._size), np.float32)
        for words in order:
            fed_back = self._fed_back(last[: len(words)])
            last, memory = self._step(projected[words], fed_back, memory[: len(words)])
            outputs[words] = last
        return np.hstack([outputs, slow])


class CellEncoder:
    def __init__(
        self, featuriser: Featuriser, weights: Weights, cell: str, connection: str
    ) -> None:
        self._embed, self._connection = Embedder(featuriser, weights), connection
        self._layers: list[list[_Direction]] = []
        self._gates: dict[int, Dense] = {}
        while any(
            name.startswith(f"encoder.layers.{len(self._layers)}.") for name in weights.tensors
        ):
            depth = len(self._layers)
            names = (f"encoder.layers.{depth}.{way}" for way in ("ahead", "back"))
            self._layers.append([_Direction(cell, weights, name) for name in names])
            if depth and connection == "highway":
                self._gates[depth] = weights.dense(f"encoder.connections.{depth}.gate", None, FINE)

    def __call__(self, sequences: Sequences) -> Iterator[tuple[Batch, Callable[[], Floats]]]:
        """Yield batches, each with a function that computes its states."""
        embedded = self._embed(sequences.spellings)
        for batch in by_length(sequences.offsets, _BATCH_WORDS):
            yield batch, partial(self._encode, embedded[sequences.ids[batch.rows]], batch.offsets)

    def _encode(self, states: Floats, offsets: Ints) -> Floats:
        """The sentences go from long to short, so those still running are always the first."""
        lengths = np.diff(offsets)
        forwards = [offsets[:-1][lengths > step] + step for step in range(lengths[0])]
        backwards = [offsets[1:][lengths > step] - 1 - step for step in range(lengths[0])]
        for depth, (ahead, back) in enumerate(self._layers):
            outputs = np.hstack([ahead(states, forwards), back(states, backwards)])
            if depth == 0 or self._connection == "plain":
                states = outputs
            elif self._connection == "dense":
                states = np.hstack([states, outputs])
            elif self._connection == "residual":
                states = states + outputs
            else:
                states = states + _sigmoid(self._gates[depth](states)) * (outputs - states)
        return states
