"""The configuration of the `pipeline` family. docs/training.md explains each key."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, field

from arcspan.families.settings import (
    Buckets,
    Chance,
    Configuration,
    Count,
    LexiconSettings,
    Optimisation,
    Optimiser,
    Positive,
    Settings,
    Source,
    Weight,
)
from arcspan.nn.cells import Cell, Link
from arcspan.runtime.products import MAX_INPUTS

RECURRENT = "recurrent"
Size = Annotated[int, Meta(ge=4, le=1024, multiple_of=4)]  # as the integer kernels need


class Recurrent(Settings):
    embedding: Size = 128
    hidden: Size = 128
    layers: Annotated[int, Meta(ge=1, le=8)] = 2
    words: Count = 40_000
    buckets: Buckets = 24_000
    dropout: Chance = 0.3
    word_dropout: Chance = 0.2
    affix_dropout: Chance = 0.15


class EncoderNetwork(Recurrent):
    cell: Cell = "lstm"
    connection: Link = "residual"

    def __post_init__(self) -> None:
        if self.connection == "dense" and 2 * self.hidden * self.layers > MAX_INPUTS:
            raise ValueError(
                f"with dense connections, 2 * hidden * layers may be {MAX_INPUTS} at most"
            )


class TokenizerNetwork(Recurrent):
    embedding: Size = 48
    hidden: Size = 48
    buckets: Buckets = 8_000
    affix_dropout: Chance = 0.35


class TokenizerOptimisation(Optimisation):
    learning_rate: Positive = 6e-3
    epochs: Count = 12
    batch_words: Count = 2000
    evaluations: Count = 6


class TokenizerSettings(Settings):
    abbreviations: list[Annotated[str, Meta(pattern=r"^\w+\.$")]] = field(default_factory=list)
    contractions: list[Annotated[str, Meta(pattern=r"^\w+( \w+)+$")]] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    text: list[str | Source] = field(default_factory=list)
    text_training: TokenizerOptimisation = field(default_factory=TokenizerOptimisation)
    recurrent: TokenizerNetwork = field(default_factory=TokenizerNetwork)
    training: TokenizerOptimisation = field(default_factory=TokenizerOptimisation)


class Transformer(Settings):
    layers: Count | None = None  # keep only this many of the lowest layers
    dropout: Chance = 0.1
    window: Annotated[int, Meta(ge=8)] = 254
    train_embeddings: bool = False


class Heads(Settings):
    tag: Size = 128
    arc: Size = 96
    label: Size = 64
    span: Size = 96
    max_values: Count = 500  # of each of features, lemma rules and chains of phrase labels


class Training(Optimisation):
    optimiser: Optimiser = "muon"
    learning_rate: Positive = 8e-3
    weight_decay: Weight = 0.05
    epochs: Count = 40


class WithTokenizer(Configuration):
    tokenizer: str | TokenizerSettings = field(default_factory=TokenizerSettings)
    lexicon: LexiconSettings = field(default_factory=LexiconSettings)
    vectors: str | None = None
    vector_words: Annotated[int, Meta(ge=0)] = 0  # added to the vocabulary from that file

    def __post_init__(self) -> None:
        if self.vector_words and not self.vectors:
            raise ValueError("vector_words needs a file of vectors")


class Config(WithTokenizer):
    init: str | None = None
    rehearse: bool = True  # whether `init` keeps the heads that the new data has no labels for
    encoder: str = RECURRENT  # or the name or folder of a Hugging Face encoder
    conventions: Literal["first", "shared"] = "first"
    recurrent: EncoderNetwork = field(default_factory=EncoderNetwork)
    transformer: Transformer = field(default_factory=Transformer)
    training: Training = field(default_factory=Training)
    heads: Heads = field(default_factory=Heads)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vectors and (self.encoder != RECURRENT or self.init):
            raise ValueError("vectors go with a new recurrent encoder, not a pretrained one")


# With `init`: the keys that must stay as that model has them, and other defaults than the above.
INHERITED = (
    "encoder",
    *(
        f"recurrent.{key}"
        for key in ("embedding", "hidden", "layers", "buckets", "cell", "connection")
    ),
    *(f"heads.{key}" for key in ("tag", "arc", "label", "span")),
    "transformer.layers",
    "transformer.window",
)
ADAPTING_TOKENIZER = {
    "tokenizer.training.learning_rate": 1e-3,
    "tokenizer.training.epochs": 4,
    "tokenizer.training.min_updates": 30,
}
ADAPTING = {
    "training.optimiser": "adamw",
    "training.learning_rate": 3e-4,
    "training.pretrained_learning_rate": 5e-5,
    "training.epochs": 10,
    "training.min_updates": 50,
    "training.batch_words": 500,
    "training.evaluations": 5,
    "recurrent.dropout": 0.2,
    "recurrent.word_dropout": 0.1,
    "recurrent.affix_dropout": 0.0,
    **ADAPTING_TOKENIZER,
}
