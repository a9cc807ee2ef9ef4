"""The tagger: one hidden layer over a window of words (Collobert and others 2011, section 3.3.1).

A word is the sum of its word, affix and shape embeddings, computed once for each spelling.
"""

from __future__ import annotations

import numpy as np

from arcspan.runtime.arrays import Array, Floats, Ints
from arcspan.runtime.products import relu
from arcspan.runtime.recurrent import embed
from arcspan.runtime.spelling import Speller
from arcspan.runtime.weights import Weights

_BATCH_WORDS = 256  # whose windows stay in the processor's cache


def windows(ids: Ints, bounds: Ints, reach: int, outside: int) -> Ints:
    """A view `[places, 2 * reach + 1]`, in which `window_places` finds each word's neighbours."""
    spaced = np.full(len(ids) + reach * len(bounds), outside, ids.dtype)
    spaced[window_places(bounds, reach) + reach] = ids
    return np.lib.stride_tricks.sliding_window_view(spaced, 2 * reach + 1)


def window_places(bounds: Ints, reach: int) -> Ints:
    return np.arange(bounds[-1]) + reach * np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


def vocabulary_ids(speller: Speller, features: Ints) -> Ints:
    """Each spelling's place among the speller's words, from 1, or UNKNOWN_WORD."""
    return np.maximum(features[:, 0] - speller.buckets, 0)


class Tagger:
    def __init__(self, speller: Speller, weights: Weights, tags: int) -> None:
        self._table = weights.matrix("embedding.weight")
        self._norm = weights["norm.weight"], weights["norm.bias"]
        self._outside = weights["outside"]
        self._hidden, self._output = weights.dense("hidden"), weights.dense("output")
        self._reach = weights.matrix("hidden.weight")[0].shape[1] // len(self._outside) // 2
        if len(self._table[0]) != speller.size or self._output.outputs != tags:
            raise ValueError("the tagger does not fit the vocabulary and the tags")

    def __call__(
        self, features: Ints, ids: Ints, bounds: Ints, allowed: tuple[Array, Ints] | None = None
    ) -> Ints:
        """The best tag of each word."""
        return self.logits(features, ids, bounds, allowed).argmax(axis=1)

    def logits(
        self, features: Ints, ids: Ints, bounds: Ints, allowed: tuple[Array, Ints] | None = None
    ) -> Floats:
        """Each word's logits, and then padding; `ids` name rows of the speller's `features`.

        `allowed` holds masks over the tags, and the number of each word's mask.
        """
        vectors: Floats = np.zeros((len(features) + 1, len(self._outside)), np.float32)
        embed(features, *self._table, *self._norm, vectors)
        vectors[-1] = self._outside
        around = windows(ids, bounds, self._reach, len(features))
        places = window_places(bounds, self._reach)
        found = np.empty((len(ids), len(self._output.scales)), np.float32)
        for start in range(0, len(ids), _BATCH_WORDS):
            rows = around[places[start : start + _BATCH_WORDS]]
            hidden = self._hidden(vectors.take(rows, axis=0).reshape(len(rows), -1))
            found[start : start + len(rows)] = self._output.padded(relu(hidden))
        if allowed:
            found[:, : self._output.outputs][~allowed[0][allowed[1]]] = -np.inf
            found[:, self._output.outputs :] = -np.inf
        return found
