"""`perceptron`: the averaged structured perceptron (Collins 2002) over the kinds of features of
Zhang and Nivre (2011), "Transition-based Dependency Parsing with Rich Non-local Features".

A parse scores the sum of its features' weights. When the gold parse falls off the beam, or does not
win at the end, `w += features(gold) - features(best)`: the early update of Collins and Roark
(2004). The model is the mean of `w` over all training sentences.

Departures: the system is arc-standard, not arc-eager, so the templates pair s0 with s1 and have no
head of s0. After an update the search goes on from the gold state, which makes a beam of 1 the
usual greedy perceptron. Features are hashed, and only some templates tell labels apart. The default
beam is 8, not 64.
"""

from __future__ import annotations

from functools import partial
from typing import Annotated

import numpy as np
import torch
from msgspec import Meta, field
from torch import Tensor, nn

from arcspan.families.transition.arc_standard import ACTION, PREVIOUS, apply, observe
from arcspan.families.transition.beam import Search, advance, frontier
from arcspan.families.transition.inventory import TaggedWords
from arcspan.families.transition.perceptron import (
    MOVES,
    Linear,
    PerceptronParser,
    Templates,
    linear_scorer,
    locate,
    move,
    score,
)
from arcspan.families.transition.training.data import TransitionTask, TransitionTrainer
from arcspan.families.transition.training.settings import TransitionConfig
from arcspan.kernels.arrays import Floats, Ints
from arcspan.kernels.compiled import compiled
from arcspan.store.weights import Weights
from arcspan.training.contract import Data, Fit, Learner, Trained
from arcspan.training.data import read_parser_data
from arcspan.training.settings import Beam, Count, Optimisation

_LABELLING = """
    s0.word, s0.tag, s1.word, s1.tag, s0.tag s1.tag, s0.word s1.tag, s0.tag s1.word,
    s0.word s1.word, s0.tag s1.tag b0.tag, s0.tag s1.tag s2.tag, s0.tag s1.tag distance,
    s0.tag s1.tag s0l.tag, s0.tag s1.tag s1l.tag, s0.tag s1.tag s0r.tag, s0.tag s1.tag s1r.tag,
    s0.tag s0.sl, s1.tag s1.sl, s1.tag s1.sr, s1.tag s0l.word, s0.tag s1l.word, s0.sl s1.sl,
    s1.word s0l.label, s0.tag s1.tag s0l.label, s0.tag s1.tag s1l.label, s1.tag s0.tag b0.word
"""
_ATTACHING = """
    s0.word s0.tag, s1.word s1.tag, s2.word, s2.tag, b0.word, b0.tag, b0.word b0.tag,
    b1.word, b1.tag, b1.word b1.tag, b2.word, b2.tag,
    s0.word s0.tag s1.word s1.tag, s0.word s0.tag s1.tag, s0.tag s1.word s1.tag,
    s0.tag b0.tag, s0.word b0.word, s0.word b0.tag, s0.tag b0.word, s1.word b0.word,
    s0.tag b0.tag b1.tag, s0.word b0.tag b1.tag, s0.tag b0.word b1.tag, b0.tag b1.tag b2.tag,
    s1.tag s0.word b0.tag, s1.word s0.tag b0.tag, s1.tag s0.tag b0.tag b1.tag,
    s2.tag s1.tag s0.tag b0.tag, s0.tag b0.tag b1.tag b2.tag, s2.tag s1.word s0.tag,
    s0.word distance, s0.tag distance, s1.word distance, s1.tag distance, s0.word s1.word distance,
    s0.word s0.vl, s0.tag s0.vl, s0.word s0.vr, s0.tag s0.vr,
    s1.word s1.vl, s1.tag s1.vl, s1.word s1.vr, s1.tag s1.vr,
    s0l.word, s0l.tag, s0l.label, s0r.word, s0r.tag, s0r.label,
    s1l.word, s1l.tag, s1l.label, s1r.word, s1r.tag, s1r.label,
    s0l2.word, s0l2.label, s0r2.label, s1l2.word, s1l2.label, s1r2.label,
    s0.tag s0l.tag s0l2.tag, s0.tag s0r.tag s0r2.tag, s1.tag s1l.tag s1l2.tag,
    s1.tag s1r.tag s1r2.tag, s0.tag s0l.tag s0ll.tag, s1.tag s1r.tag s1rr.tag,
    s0.word s0.sl, s0.tag s0.sr, s1.word s1.sl, s1.word s1.sr,
    s1.word s0l.word, s1.word s0l.word s0.tag, s1.tag s0l.word s0.word, s1.tag s0l.word s1l.word,
    s0.tag s0.sl b0.tag, s0.tag s0.sl b0.word, s1.tag s0.tag s0.sl, s1.tag s1.sl s0.tag b0.tag
"""
TEMPLATES = Templates(*([x.strip() for x in text.split(",")] for text in (_LABELLING, _ATTACHING)))
_BLOCK = 256  # weights that share a scale when they are stored


class Training(Optimisation):
    epochs: Count = 8
    min_updates: Count = 20
    evaluations: Count = 6


class Config(TransitionConfig):
    beam: Beam = 8
    bits: Annotated[int, Meta(ge=12, le=28)] = 23  # there are 2 ** bits weights
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vectors and not self.tagger.vectors:
            raise ValueError("a perceptron has no embeddings, so vectors needs tagger.vectors")


class AveragedPerceptron(nn.Module):
    """The weights, and what is needed to average them.

    `clock` counts the sentences so far, and `timed` sums each update times the clock at which it
    was made. So the mean of the weights over all sentences is `weight - timed / clock`.
    """

    weight: Tensor
    timed: Tensor
    clock: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(size))
        self.register_buffer("timed", torch.zeros(size))
        self.register_buffer("clock", torch.zeros((), dtype=torch.int64))

    def mean(self) -> Weights:
        mean = self.weight - self.timed / self.clock.clamp(min=1)
        return Weights.from_floats({"weight": mean.view(-1, _BLOCK).numpy()})


@compiled
def _learn(model: Linear, timed: Floats, clock: int, search: Search, words: TaggedWords) -> int:
    """Parse one sentence, updating as it goes; return the number of updates."""
    states, contexts, updates = search.states, search.contexts, 0
    for step in range(search.steps):
        score(model, search, words, frontier(search, step))
        before, best = search.on_gold[0], (step + 1) * search.width
        advance(search, step)
        if search.on_gold[0] == best or (search.on_gold[0] > best and step < search.steps - 1):
            continue
        right, right_action = before, np.int64(search.gold[step])
        wrong, wrong_action = np.int64(states[best, PREVIOUS]), np.int64(states[best, ACTION])
        while True:  # back to where the two parses diverge; before that their features cancel
            for state, action, change in ((right, right_action, 1), (wrong, wrong_action, -1)):
                observe(states, state, contexts, np.int64(0))
                places = locate(model, contexts[:1], words, search.actions)
                for template in range(places.shape[1]):
                    offsets = (move(action, search.lefts), MOVES + action)
                    for kind in range(2 if template < model.labelling else 1):
                        model.weights[places[0, template] + offsets[kind]] += change
                        timed[places[0, template] + offsets[kind]] += change * clock
            if right == wrong:
                break
            right, right_action = states[right, PREVIOUS], states[right, ACTION]
            wrong, wrong_action = states[wrong, PREVIOUS], states[wrong, ACTION]
        apply(states, before, np.int64(search.gold[step]), search.lefts, best)
        search.on_gold[0], search.sizes[0] = best, 1
        updates += 1
    return updates


class PerceptronTask(TransitionTask):
    def __init__(
        self,
        model: AveragedPerceptron,
        beam: int,
        trainer: TransitionTrainer,
        sentences: Ints,
        batch_words: int,
    ) -> None:
        super().__init__(trainer, sentences, batch_words)
        self.model, self._beam = model, beam
        self._linear = Linear.of(model.weight.numpy(), TEMPLATES)

    def loss(self, batch: Ints) -> Tensor:
        """Learn from each sentence in turn. The loss is the mean number of updates."""
        inventory, timed, clock = self.trainer.inventory, self.model.timed.numpy(), self.model.clock
        shape, updates = (self._beam, inventory.actions, inventory.lefts, False), 0
        for time, sentence in enumerate(batch[:, None], int(clock)):
            words, gold = self.trainer.select(sentence)
            updates += _learn(
                self._linear, timed, time, Search.of(words.offsets, *shape, gold), words
            )
        clock += len(batch)
        return torch.tensor(updates / len(batch))

    def scores(self) -> dict[str, float]:
        mean = linear_scorer(self.model.mean(), self.trainer.inventory, TEMPLATES)
        return self.trainer.scores(mean, self._beam, False)


def train(config: Config, data: Data, fit: Fit) -> Trained:
    trainer, model = TransitionTrainer(config, data), AveragedPerceptron(2**config.bits)
    trainer.prepare(fit)
    trainer.fit_scorer(fit, partial(PerceptronTask, model, config.beam, trainer))
    return trainer.export(PerceptronParser, model.mean(), config.beam, False, TEMPLATES)


LEARNER = Learner(Config, read_parser_data, train)
