"""The configuration of the `pipeline` family. docs/guide/training.md explains each key."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, field

from arcspan.kernels.matmul import MAX_INPUTS
from arcspan.nn.cells import Cell, Link
from arcspan.parsing.rules import RULE_NAMES
from arcspan.training.settings import (
    Count,
    Optimisation,
    Optimiser,
    Positive,
    Probability,
    Settings,
    Weight,
)
from arcspan.training.tokenizer.settings import (
    ADAPTING_TOKENIZER,
    KernelSize,
    Recurrent,
    WithTokenizer,
)

RECURRENT = "recurrent"


class EncoderNetwork(Recurrent):
    layers: Annotated[int, Meta(ge=1, le=8)] = 3
    cell: Cell = "lstm"
    connection: Link = "residual"
    word_swaps: Probability = 0.25
    subtree_swaps: Annotated[float, Meta(ge=0, le=1)] = 0.7
    subwords: str | None = None  # a pretrained model whose embeddings of subwords are read too
    subword_rows: Count = 20_000
    subword_size: Annotated[int, Meta(ge=16, le=512, multiple_of=16)] = 96

    def __post_init__(self) -> None:
        if self.connection == "dense" and 2 * self.hidden * self.layers > MAX_INPUTS:
            raise ValueError(
                f"with dense connections, 2 * hidden * layers may be {MAX_INPUTS} at most"
            )


class Transformer(Settings):
    layers: Count | None = None  # keep only this many of the lowest layers
    dropout: Probability = 0.1
    window: Annotated[int, Meta(ge=8)] = 254
    train_embeddings: bool = False


class HeadSizes(Settings):
    tag: KernelSize = 128
    arc: KernelSize = 96
    label: KernelSize = 64
    span: KernelSize = 96
    arc_weight: Positive = 1.0  # of the loss of dependencies, beside that of the other heads
    entity_weight: Positive = 1.0  # the same for entities
    max_values: Count = 500  # of each of features, lemma rules and chains of phrase labels


class Training(Optimisation):
    optimiser: Optimiser = "muon"
    learning_rate: Positive = 1.2e-2
    weight_decay: Weight = 0.05
    epochs: Count = 60


class Config(WithTokenizer):
    init: str | None = None
    rehearse: bool = True  # whether `init` keeps the heads that the new data has no labels for
    encoder: str = RECURRENT  # or the name or folder of a Hugging Face encoder
    conventions: Literal["first", "shared"] = "first"
    rules: Literal["all"] | list[str] = field(default_factory=list)  # beyond those the data obeys
    recurrent: EncoderNetwork = field(default_factory=EncoderNetwork)
    transformer: Transformer = field(default_factory=Transformer)
    training: Training = field(default_factory=Training)
    heads: HeadSizes = field(default_factory=HeadSizes)

    @property
    def named_rules(self) -> list[str]:
        return list(RULE_NAMES) if self.rules == "all" else self.rules

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vectors and (self.encoder != RECURRENT or self.init):
            raise ValueError("vectors go with a new recurrent encoder, not a pretrained one")
        if unknown := set(self.named_rules).difference(RULE_NAMES):
            choices = ", ".join(RULE_NAMES)
            raise ValueError(f"there is no rule {min(unknown)}: choose from {choices}")
        if self.recurrent.subwords and self.encoder != RECURRENT:
            raise ValueError("recurrent.subwords go with a recurrent encoder")


# With `init`, the `INHERITED` keys must stay as that model has them, and `ADAPTING` gives defaults.
INHERITED = (
    "encoder",
    *(
        f"recurrent.{key}"
        for key in ("embedding", "hidden", "layers", "buckets", "cell", "connection")
    ),
    *(f"recurrent.{key}" for key in ("subwords", "subword_rows", "subword_size")),
    *(f"heads.{key}" for key in ("tag", "arc", "label", "span")),
    "transformer.layers",
    "transformer.window",
)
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
    "recurrent.word_swaps": 0.0,
    "recurrent.subtree_swaps": 0.0,
    **ADAPTING_TOKENIZER,
}
