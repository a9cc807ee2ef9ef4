"""The words of a table of embeddings, and its start from pretrained vectors: the `vectors` key."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import torch

from arcspan.document import DataError
from arcspan.formats.encoding import EncodingError
from arcspan.formats.vectors import read_vectors
from arcspan.kernels.arrays import Floats, Ints, Sequences
from arcspan.parsing.word_features import Featuriser, folded
from arcspan.store.embeddings import read_table
from arcspan.store.folder import ModelFolder
from arcspan.training.settings import locate

logger = logging.getLogger("arcspan")


def _wanted_values(path: str, wanted: Callable[[str], bool]) -> Floats:
    if Path(path).is_dir():
        words, values = read_table(ModelFolder.open(Path(path)), "words")
        return values[list(map(wanted, words))]
    try:
        return read_vectors(path, wanted).values
    except EncodingError:  # --encoding is the treebank's, so it is no remedy here
        raise DataError("is not in UTF-8: save the vectors in that encoding", path) from None


class Pretrained(NamedTuple):
    """Vectors for some `rows` of the vocabulary `words`, centred, with a variance of 1."""

    path: str
    words: list[str]
    rows: Ints
    values: Floats

    @classmethod
    def read(
        cls, file: str, words: Sequence[str], more: int, fold: Callable[[str], str] = folded
    ) -> Pretrained:
        """Each of `words` takes the first entry that folds to it, or else to its lower case.

        `file` holds vectors, or is a model's folder. Its first `more` other words are added to
        `words`. `fold` is a featuriser's by default; `str` suits words that are kept as written.
        """
        path = locate(file)
        index = {word: row for row, word in enumerate(words)}
        lowered = {word.lower() for word in words}
        entries: dict[str, int] = {}

        def wanted(entry: str) -> bool:
            word = fold(entry)
            if len(index) < len(words) + more and "\n" not in word:
                index.setdefault(word, len(index))
            if new := (word in index or word in lowered) and word not in entries:
                entries[word] = len(entries)
            return new

        values = _wanted_values(path, wanted)
        rows = {index[word]: entry for word, entry in entries.items() if word in index}
        for word, row in index.items():
            if word.lower() in entries:
                rows.setdefault(row, entries[word.lower()])
        if not rows:
            raise DataError("has no vector for any word of the vocabulary", path)
        logger.info(f"{Path(path).name} has vectors for {len(rows):,} of {len(index):,} words.")
        values = values[list(rows.values())]
        values -= values.mean(axis=0)
        return cls(path, list(index), np.array(list(rows)), values / (values.std() or 1))

    def start(self, table: torch.Tensor, spread: float, key: str = "embedding") -> None:
        """Write the vectors into the vocabulary's embeddings, whose size the setting `key` gave."""
        if (size := self.values.shape[1]) != table.shape[1]:
            cause = f"has {size} dimensions, not {table.shape[1]}: pass --set {key}={size}"
            raise DataError(cause, self.path)
        table.detach()[torch.from_numpy(self.rows)] = torch.from_numpy(self.values * spread)


class VocabularyKeys(Protocol):
    words: int
    buckets: int
    vectors: str | None
    vector_words: int  # added to the vocabulary from that file


class Vocabulary(NamedTuple):
    """A featuriser for the training words, and any pretrained vectors for them."""

    featuriser: Featuriser
    vectors: Pretrained | None = None

    @classmethod
    def of_words(cls, config: VocabularyKeys, words: Sequences) -> Vocabulary:
        counts = np.bincount(words.ids)
        featuriser = Featuriser.count(words.spellings, counts, config.words, config.buckets)
        return cls.of(featuriser, config.vectors, config.vector_words)

    @classmethod
    def of(cls, featuriser: Featuriser, file: str | None, more: int) -> Vocabulary:
        if not file:
            return cls(featuriser)
        vectors = Pretrained.read(file, featuriser.words, more)
        return cls(Featuriser(vectors.words, featuriser.buckets), vectors)

    def start(self, table: torch.Tensor, spread: float, key: str = "embedding") -> None:
        """Write any vectors into a table that has the featuriser's rows."""
        if self.vectors:
            self.vectors.start(table[1 + self.featuriser.buckets :], spread, key)
