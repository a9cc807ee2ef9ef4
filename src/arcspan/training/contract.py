"""What a family and the training loop know of each other.

A family gives a `Learner`. Its `train` builds one `Task` for each stage and hands it to `fit`.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np

from arcspan.document import Sentence
from arcspan.store.folder import ModelFolder, TrainingFile
from arcspan.training.settings import FamilyConfig, Optimisation

if TYPE_CHECKING:
    from torch import Tensor, nn


C = TypeVar("C", bound=FamilyConfig)
D = TypeVar("D")
S = TypeVar("S", bound=msgspec.Struct)


@dataclass
class Treebank:
    """The checked sentences of one file. `labelled` holds a teacher's parse of each, if any."""

    name: str
    sentences: list[Sentence]
    repeat: int = 1
    spaced: bool = True  # whether it records its text's spacing, which bracketed trees do not
    labelled: list[Sentence] = field(default_factory=list)

    def has(self, column: str) -> bool:
        return any(x is not None for s in self.sentences for x in getattr(s.columns, column))

    @property
    def has_only_entities(self) -> bool:
        others = ("lemma", "upos", "xpos", "head")
        return self.has("ner") and not self.has_trees and not any(map(self.has, others))

    @property
    def has_trees(self) -> bool:
        return any(sentence.brackets for sentence in self.sentences)


@dataclass
class Data:
    """`silver` names CoNLL-U files of model-labelled text, such as the teacher's parses."""

    train: list[Treebank]
    dev: list[Treebank]
    silver: list[Path] = field(default_factory=list)
    init: ModelFolder | None = None  # the model to start from


class Task(Protocol):
    """One stage of training: a model, its batches, its loss and its dev scores."""

    @property
    def model(self) -> nn.Module: ...

    def batches(self, random: np.random.Generator) -> Sequence[Any]:
        """One epoch; the same for the same generator, so that a run can be resumed."""

    def loss(self, batch: Any) -> Tensor:
        """A model that has only buffers updates them here, and returns a loss with no gradient."""

    def scores(self) -> dict[str, float]:
        """Dev scores, whose mean picks the best checkpoint; empty without dev data."""


class Stage(NamedTuple):
    name: str
    task: Task
    settings: Optimisation
    share: float = 1.0  # of the minutes that are left
    fresh: bool = True  # whether the model is untrained
    pretrained: Sequence[nn.Parameter] = ()  # never initialised, and with their own learning rate


class Fit:
    """Trains stages, and keeps the time. This base serves the families that have no stages."""

    def __init__(self, config: FamilyConfig, started: float) -> None:
        """`minutes` count from the monotonic time `started`."""
        self._deadline = started + 60 * (config.minutes or math.inf)

    def __call__(self, stage: Stage) -> None:
        """Train the stage's model, and leave the best weights in it."""
        raise TypeError("a family with stages needs a configuration that extends NeuralConfig")

    def seconds_left(self) -> float:
        """Of the run's `minutes`; infinite without them."""
        return self._deadline - time.monotonic()


def share_leaving(seconds: float, fit: Fit) -> float:
    """The share of the time for a last stage that leaves `seconds` to score the saved model."""
    return max(1 - seconds / max(fit.seconds_left(), 1), 0.5)


def shape_of(kind: type[S], config: object, **more: Any) -> S:
    """A model's shape, with each field from `more` or else from the setting of the same name."""
    names = (name for name in kind.__struct_fields__ if name not in more)
    return kind(**{name: getattr(config, name) for name in names}, **more)


class Trained(NamedTuple):
    """An exported model: its files, and its entries for `model.json`."""

    files: dict[str, bytes]
    network: msgspec.Struct | Mapping[str, Any] | None = None
    labels: msgspec.Struct | Mapping[str, Any] | None = None
    needs: Sequence[str] = ()  # from `store.folder.KNOWN_NEEDS`


@dataclass(frozen=True)
class Learner(Generic[C, D]):
    """How a family trains: `read` gives its data, and `train` a model from that data.

    `config` extends `FamilyConfig` if the family fits itself, `NeuralConfig` if it has stages, and
    `TeacherConfig` if it can also learn from a teacher's parses. A family that can start from a
    model has the key `init`.
    """

    config: type[C]
    read: Callable[[C], tuple[D, list[TrainingFile]]]
    train: Callable[[C, D, Fit], Trained]
    inherited: Sequence[str] = ()  # with `init`: the dotted keys that stay as that model has them
    adapting: Mapping[str, Any] = field(default_factory=dict)  # with `init`: other defaults
