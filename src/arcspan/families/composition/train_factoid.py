"""Training the `factoid` family: the bag of words, then the network, then their two weights."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from msgspec import field
from torch import Tensor, nn

from arcspan.document import DataError
from arcspan.families.composition.answering import AnswerScorer
from arcspan.families.composition.factoid import (
    FactoidLabels,
    FactoidNetwork,
    FactoidShape,
    is_correct,
)
from arcspan.families.composition.questions import (
    AnsweredQuestion,
    DependencyForest,
    ParsedQuestions,
    lemmas,
    read_parsed,
)
from arcspan.families.composition.train import (
    ParsedTextConfig,
    TrainingData,
    build_lookup,
    export,
    open_parser,
    read_examples,
)
from arcspan.kernels.arrays import Ints
from arcspan.scoring.report import percent
from arcspan.store.folder import TrainingFile
from arcspan.store.loading import FoundModel
from arcspan.training.contract import Fit, Learner, Stage, Trained, shape_of
from arcspan.training.settings import (
    Count,
    Optimisation,
    Optimiser,
    Positive,
    Probability,
    Size,
    Weight,
    as_source,
)
from arcspan.training.stages import shuffled_batches

_RARE_RELATION = 10  # relations with fewer arcs than this share one matrix
_PRIOR = 1.0  # the strength of the penalty that keeps the scorers' weights near their defaults
_BAG_SHARE = 0.2  # of the minutes


class NetworkOptimisation(Optimisation):
    learning_rate: Positive = 5e-4
    pretrained_learning_rate: Positive = 0.4
    weight_decay: Weight = 0.0
    epochs: Count = 8
    batch_words: Count = 4000
    min_updates: Count = 100
    evaluations: Count = 6


class BagOptimisation(Optimisation):
    optimiser: Optimiser = "sgd"
    learning_rate: Positive = 60.0
    weight_decay: Weight = 0.0
    clip: Weight = 0.0
    epochs: Count = 10
    batch_words: Count = 4000
    evaluations: Count = 3


class Config(ParsedTextConfig):
    embedding: Size = 192
    dropout: Probability = 0.25
    ranking_weight: Weight = 1.0
    sharpness: Positive = 8.0
    top_k: Count = 5
    training: NetworkOptimisation = field(default_factory=NetworkOptimisation)
    bag_of_words: BagOptimisation = field(default_factory=BagOptimisation)


def read(config: Config) -> tuple[TrainingData[AnsweredQuestion], list[TrainingFile]]:
    folder = open_parser(config.parser, "deprel")
    parser = FoundModel.of(folder).load()
    data, files = read_examples(
        config,
        folder,
        lambda path: [x for part in read_parsed(parser, path, config.encoding) for x in part],
        lambda example: map(len, example.sentences),
    )
    if len({example.answer for example in data.train}) < 2:
        cause = "every question has the same answer, so there is nothing to rank"
        raise DataError(cause, as_source(config.train[0]).path)
    return data, files


class _Task(NamedTuple):
    model: AnswerScorer
    objective: Callable[[DependencyForest, Ints], Tensor]
    train: tuple[ParsedQuestions, Ints]
    dev: tuple[ParsedQuestions, Ints] | None
    batch_words: int

    def batches(self, random: np.random.Generator) -> list[Ints]:
        return shuffled_batches(np.diff(self.train[0].offsets), self.batch_words, random)

    def loss(self, batch: Ints) -> Tensor:
        questions, answers = self.train
        return self.objective(questions.trees(batch), answers[batch])

    def scores(self) -> dict[str, float]:
        if self.dev is None:
            return {}
        first, last = is_correct(self.model.cumulative_scores(self.dev[0]), *self.dev)
        return {
            "Accuracy": percent(int(last.sum()), len(last)),
            "FirstSentenceAccuracy": percent(int(first.sum()), len(first)),
        }


def _fit_weights(network: FactoidNetwork, questions: ParsedQuestions, answers: Ints) -> None:
    """Fit the scorers' weights by the likelihood of the right answer after each sentence."""
    if not (known := answers >= 0).any():
        return
    scores = torch.from_numpy(network.cumulative_scores(questions)[known, :, 1:]).double()
    right, start = torch.from_numpy(answers[known]), network.weights.cpu().double()
    shift = torch.zeros_like(start, requires_grad=True)
    optimiser = torch.optim.LBFGS([shift], line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        cost = nn.functional.cross_entropy(scores @ (start * shift.exp()), right)
        cost = cost + _PRIOR * shift.square().sum() / len(right)
        cost.backward()
        return cost

    optimiser.step(loss)
    network.weights.copy_(start * shift.detach().exp())


def train(config: Config, data: TrainingData[AnsweredQuestion], fit: Fit) -> Trained:
    sentences = [sentence for example in data.train for sentence in example.sentences]
    relations = Counter(label for each in sentences for label in each.columns.deprel if label)
    labels = FactoidLabels(
        sorted({example.answer for example in data.train}),
        sorted(x for x, count in relations.items() if count >= _RARE_RELATION and x != "root"),
    )
    shape = shape_of(FactoidShape, config, parser=data.parser.name or "")
    lookup = build_lookup(config, [word for each in sentences for word in lemmas(each)])
    network = FactoidNetwork(shape, lookup, labels, config.dropout, config.word_dropout)
    network.to(config.device)
    examples, dev = network.prepare(data.train), network.prepare(data.dev) if data.dev else None
    bag, tree = network.bag, network.tree

    bag.fit_idf(examples[0])
    task = _Task(bag, bag.loss, examples, dev, config.bag_of_words.batch_words)
    fit(Stage("bag-of-words", task, config.bag_of_words, _BAG_SHARE))

    loss = partial(tree.loss, ranking_weight=config.ranking_weight)
    task = _Task(tree, loss, examples, dev, config.training.batch_words)
    vectors = [tree.words.learnt, tree.answers]  # have a higher learning rate than the matrices
    fit(Stage("network", task, config.training, pretrained=vectors))

    if dev:
        _fit_weights(network.eval(), *dev)
    return export(network, lookup, data.parser, shape, labels)


LEARNER = Learner(Config, read, train)
