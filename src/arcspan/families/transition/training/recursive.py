"""`recursive-transition`, after Stenetorp (2013), "Transition-based Dependency Parsing Using
Recursive Neural Networks". Every tree on the stack is one vector, and nothing else is seen of it:

    word  = tanh(L [form; tag] + l)
    tree  = tanh(C [head; dependent] + c[action])          at each left or right arc
    p     = softmax(O relu(H [s0; s1; s2; b0; b1; b2] + h) + o), over the legal actions

The cross-entropy of the oracle's actions is propagated back through every composition.

Departures: one composition matrix serves all arcs, with a bias for each label and direction. The
classifier has a hidden layer. Training uses AdamW and dropout, and pretrained vectors are optional.
"""

from __future__ import annotations

from functools import partial
from typing import Annotated

import numpy as np
import torch
from msgspec import Meta, field
from torch import Tensor, nn

from arcspan.families.transition.arc_standard import (
    ACTION,
    B0,
    NONE,
    SHIFT,
    TOP,
    legal,
    observe_all,
    replay,
)
from arcspan.families.transition.inventory import UNKNOWN_WORD, Inventory, TaggedWords
from arcspan.families.transition.recursive import (
    HORIZON,
    RecursiveScorer,
    RecursiveTransitionParser,
    operands,
    stack,
)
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
from arcspan.kernels.arrays import Array, Ints
from arcspan.nn.dropout import Dropout
from arcspan.nn.export import stored_weights
from arcspan.training.adaptation import Growth, carry_over, more_words
from arcspan.training.contract import Data, Fit, Learner, Trained
from arcspan.training.settings import Count, Optimisation, Probability

INHERITED = (*TAGGER_SHAPE, "embedding", "tree", "hidden")
_SPREAD = 0.3  # the standard deviation of new embeddings


class Training(Optimisation):
    epochs: Count = 12


class Config(AdaptableConfig):
    embedding: LayerSize = 50
    tree: Annotated[int, Meta(ge=1, le=320)] = 96  # so that six fit the integer kernels
    hidden: LayerSize = 200
    dropout: Probability = 0.2
    word_dropout: Probability = 0.2
    training: Training = field(default_factory=Training)


class RecursiveNetwork(nn.Module):
    def __init__(self, config: Config, inventory: Inventory, words: int) -> None:
        super().__init__()
        self.inventory, self.word_dropout = inventory, config.word_dropout
        self.words = nn.Embedding(words, config.embedding)
        self.tags = nn.Embedding(len(inventory.tags), config.embedding)
        self.arcs = nn.Embedding(inventory.actions, config.tree)
        for table in (self.words, self.tags, self.arcs):
            nn.init.normal_(table.weight, std=_SPREAD)
        self.nothing = nn.Parameter(torch.zeros(config.tree))
        self.leaf = nn.Linear(2 * config.embedding, config.tree)
        self.compose = nn.Linear(2 * config.tree, config.tree)
        self.hidden = nn.Linear(2 * HORIZON * config.tree, config.hidden)
        self.output = nn.Linear(config.hidden, inventory.actions)
        self.dropout = Dropout(config.dropout)

    def _tensor(self, values: Array) -> Tensor:
        return torch.from_numpy(values).to(self.nothing.device, torch.int64)

    def _gather(self, vectors: Tensor, rows: Array) -> Tensor:
        return vectors.index_select(0, self._tensor(rows.ravel())).view(len(rows), -1)

    def forward(self, words: TaggedWords, actions: Array) -> Tensor:
        """Logits `[actions taken, actions]`, with illegal ones at minus infinity."""
        ids = self._tensor(words.ids)
        if self.training:
            dropped = torch.rand(len(ids), device=ids.device) < self.word_dropout
            ids = ids.masked_fill(dropped, UNKNOWN_WORD)
        embedded = torch.cat([self.words(ids), self.tags(self._tensor(words.tags))], dim=1)
        vectors = torch.cat([self.nothing[None], self.leaf(self.dropout(embedded)).tanh()])

        # Compose all trees whose two parts are ready at once, across the sentences.
        states = replay(actions, words.offsets, self.inventory.lefts)
        ready = states[:, ACTION] <= SHIFT
        rows, waiting = states[:, TOP] - NONE, np.flatnonzero(~ready)  # of `vectors`, by state
        parts = np.stack(operands(states, waiting, self.inventory.lefts), axis=1)
        while len(waiting):
            now = ready[parts].all(axis=1)
            level = waiting[now]
            composed = self.compose(self._gather(vectors, rows[parts[now]]))
            composed = (composed + self.arcs(self._tensor(states[level, ACTION]))).tanh()
            rows[level], ready[level] = len(vectors) + np.arange(len(level)), True
            vectors, waiting, parts = torch.cat([vectors, composed]), waiting[~now], parts[~now]

        acting = np.flatnonzero(actions != NONE)
        contexts = observe_all(states, acting)
        seen = np.hstack([rows[stack(states, acting)], contexts[:, B0 : B0 + HORIZON] - NONE])
        logits = self.output(self.dropout(self.hidden(self._gather(vectors, seen)).relu()))
        illegal = torch.from_numpy(~legal(contexts, self.inventory.actions)).to(logits.device)
        return logits.masked_fill(illegal, -torch.inf)


class RecursiveTask(TransitionTask):
    def __init__(
        self, model: RecursiveNetwork, trainer: TransitionTrainer, sentences: Ints, batch_words: int
    ) -> None:
        super().__init__(trainer, sentences, batch_words)
        self.model = model

    def loss(self, batch: Ints) -> Tensor:
        words, actions = self.trainer.select(batch)
        logits = self.model(words, actions)
        targets = torch.from_numpy(actions[actions != NONE]).to(logits.device, torch.int64)
        return nn.functional.cross_entropy(logits, targets)

    def scores(self) -> dict[str, float]:
        trainer = self.trainer
        weights = stored_weights(self.model)
        scorer = RecursiveScorer(weights, trainer.inventory, trainer.vocabulary_size)
        return trainer.scores(scorer, 1, True)


def train(config: Config, data: Data, fit: Fit) -> Trained:
    trainer = TransitionTrainer(config, data)
    model = RecursiveNetwork(config, trainer.inventory, trainer.vocabulary_size)
    if trainer.vectors:
        words = model.words.weight[1:]  # after the unknown word
        trainer.vectors.start(words, _SPREAD)
    new_rows = None
    if stored := trainer.init:
        actions = [["shift", *each.arcs] for each in (stored.inventory, trainer.inventory)]
        grown = {
            "words": more_words(stored.weights, "words", trainer.vocabulary_size),
            "tags": Growth(
                stored.inventory.tags, trainer.inventory.tags, nearest=trainer.nearest_tags
            ),
            "arcs": Growth(actions[0], actions[1]),
            "output": Growth(actions[0], actions[1]),
        }
        new_rows = carry_over(stored.weights, model, grown)
    trainer.prepare(fit)
    trainer.fit_scorer(fit, partial(RecursiveTask, model.to(config.device), trainer), new_rows)
    return trainer.export(RecursiveTransitionParser, stored_weights(model), 1, True)


LEARNER = Learner(Config, read_adapting, train, INHERITED, ADAPTING)
