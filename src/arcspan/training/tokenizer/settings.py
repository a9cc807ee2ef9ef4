"""The keys of a parser that trains its own tokenizer. docs/guide/training.md explains each."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, field

from arcspan.training.settings import (
    Buckets,
    Count,
    LexiconSettings,
    Optimisation,
    Optimiser,
    Positive,
    Probability,
    Settings,
    Source,
    TeacherConfig,
    Weight,
)

KernelSize = Annotated[int, Meta(ge=4, le=1024, multiple_of=4)]  # as the integer kernels need
# With `init`, these defaults replace the usual ones.
ADAPTING_TOKENIZER = {
    "tokenizer.training.optimiser": "adamw",
    "tokenizer.training.batch_words": 2000,
    "tokenizer.training.learning_rate": 1e-3,
    "tokenizer.training.epochs": 4,
    "tokenizer.training.min_updates": 30,
}


class Recurrent(Settings):
    """A BiLSTM over word features. The pipeline's encoder has these keys too."""

    embedding: KernelSize = 128
    hidden: KernelSize = 128
    layers: Annotated[int, Meta(ge=1, le=8)] = 2
    words: Count = 40_000
    buckets: Buckets = 24_000
    dropout: Probability = 0.3
    word_dropout: Probability = 0.2
    affix_dropout: Probability = 0.15


class TokenizerNetwork(Recurrent):
    embedding: KernelSize = 48
    hidden: KernelSize = 48
    words: Count = 6_000
    buckets: Buckets = 4_000
    dropout: Probability = 0.2
    word_dropout: Probability = 0.3
    affix_dropout: Probability = 0.2


class TokenizerOptimisation(Optimisation):
    optimiser: Optimiser = "muon"
    learning_rate: Positive = 1e-2
    epochs: Count = 8
    min_updates: Count = 500
    batch_words: Count = 1000
    evaluations: Count = 6


class TokenizerSettings(Settings):
    abbreviations: list[Annotated[str, Meta(pattern=r"^(\w+\.)+$")]] = field(default_factory=list)
    contractions: list[Annotated[str, Meta(pattern=r"^\w+( \w+)+$")]] = field(default_factory=list)
    multiwords: dict[
        Annotated[str, Meta(pattern=r"^\S+$")], Annotated[str, Meta(pattern=r"^\S+( \S+)+$")]
    ] = field(default_factory=dict)
    number_marks: list[Annotated[str, Meta(pattern=r"^[^\w\s]$")]] = field(default_factory=list)
    subwords: str | None = None  # a pretrained model, for a language without spaces
    tag_weight: Weight = 0.1  # of an auxiliary loss
    units: list[str] = field(default_factory=list)
    text: list[str | Source] = field(default_factory=list)
    text_training: TokenizerOptimisation = field(default_factory=TokenizerOptimisation)
    recurrent: TokenizerNetwork = field(default_factory=TokenizerNetwork)
    training: TokenizerOptimisation = field(default_factory=TokenizerOptimisation)


class WithTokenizer(TeacherConfig):
    tokenizer: str | TokenizerSettings = field(default_factory=TokenizerSettings)
    lexicon: LexiconSettings = field(default_factory=LexiconSettings)

    def __post_init__(self) -> None:
        if self.vector_words and not self.vectors:
            raise ValueError("vector_words needs a file of vectors")
