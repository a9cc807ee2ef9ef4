"""Word vectors for the networks over trees: a pretrained part that is fixed, plus a learnt one.

The fixed part comes from an encoder's table of subwords, so that every spelling has one, or from
a file of word vectors. Only the words of the training data have a learnt part.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from arcspan.kernels.arrays import Floats, Ints, number
from arcspan.parsing.subwords import Subwords, WindowFormat
from arcspan.parsing.word_features import normalised
from arcspan.store.folder import VOCABULARY, ModelFolder
from arcspan.store.weights import Weights

SURROGATE = re.compile(r"[\ud800-\udfff]")  # valid in JSON, but a model cannot store one
_TABLE = "vectors.safetensors"
_SPREAD = 0.5  # the standard deviation of a new word's learnt part, if it has no fixed part


class WordInputs(NamedTuple):
    """Each word's fixed vector, and its row among the learnt ones; row 0 is all zeros."""

    fixed: Floats
    rows: Ints

    def take(self, indices: Ints) -> WordInputs:
        return WordInputs(self.fixed[indices], self.rows[indices])


class WordVocabulary(msgspec.Struct):
    learnt: list[str]  # the words that have a learnt part
    entries: list[str] = []  # the rows of the fixed table, if they are whole words
    subwords: tuple[str, WindowFormat] | None = None  # or else the tokenizer of its subwords


def lookup_keys(spellings: Sequence[str]) -> list[str]:
    """The words in lower case, with ASCII quotes and dashes, and without Penn Treebank escapes."""
    return [
        word.lower().replace("\\/", "/").replace("\\*", "*").replace("`", "'")
        for word in normalised(spellings)
    ]


class WordLookup:
    """Maps spellings to `WordInputs`. The fixed table stays in 8-bit integers, as it is stored."""

    def __init__(self, vocabulary: WordVocabulary, table: Weights) -> None:
        self._vocabulary, self._table = vocabulary, table
        self.learnt = {word: row for row, word in enumerate(vocabulary.learnt, 1)}
        self._entries = {word: row for row, word in enumerate(vocabulary.entries, 1)}
        self._subwords = vocabulary.subwords and Subwords(*vocabulary.subwords)
        self.size: int = table.matrix("table")[0].shape[1]

    @classmethod
    def load(cls, folder: ModelFolder) -> WordLookup:
        vocabulary = msgspec.json.decode(folder.read(VOCABULARY), type=WordVocabulary)
        return cls(vocabulary, Weights.from_bytes(folder.read(_TABLE)))

    def files(self) -> dict[str, bytes]:
        return {VOCABULARY: msgspec.json.encode(self._vocabulary), _TABLE: self._table.to_bytes()}

    def __call__(self, spellings: Sequence[str]) -> WordInputs:
        """A word of n subwords gets their sum, divided by the square root of n."""
        keys, indices = number(lookup_keys(spellings))
        if self._subwords:
            ids, offsets, _ = self._subwords.cut(keys)
        else:
            ids = np.array([self._entries.get(key, 0) for key in keys], np.int64)
            offsets = np.arange(len(keys) + 1)
        integers, scales = self._table.matrix("table")
        sizes = np.diff(offsets)
        weights = (scales[ids] / np.repeat(sizes, sizes) ** 0.5).astype(np.float32)
        fixed = np.add.reduceat(integers[ids] * weights[:, None], offsets[:-1])
        rows = np.array([self.learnt.get(key, 0) for key in keys], np.int64)
        return WordInputs(fixed, rows).take(indices)

    def without_vector(self) -> list[int]:
        """The rows of the learnt words that have no fixed part."""
        known = self.learnt if self._subwords else self._entries
        return [row for word, row in self.learnt.items() if word not in known]


class WordEmbedding(nn.Module):
    """Adds the two parts. Dropout of the learnt one prepares the network for unseen words."""

    def __init__(self, lookup: WordLookup, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.learnt = nn.Parameter(torch.zeros(len(lookup.learnt) + 1, lookup.size))
        rows = lookup.without_vector()
        self.learnt.detach()[rows] = _SPREAD * torch.randn(len(rows), lookup.size)

    def forward(self, words: WordInputs) -> Tensor:
        fixed, rows = (torch.as_tensor(part, device=self.learnt.device) for part in words)
        if self.training:
            rows = rows.masked_fill(torch.rand(len(rows), device=rows.device) < self.dropout, 0)
        return fixed + nn.functional.embedding(rows, self.learnt, padding_idx=0)
