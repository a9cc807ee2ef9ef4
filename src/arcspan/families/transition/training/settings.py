"""The configuration that the transition-based families share."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, field

from arcspan.kernels.matmul import MAX_INPUTS
from arcspan.training.settings import Buckets, Count, Optimisation, Positive, Probability, Settings
from arcspan.training.tokenizer.settings import ADAPTING_TOKENIZER, WithTokenizer

LayerSize = Annotated[int, Meta(ge=1, le=1024)]  # small enough for the integer kernels


class TaggerOptimisation(Optimisation):
    learning_rate: Positive = 1e-2
    epochs: Count = 6
    batch_words: Count = 2000
    evaluations: Count = 2


class TaggerDistillation(TaggerOptimisation):
    epochs: Count = 2


class TaggerSettings(Settings):
    vectors: bool = False  # whether it starts from the pretrained vectors too
    embedding: Annotated[int, Meta(ge=1, le=400)] = 48
    window: Annotated[int, Meta(ge=0, le=7)] = 2  # words seen on each side
    hidden: LayerSize = 128
    buckets: Buckets = 12_000
    dropout: Probability = 0.2
    word_dropout: Probability = 0.2
    folds: Annotated[int, Meta(ge=1, le=20)] = 4  # of the jackknife; 1 trains on the file's tags
    training: TaggerOptimisation = field(default_factory=TaggerOptimisation)
    distillation: TaggerDistillation = field(default_factory=TaggerDistillation)

    def __post_init__(self) -> None:
        if (2 * self.window + 1) * self.embedding > MAX_INPUTS:
            raise ValueError(f"(2 * window + 1) * embedding may be {MAX_INPUTS} at most")


class TransitionConfig(WithTokenizer):
    words: Count = 40_000  # of the training data in the vocabulary, at most
    tagger: TaggerSettings = field(default_factory=TaggerSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tagger.vectors and not self.vectors:
            raise ValueError("tagger.vectors needs a file of vectors")


class AdaptableConfig(TransitionConfig):
    """Adds `init`. A perceptron cannot be adapted, since its hashes depend on its labels."""

    init: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vectors and self.init:
            raise ValueError("vectors go with a new model, not with init")


# With `init`, these keys stay as that model has them.
TAGGER_SHAPE = tuple(f"tagger.{key}" for key in ("embedding", "window", "hidden", "buckets"))
# With `init`, these defaults replace the usual ones.
ADAPTING = {
    "training.optimiser": "adamw",
    "training.schedule": "linear",
    "training.warmup": 0.04,
    "training.learning_rate": 3e-4,
    "training.epochs": 6,
    "training.min_updates": 50,
    "training.batch_words": 500,
    "tagger.training.learning_rate": 2e-3,
    "tagger.training.batch_words": 500,
    "tagger.training.min_updates": 50,
    **ADAPTING_TOKENIZER,
}
