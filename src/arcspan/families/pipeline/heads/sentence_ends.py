"""Whether a sentence ends after a word: a second opinion where the tokenizer is uncertain.

Every pipeline has this head. It has no labels and annotates nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from arcspan.document import Sentence
from arcspan.families.pipeline.heads.base import (
    EncodedBatch,
    Group,
    Head,
    Layers,
    Parts,
    TrainingBatch,
)
from arcspan.kernels.arrays import Floats

if TYPE_CHECKING:
    from torch import Tensor


class SentenceEndHead(Head[None]):
    name, label_layer, optional = "sentence_ends", "tags.sentence_ends", False

    @classmethod
    def gold(cls, sentence: Sentence) -> None:
        """The targets come from the batch, which joins some sentences to the next."""

    @classmethod
    def add_layers(cls, layers: Layers, labels: int) -> None:
        layers.add_linear(cls.label_layer, layers.sizes.tag, 1)

    @classmethod
    def loss(cls, layers: Layers, batch: TrainingBatch, targets: Any) -> Tensor:
        padding, logits = batch.padding, layers[cls.label_layer](batch.tag_states)[..., 0]
        ends = np.zeros(padding.filled.shape, np.float32)
        ends[batch.joined, batch.first_lengths[batch.joined] - 1] = 1
        return layers.binary_cross_entropy(logits, padding.tensor(ends), padding.mask)

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._layer = parts.weights.dense(f"heads.{self.label_layer}")

    def logits(self, tag_states: Floats) -> Floats:
        """The logit that a sentence ends after each word and another one follows."""
        return self._layer(tag_states)[:, 0]

    def decode(self, encoded: EncodedBatch) -> None:
        pass

    def fill(self, group: Group, results: Sequence[None]) -> None:
        pass
