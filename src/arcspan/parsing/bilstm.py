"""The BiLSTM encoder at parse time; `arcspan.nn.recurrent` is the same network for training.

Each step multiplies only the sentences that are still running, so there is no padding. The first
layer's input product depends on the spelling alone and is done once for each distinct one, which
generalises the precomputation of Chen and Manning (2014).
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from arcspan.kernels.activations import SAME_ON_EVERY_PATH, tanh
from arcspan.kernels.arrays import Array, Batch, Floats, Ints, Sequences, by_length
from arcspan.kernels.compiled import compiled
from arcspan.kernels.matmul import CACHE_LINE, ROWS, Dense, Rows, accumulate, prefetch, round_up
from arcspan.parsing.word_features import Featuriser
from arcspan.store.weights import Weights

_BATCH_WORDS = 1024
_UNIT = np.float32(2048)  # 1.0 as a 16-bit integer; the residual sums of 8 layers still fit
_HALF, _ONE = np.float32(0.5), np.float32(1)


@compiled(fastmath=True)
def embed(
    features: Ints, table: Array, scales: Floats, gain: Floats, bias: Floats, out: Floats
) -> None:
    """Sum each spelling's embeddings into the zeroed `out`, and apply layer normalisation."""
    size = table.shape[1]
    for row in range(len(features)):
        for feature in range(features.shape[1]):
            entry = features[row, feature]
            scale = scales[entry]
            for unit in range(size):
                out[row, unit] += np.float32(table[entry, unit]) * scale
        total = squares = np.float32(0)
        for unit in range(size):
            total += out[row, unit]
            squares += out[row, unit] * out[row, unit]
        mean = total / np.float32(size)
        factor = _ONE / np.sqrt(abs(squares / np.float32(size) - mean * mean) + np.float32(1e-5))
        for unit in range(size):
            out[row, unit] = (out[row, unit] - mean) * factor * gain[unit] + bias[unit]


@compiled(fastmath=SAME_ON_EVERY_PATH)
def _cell(gates: Floats, cell: Floats, state: Array, out: Floats) -> None:
    """One LSTM step; the new state is added to `out`.

    The gates are in PyTorch's order: input, forget, cell, output. A sigmoid is computed as
    `(tanh(x / 2) + 1) / 2`.
    """
    size = len(cell)
    admit, forget, update, emit = gates, gates[size:], gates[2 * size :], gates[3 * size :]
    for unit in range(size):
        kept = (tanh(forget[unit] * _HALF) + _ONE) * cell[unit]
        cell[unit] = (kept + (tanh(admit[unit] * _HALF) + _ONE) * tanh(update[unit])) * _HALF
    for unit in range(size):
        value = (tanh(emit[unit] * _HALF) + _ONE) * _HALF * tanh(cell[unit])
        out[unit] += value
        state[unit] = np.int32(np.rint(value * _UNIT))


@compiled(inline="always")
def _prefetch_row(values: Floats, row: int, start: int, end: int) -> None:
    for column in range(start, end, CACHE_LINE // values.itemsize):
        prefetch(values, row, column)


@compiled(fastmath=SAME_ON_EVERY_PATH)
def _sweep(
    table: Floats,
    entries: Ints,
    below: Floats,
    offsets: Ints,
    backward: int,
    from_below: Dense,
    from_state: Dense,
    buffers: tuple[Array, Array, Floats, Floats, Floats],
    out: Floats,
) -> None:
    """Run one direction of one layer over sentences sorted from long to short.

    A word's gates are its row of `table`, plus products with `below` and the previous state.
    """
    inputs, states, cells, gates, units = buffers
    size = cells.shape[1]
    running = len(offsets) - 1
    for step in range(offsets[1]):
        while offsets[running] - offsets[running - 1] <= step:
            running -= 1
        for row in range(running):
            word = offsets[row + 1] - 1 - step if backward else offsets[row] + step
            entry = entries[word]
            for unit in range(4 * size):
                gates[row, unit] = table[entry, unit]
            for unit in range(below.shape[1]):
                inputs[row, unit] = np.int32(np.rint(below[word, unit] * _UNIT))
        if below.shape[1]:
            accumulate(inputs, units, running, from_below.panels, from_below.scales, gates)
        if step:
            accumulate(states, units, running, from_state.panels, from_state.scales, gates)
        for row in range(running):
            word = offsets[row + 1] - 1 - step if backward else offsets[row] + step
            if step + 1 < offsets[row + 1] - offsets[row]:
                following = word - 1 if backward else word + 1
                _prefetch_row(table, entries[following], 0, 0 if below.shape[1] else 4 * size)
                _prefetch_row(below, following, 0, below.shape[1])
                _prefetch_row(out, following, backward * size, (backward + 1) * size)
            _cell(gates[row], cells[row], states[row], out[word][backward * size :])


class Embedder:
    """The summed and normalised embeddings of spellings."""

    def __init__(self, featuriser: Featuriser, weights: Weights) -> None:
        self._featuriser = featuriser
        self._table = weights.matrix("encoder.embedding.weight")
        if len(self._table[0]) != featuriser.size:
            raise ValueError("the vocabulary does not fit the embeddings")
        self._norm = weights["encoder.norm.weight"], weights["encoder.norm.bias"]

    def __call__(self, spellings: Sequence[str]) -> Floats:
        embedded = np.zeros((len(spellings), self._table[0].shape[1]), np.float32)
        embed(self._featuriser(spellings), *self._table, *self._norm, embedded)
        return embedded


def cell_products(weights: Weights, name: str, one_bias: bool = True) -> tuple[Dense, Dense]:
    """A cell's layers over its input and its state. With `one_bias`, the first has both biases."""
    given, fed_back = weights[f"{name}.bias_ih_l0"], weights[f"{name}.bias_hh_l0"]
    return (
        Dense.of(*weights.matrix(f"{name}.weight_ih_l0"), given + fed_back * one_bias),
        Dense.of(*weights.matrix(f"{name}.weight_hh_l0"), None if one_bias else fed_back),
    )


class RecurrentEncoder:
    """Summed embeddings, then BiLSTM layers with a residual connection around all but the first."""

    def __init__(
        self, featuriser: Featuriser, weights: Weights, batch_words: int = _BATCH_WORDS
    ) -> None:
        self._batch_words = batch_words
        self._embed = Embedder(featuriser, weights)
        self._size = weights.matrix("encoder.layers.0.ahead.weight_hh_l0")[0].shape[1]
        self._layers: list[list[tuple[Dense, Dense]]] = []
        while f"encoder.layers.{len(self._layers)}.ahead.bias_ih_l0" in weights:
            names = (f"encoder.layers.{len(self._layers)}.{way}" for way in ("ahead", "back"))
            self._layers.append([cell_products(weights, name) for name in names])

    def __call__(self, sequences: Sequences) -> Iterator[tuple[Batch, Callable[[], Floats]]]:
        """Yield batches, each with a function that computes its states `[words, 2 * size]`."""
        rows = Rows.of(self._embed(sequences.spellings))
        tables = [first.padded(rows) for first, _ in self._layers[0]]
        for batch in by_length(sequences.offsets, self._batch_words, ROWS):  # whole tiles
            yield batch, partial(self._encode, tables, sequences.ids[batch.rows], batch.offsets)

    def _encode(self, tables: list[Floats], entries: Ints, offsets: Ints) -> Floats:
        size, rows = self._size, round_up(len(offsets) - 1, ROWS)
        below = np.empty((len(entries), 0), np.float32)
        out = np.zeros((len(entries), 2 * size), np.float32)
        cells = np.empty((rows, size), np.float32)
        buffers = (
            np.zeros((rows, 2 * size), np.int16),
            np.zeros((rows, size), np.int16),
            cells,
            np.zeros((rows, 4 * size), np.float32),
            np.full(rows, 1 / _UNIT, np.float32),
        )
        for depth, layer in enumerate(self._layers):
            if depth:
                below, entries = out.copy(), np.zeros_like(entries)
                tables = [from_below.bias[None] for from_below, _ in layer]
            for backward, products in enumerate(layer):
                cells.fill(0)
                _sweep(tables[backward], entries, below, offsets, backward, *products, buffers, out)
        return out
