"""Training the `scene` family: its configuration, its classes and its one stage."""

from __future__ import annotations

import logging
import time
from itertools import chain
from typing import Annotated, NamedTuple

import numpy as np
import torch
from msgspec import Meta, field
from torch import Tensor

from arcspan.document import DataError
from arcspan.families.scene.labelled import (
    BATCH_PICTURES,
    MAX_CLASSES,
    LabelledPicture,
    read_labelled,
)
from arcspan.families.scene.network import (
    FeatureLayers,
    Label,
    Pixels,
    SceneLabels,
    SceneNetwork,
    SceneShape,
    SuperpixelCount,
    label_list,
)
from arcspan.families.scene.scoring import SceneScores
from arcspan.kernels.arrays import Ints
from arcspan.nn.networks import weights_file
from arcspan.store.folder import TrainingFile
from arcspan.system.threads import default_threads
from arcspan.training.contract import Fit, Learner, Stage, Trained, shape_of, share_leaving
from arcspan.training.settings import (
    Count,
    NeuralConfig,
    Optimisation,
    Optimiser,
    Positive,
    Probability,
    Size,
    Weight,
)
from arcspan.training.sources import data_files
from arcspan.training.stages import shuffled_batches

_UNITS = ("pictures", "superpixels")

logger = logging.getLogger("arcspan")


class SceneOptimisation(Optimisation):
    optimiser: Optimiser = "muon"
    learning_rate: Positive = 8e-3
    weight_decay: Weight = 0.1
    epochs: Count = 12
    batch_words: Count = 1200  # superpixels
    evaluations: Count = 6


class Config(NeuralConfig):
    classes: Annotated[list[str], Meta(max_length=MAX_CLASSES)] = field(default_factory=list)
    ignored: Label | list[Label] = 255
    pixels: Pixels = 43_200  # larger pictures are reduced to this
    superpixels: SuperpixelCount = 200
    embedding: Size = 64
    hidden: Size = 256
    layers: FeatureLayers = 2
    dropout: Probability = 0.2
    merging: bool = True
    margin: Positive = 0.5  # for each wrong node
    local_weight: Weight = 2.0  # of the loss on single merges
    training: SceneOptimisation = field(default_factory=SceneOptimisation)

    def __post_init__(self) -> None:
        ignored = label_list(self.ignored)
        names = [name for label, name in enumerate(self.classes) if label not in ignored]
        if len(set(names)) < len(names):
            raise ValueError("the names in classes must differ")


class TrainingData(NamedTuple):
    train: list[LabelledPicture]
    dev: list[LabelledPicture]
    classes: dict[int, str]  # the name of each label
    dev_seconds: float  # spent on reading the dev pictures, which the final scoring repeats


def _classes(
    config: Config, train: list[LabelledPicture], dev: list[LabelledPicture]
) -> dict[int, str]:
    seen = sorted({label for example in train for label in example.labels.tolist()})
    if not 2 <= len(seen) <= MAX_CLASSES:
        raise DataError(
            f"the training pictures have {len(seen):,} label(s) beside the ignored "
            f"{config.ignored}, and need 2 to {MAX_CLASSES:,}"
            + "; --set ignored=[] ignores none"
            * (len(seen) < 2)
        )
    if not config.classes:
        logger.info(
            f"The {len(seen)} labels from {seen[0]} to {seen[-1]} are the classes. The key classes "
            "names them, and ignored gives the label of pixels that have none."
        )
        return {label: str(label) for label in seen}
    for example in train + dev:
        if (highest := example.labels.max(initial=0)) >= len(config.classes):
            raise DataError(
                f"has the label {highest}, and classes names only 0 to {len(config.classes) - 1}; "
                f"add its name, or --set ignored={highest}",
                example.name,
            )
    return {label: config.classes[label] for label in seen}


def read(config: Config) -> tuple[TrainingData, list[TrainingFile]]:
    how = config.pixels, config.superpixels, label_list(config.ignored), default_threads()
    parts: dict[str, list[LabelledPicture]] = {"train": [], "dev": []}
    files, dev_seconds = [], 0.0
    for role, path, name, _ in list(data_files(config)):
        began, found = time.monotonic(), chain.from_iterable(read_labelled(path, *how))
        examples = sorted(found, key=lambda example: example.name)
        regions = sum(len(example.tally) for example in examples)
        files.append(TrainingFile(name, role, len(examples), regions, _UNITS))
        parts[role] += examples
        dev_seconds += (time.monotonic() - began) * (role == "dev")
    return TrainingData(parts["train"], parts["dev"], _classes(config, **parts), dev_seconds), files


class _Task:
    def __init__(self, config: Config, shape: SceneShape, pictures: TrainingData) -> None:
        self.config, self.pictures, self.labels = config, pictures, list(pictures.classes)
        features = torch.from_numpy(np.concatenate([x.regions.features for x in pictures.train]))
        self.model = SceneNetwork(shape, features.shape[1], len(self.labels), config.dropout)
        self.model.centre.copy_(features.mean(0))
        self.model.spread.copy_(features.std(0, correction=0).clamp(min=1e-2))
        self.model.to(config.device)

    def batches(self, random: np.random.Generator) -> list[Ints]:
        sizes = np.array([len(example.tally) for example in self.pictures.train])
        return shuffled_batches(sizes, self.config.training.batch_words, random)

    def loss(self, batch: Ints) -> Tensor:
        examples = [self.pictures.train[at] for at in batch]
        counts = [example.counts(self.labels) for example in examples]
        return self.model.loss(examples, counts, self.config.margin, self.config.local_weight)

    def scores(self) -> dict[str, float]:
        scores, dev = SceneScores(self.pictures.classes, self.config.merging), self.pictures.dev
        for some in (dev[at : at + BATCH_PICTURES] for at in range(0, len(dev), BATCH_PICTURES)):
            scores.add(some, self.model.parse([example.regions for example in some]))
        return scores.main() if dev else {}


def train(config: Config, pictures: TrainingData, fit: Fit) -> Trained:
    shape = shape_of(SceneShape, config)
    task = _Task(config, shape, pictures)
    share = share_leaving(1.5 * pictures.dev_seconds, fit)
    fit(Stage("training", task, config.training, share))
    labels = SceneLabels(task.labels, list(pictures.classes.values()))
    return Trained(weights_file(task.model), shape, labels)


LEARNER = Learner(Config, read, train)
