"""Chen and Manning's (2014) network at parse time, with their precomputation (section 3.3).

The hidden layer's input is a sum of one product `W[slot] @ E[feature]` for each of 48 slots. The
products of frequent pairs are tabled at load, and the others are computed when they are met. Each
is rounded to 16 bits either way, so the sum is exact and the table's size cannot change a parse.
A product is kept as its difference from that of NULL, so an empty slot costs nothing.
"""

from __future__ import annotations

from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec
import numpy as np

from arcspan.algorithms.beam import Search, advance, frontier
from arcspan.algorithms.compiled import compiled
from arcspan.algorithms.transitions import NONE, POSITIONS, Index
from arcspan.runtime.arrays import Array, Floats
from arcspan.runtime.products import (
    CACHE_LINE,
    COLUMNS,
    Dense,
    affine,
    aligned,
    prefetch,
    quantise_rows,
    round_up,
)
from arcspan.runtime.recurrent import tanh
from arcspan.runtime.transitions.inventory import Inventory, Words
from arcspan.runtime.transitions.parser import TransitionParser
from arcspan.runtime.weights import Weights

Activation = Literal["cube", "tanh", "logistic", "relu"]
Megabytes = Annotated[float, msgspec.Meta(ge=0, le=4096)]
_Scratch = tuple[Array, Floats, Array, Array]

NULL = 0  # the embedding of an empty slot
PLACES = len(POSITIONS)
SLOTS = 48  # 18 words, 18 tags, 12 labels
_CUBE, _TANH, _LOGISTIC, _RELU = range(4)
_LEVELS = 32000
_IN_ORDER = {"contract", "nnan", "ninf", "nsz"}  # sums are not reordered


class Options(msgspec.Struct, forbid_unknown_fields=True):
    activation: Activation
    tags: bool
    labels: bool
    precompute_mb: Megabytes
    bonus: bool = False  # whether the output layer ends with the state's own score


class Rows(NamedTuple):
    """The embeddings are NULL, words, tags and labels. A kind that is left out starts at NULL."""

    first_tag: int
    first_label: int
    size: int

    @classmethod
    def of(cls, words: int, inventory: Inventory, options: Options) -> Rows:
        labels = 1 + words + len(inventory.tags)
        return cls(
            (1 + words) * options.tags, labels * options.labels, labels + len(inventory.arcs)
        )


@compiled
def extract(atoms: Array, words: Words, rows: Rows, features: Array) -> None:
    """Write the embedding of each slot `[states, SLOTS]`: the sets of the paper's section 3.1."""
    ids, tags = words.ids, words.tags
    for state in range(len(atoms)):
        for place in range(PLACES):
            word = atoms[state, place]
            features[state, place] = 1 + ids[word] if word != NONE else NULL
            tagged = word != NONE and rows.first_tag
            features[state, PLACES + place] = rows.first_tag + tags[word] if tagged else NULL
        for place in range(SLOTS - 2 * PLACES):
            action = atoms[state, PLACES + place]
            labelled = action and rows.first_label
            features[state, 2 * PLACES + place] = (
                rows.first_label + action - 1 if labelled else NULL
            )


class _Table(NamedTuple):
    embeddings: Floats  # less NULL's
    weights: Floats  # [SLOTS, embedding, hidden], in units
    entries: Array  # [embeddings, PLACES]: the row of `products`, or NONE
    products: Array
    units: Floats
    bias: Floats  # with NULL in every slot


@compiled(fastmath=_IN_ORDER)
def _multiply(
    embeddings: Floats,
    weights: Floats,
    row: Index,
    slot: int,
    sums: Floats,
    out: Array,
    entry: Index,
) -> None:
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
def _precompute(table: _Table, rows: Array, slots: Array, sums: Floats) -> None:
    for entry in range(len(rows)):
        row, slot = rows[entry], slots[entry]
        _multiply(table.embeddings, table.weights, row, slot, sums, table.products, entry)


@compiled(inline="always")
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


@compiled(fastmath=_IN_ORDER)
def _first_layer(table: _Table, features: Array, scratch: _Scratch, out: Floats) -> None:
    embeddings, weights, entries, products, units, bias = table
    totals, sums, computed, chosen = scratch
    for state in range(len(features)):
        # The words' products are too many for the cache, so the next states' are sent for early.
        for place in range(PLACES if state + 2 < len(features) else 0):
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
            entry = entries[row, slot % PLACES]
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


@compiled(fastmath=_IN_ORDER)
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
    words: Words,
    rows: Rows,
    table: _Table,
    layers: tuple[Dense, ...],
    activation: int,
    scratch: _Scratch,
    buffers: tuple[Array, Floats, Floats, Array, Array, Floats],
) -> None:
    features, hidden, flat, bits, inputs, scales = buffers
    for step in range(search.steps):
        count = frontier(search, step)
        extract(search.atoms[:count], words, rows, features)
        _first_layer(table, features[:count], scratch, hidden)
        for depth in range(len(layers)):
            _activate(flat, count * hidden.shape[1], activation)
            quantise_rows(hidden[:count], bits, inputs, scales)
            layer, out = layers[depth], hidden if depth < len(layers) - 1 else search.scores
            affine(inputs, scales, layer.panels, layer.scales, layer.bias, out[:count])
        advance(search, step)


def _widened(weights: Weights, name: str, inputs: int) -> Dense:
    """A layer that takes the padded hidden layer, and pads its own outputs with zeros."""
    matrix, scales = weights.matrix(f"{name}.weight")
    more = 0, -len(matrix) % COLUMNS
    matrix = np.pad(matrix, (more, (0, inputs - matrix.shape[1])))
    return Dense.of(matrix, np.pad(scales, more), np.pad(weights[f"{name}.bias"], more))


class Network:
    """`usage` says how often training met each embedding in each place; 0 is never."""

    def __init__(
        self, weights: Weights, inventory: Inventory, words: int, options: dict[str, Any]
    ) -> None:
        chosen = msgspec.convert(options, Options)
        self._activation = get_args(Activation).index(chosen.activation)
        self._rows = Rows.of(words, inventory, chosen)
        embeddings, first, usage = (
            weights["embedding.weight"],
            weights["first.weight"],
            weights["usage"],
        )
        size = round_up(len(first), COLUMNS)
        deeper = [
            name[:-5]
            for name in sorted(weights.tensors)
            if name.startswith("deeper.") and name.endswith(".bias")
        ]
        self._layers = tuple(_widened(weights, name, size) for name in [*deeper, "output"])
        outputs = [len(weights[f"{name}.bias"]) for name in ["first", *deeper, "output"]]
        if outputs != [len(first)] * len(self._layers) + [inventory.actions + chosen.bonus] or not (
            len(embeddings) == self._rows.size and usage.shape == (self._rows.size, PLACES)
        ):
            raise ValueError("the network does not fit the vocabulary and the labels")

        slots = np.zeros((SLOTS, embeddings.shape[1], size), np.float32)
        slots[..., : len(first)] = first.T.reshape(SLOTS, embeddings.shape[1], -1)
        bias = np.einsum("d,sdh->h", embeddings[NULL], slots)
        bias[: len(first)] += weights["first.bias"]
        embeddings = embeddings - embeddings[NULL]
        # No product can pass the two lengths multiplied, so none overflows.
        longest = np.linalg.norm(embeddings, axis=1).max() * np.linalg.norm(slots, axis=1).max(
            axis=0
        )
        units = np.maximum(longest, 1e-20) / np.float32(_LEVELS)

        used = np.flatnonzero(usage)
        room = int(chosen.precompute_mb * 1e6) // (2 * size)
        kept = used[np.argsort(255 - usage.ravel()[used], kind="stable")[:room]]
        entries = np.full(usage.shape, NONE, np.int32)
        entries.ravel()[kept] = np.arange(len(kept))
        products = aligned(len(kept), size)
        self._table = _Table(embeddings, slots / units, entries, products, units, bias)
        rows, places = np.divmod(kept, PLACES)
        kinds = np.searchsorted([1 + words, 1 + words + len(inventory.tags)], rows, "right")
        _precompute(self._table, rows, kinds * PLACES + places, np.empty(size, np.float32))

    def __call__(self, search: Search, words: Words) -> None:
        states, size = len(search.atoms), len(self._table.bias)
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
            hidden.view(np.int32),
            np.zeros((states, size), np.int16),
            np.zeros(states, np.float32),
        )
        _search(
            search, words, self._rows, self._table, self._layers, self._activation, scratch, buffers
        )


load = partial(TransitionParser, Network)
