"""A featuriser's words in a model's folder, and the embeddings that go with them."""

from __future__ import annotations

import msgspec
import numpy as np

from arcspan.formats.vectors import Embeddings
from arcspan.parsing.word_features import Featuriser
from arcspan.store.folder import VOCABULARY, ModelFolder
from arcspan.store.weights import Weights


def vocabulary_file(featuriser: Featuriser) -> dict[str, bytes]:
    return {VOCABULARY: msgspec.json.encode(featuriser.words)}


def read_featuriser(folder: ModelFolder, buckets: int) -> Featuriser:
    return Featuriser(msgspec.json.decode(folder.read(VOCABULARY), type=list[str]), buckets)


def word_embeddings(folder: ModelFolder, buckets: int, tensor: str) -> Embeddings:
    """For each word, the sum of the tensor's rows for it, its affixes and its shape."""
    featuriser = read_featuriser(folder, buckets)
    values = Weights.read(folder)[tensor]
    summed = sum(values[column] for column in featuriser(featuriser.words).T)
    return Embeddings(featuriser.words, np.asarray(summed))
