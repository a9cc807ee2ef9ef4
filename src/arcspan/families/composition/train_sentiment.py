"""Training the `sentiment` family. `sentiment.py` has the model and its loss."""

from __future__ import annotations

import numpy as np
import torch
from msgspec import field
from torch import Tensor, nn

from arcspan.families.composition.sentiment import (
    DeepLayers,
    SentimentNetwork,
    SentimentShape,
    Variant,
)
from arcspan.families.composition.sentiment_trees import (
    NO_LABEL,
    BinaryForest,
    BinaryTree,
    read_trees,
)
from arcspan.families.composition.train import (
    ParsedTextConfig,
    TrainingData,
    build_lookup,
    export,
    open_parser,
    read_examples,
)
from arcspan.kernels.arrays import Ints, number
from arcspan.scoring import Report
from arcspan.store.folder import TrainingFile
from arcspan.training.contract import Fit, Learner, Stage, Trained, shape_of
from arcspan.training.settings import (
    Count,
    Optimisation,
    Optimiser,
    Positive,
    Probability,
    Size,
    Weight,
)
from arcspan.training.stages import shuffled_batches

_HIDDEN = {"plain": 96, "tensor": 32, "deep": 96, "tree-lstm": 128}
_LARGEST_TENSOR = 128


class SentimentOptimisation(Optimisation):
    optimiser: Optimiser = "muon"
    learning_rate: Positive = 8e-3
    pretrained_learning_rate: Positive = 1.5e-2
    weight_decay: Weight = 0.05
    epochs: Count = 5
    batch_words: Count = 1500
    evaluations: Count = 10


class Config(ParsedTextConfig):
    variant: Variant = "tree-lstm"
    hidden: Size | None = None  # the default depends on the variant
    layers: DeepLayers = 3
    dropout: Probability = 0.25
    root_weight: Positive = 5.0  # in the loss, beside 1 for any other node
    training: SentimentOptimisation = field(default_factory=SentimentOptimisation)

    def __post_init__(self) -> None:
        self.hidden = self.hidden or _HIDDEN[self.variant]
        if self.variant == "tensor" and self.hidden > _LARGEST_TENSOR:
            raise ValueError(
                f"a tensor grows as the cube of hidden, which may be at most {_LARGEST_TENSOR}"
            )


def read(config: Config) -> tuple[TrainingData[BinaryTree], list[TrainingFile]]:
    return read_examples(
        config,
        open_parser(config.parser, "phrases"),
        lambda path: list(map(BinaryTree.of, read_trees(path, config.encoding))),
        lambda tree: [len(tree.words)],
    )


class _Task:
    def __init__(
        self, config: Config, shape: SentimentShape, data: TrainingData[BinaryTree]
    ) -> None:
        self.config, self.dev, self.forest = config, data.dev, BinaryForest(data.train)
        lookup = build_lookup(config, self.forest.words)
        self.model = SentimentNetwork(shape, lookup, config.dropout, config.word_dropout)
        self.model.to(config.device)
        spellings, self.ids = number(self.forest.words)
        self.words = lookup(spellings)

    def batches(self, random: np.random.Generator) -> list[Ints]:
        return shuffled_batches(self.forest.lengths, self.config.training.batch_words, random)

    def loss(self, batch: Ints) -> Tensor:
        nodes = self.forest.nodes(batch)
        logits = self.model(self.words.take(self.ids[nodes.words]), nodes.pairs)
        weights = (nodes.labels != NO_LABEL).astype(np.float32)
        weights[nodes.by_tree[nodes.offsets[1:] - 1]] *= self.config.root_weight
        labels, shares = (
            torch.as_tensor(values, device=logits.device)
            for values in (nodes.labels, weights / weights.sum())
        )
        losses = nn.functional.cross_entropy(
            logits, labels, ignore_index=NO_LABEL, reduction="none"
        )
        return (losses * shares).sum()

    def scores(self) -> dict[str, float]:
        report = self.model.score(self.dev) if self.dev else Report()
        return {name: report[name] for name in report if name.endswith("Accuracy")}


def train(config: Config, data: TrainingData[BinaryTree], fit: Fit) -> Trained:
    shape = shape_of(SentimentShape, config, parser=data.parser.name or "")
    task = _Task(config, shape, data)
    fit(Stage("training", task, config.training, pretrained=[task.model.words.learnt]))
    return export(task.model, task.model.lookup, data.parser, shape)


LEARNER = Learner(Config, read, train)
