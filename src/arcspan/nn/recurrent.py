"""Recurrent layers in both directions over word, affix and shape embeddings.

`arcspan.parsing.bilstm` and `arcspan.families.pipeline.cells` run the export.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from arcspan.kernels.arrays import Ints
from arcspan.nn.cells import Cell, Connection, Link, recurrent_layer
from arcspan.nn.dropout import Dropout
from arcspan.nn.padding import Padding
from arcspan.nn.subword_vectors import SubwordTable, SubwordVectors
from arcspan.parsing.word_features import FEATURES, UNKNOWN, Featuriser

_INIT_STD = 0.01  # of new embeddings; small, so that an untrained one has little effect


class BidirectionalLayer(nn.Module):
    """Two cells. The second reads each sentence reversed in place, so padding always comes last."""

    def __init__(self, cell: Cell, inputs: int, hidden: int) -> None:
        super().__init__()
        self.ahead = recurrent_layer(cell, inputs, hidden)
        self.back = recurrent_layer(cell, inputs, hidden)

    def forward(self, states: Tensor, mirror: Tensor) -> Tensor:
        def reverse(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, mirror).view_as(values)

        return torch.cat([self.ahead(states)[0], reverse(self.back(reverse(states))[0])], dim=-1)


class Sizes(Protocol):
    embedding: int
    hidden: int
    layers: int
    dropout: float
    word_dropout: float
    affix_dropout: float


class Prepared(NamedTuple):
    """What the encoder needs of each spelling."""

    features: Ints  # its rows of the embedding table
    cuts: tuple[Ints, Ints] | None = None  # its pretrained subwords


class RecurrentEncoder(nn.Module):
    """The `connection` joins each layer but the first to the one below."""

    def __init__(
        self,
        featuriser: Featuriser,
        sizes: Sizes,
        cell: Cell = "lstm",
        connection: Link = "residual",
        subwords: SubwordTable | None = None,
    ) -> None:
        super().__init__()
        self.featuriser, self.cell, self.connection = featuriser, cell, connection
        self.input_size = self.size = sizes.embedding
        self._feature_dropout = torch.tensor(
            [sizes.word_dropout] + [sizes.affix_dropout] * (FEATURES - 1)
        )
        self.embedding = nn.EmbeddingBag(featuriser.size, sizes.embedding, mode="sum")
        nn.init.normal_(self.embedding.weight, std=_INIT_STD)
        self.norm = nn.LayerNorm(sizes.embedding)
        self.dropout = Dropout(sizes.dropout)
        self.layers, self.connections = nn.ModuleList(), nn.ModuleList()
        for depth in range(sizes.layers):
            self.layers.append(BidirectionalLayer(cell, self.size, sizes.hidden))
            link = Connection(connection if depth else "plain", self.size, 2 * sizes.hidden)
            self.connections.append(link)
            self.size = link.size
        self.subwords = SubwordVectors(subwords, sizes.embedding) if subwords else None

    def prepare(self, spellings: Sequence[str]) -> Prepared:
        cuts = self.subwords.cut(spellings) if self.subwords else None
        return Prepared(self.featuriser(spellings), cuts)

    def forward(
        self, prepared: Prepared, words: Ints, padding: Padding, shift: Tensor | None = None
    ) -> Tensor:
        """States `[sentences, longest, size]`.

        `shift` is added to the inputs. It has a vector for each sentence, or for each position.
        """
        features = padding(prepared.features[words], UNKNOWN)
        if self.training:
            probabilities = torch.rand_like(features, dtype=torch.float32)
            features.masked_fill_(
                probabilities < self._feature_dropout.to(features.device), UNKNOWN
            )
        states = self.norm(self.embedding(features.view(-1, FEATURES))).view(
            *features.shape[:2], -1
        )
        if self.subwords and prepared.cuts:
            spellings = np.zeros(padding.filled.shape, np.int64)
            spellings[padding.filled] = words
            states = states + self.subwords(prepared.cuts, spellings.ravel()).view_as(states)
        if shift is not None:
            states = states + shift.view(len(states), -1, self.input_size)
        rows, steps = np.arange(len(states))[:, None], np.arange(states.shape[1])
        mirrored = np.where(padding.filled, padding.lengths[:, None] - 1 - steps, steps)
        mirror = padding.tensor((rows * steps.size + mirrored).ravel())
        for layer, connection in zip(self.layers, self.connections, strict=True):
            states = connection(states, layer(self.dropout(states), mirror))
        return self.dropout(states)
