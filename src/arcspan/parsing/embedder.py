"""A spelling's vector: the sum of its features' embeddings, with layer normalisation.

A model with pretrained subwords adds what they say.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from arcspan.kernels.arrays import Array, Floats, Ints
from arcspan.kernels.compiled import compiled
from arcspan.kernels.matmul import in_whole_vectors
from arcspan.kernels.simd import CACHE_LINE, LANES, prefetch, read, spread, total, write
from arcspan.parsing.subword_vectors import SubwordVectors
from arcspan.parsing.word_features import FEATURES, Featuriser
from arcspan.store.weights import Weights, shaped

_GAIN, _BIAS = range(2)
_AHEAD = 2  # spellings whose embeddings are being fetched, since the table is larger than the cache


@compiled
def _embed(
    features: Ints, table: Array, scales: Floats, norm: Floats, size: int, out: Floats
) -> None:
    """The columns after the first `size` are zero in `table` and `norm`, and so in `out`."""
    for row in range(len(features)):
        for feature in range(FEATURES):
            for unit in range(0, size, CACHE_LINE):
                prefetch(table, features[min(row + _AHEAD, len(features) - 1), feature], unit)
        sums = squares = spread(0)
        for unit in range(0, size, LANES):
            values = spread(0)
            for feature in range(FEATURES):
                entry = features[row, feature]
                values = values + read(table, entry, unit) * scales[entry]
            write(out, row, unit, values)
            sums, squares = sums + values, squares + values * values
        mean = total(sums) / np.float32(size)
        variance = abs(total(squares) / np.float32(size) - mean * mean)
        factor = np.float32(1) / np.sqrt(variance + np.float32(1e-5))
        for unit in range(0, size, LANES):
            scaled = (read(out, row, unit) - mean) * factor
            write(out, row, unit, scaled * read(norm, _GAIN, unit) + read(norm, _BIAS, unit))


class Embedder:
    """`prefix` starts the names of its tensors."""

    def __init__(self, featuriser: Featuriser, weights: Weights, prefix: str = "encoder.") -> None:
        self._featuriser = featuriser
        table, self._scales = weights.matrix(f"{prefix}embedding.weight")
        if len(table) != featuriser.size:
            raise ValueError("the vocabulary does not fit the embeddings")
        self.size: int = table.shape[1]
        self._table = in_whole_vectors(table)
        norm = np.stack([weights[f"{prefix}norm.weight"], weights[f"{prefix}norm.bias"]])
        self._norm = in_whole_vectors(shaped(f"{prefix}norm", norm, 2, self.size))
        subwords = weights.under(f"{prefix}subwords.")
        self._subwords = SubwordVectors(subwords, self.size) if subwords.tensors else None

    def __call__(self, spellings: Sequence[str]) -> Floats:
        vectors = self.of_features(self._featuriser(spellings))
        if self._subwords and spellings:
            vectors += self._subwords(spellings)
        return vectors

    def of_features(self, features: Ints) -> Floats:
        vectors = np.empty((len(features), self._table.shape[1]), np.float32)
        _embed(features, self._table, self._scales, self._norm, self.size, vectors)
        return vectors[:, : self.size]
