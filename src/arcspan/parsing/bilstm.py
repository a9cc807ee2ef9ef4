"""The BiLSTM encoder at parse time; `arcspan.nn.recurrent` is the same network for training.

A layer's input product is done for all words at once. Each step then multiplies the states of only
the sentences that are still running, so there is no padding. The first layer's input product
depends on the spelling alone and is done once for each distinct one in a batch, which generalises
the precomputation of Chen and Manning (2014).
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from arcspan.kernels.activations import tanh_fraction
from arcspan.kernels.arrays import Array, Batch, Floats, Ints, Sequences, by_length, renumber
from arcspan.kernels.compiled import compiled
from arcspan.kernels.matmul import Dense, affine, round_up
from arcspan.kernels.simd import LANES, Lanes, prefetch, read, spread, write
from arcspan.kernels.tiles import ROWS
from arcspan.parsing.embedder import Embedder
from arcspan.parsing.word_features import Featuriser
from arcspan.store.weights import Weights, shaped

_BATCH_WORDS = 1024
_ADMIT, _FORGET, _UPDATE, _EMIT, _GATES = range(5)  # PyTorch's order
_HALF = np.float32(0.5)

# The two terms of a word's gates: a table, with the word's row, the next word's row and the first
# column; and the products with the states, with the sentence's row.
_Sources = tuple[Floats, int, int, int, Floats, int]


@compiled(forceinline=True)
def _gate(sources: _Sources, gate: int, unit: int) -> tuple[Lanes, Lanes]:
    """The tanh of some units of a gate, as a fraction. The next word's entry is fetched too."""
    table, entry, following, first, gates, row = sources
    column = _GATES * unit + gate * LANES
    prefetch(table, following, first + column)
    return tanh_fraction(read(table, entry, first + column) + read(gates, row, column))


@compiled(fastmath={"contract"}, forceinline=True)
def _cell(sources: _Sources, unit: int, cell: Lanes) -> tuple[Lanes, Lanes]:
    """One LSTM step for some units: their new cell and state.

    A sigmoid is `(tanh(x / 2) + 1) / 2`, and the weights hold the inner half. The fractions are put
    over common denominators, since division is slow.
    """
    admit, admit_under = _gate(sources, _ADMIT, unit)
    forget, forget_under = _gate(sources, _FORGET, unit)
    update, update_under = _gate(sources, _UPDATE, unit)
    emit, emit_under = _gate(sources, _EMIT, unit)
    added, added_under = (admit + admit_under) * update, admit_under * update_under
    kept = (forget + forget_under) * cell
    cell = (kept * added_under + added * forget_under) * _HALF / (forget_under * added_under)
    squashed, squashed_under = tanh_fraction(cell)
    return cell, (emit + emit_under) * squashed * _HALF / (emit_under * squashed_under)


@compiled
def _sweep(
    table: Floats,
    entries: Ints,
    offsets: Ints,
    backward: int,
    from_state: Array,
    levels: float,
    buffers: tuple[Array, Floats, Floats, Floats],
    out: Floats,
) -> None:
    """Run one direction of one layer over sentences sorted from long to short; add to `out`.

    A word's gates are its entry's row of `table`, plus a product with the previous state.
    """
    states, scales, cells, gates = buffers
    size, running = cells.shape[1], len(offsets) - 1
    first = backward * size  # of this direction's columns in `out`
    for row in range(running):
        scales[row] = 1 / levels
        for unit in range(0, size, LANES):
            write(states, row, unit, spread(0))
            write(cells, row, unit, spread(0))
    for step in range(offsets[1]):
        while offsets[running] - offsets[running - 1] <= step:
            running -= 1
        affine(states, scales, from_state, gates, running)
        for row in range(running):
            word = offsets[row + 1] - 1 - step if backward else offsets[row] + step
            following = min(max(word + 1 - 2 * backward, 0), len(out) - 1)
            sources = table, entries[word], entries[following], _GATES * first, gates, row
            for unit in range(0, size, LANES):
                cell, state = _cell(sources, unit, read(cells, row, unit))
                write(cells, row, unit, cell)
                write(states, row, unit, state * np.float32(levels))
                write(out, word, first + unit, read(out, word, first + unit) + state)


def _padded(values: Array, axis: int, blocks: int) -> Array:
    """Pad each of so many equal blocks along an axis with zeros, to whole vectors."""
    parts = np.split(values, blocks, axis)
    shape = list(parts[0].shape)
    shape[axis] = -shape[axis] % LANES
    zeros = np.zeros(shape, values.dtype)
    return np.concatenate([piece for part in parts for piece in (part, zeros)], axis)


def _by_vector(values: Array) -> Array:
    """Reorder a tensor's rows so that the four gates of each vector of units lie together."""
    rows = _padded(values, 0, _GATES).reshape(_GATES, -1, LANES, *values.shape[1:])
    return rows.swapaxes(0, 1).reshape(-1, *values.shape[1:])


class _Layer(NamedTuple):
    """Both directions, with the units padded to whole vectors. Padding stays at zero."""

    from_below: Dense  # the gates of the first direction, and then those of the second
    from_state: list[Dense]

    @classmethod
    def of(cls, weights: Weights, depth: int, inputs: int, size: int) -> _Layer:
        below, from_state = [], []
        for name in (f"encoder.layers.{depth}.ahead", f"encoder.layers.{depth}.back"):
            bias = weights[f"{name}.bias_ih_l0"] + weights[f"{name}.bias_hh_l0"]
            halves = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), len(bias) // _GATES)
            matrix, scales = weights.matrix(f"{name}.weight_hh_l0")
            shaped(name, matrix, _GATES * size, size)
            from_state.append(Dense.of(_by_vector(matrix), _by_vector(scales * halves)))
            matrix, scales = weights.matrix(f"{name}.weight_ih_l0")
            shaped(name, matrix, _GATES * size, inputs)
            matrix = _padded(matrix, 1, 2) if depth else matrix
            below.append(map(_by_vector, (matrix, scales * halves, bias * halves)))
        matrix, scales, bias = map(np.concatenate, zip(*below, strict=True))
        return cls(Dense.of(matrix, scales, bias), from_state)


class RecurrentEncoder:
    """Summed embeddings, then BiLSTM layers with a residual connection around all but the first."""

    def __init__(
        self, featuriser: Featuriser, weights: Weights, batch_words: int = _BATCH_WORDS
    ) -> None:
        self._batch_words = batch_words
        self._embed = Embedder(featuriser, weights)
        self._size = weights.matrix("encoder.layers.0.ahead.weight_hh_l0")[0].shape[1]
        self._layers: list[_Layer] = []
        while f"encoder.layers.{len(self._layers)}.ahead.bias_ih_l0" in weights:
            inputs = 2 * self._size if self._layers else self._embed.size
            self._layers.append(_Layer.of(weights, len(self._layers), inputs, self._size))

    def __call__(self, sequences: Sequences) -> Iterator[tuple[Batch, Callable[[], Floats]]]:
        """Yield batches, each with a function that computes its states `[words, 2 * size]`."""
        vectors = self._embed(sequences.spellings)
        for batch in by_length(sequences.offsets, self._batch_words, ROWS):  # whole tiles
            yield batch, partial(self._encode, vectors, sequences.ids[batch.rows], batch.offsets)

    def _encode(self, vectors: Floats, entries: Ints, offsets: Ints) -> Floats:
        if len(entries) < len(vectors) or len(offsets) > 2:
            used, entries = renumber(entries, len(vectors))
            vectors = vectors[used]
        size, rows = round_up(self._size, LANES), len(offsets) - 1
        levels, dtype = self._layers[0].from_state[0].precision
        buffers = (
            np.empty((rows, size), dtype),
            np.empty(rows, np.float32),
            np.empty((rows, size), np.float32),
            np.empty((rows, _GATES * size), np.float32),
        )
        out = np.zeros((len(entries), 2 * size), np.float32)
        for depth, layer in enumerate(self._layers):
            table = layer.from_below(out if depth else vectors)
            entries = np.arange(len(out)) if depth else entries
            for backward, from_state in enumerate(layer.from_state):
                _sweep(table, entries, offsets, backward, from_state.panels, levels, buffers, out)
        if size > self._size:
            out = np.hstack([out[:, : self._size], out[:, size : size + self._size]])
        return out
