"""What the neural language models share: their keys, their training, and their saved form."""

from __future__ import annotations

import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar

import msgspec
import numpy as np
import torch
from msgspec import field
from torch import Tensor, nn

from arcspan.families.contract import Fit, Stage, Trained, share_leaving
from arcspan.families.embeddings import Pretrained
from arcspan.families.language.corpus import Corpus, read_corpus
from arcspan.families.networks import load_network, predicting, read_weights, weights_file
from arcspan.families.settings import (
    Chance,
    Count,
    NeuralRun,
    Optimisation,
    Optimiser,
    Positive,
    Size,
    Weight,
    locate,
)
from arcspan.formats.arpa import UNKNOWN
from arcspan.nn.softmax import SPREAD, AdaptiveSoftmax
from arcspan.runtime.arrays import Array, Ints
from arcspan.runtime.folder import ModelFolder, TrainingFile
from arcspan.runtime.language.model import LanguageModel, perplexity
from arcspan.runtime.language.vocabulary import read_vocabulary, vocabulary_file

SHARED_KEYS = ("words", "min_count", "embedding", "hidden", "tied", "cutoffs")
ADAPTING = {"training.learning_rate": 4e-3}  # defaults of a run with --init
_PIECE = 2048  # tokens scored at once
_DEV_PIECES = 10  # spread over the dev text, to pick the best weights
_COMPILE_SECONDS = 3.0  # of the vocabulary's index, the first time that a model is loaded
_STAND_IN = 0.25  # the chance that a word seen once is read as <unk>, in a text that has none
_LARGE_TEXT = 2_000_000  # tokens; dropout rises by `_DROPOUT_STEP` for each tenfold less
_LEAST_DROPOUT, _DROPOUT_STEP, _MOST_DROPOUT = 0.1, 0.28, 0.55
_LEAST_BATCH = 256

logger = logging.getLogger("arcspan")


class LanguageOptimisation(Optimisation):
    optimiser: Optimiser = "muon"
    learning_rate: Positive = 1.6e-2
    weight_decay: Weight = 0.1
    clip: Weight = 1.0
    epochs: Count = 4
    batch_words: Count = 2048
    mixed_precision: bool = True
    evaluations: Count = 8


class NeuralConfig(NeuralRun):
    words: Count = 50_000  # in the vocabulary, at most, beside <unk> and </s>
    min_count: Count = 1
    embedding: Size = 128
    hidden: Size = 256
    tied: bool = True
    cutoffs: list[Count] = field(default_factory=lambda: [800, 2500, 6000, 12_000, 20_000])
    dropout: Chance | None = None  # by default it suits the size of the text
    vectors: str | None = None
    init: str | None = None
    bidirectional: bool = False
    training: LanguageOptimisation = field(default_factory=LanguageOptimisation)

    def __post_init__(self) -> None:
        if self.bidirectional:
            raise ValueError(
                "a language model cannot be bidirectional: it predicts each word from those before "
                "it, and a backward layer would already have read the word to be predicted"
            )
        if any(first >= second for first, second in pairwise(self.cutoffs)):
            raise ValueError("cutoffs must rise")
        if self.vectors and self.init:
            raise ValueError("vectors and init both give the first embeddings: choose one")


class Network(nn.Module, ABC):
    """A state is whatever is remembered of the text so far; `None` at its start."""

    softmax: AdaptiveSoftmax

    @abstractmethod
    def __init__(self, config: Any, words: int) -> None:
        super().__init__()

    @abstractmethod
    def read(self, ids: Tensor, state: Any, carry: bool) -> tuple[Tensor, Any]:
        """The features `[n, size]` from which each of `ids [n]` is predicted, and the new state."""

    def score(self, ids: Array, state: Any = None, carry: bool = True) -> tuple[Array, Any]:
        scores = []
        with predicting(self):
            for piece in torch.tensor(ids).long().to(self.softmax.bias.device).split(_PIECE):
                features, state = self.read(piece, state, carry)
                scores.append(self.softmax(features, piece))
        return torch.cat(scores).cpu().numpy(), state


class NeuralModel(LanguageModel):
    kinds: ClassVar[tuple[type[NeuralConfig], type[Network]]]

    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        super().__init__(folder, threads)
        keys, network = self.kinds
        config = msgspec.convert(folder.manifest.network, keys)
        self.network = load_network(folder, threads, lambda: network(config, len(self.words)))

    def _read(self, ids: Ints, state: Any, carry: bool) -> tuple[Array, Any]:
        return self.network.score(ids, state, carry)

    def _predict(self, state: Any) -> Array:
        with predicting(self.network):
            features, _ = self.network.read(torch.tensor([UNKNOWN]), state, True)
            return self.network.softmax.distribution(features)[0].numpy()


class LanguageTask(ABC):
    """The part of a `Task` that does not depend on the network."""

    def __init__(self, network: Network, config: NeuralConfig, corpus: Corpus) -> None:
        self.network, self.config, self.corpus = network, config, corpus
        self.counts = np.bincount(corpus.train, minlength=len(corpus.words))
        self.perplexities: list[float] = []  # on the dev text, so far

    @property
    def model(self) -> nn.Module:
        return self.network

    @abstractmethod
    def batches(self, random: np.random.Generator) -> Sequence[Any]: ...

    @abstractmethod
    def loss(self, batch: Any) -> Tensor: ...

    def tokens(self, places: Array) -> Tensor:
        """The training text at those places; `<unk>` must occur in it to get a fair chance."""
        ids = self.corpus.train[places]
        tokens = torch.from_numpy(ids).long()
        if not self.counts[UNKNOWN]:
            rare = torch.from_numpy(self.counts[ids] == 1)
            tokens[rare & (torch.rand(ids.shape) < _STAND_IN)] = UNKNOWN
        return tokens.to(self.config.device)

    def scores(self) -> dict[str, float]:
        dev = self.corpus.dev[1:]
        if not len(dev):
            return {}
        starts = range(0, len(dev), max(_PIECE, -(-len(dev) // _DEV_PIECES)))
        scores = np.concatenate([self.network.score(dev[at : at + _PIECE])[0] for at in starts])
        self.perplexities.append(perplexity(float(scores.sum(dtype=float)), len(scores)))
        return {"Perplexity": self.perplexities[-1]}

    def dev_seconds(self) -> float:
        """An estimate of the time that the whole dev text takes, once the model is saved."""
        dev = self.corpus.dev
        self.model.eval()  # the whole of it, since the loop looks there to turn dropout on again
        self.network.score(dev[:8])  # the first call is slow
        began = time.monotonic()
        self.network.score(dev[:_PIECE])
        return (time.monotonic() - began) * max(len(dev) / _PIECE, 1)


def suit_to_text(config: NeuralConfig, tokens: int) -> None:
    """A small text is soon learnt by heart, so it gets more dropout.

    It also gets smaller batches, so that `min_updates` does not add epochs.
    """
    if config.dropout is None:
        more = _DROPOUT_STEP * max(math.log10(_LARGE_TEXT / tokens), 0)
        config.dropout = round(min(_LEAST_DROPOUT + more, _MOST_DROPOUT), 2)
    if (settings := config.training).updates is None:
        enough = max(settings.epochs * tokens // settings.min_updates, _LEAST_BATCH)
        settings.batch_words = min(settings.batch_words, enough)


def read(config: NeuralConfig) -> tuple[Corpus, list[TrainingFile]]:
    known = None
    if config.init:
        earlier = ModelFolder.open(locate(config.init))
        known = read_vocabulary(earlier)
        if config.dropout is None:
            config.dropout = earlier.manifest.configuration.get("dropout")
    corpus, files = read_corpus(config, config.words, config.min_count, known)
    suit_to_text(config, len(corpus.train))
    return corpus, files


def fit_and_export(task: LanguageTask, keys: Sequence[str], fit: Fit) -> Trained:
    """`keys` are those of the configuration that shape the network."""
    network, config, words = task.network, task.config, task.corpus.words
    if config.init:
        network.load_state_dict(read_weights(ModelFolder.open(locate(config.init))))
    else:
        network.softmax.start_from(torch.from_numpy(task.counts))
    if config.vectors:
        vectors = Pretrained.read(config.vectors, words, 0, fold=str)
        vectors.start(network.softmax.embedding, SPREAD)
    task.model.to(config.device)
    share = 1.0
    if math.isfinite(left := fit.seconds_left()):
        share = share_leaving(task.dev_seconds() + _COMPILE_SECONDS, fit)
    fit(Stage("training", task, config.training, share, fresh=not config.init))
    *before, last = task.perplexities or [math.inf]
    if last < min(before, default=0) and left / 2 < fit.seconds_left() < math.inf:
        key = "updates" if config.training.updates else "epochs"
        logger.info(
            f"The dev perplexity was still falling, and {fit.seconds_left() / 60:.1f} minutes "
            f"are unused: a higher training.{key} may do better."
        )
    files = weights_file(network) | vocabulary_file(words)
    return Trained(files, {key: getattr(config, key) for key in keys}, {})
