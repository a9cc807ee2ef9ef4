"""The tagger: one hidden layer over a window of words (Collobert and others 2011, section 3.3.1).

A word is the sum of its word, affix and shape embeddings, computed once for each spelling.
"""

from __future__ import annotations

import numpy as np

from arcspan.kernels.arrays import Array, Floats, Ints, owners
from arcspan.kernels.matmul import relu
from arcspan.parsing.embedder import Embedder
from arcspan.parsing.word_features import Featuriser
from arcspan.store.folder import ModelFolder
from arcspan.store.weights import Weights

TAGGER = "tagger.safetensors"
_BATCH_WORDS = 256  # few enough for their windows to stay in the processor's cache


def windows(ids: Ints, offsets: Ints, reach: int, outside: int) -> tuple[Ints, Ints]:
    """The ids with `outside` around each sentence, and where each word's window starts in them."""
    starts = np.arange(len(ids)) + reach * owners(offsets)
    spaced = np.full(len(ids) + reach * len(offsets), outside, ids.dtype)
    spaced[starts + reach] = ids
    return spaced, starts


def vocabulary_ids(featuriser: Featuriser, features: Ints) -> Ints:
    """Each spelling's place among the featuriser's words, from 1, or UNKNOWN_WORD."""
    return np.maximum(features[:, 0] - featuriser.buckets, 0)


class Tagger:
    def __init__(self, featuriser: Featuriser, weights: Weights, tags: int) -> None:
        self._embed = Embedder(featuriser, weights, prefix="")
        self._outside = weights["outside"]
        self._hidden, self._output = weights.dense("hidden"), weights.dense("output")
        self._reach = weights.matrix("hidden.weight")[0].shape[1] // len(self._outside) // 2
        if self._output.outputs != tags:
            raise ValueError("the tagger does not fit the tags")

    @classmethod
    def read(cls, folder: ModelFolder, featuriser: Featuriser, tags: int) -> Tagger:
        return cls(featuriser, Weights.from_bytes(folder.read(TAGGER)), tags)

    def __call__(
        self, features: Ints, ids: Ints, offsets: Ints, allowed: tuple[Array, Ints] | None = None
    ) -> Ints:
        """The best tag of each word."""
        return self.logits(features, ids, offsets, allowed).argmax(axis=1)

    def logits(
        self, features: Ints, ids: Ints, offsets: Ints, allowed: tuple[Array, Ints] | None = None
    ) -> Floats:
        """Each word's logits, padded to the kernels' width. `ids` name rows of `features`.

        `allowed` is from `Inventory.allowed`.
        """
        vectors = np.concatenate([self._embed.of_features(features), self._outside[None]])
        spaced, starts = windows(ids, offsets, self._reach, len(features))
        found = np.empty((len(ids), self._output.width), np.float32)
        for start in range(0, len(ids), _BATCH_WORDS):
            rows = spaced[
                starts[start : start + _BATCH_WORDS, None] + np.arange(2 * self._reach + 1)
            ]
            hidden = self._hidden(vectors.take(rows, axis=0).reshape(len(rows), -1))
            found[start : start + len(rows)] = self._output.padded(relu(hidden))
        if allowed:
            found[:, : self._output.outputs][~allowed[0][allowed[1]]] = -np.inf
            found[:, self._output.outputs :] = -np.inf
        return found
