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

from arcspan.families.transition.arc_standard import NONE, POSITIONS
from arcspan.families.transition.beam import Search, advance, frontier
from arcspan.families.transition.decoder import Scorer
from arcspan.families.transition.inventory import Inventory, TaggedWords
from arcspan.families.transition.parser import TransitionParser
from arcspan.families.transition.stored import StoredModel
from arcspan.kernels.activations import SAME_ON_EVERY_PATH, tanh
from arcspan.kernels.arrays import Array, Floats, Index
from arcspan.kernels.compiled import compiled
from arcspan.kernels.matmul import COLUMNS, FINE, Dense, affine, aligned, quantise_rows, round_up
from arcspan.kernels.simd import CACHE_LINE, prefetch
from arcspan.store.weights import Weights

Activation = Literal["cube", "tanh", "logistic", "relu"]
Megabytes = Annotated[float, msgspec.Meta(ge=0, le=4096)]
_Scratch = tuple[Array, Floats, Array, Array]

NULL = 0  # the embedding of an empty slot
WORD_SLOTS = len(POSITIONS)  # a tag or a label has the `slot % WORD_SLOTS` of its position
SLOTS = 48  # 18 words, 18 tags, 12 labels
_CUBE, _TANH, _LOGISTIC, _RELU = range(4)
_LEVELS = 32000  # the largest product, as a 16-bit integer
_FINE_LEVELS = FINE.levels  # 8 bits are too few for cubes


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

    embeddings: Floats  # minus that of NULL
    weights: Floats  # [SLOTS, embedding, hidden], divided by `units`
    entries: Array  # [embeddings, WORD_SLOTS]: the row of `products`, or NONE
    products: Array
    units: Floats  # for each hidden unit, the value of the integer 1
    bias: Floats  # the layer's output with NULL in every slot


@compiled(fastmath=SAME_ON_EVERY_PATH)
def _multiply(
    embeddings: Floats,
    weights: Floats,
    row: Index,
    slot: int,
    sums: Floats,
    out: Array,
    entry: Index,
) -> None:
    """Write `W[slot] @ E[row]`, rounded, into `out[entry]`."""
    for unit in range(len(sums)):
        sums[unit] = 0
    unrolled = embeddings.shape[1] // 4 * 4  # four at a time, to store the sums less often
    for first in range(0, unrolled, 4):
        a, b = embeddings[row, first], embeddings[row, first + 1]
        c, d = embeddings[row, first + 2], embeddings[row, first + 3]
        for unit in range(len(sums)):
            total = sums[unit] + a * weights[slot, first, unit]
            total += b * weights[slot, first + 1, unit]
            total += c * weights[slot, first + 2, unit]
            sums[unit] = total + d * weights[slot, first + 3, unit]
    for dimension in range(unrolled, embeddings.shape[1]):
        value = embeddings[row, dimension]
        for unit in range(len(sums)):
            sums[unit] += value * weights[slot, dimension, unit]
    for unit in range(len(sums)):
        out[entry, unit] = np.int32(np.rint(sums[unit]))


@compiled
def _precompute(table: _Products, rows: Array, slots: Array, sums: Floats) -> None:
    for entry in range(len(rows)):
        row, slot = rows[entry], slots[entry]
        _multiply(table.embeddings, table.weights, row, slot, sums, table.products, entry)


@compiled(forceinline=True)
def _add_rows(products: Array, entries: Array, count: int, totals: Array) -> None:
    unrolled = count // 4 * 4
    for first in range(0, unrolled, 4):
        a, b, c, d = entries[first], entries[first + 1], entries[first + 2], entries[first + 3]
        for unit in range(len(totals)):
            pair = products[a, unit] + products[b, unit]
            totals[unit] += pair + products[c, unit] + products[d, unit]
    for place in range(unrolled, count):
        entry = entries[place]
        for unit in range(len(totals)):
            totals[unit] += products[entry, unit]


@compiled(fastmath=SAME_ON_EVERY_PATH)
def _first_layer(table: _Products, features: Array, scratch: _Scratch, out: Floats) -> None:
    """Write `W1 x + b1` for each state."""
    embeddings, weights, entries, products, units, bias = table
    totals, sums, computed, chosen = scratch
    for state in range(len(features)):
        # The words' products are too many for the cache, so those of the next state are prefetched.
        for place in range(WORD_SLOTS if state + 2 < len(features) else 0):
            prefetch(entries, features[state + 2, place], place)
            entry = entries[features[state + 1, place], place]
            if entry != NONE:
                for unit in range(0, len(totals), CACHE_LINE // products.itemsize):
                    prefetch(products, entry, unit)
        for unit in range(len(totals)):
            totals[unit] = 0
        found = 0
        for slot in range(SLOTS):
            row = np.int64(features[state, slot])
            if row == NULL:
                continue
            entry = entries[row, slot % WORD_SLOTS]
            if entry == NONE:
                _multiply(embeddings, weights, row, slot, sums, computed, np.int64(0))
                for unit in range(len(totals)):
                    totals[unit] += computed[0, unit]
            else:
                chosen[found] = entry
                found += 1
        _add_rows(products, chosen, found, totals)
        for unit in range(len(totals)):
            out[state, unit] = np.float32(totals[unit]) * units[unit] + bias[unit]


@compiled(fastmath=SAME_ON_EVERY_PATH)
def _activate(values: Floats, count: Index, activation: int) -> None:
    half = np.float32(0.5)
    if activation == _CUBE:
        for index in range(count):
            values[index] *= values[index] * values[index]
    elif activation == _TANH:
        for index in range(count):
            values[index] = tanh(values[index])
    elif activation == _LOGISTIC:
        for index in range(count):
            values[index] = tanh(values[index] * half) * half + half
    else:
        for index in range(count):
            values[index] = max(values[index], np.float32(0))


@compiled
def _search(
    search: Search,
    words: TaggedWords,
    rows: EmbeddingRows,
    table: _Products,
    layers: tuple[Array, ...],
    activation: int,
    scratch: _Scratch,
    buffers: tuple[Array, Floats, Floats, Array, Floats],
) -> None:
    features, hidden, flat, inputs, scales = buffers
    for step in range(search.steps):
        count = frontier(search, step)
        extract(search.contexts[:count], words, rows, features)
        _first_layer(table, features[:count], scratch, hidden)
        for depth in range(len(layers)):
            _activate(flat, count * hidden.shape[1], activation)
            quantise_rows(hidden[:count], _FINE_LEVELS, inputs, scales)
            out = hidden if depth < len(layers) - 1 else search.scores
            affine(inputs, scales, layers[depth], out, count)
        advance(search, step)


def _widened(weights: Weights, name: str, inputs: int) -> Array:
    """A layer that takes the padded hidden layer, and pads its own outputs with zeros."""
    matrix, scales = weights.matrix(f"{name}.weight")
    more = 0, -len(matrix) % COLUMNS
    matrix = np.pad(matrix, (more, (0, inputs - matrix.shape[1])))
    return Dense.of(
        matrix, np.pad(scales, more), np.pad(weights[f"{name}.bias"], more), FINE
    ).panels


def _tabulate(
    weights: Weights, size: int, megabytes: float, kind_starts: Sequence[int]
) -> _Products:
    """The first layer, padded to `size` units, with as many products as `megabytes` hold.

    The tensor `usage` says how often training met each embedding in each slot, and 0 is never.
    `kind_starts` has the first embedding of a tag and that of a label.
    """
    embeddings, first = weights["embedding.weight"], weights["first.weight"]
    slots = np.zeros((SLOTS, embeddings.shape[1], size), np.float32)
    slots[..., : len(first)] = first.T.reshape(SLOTS, embeddings.shape[1], -1)
    bias = np.einsum("d,sdh->h", embeddings[NULL], slots)
    bias[: len(first)] += weights["first.bias"]
    embeddings = embeddings - embeddings[NULL]
    # A dot product is at most the product of two norms, so none overflows.
    largest = np.linalg.norm(embeddings, axis=1).max() * np.linalg.norm(slots, axis=1).max(axis=0)
    units = np.maximum(largest, 1e-20) / np.float32(_LEVELS)

    usage = weights["usage"]
    used, room = np.flatnonzero(usage), int(megabytes * 1e6) // (2 * size)
    tabled = used[np.argsort(255 - usage.ravel()[used], kind="stable")[:room]]
    entries = np.full(usage.shape, NONE, np.int32)
    entries.ravel()[tabled] = np.arange(len(tabled))
    table = _Products(
        embeddings, slots / units, entries, aligned((len(tabled), size), np.int16), units, bias
    )
    rows, places = np.divmod(tabled, WORD_SLOTS)
    kinds = np.searchsorted(kind_starts, rows, "right")
    _precompute(table, rows, kinds * WORD_SLOTS + places, np.empty(size, np.float32))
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
        self._layers = tuple(_widened(weights, name, size) for name in [*deeper, "output"])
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
        states, size = len(search.contexts), len(self._table.bias)
        hidden = np.zeros((states, size), np.float32)
        scratch = (
            np.empty(size, np.int32),
            np.empty(size, np.float32),
            np.empty((1, size), np.int16),
            np.empty(SLOTS, np.int32),
        )
        buffers = (
            np.empty((states, SLOTS), np.int32),
            hidden,
            hidden.ravel(),
            np.zeros((states, size), np.int16),
            np.zeros(states, np.float32),
        )
        _search(
            search, words, self._rows, self._table, self._layers, self._activation, scratch, buffers
        )


class ChenManningParser(TransitionParser):
    def _open_scorer(self, stored: StoredModel) -> Scorer:
        shape = msgspec.convert(stored.shape.scorer, NetworkShape)
        return ChenManningScorer(stored.weights, stored.inventory, stored.vocabulary_size, shape)
