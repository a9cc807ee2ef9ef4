"""Frozen subword embeddings and the layers over them; `parsing/subword_vectors.py` runs them."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from arcspan.kernels.arrays import Batch, Floats, Ints
from arcspan.nn.dropout import Dropout
from arcspan.parsing.subword_vectors import SubwordCutter, joined, packed, unpacked
from arcspan.store.weights import Weights, quantise

_HIDDEN, _DROPOUT = 256, 0.2


class SubwordTable(NamedTuple):
    """A SentencePiece vocabulary. A subword that starts a word starts with "▁"."""

    subwords: list[str]
    scores: Floats  # log probabilities
    vectors: Floats

    @classmethod
    def stored(cls, weights: Weights) -> SubwordTable:
        return cls(unpacked(weights["spellings"]), weights["scores"], weights["table"])


class SubwordVectors(nn.Module):
    table: Tensor

    def __init__(self, table: SubwordTable, size: int) -> None:
        super().__init__()
        self.cut = SubwordCutter(table.subwords, table.scores)
        self._rounded = quantise(table.vectors)
        self.register_buffer("spellings", torch.from_numpy(packed(table.subwords)))
        self.register_buffer("scores", torch.tensor(table.scores))
        self.register_buffer("table", torch.tensor(table.vectors))
        self.hidden = nn.Linear(2 * table.vectors.shape[1], _HIDDEN)
        self.output = nn.Linear(_HIDDEN, size)
        self.dropout = Dropout(_DROPOUT)

    def forward(self, cuts: tuple[Ints, Ints], words: Ints) -> Tensor:
        """`[words, size]`, where `words` are indices among the spellings that gave `cuts`."""
        ids, offsets = cuts
        batch = Batch.of(offsets, words)
        vectors = torch.from_numpy(joined(*self._rounded, ids[batch.rows], batch.offsets))
        hidden = self.hidden(self.dropout(vectors.to(self.table.device))).relu()
        return self.output(self.dropout(hidden))
