"""`chen-manning`: Chen and Manning (2014), "A Fast and Accurate Dependency Parser using Neural
Networks", section 3. With `x` the embeddings of 18 words, 18 tags and 12 labels,

    h = (W1 x + b1) ** 3        p = softmax(W2 h), over the legal actions

It learns by cross-entropy with L2, AdaGrad and dropout, from states drawn from the whole corpus.
With `beam` over 1 it then learns as in Andor and others (2016), "Globally Normalized
Transition-Based Neural Networks": a parse scores the sum of its steps, and the loss is

    log(sum of exp(score) over the beam and the gold parse) - score(gold parse)

taken at the step where the gold parse falls off the beam, or else at the end.

Departures: the stack holds no ROOT, and its last word is the root. `W2` has a bias. One NULL serves
words, tags and labels. A label is embedded with its direction. A tag is a pair of UPOS and XPOS.
Words are in lower case with every digit as 0, and those seen once are unknown. Crossing arcs are
lifted. Biases do not decay. An epoch draws each state once. In global training every layer
learns, and a step's score is written `log p + v h`. That is as free as a bare logit, but with
`v = 0` it starts as the local model rather than far below it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import Annotated

import msgspec
import numpy as np
import torch
from msgspec import Meta, field
from torch import Tensor, nn

from arcspan.algorithms.beam import Search, rivals
from arcspan.algorithms.transitions import legal, observe_all, observe_places
from arcspan.families.adaptation import Growth, NewRows, carry_over
from arcspan.families.contract import Data, Fit, Stage, Trained
from arcspan.families.dependency.corpus import Corpus, TransitionTask
from arcspan.families.dependency.settings import ADAPTING, TAGGER_SHAPE, AdaptableConfig, Size
from arcspan.families.settings import (
    Beam,
    Chance,
    Count,
    Distillation,
    Optimisation,
    Optimiser,
    Positive,
    Schedule,
    Weight,
)
from arcspan.nn.dropout import Dropout
from arcspan.nn.export import load_weights, stored_weights
from arcspan.nn.slots import slot_linear
from arcspan.runtime.arrays import Array, Ints, ranges
from arcspan.runtime.folder import ModelFolder
from arcspan.runtime.transitions.chen_manning import (
    NULL,
    PLACES,
    SLOTS,
    Activation,
    Megabytes,
    Network,
    Options,
    Rows,
    extract,
)
from arcspan.runtime.transitions.inventory import UNKNOWN_WORD, Inventory, Tag, Words
from arcspan.runtime.transitions.parser import Stored

__all__ = ["ADAPTING", "INHERITED", "Config", "rebuild", "train"]
INHERITED = (*TAGGER_SHAPE, "embedding", "hidden", "layers", "activation", "tags", "labels")
_ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "cube": lambda values: values**3,
    "tanh": torch.tanh,
    "logistic": torch.sigmoid,
    "relu": torch.relu,
}
_COUNTED_STATES = 2_000_000  # a sample that tells which products are worth precomputing
_PRETRAINED_SPREAD = 0.1


class Training(Optimisation):
    optimiser: Optimiser = "adagrad"
    learning_rate: Positive = 0.01
    schedule: Schedule = "constant"
    warmup: Chance = 0.0
    weight_decay: Weight = 1e-8
    clip: Weight = 0.0
    epochs: Count = 25
    batch_words: Count = 1000  # two states a word


class SilverTraining(Distillation):
    weight_decay: Weight = 0.0
    batch_words: Count = 4000


class GlobalTraining(Optimisation):
    learning_rate: Positive = 5e-4
    epochs: Count = 2
    min_updates: Count = 20
    batch_words: Count = 4000
    evaluations: Count = 4


class Config(AdaptableConfig):
    embedding: Size = 50
    hidden: Size = 200
    layers: Annotated[int, Meta(ge=1, le=8)] = 1
    activation: Activation = "cube"
    dropout: Chance = 0.5
    word_dropout: Chance = 0.0
    tags: bool = True
    labels: bool = True
    beam: Beam = 1
    precompute_mb: Megabytes = 32
    training: Training = field(default_factory=Training)
    distillation: SilverTraining = field(default_factory=SilverTraining)
    global_training: GlobalTraining = field(default_factory=GlobalTraining)


class Model(nn.Module):
    usage: Tensor

    def __init__(self, config: Config, inventory: Inventory, words: int) -> None:
        super().__init__()
        self.inventory, self.words, self.word_dropout = inventory, words, config.word_dropout
        self.options = Options(
            config.activation, config.tags, config.labels, config.precompute_mb, config.beam > 1
        )
        self.rows = Rows.of(words, inventory, self.options)
        self.embedding = nn.Embedding(self.rows.size, config.embedding)
        nn.init.uniform_(self.embedding.weight, -0.01, 0.01)
        self.first = nn.Linear(SLOTS * config.embedding, config.hidden)
        self.deeper = nn.ModuleList(
            nn.Linear(config.hidden, config.hidden) for _ in range(config.layers - 1)
        )
        self.output = nn.Linear(config.hidden, inventory.actions + self.options.bonus)
        self.dropout = Dropout(config.dropout)
        self.register_buffer("usage", torch.zeros(self.rows.size, PLACES, dtype=torch.uint8))

    def features(self, atoms: Array, words: Words) -> Array:
        features = np.empty((len(atoms), SLOTS), np.int32)
        extract(atoms, words, self.rows, features)
        return features

    def forward(self, atoms: Array, words: Words) -> tuple[Tensor, Tensor]:
        """`log p` as `[states, actions]`, and `v h`, which has no column in a local model."""
        activation, actions = _ACTIVATIONS[self.options.activation], self.inventory.actions
        features = self.features(atoms, words)
        if self.training and self.word_dropout:
            dropped = torch.rand(len(atoms), PLACES).numpy() < self.word_dropout
            features[:, :PLACES][dropped & (features[:, :PLACES] != NULL)] = 1 + UNKNOWN_WORD
        hidden = activation(slot_linear(features, self.embedding, self.first))
        for layer in self.deeper:
            hidden = activation(layer(hidden))
        outputs = self.output(self.dropout(hidden))
        illegal = torch.from_numpy(~legal(atoms, actions)).to(outputs.device)
        logits = outputs[:, :actions].masked_fill(illegal, -torch.inf)
        return logits.log_softmax(dim=1), outputs[:, actions:]

    def network(self) -> Network:
        """The model as the runtime runs it."""
        options = msgspec.to_builtins(self.options)
        return Network(stored_weights(self), self.inventory, self.words, options)


class LocalTask(TransitionTask):
    """Its batches are places of the oracle's actions, whatever their sentences."""

    def __init__(self, model: Model, corpus: Corpus, sentences: Ints, batch_words: int) -> None:
        super().__init__(corpus, sentences, batch_words)
        self.model = model

    def batches(self, random: np.random.Generator) -> list[Ints]:
        bounds, size = self.corpus.bounds, 2 * self.batch_words
        places = ranges(2 * bounds[self.sentences], 2 * np.diff(bounds)[self.sentences] - 1)
        random.shuffle(places)
        return np.array_split(places, -(-len(places) // size))

    def atoms(self, places: Ints) -> Array:
        corpus = self.corpus
        after = np.searchsorted(corpus.bounds, places // 2, "right")
        starts, ends = corpus.bounds[after - 1], corpus.bounds[after]
        return observe_places(corpus.actions, starts, ends, places, corpus.inventory.lefts)

    def loss(self, batch: Ints) -> Tensor:
        places = np.sort(batch)
        chances, _ = self.model(self.atoms(places), self.corpus.words)
        targets = torch.from_numpy(self.corpus.actions[places]).to(chances.device, torch.int64)
        return nn.functional.nll_loss(chances, targets)

    def scores(self) -> dict[str, float]:
        return self.corpus.scores(self.model.network(), 1, True)


class GlobalTask(TransitionTask):
    def __init__(self, model: Model, corpus: Corpus, beam: int, batch_words: int) -> None:
        super().__init__(corpus, corpus.gold, batch_words)
        self.model, self._beam = model, beam

    def loss(self, batch: Ints) -> Tensor:
        model, inventory = self.model.eval(), self.corpus.inventory  # as the search scored them
        words, gold = self.corpus.select(batch)
        search = Search.of(words.bounds, self._beam, inventory.actions, inventory.lefts, True, gold)
        model.network()(search, words)
        sentences, parses, states, actions = rivals(search).T
        distinct, states = np.unique(states, return_inverse=True)
        steps = torch.add(*model(observe_all(search.states, distinct), words))
        owners, chosen = (
            torch.from_numpy(x).to(steps.device)
            for x in (sentences * (self._beam + 1) + parses, states * inventory.actions + actions)
        )
        totals = steps.new_full([len(batch) * (self._beam + 1)], -torch.inf).index_fill(
            0, owners, 0
        )
        totals = totals.index_add(0, owners, steps.flatten().index_select(0, chosen))
        return -totals.view(len(batch), -1).log_softmax(dim=1)[:, 0].mean()

    def scores(self) -> dict[str, float]:
        return self.corpus.scores(self.model.network(), self._beam, True)


def _count_usage(model: Model, corpus: Corpus) -> None:
    """Record how often each embedding fills each place, on a scale of logarithms."""
    task = LocalTask(model, corpus, np.concatenate([corpus.gold, corpus.silver]), 100_000)
    counts = np.zeros(model.usage.numel())
    for places in task.batches(np.random.default_rng(0))[: _COUNTED_STATES // 200_000]:
        features = model.features(task.atoms(np.sort(places)), corpus.words)
        pairs = features * PLACES + np.arange(SLOTS) % PLACES
        counts += np.bincount(pairs[features != NULL], minlength=len(counts))
    model.usage.copy_(torch.from_numpy(np.ceil(8 * np.log1p(counts))).view_as(model.usage))


def _start_from(stored: Stored, model: Model, kin: dict[Tag, Tag]) -> NewRows:
    def rows(words: int, inventory: Inventory) -> list[Hashable]:
        return [*range(1 + words), *inventory.tags, *inventory.arcs]

    def outputs(inventory: Inventory, bonus: bool) -> list[Hashable]:
        return ["shift", *inventory.arcs, *["bonus"] * bonus]

    old, new = stored.inventory, model.inventory
    had_bonus = len(stored.weights["output.bias"]) > old.actions
    stored.weights.tensors["usage"] = model.usage.numpy()  # it is counted anew
    grown = {
        "embedding": Growth(
            rows(stored.vocabulary_size, old), rows(model.words, new), 1 + UNKNOWN_WORD, kin
        ),
        "output": Growth(outputs(old, had_bonus), outputs(new, model.options.bonus)),
    }
    return carry_over(stored.weights, model, grown)


def train(config: Config, data: Data, fit: Fit) -> Trained:
    corpus = Corpus(config, data)
    model = Model(config, corpus.inventory, corpus.vocabulary_size)
    if corpus.vectors:
        words = model.embedding.weight[2:]  # after NULL and unknown
        corpus.vectors.start(words, _PRETRAINED_SPREAD)
    if corpus.init:
        corpus.new_rows = _start_from(corpus.init, model, corpus.kin)
    corpus.prepare(fit)
    _count_usage(model.to(config.device), corpus)
    corpus.fit(fit, partial(LocalTask, model, corpus), 1.0 if config.beam == 1 else 0.6)
    if config.beam > 1:
        for parameter in model.output.parameters():
            parameter.detach()[-1] = 0  # v
        task = GlobalTask(model, corpus, config.beam, config.global_training.batch_words)
        fit(Stage("global-training", task, config.global_training, fresh=False))
    return corpus.export(Network, stored_weights(model), config.beam, True, model.options)


def rebuild(folder: ModelFolder) -> Model:
    """The trainable model, from the stored weights."""
    stored = Stored.read(folder)
    config = msgspec.convert(folder.manifest.configuration, Config)
    model = Model(config, stored.inventory, stored.vocabulary_size)
    load_weights(model, stored.weights)
    return model
