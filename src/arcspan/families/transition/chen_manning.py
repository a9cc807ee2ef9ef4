"""Chen and Manning's (2014) network at parse time, with their precomputation (section 3.3).

The hidden layer's input is a sum of one product `W[slot] @ E[feature]` for each of 48 slots. The
products of frequent pairs are tabled at load, and the others are computed when they are met. Each
is rounded to 16 bits either way, so the sum is exact and the table's size cannot change a parse.
A product is stored as its difference from that of NULL, so an empty slot costs nothing.

`training.chen_manning` has the equations.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, get_args

import msgspec
import numpy as np

from arcspan.families.transition.arc_standard import NONE, POSITIONS, S1
from arcspan.families.transition.beam import Search, advance, frontier
from arcspan.families.transition.decoder import Scorer
from arcspan.families.transition.inventory import Inventory, TaggedWords
from arcspan.families.transition.parser import TransitionParser
from arcspan.families.transition.stored import StoredModel
from arcspan.kernels.activations import tanh_fraction
from arcspan.kernels.arrays import Array, Floats, Index
from arcspan.kernels.compiled import compiled
from arcspan.kernels.matmul import (
    COARSE,
    COLUMNS,
    FINE,
    Dense,
    Precision,
    Rows,
    affine,
    aligned,
    quantise_rows,
    round_up,
)
from arcspan.kernels.simd import CACHE_LINE, LANES, higher, prefetch, read, spread, write
from arcspan.store.weights import Weights, shaped

Activation = Literal["cube", "tanh", "logistic", "relu"]
Megabytes = Annotated[float, msgspec.Meta(ge=0, le=4096)]
_Scratch = tuple[Floats, Array, Array]  # one product, the same rounded, and rows of the table

NULL = 0  # the embedding of an empty slot
WORD_SLOTS = len(POSITIONS)  # a tag or a label has the `slot % WORD_SLOTS` of its position
SLOTS = 48  # 18 words, 18 tags, 12 labels
_CUBE, _TANH, _LOGISTIC, _RELU = range(4)
_LEVELS = 32000  # the largest product, as a 16-bit integer
_POSITION = np.arange(SLOTS) % WORD_SLOTS
_HALF = np.float32(0.5)


class NetworkShape(msgspec.Struct, forbid_unknown_fields=True):
    """The `scorer` entry of a stored model."""

    activation: Activation
    tags: bool  # whether they are among the features
    labels: bool
    precompute_mb: Megabytes
    bonus: bool = False  # whether the output layer has one more row, `v` of global training


class EmbeddingRows(NamedTuple):
    """One table holds NULL, the words, the tags and the labels. An unused kind starts at NULL."""

    first_tag: int
    first_label: int
    size: int

    @classmethod
    def of(cls, words: int, inventory: Inventory, shape: NetworkShape) -> EmbeddingRows:
        labels = 1 + words + len(inventory.tags)
        return cls((1 + words) * shape.tags, labels * shape.labels, labels + len(inventory.arcs))


@compiled
def extract(contexts: Array, words: TaggedWords, rows: EmbeddingRows, features: Array) -> None:
    """Write the embedding of each slot `[states, SLOTS]`: the sets of the paper's section 3.1."""
    ids, tags = words.ids, words.tags
    for state in range(len(contexts)):
        for place in range(WORD_SLOTS):
            word = contexts[state, place]
            features[state, place] = 1 + ids[word] if word != NONE else NULL
            tagged = word != NONE and rows.first_tag
            features[state, WORD_SLOTS + place] = rows.first_tag + tags[word] if tagged else NULL
        for place in range(SLOTS - 2 * WORD_SLOTS):
            action = contexts[state, WORD_SLOTS + place]
            labelled = action and rows.first_label
            features[state, 2 * WORD_SLOTS + place] = (
                rows.first_label + action - 1 if labelled else NULL
            )


class _Products(NamedTuple):
    """The first layer, with the table of its precomputed products."""

    embeddings: Rows
    slots: Array  # for each, the panels of a layer that gives its product in `units`
    entries: Array  # [embeddings, WORD_SLOTS]: the row of `products`, or NONE
    products: Array
    units: Floats  # [1, hidden]: the value of the integer 1
    bias: Floats  # [1, hidden]: the layer's output with NULL in every slot


@compiled
def _multiply(
    table: _Products, row: Index, slot: int, sums: Floats, out: Array, entry: int
) -> None:
    """Write `W[slot] @ (E[row] - E[NULL])`, rounded, into `out[entry]`."""
    values, scales = table.embeddings
    affine(values[row:], scales[row:], table.slots[slot], sums, 1)
    for unit in range(0, sums.shape[1], LANES):
        write(out, entry, unit, read(sums, 0, unit))


@compiled
def _precompute(table: _Products, rows: Array, slots: Array, sums: Floats) -> None:
    for entry in range(len(rows)):
        _multiply(table, rows[entry], slots[entry], sums, table.products, entry)


@compiled
def _first_layer(table: _Products, features: Array, scratch: _Scratch, out: Floats) -> None:
    """Write `W1 x + b1` for each state. Floats hold the sums of the integers exactly."""
    _, _, entries, products, units, bias = table
    (sums, computed, chosen), size = scratch, out.shape[1]
    for state in range(len(features)):
        # The words' products are too many for the cache, so those of the next state are prefetched.
        for place in range(WORD_SLOTS if state + 2 < len(features) else 0):
            prefetch(entries, features[state + 2, place], place)
            entry = entries[features[state + 1, place], place]
            for unit in range(0, size, CACHE_LINE // 2):
                prefetch(products, max(entry, 0), unit)
        found = missed = 0
        for slot in range(SLOTS):  # `&` has no branch to mispredict, as `and` would
            row = np.int64(features[state, slot])
            entry = chosen[found] = entries[row, _POSITION[slot]]
            if (row != NULL) & (entry == NONE):
                _multiply(table, row, slot, sums, computed, missed)
                missed += 1
            found += (row != NULL) & (entry != NONE)
        for unit in range(0, size, 2 * LANES):  # two sums at a time, so that neither waits
            low = high = spread(0)
            for index in range(found):
                low = low + read(products, chosen[index], unit)
                high = high + read(products, chosen[index], unit + LANES)
            for index in range(missed):
                low = low + read(computed, index, unit)
                high = high + read(computed, index, unit + LANES)
            for at, total in ((unit, low), (unit + LANES, high)):
                write(out, state, at, total * read(units, 0, at) + read(bias, 0, at))


@compiled
def _activate(values: Floats, activation: int) -> None:
    for row in range(len(values)):
        for unit in range(0, values.shape[1], LANES):
            x = read(values, row, unit)
            if activation == _RELU:
                x = higher(x, 0)
            elif activation == _CUBE:
                x = x * x * x
            else:
                above, below = tanh_fraction(x if activation == _TANH else x * _HALF)
                x = above / below if activation == _TANH else above / below * _HALF + _HALF
            write(values, row, unit, x)


@compiled
def _search(
    search: Search,
    words: TaggedWords,
    rows: EmbeddingRows,
    table: _Products,
    layers: tuple[Array, ...],
    activation: int,
    levels: float,
    scratch: _Scratch,
    buffers: tuple[Array, Floats, Array, Floats],
) -> None:
    features, hidden, inputs, scales = buffers
    for step in range(search.steps):
        count = frontier(search, step)
        extract(search.contexts[:count], words, rows, features)
        for state in range(0 if search.scored else count):
            if search.contexts[state, S1] == NONE:  # it can only shift, so its scores are not read
                for slot in range(SLOTS):
                    features[state, slot] = NULL
        _first_layer(table, features[:count], scratch, hidden)
        for depth in range(len(layers)):
            _activate(hidden[:count], activation)
            quantise_rows(hidden[:count], levels, inputs, scales)
            out = hidden if depth < len(layers) - 1 else search.scores
            affine(inputs, scales, layers[depth], out, count)
        advance(search, step)


def _widened(weights: Weights, name: str, hidden: int, precision: Precision) -> Array:
    """The panels of a layer that takes the padded hidden layer, and pads its outputs with zeros."""
    matrix, scales = weights.matrix(f"{name}.weight")
    more = 0, -len(matrix) % COLUMNS
    matrix = np.pad(shaped(name, matrix, len(matrix), hidden), (more, (0, -hidden % COLUMNS)))
    bias = np.pad(weights[f"{name}.bias"], more)
    return Dense.of(matrix, np.pad(scales, more), bias, precision).panels


def _tabulate(
    weights: Weights, size: int, megabytes: float, kind_starts: Sequence[int]
) -> _Products:
    """The first layer, padded to `size` units, with as many products as `megabytes` hold.

    The tensor `usage` says how often training met each embedding in each slot, and 0 is never.
    `kind_starts` has the first embedding of a tag and that of a label.
    """
    embeddings, (first, scales) = weights["embedding.weight"], weights.matrix("first.weight")
    more = 0, size - len(first)
    integers = np.pad(first, (more, (0, 0))).reshape(size, SLOTS, -1).swapaxes(0, 1)
    scales = np.pad(scales, more)
    slots = integers * scales[:, None]  # [SLOTS, hidden, embedding]
    nulls = np.einsum("shd,d->sh", slots, embeddings[NULL])
    # A dot product is at most the product of two norms, so none overflows.
    farthest = np.linalg.norm(embeddings - embeddings[NULL], axis=1).max()
    units = np.maximum(farthest * np.linalg.norm(slots, axis=2).max(axis=0), 1e-20) / _LEVELS
    layers = [
        Dense.of(own, scales / units, -null / units, COARSE).panels
        for own, null in zip(integers, nulls, strict=True)
    ]

    usage = weights["usage"]
    used, room = np.flatnonzero(usage), int(megabytes * 1e6) // (2 * size)
    tabled = used[np.argsort(255 - usage.ravel()[used], kind="stable")[:room]]
    entries = np.full(usage.shape, NONE, np.int32)
    entries.ravel()[tabled] = np.arange(len(tabled))
    table = _Products(
        Rows.exact(*weights.matrix("embedding.weight")),
        np.stack(layers, out=aligned((SLOTS, *layers[0].shape), np.int32)),
        entries,
        aligned((len(tabled), size), np.int16),
        units[None],
        nulls.sum(axis=0, keepdims=True) + np.pad(weights["first.bias"], more),
    )
    rows, places = np.divmod(tabled, WORD_SLOTS)
    kinds = np.searchsorted(kind_starts, rows, "right")
    _precompute(table, rows, kinds * WORD_SLOTS + places, np.empty((1, size), np.float32))
    return table


class ChenManningScorer:
    def __init__(
        self, weights: Weights, inventory: Inventory, words: int, shape: NetworkShape
    ) -> None:
        self._activation = get_args(Activation).index(shape.activation)
        self._rows = rows = EmbeddingRows.of(words, inventory, shape)
        hidden = len(weights.tensors["first.weight"])
        size = round_up(hidden, COLUMNS)
        deeper = [
            name.removesuffix(".bias")
            for name in sorted(weights.tensors)
            if name.startswith("deeper.") and name.endswith(".bias")
        ]
        # Cubes differ too much in size for 8 bits.
        self._precision = FINE if self._activation == _CUBE else Precision.of(size)
        self._layers = tuple(
            _widened(weights, name, hidden, self._precision) for name in [*deeper, "output"]
        )
        outputs = [len(weights[f"{name}.bias"]) for name in ["first", *deeper, "output"]]
        if (
            outputs != [hidden] * len(self._layers) + [inventory.actions + shape.bonus]
            or len(weights.tensors["embedding.weight"]) != rows.size
            or weights["usage"].shape != (rows.size, WORD_SLOTS)
        ):
            raise ValueError("the network does not fit the vocabulary and the labels")
        kind_starts = 1 + words, 1 + words + len(inventory.tags)
        self._table = _tabulate(weights, size, shape.precompute_mb, kind_starts)

    def __call__(self, search: Search, words: TaggedWords) -> None:
        states, size = len(search.contexts), self._table.bias.shape[1]
        scratch = (
            np.empty((1, size), np.float32),
            np.empty((SLOTS, size), np.int16),
            np.empty(SLOTS, np.int32),
        )
        buffers = (
            np.empty((states, SLOTS), np.int32),
            np.empty((states, size), np.float32),
            np.empty((states, size), self._precision.dtype),
            np.empty(states, np.float32),
        )
        network = self._table, self._layers, self._activation, self._precision.levels
        _search(search, words, self._rows, *network, scratch, buffers)


class ChenManningParser(TransitionParser):
    def _open_scorer(self, stored: StoredModel) -> Scorer:
        shape = msgspec.convert(stored.shape.scorer, NetworkShape)
        return ChenManningScorer(stored.weights, stored.inventory, stored.vocabulary_size, shape)
