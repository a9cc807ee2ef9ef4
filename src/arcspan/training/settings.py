"""The configuration that all families share. Unknown keys and values out of range are refused."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from arcspan.datasets.paths import locate as locate
from arcspan.store.model import MAX_BEAM

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
Weight = Annotated[float, Meta(ge=0)]
Probability = Annotated[float, Meta(ge=0, lt=1)]
Size = Annotated[int, Meta(ge=2, le=4096)]  # of an embedding or a hidden layer
Buckets = Annotated[int, Meta(ge=1, le=2**20)]  # rows for hashed affixes and shapes
Layers = Annotated[int, Meta(ge=1, le=16)]
Beam = Annotated[int, Meta(ge=1, le=MAX_BEAM)]
Optimiser = Literal["sgd", "adagrad", "adam", "adamw", "muon"]
Schedule = Literal["linear", "cosine", "constant"]


class Settings(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Source(Settings):
    """A data file, where its path alone does not say enough."""

    path: str
    trees: str | None = None  # bracketed trees for the sentences of a CoNLL-U file
    share: Annotated[float, Meta(gt=0, le=1)] = 1.0  # use only this much, spread evenly
    repeat: Count = 1  # times in each epoch
    guess_spacing: bool = False  # of bracketed trees, so that the tokenizer learns from them too
    line_is_paragraph: bool = False  # of raw text


def as_source(given: str | Source) -> Source:
    return Source(path=given) if isinstance(given, str) else given


def short_name(path: str) -> str:
    """The file with its folder, which tells treebanks apart without naming a private path."""
    return "/".join(Path(locate(path)).parts[-2:]).lstrip("/")


class Optimisation(Settings):
    """One stage of training."""

    optimiser: Optimiser = "adamw"
    learning_rate: Positive = 4e-3
    pretrained_learning_rate: Positive = 2e-4  # of a pretrained encoder's weights
    schedule: Schedule = "linear"
    warmup: Probability = 0.04
    weight_decay: Weight = 0.02
    clip: Weight = 2.0  # the largest norm of a gradient; 0 for no limit
    epochs: Count = 60
    min_updates: Count = 200  # more epochs are run over data too small to give this many
    updates: Count | None = None  # exactly this many, in place of the two keys above
    batch_words: Count = 1000
    mixed_precision: bool = False  # products in bfloat16, where the hardware has them
    evaluations: Count = 12  # on the dev data, spread evenly over the stage


class Distillation(Optimisation):
    """The stage that learns from a teacher's labels, and how those are made."""

    epochs: Count = 4
    batch_words: Count = 2000
    jobs: Count = 1  # processes that label and read the unlabelled text
    cache: str | None = None  # by default, in the user's cache folder


class LexiconSettings(Settings):
    """What a parser knows of lemmas beyond its treebanks."""

    inflections: list[str] = []  # tables of forms, tags and lemmas
    corrections: list[str] = []  # such tables that also overrule the treebanks
    text: list[str | Source] = []  # raw text, whose words are preferred as lemmas


class Card(Settings):
    """What the model card says beside the facts of the run."""

    description: str = ""
    licence: str = ""
    credits: str = ""
    recipe: str = ""
    weaknesses: str = ""


class FamilyConfig(Settings):
    """The keys of every family. One that fits itself, without PyTorch, extends this."""

    train: list[str | Source] = []
    dev: list[str | Source] = []
    encoding: str | None = None
    minutes: Positive | None = None
    seed: Annotated[int, Meta(ge=0, le=2**32)] = 0
    device: str = "cpu"
    card: Card = msgspec.field(default_factory=Card)


class NeuralConfig(FamilyConfig):
    """The keys of a family that uses the training loop."""

    initialisation: Literal["default", "xavier", "kaiming", "orthogonal"] = "default"
    training: Optimisation = msgspec.field(default_factory=Optimisation)


class EmbeddingConfig(NeuralConfig):
    """The keys of a family whose embeddings of words can start from pretrained vectors."""

    vectors: str | None = None
    vector_words: Annotated[int, Meta(ge=0)] = 0  # added to the vocabulary from that file


class TeacherConfig(EmbeddingConfig):
    """The keys of a parser that can also learn from a teacher's parses."""

    teacher: str | None = None
    unlabelled: list[str | Source] = []
    silver: list[str | Source] = []  # parsed already; it joins the text that the teacher labels
    distillation: Distillation = msgspec.field(default_factory=Distillation)
