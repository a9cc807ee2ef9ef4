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

import numpy as np
import torch
from msgspec import Meta, field
from torch import Tensor, nn

from arcspan.families.transition.arc_standard import legal, observe_all, observe_places
from arcspan.families.transition.beam import Search, rivals
from arcspan.families.transition.chen_manning import (
    NULL,
    SLOTS,
    WORD_SLOTS,
    Activation,
    ChenManningParser,
    ChenManningScorer,
    EmbeddingRows,
    Megabytes,
    NetworkShape,
    extract,
)
from arcspan.families.transition.inventory import UNKNOWN_WORD, Inventory, Tag, TaggedWords
from arcspan.families.transition.stored import StoredModel
from arcspan.families.transition.training.data import (
    TransitionTask,
    TransitionTrainer,
    read_adapting,
)
from arcspan.families.transition.training.settings import (
    ADAPTING,
    TAGGER_SHAPE,
    AdaptableConfig,
    LayerSize,
)
from arcspan.families.transition.training.slots import slot_linear
from arcspan.kernels.arrays import Array, Ints, ranges
from arcspan.nn.dropout import Dropout
from arcspan.nn.export import stored_weights
from arcspan.training.adaptation import Growth, carry_over
from arcspan.training.contract import Data, Fit, Learner, Stage, Trained
from arcspan.training.settings import (
    Beam,
    Count,
    Distillation,
    Optimisation,
    Optimiser,
    Positive,
    Probability,
    Schedule,
    Weight,
)
from arcspan.training.stages import NewRows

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
    warmup: Probability = 0.0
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
    embedding: LayerSize = 50
    hidden: LayerSize = 200
    layers: Annotated[int, Meta(ge=1, le=8)] = 1
    activation: Activation = "cube"
    dropout: Probability = 0.5
    word_dropout: Probability = 0.0
    tags: bool = True
    labels: bool = True
    beam: Beam = 1
    precompute_mb: Megabytes = 32
    training: Training = field(default_factory=Training)
    distillation: SilverTraining = field(default_factory=SilverTraining)
    global_training: GlobalTraining = field(default_factory=GlobalTraining)


class ChenManningNetwork(nn.Module):
    usage: Tensor

    def __init__(self, config: Config, inventory: Inventory, words: int) -> None:
        super().__init__()
        self.inventory, self.words, self.word_dropout = inventory, words, config.word_dropout
        self.shape = NetworkShape(
            config.activation, config.tags, config.labels, config.precompute_mb, config.beam > 1
        )
        self.rows = EmbeddingRows.of(words, inventory, self.shape)
        self.embedding = nn.Embedding(self.rows.size, config.embedding)
        nn.init.uniform_(self.embedding.weight, -0.01, 0.01)
        self.first = nn.Linear(SLOTS * config.embedding, config.hidden)
        self.deeper = nn.ModuleList(
            nn.Linear(config.hidden, config.hidden) for _ in range(config.layers - 1)
        )
        self.output = nn.Linear(config.hidden, inventory.actions + self.shape.bonus)
        self.dropout = Dropout(config.dropout)
        self.register_buffer("usage", torch.zeros(self.rows.size, WORD_SLOTS, dtype=torch.uint8))

    def features(self, contexts: Array, words: TaggedWords) -> Array:
        features = np.empty((len(contexts), SLOTS), np.int32)
        extract(contexts, words, self.rows, features)
        return features

    def forward(self, contexts: Array, words: TaggedWords) -> tuple[Tensor, Tensor]:
        """`log p` as `[states, actions]`, and `v h`, which has no column in a local model."""
        activation, actions = _ACTIVATIONS[self.shape.activation], self.inventory.actions
        features = self.features(contexts, words)
        if self.training and self.word_dropout:
            dropped = torch.rand(len(contexts), WORD_SLOTS).numpy() < self.word_dropout
            features[:, :WORD_SLOTS][dropped & (features[:, :WORD_SLOTS] != NULL)] = (
                1 + UNKNOWN_WORD
            )
        hidden = activation(slot_linear(features, self.embedding, self.first))
        for layer in self.deeper:
            hidden = activation(layer(hidden))
        outputs = self.output(self.dropout(hidden))
        illegal = torch.from_numpy(~legal(contexts, actions)).to(outputs.device)
        logits = outputs[:, :actions].masked_fill(illegal, -torch.inf)
        return logits.log_softmax(dim=1), outputs[:, actions:]

    def scorer(self) -> ChenManningScorer:
        """The network as it runs at parse time."""
        return ChenManningScorer(stored_weights(self), self.inventory, self.words, self.shape)


class LocalTask(TransitionTask):
    """Chen and Manning's training. A batch is oracle actions drawn from all the sentences."""

    def __init__(
        self,
        model: ChenManningNetwork,
        trainer: TransitionTrainer,
        sentences: Ints,
        batch_words: int,
    ) -> None:
        super().__init__(trainer, sentences, batch_words)
        self.model = model

    def batches(self, random: np.random.Generator) -> list[Ints]:
        offsets, size = self.trainer.offsets, 2 * self.batch_words
        places = ranges(2 * offsets[self.sentences], 2 * np.diff(offsets)[self.sentences] - 1)
        random.shuffle(places)
        return np.array_split(places, -(-len(places) // size))

    def contexts(self, places: Ints) -> Array:
        trainer = self.trainer
        after = np.searchsorted(trainer.offsets, places // 2, "right")
        starts, ends = trainer.offsets[after - 1], trainer.offsets[after]
        return observe_places(trainer.actions, starts, ends, places, trainer.inventory.lefts)

    def loss(self, batch: Ints) -> Tensor:
        places = np.sort(batch)
        log_p, _ = self.model(self.contexts(places), self.trainer.words)
        targets = torch.from_numpy(self.trainer.actions[places]).to(log_p.device, torch.int64)
        return nn.functional.nll_loss(log_p, targets)

    def scores(self) -> dict[str, float]:
        return self.trainer.scores(self.model.scorer(), 1, True)


class GlobalTask(TransitionTask):
    """Andor and others' training, which normalises over the parses in the beam."""

    def __init__(
        self, model: ChenManningNetwork, trainer: TransitionTrainer, beam: int, batch_words: int
    ) -> None:
        super().__init__(trainer, trainer.gold, batch_words)
        self.model, self._beam = model, beam

    def loss(self, batch: Ints) -> Tensor:
        model = self.model.eval()  # no dropout, so that it scores the parses as the search did
        inventory = self.trainer.inventory
        words, gold = self.trainer.select(batch)
        search = Search.of(
            words.offsets, self._beam, inventory.actions, inventory.lefts, True, gold
        )
        model.scorer()(search, words)
        sentences, parses, states, actions = rivals(search).T
        distinct, states = np.unique(states, return_inverse=True)
        steps = torch.add(*model(observe_all(search.states, distinct), words))
        # Sum the steps of each parse. A sentence has `1 + beam` totals, and the gold one is first.
        owners, chosen = (
            torch.from_numpy(x).to(steps.device)
            for x in (sentences * (self._beam + 1) + parses, states * inventory.actions + actions)
        )
        totals = steps.new_full([len(batch) * (self._beam + 1)], -torch.inf)
        totals = totals.index_fill(0, owners, 0)
        totals = totals.index_add(0, owners, steps.flatten().index_select(0, chosen))
        return -totals.view(len(batch), -1).log_softmax(dim=1)[:, 0].mean()

    def scores(self) -> dict[str, float]:
        return self.trainer.scores(self.model.scorer(), self._beam, True)


def _count_usage(model: ChenManningNetwork, trainer: TransitionTrainer) -> None:
    """Record how often each embedding fills each slot, on a logarithmic scale."""
    task = LocalTask(model, trainer, np.concatenate([trainer.gold, trainer.silver]), 100_000)
    counts = np.zeros(model.usage.numel())
    for places in task.batches(np.random.default_rng(0))[: _COUNTED_STATES // 200_000]:
        features = model.features(task.contexts(np.sort(places)), trainer.words)
        pairs = features * WORD_SLOTS + np.arange(SLOTS) % WORD_SLOTS
        counts += np.bincount(pairs[features != NULL], minlength=len(counts))
    model.usage.copy_(torch.from_numpy(np.ceil(8 * np.log1p(counts))).view_as(model.usage))


def _start_from(
    stored: StoredModel, model: ChenManningNetwork, nearest_tags: dict[Tag, Tag]
) -> NewRows:
    """Copy a stored model's weights into one that may have more words, tags and actions."""

    def rows(words: int, inventory: Inventory) -> list[Hashable]:
        return [*range(1 + words), *inventory.tags, *inventory.arcs]

    def outputs(inventory: Inventory, bonus: bool) -> list[Hashable]:
        return ["shift", *inventory.arcs, *["bonus"] * bonus]

    old, new = stored.inventory, model.inventory
    had_bonus = len(stored.weights["output.bias"]) > old.actions
    stored.weights.tensors["usage"] = model.usage.numpy()  # it is counted anew
    grown = {
        "embedding": Growth(
            rows(stored.vocabulary_size, old),
            rows(model.words, new),
            1 + UNKNOWN_WORD,
            nearest_tags,
        ),
        "output": Growth(outputs(old, had_bonus), outputs(new, model.shape.bonus)),
    }
    return carry_over(stored.weights, model, grown)


def train(config: Config, data: Data, fit: Fit) -> Trained:
    trainer = TransitionTrainer(config, data)
    model = ChenManningNetwork(config, trainer.inventory, trainer.vocabulary_size)
    if trainer.vectors:
        words = model.embedding.weight[2:]  # after NULL and unknown
        trainer.vectors.start(words, _PRETRAINED_SPREAD)
    new_rows = _start_from(trainer.init, model, trainer.nearest_tags) if trainer.init else None
    trainer.prepare(fit)
    _count_usage(model.to(config.device), trainer)
    share = 1.0 if config.beam == 1 else 0.6
    trainer.fit_scorer(fit, partial(LocalTask, model, trainer), new_rows, share)
    if config.beam > 1:
        for parameter in model.output.parameters():
            parameter.detach()[-1] = 0  # v
        task = GlobalTask(model, trainer, config.beam, config.global_training.batch_words)
        fit(Stage("global-training", task, config.global_training, fresh=False))
    return trainer.export(ChenManningParser, stored_weights(model), config.beam, True, model.shape)


LEARNER = Learner(Config, read_adapting, train, INHERITED, ADAPTING)
