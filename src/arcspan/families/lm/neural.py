"""What the two neural language models share once they are trained."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import msgspec
import torch
from torch import Tensor, nn

from arcspan.families.lm.model import LanguageModel
from arcspan.families.lm.softmax import AdaptiveSoftmax
from arcspan.families.lm.vocabulary import UNKNOWN
from arcspan.kernels.arrays import Array, Ints
from arcspan.nn.networks import load_network, predicting
from arcspan.store.folder import ModelFolder
from arcspan.store.model import LoadOptions
from arcspan.training.settings import Count, Size

CHUNK_TOKENS = 2048  # tokens scored at once


class NeuralShape(msgspec.Struct, forbid_unknown_fields=True):
    """The `network` entry of a stored model. These keys cannot change under `--init`."""

    words: Count  # this and `min_count` record how the vocabulary was chosen
    min_count: Count
    embedding: Size
    hidden: Size
    tied: bool
    cutoffs: list[Count]

    def __post_init__(self) -> None:
        check_cutoffs(self.cutoffs)


def check_cutoffs(cutoffs: Sequence[int]) -> None:
    if any(first >= second for first, second in pairwise(cutoffs)):
        raise ValueError("cutoffs must rise")


class LanguageNetwork(nn.Module, ABC):
    """A state is whatever is remembered of the text so far; `None` at its start."""

    softmax: AdaptiveSoftmax

    @abstractmethod
    def read(self, ids: Tensor, state: Any, carry: bool) -> tuple[Tensor, Any]:
        """The features `[n, size]` from which each of `ids [n]` is predicted, and the new state."""

    def score(self, ids: Array, state: Any = None, carry: bool = True) -> tuple[Array, Any]:
        """The log probability of each token, and the state after the last."""
        scores = []
        with predicting(self):
            for chunk in torch.tensor(ids).long().to(self.softmax.bias.device).split(CHUNK_TOKENS):
                features, state = self.read(chunk, state, carry)
                scores.append(self.softmax(features, chunk))
        return torch.cat(scores).cpu().numpy(), state


class NeuralModel(LanguageModel):
    def __init__(self, folder: ModelFolder, options: LoadOptions) -> None:
        super().__init__(folder, options)
        self.network = load_network(folder, options.threads, self._build)

    @abstractmethod
    def _build(self) -> LanguageNetwork:
        """An untrained network of the stored shape."""

    def _advance(self, ids: Ints, state: Any, carry: bool) -> tuple[Array, Any]:
        return self.network.score(ids, state, carry)

    def _next_scores(self, state: Any) -> Array:
        with predicting(self.network):
            features, _ = self.network.read(torch.tensor([UNKNOWN]), state, True)
            return self.network.softmax.distribution(features)[0].numpy()
