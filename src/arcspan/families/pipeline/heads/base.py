"""The interface of a head, and what training and parsing pass to it.

No head imports PyTorch. It gets its trainable layers and its loss functions from `Layers`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from arcspan.document import Sentence
from arcspan.families.pipeline.confidence import Calibration
from arcspan.kernels.arrays import Array, Batch, Floats, Ints, Sequences
from arcspan.kernels.matmul import Rows
from arcspan.parsing.constraints import Constraints
from arcspan.parsing.lemmas.inflections import Inflections
from arcspan.parsing.lemmas.lexicon import Entries
from arcspan.parsing.lemmas.stems import Stems
from arcspan.store.weights import Weights

if TYPE_CHECKING:
    from torch import Tensor, nn

    from arcspan.families.pipeline.heads.tags import Tagged
    from arcspan.families.pipeline.training.settings import HeadSizes
    from arcspan.nn.padding import Padding
    from arcspan.training.contract import Treebank
    from arcspan.training.examples import Examples

LEAK = 0.1  # the slope of the heads' activation below zero

Labels = Mapping[str, list[Any]]  # by a head's name, its labels in the order of its outputs
R = TypeVar("R")
H = TypeVar("H", bound="Head[Any]")


class Layers(Protocol):
    """The heads' trainable layers. The layer `name` is stored as `heads.{name}`."""

    state_size: int  # of the encoder's output
    sizes: HeadSizes

    def add_linear(self, name: str, inputs: int, outputs: int) -> None: ...

    def add_arc_scorer(self, name: str, labels: int) -> None: ...

    def add_span_scorer(self, name: str, labels: int) -> None: ...

    def __getitem__(self, name: str) -> nn.Module: ...

    def cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The sum over the positions whose target is not -1."""

    def binary_cross_entropy(self, logits: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
        """The sum over the positions in `mask`."""


class TrainingBatch(NamedTuple):
    """The encoded sequences of one update.

    A sequence is a sentence or, where `joined`, the end of one and the start of the next.
    """

    states: Tensor  # [sequences, words, state_size]
    tag_states: Tensor  # [sequences, words, sizes.tag], the hidden layer that the tags share
    padding: Padding  # pads an array that has an item for each word
    sentences: Ints  # for each sequence, the index of its first sentence among the examples
    joined: Array
    first_lengths: Ints  # for each sequence, how many words are from its first sentence
    words: Ints  # for each word, its index among the examples
    heads: Ints  # for each word, its head in its sequence, since sentences are recombined
    lowered: Array  # for each word, whether lower-casing has changed its spelling


class Parts(NamedTuple):
    """What heads are loaded from."""

    weights: Weights
    labels: Labels
    calibration: Calibration
    lexicon: Stems | Entries
    inflections: Inflections | None = None


class EncodedBatch(NamedTuple):
    """Some pieces of a `Group`. `batch.rows` gives each word's index in the group."""

    batch: Batch
    states: Rows
    tagged: Tagged
    group: Group


class Group(NamedTuple):
    """Sentences that are annotated together. A long one is decoded as several pieces."""

    sentences: Sequence[Sentence]
    constraints: Sequence[Constraints]  # one for each sentence, or none in a plain parse
    pieces: Sequences
    offsets: Ints  # of the sentences among the group's words
    order: Ints  # each word's position when the batches are concatenated
    columns: dict[str, list[Any]]  # heads add a value for each word; the sentences get them last

    def in_order(self, results: Sequence[Array]) -> Array:
        """Join the batches' arrays, which have a row for each word, in the order of the text."""
        return results[0] if len(self.pieces.offsets) == 2 else np.concatenate(results)[self.order]

    def given(self, column: str) -> list[Any]:
        """Each word's value that the user keeps, or None. A plain parse gives an empty list."""
        return [value for each in self.constraints for value in getattr(each.columns, column)]


class Head(ABC, Generic[R]):
    """One output of the pipeline: its labels, targets, loss, dev metric and decoding.

    The class methods train it. An instance has stored weights, and decodes a batch to an `R`.
    """

    name: ClassVar[str]  # the key of its labels and the entry in `needs` of `model.json`
    label_layer: ClassVar[str]  # the layer with a row for each label, which adapting extends
    label_type: ClassVar[Any] = str
    columns: ClassVar[tuple[str, ...]] = ()  # the columns that `complete` copies from a teacher
    unwritten: ClassVar[Hashable] = None  # the gold value that files leave blank, such as the tag O
    capped: ClassVar[bool] = False  # whether it learns only the `heads.max_values` commonest labels
    optional: ClassVar[bool] = True  # if so, a model has this head only if it has labels for it

    @classmethod
    @abstractmethod
    def gold(cls, sentence: Sentence) -> Sequence[Hashable] | None:
        """What it learns from a sentence: usually each word's label, or None for no annotation."""

    @classmethod
    def complete(cls, sentences: Sequence[Sentence], bank: Treebank) -> None:
        """Give these copies of a treebank's sentences the teacher's annotation, if they lack it.

        With an `unwritten` label, a blank sentence may be annotated, so the whole file decides.
        """
        if not cls.columns or (cls.unwritten is not None and bank.has(cls.columns[0])):
            return
        for sentence, labelled in zip(sentences, bank.labelled, strict=True):
            if set(getattr(sentence.columns, cls.columns[0])) == {None}:
                for name in cls.columns:
                    setattr(sentence.columns, name, getattr(labelled.columns, name))

    @classmethod
    def count_labels(cls, examples: Examples) -> Counter[Any]:
        """How often each label occurs. An empty count leaves the head out of the model."""
        return examples.columns[cls.name].counter()

    @classmethod
    def label_names(cls, label: Any) -> Sequence[str]:
        """A label's parts, for messages about new and unseen ones; none if it is not reported."""
        return (label,)

    @classmethod
    def targets(cls, examples: Examples, labels: list[Any]) -> Any:
        """What `loss` is passed: usually each word's index among the labels, or -1."""
        return examples.columns[cls.name].targets(labels)

    @classmethod
    @abstractmethod
    def add_layers(cls, layers: Layers, labels: int) -> None: ...

    @classmethod
    @abstractmethod
    def loss(cls, layers: Layers, batch: TrainingBatch, targets: Any) -> Tensor | None:
        """The sum over the batch, or None if the batch has nothing for this head."""

    @classmethod
    def dev_scores(cls, bank: Treebank, parsed: Sequence[Sentence]) -> dict[str, float]:
        """Percentages by name. The mean of all heads' scores picks the best checkpoint."""
        return {}

    @classmethod
    def correct(
        cls, gold: Sequence[Sentence], parsed: Sequence[Sentence]
    ) -> Sequence[bool | None] | None:
        """For each row that `fill` returned, whether that choice is right; None if unknown."""
        return None

    @classmethod
    def calibration_key(cls) -> str:
        return cls.name

    def __init__(self, parts: Parts) -> None:
        self.labels = parts.labels.get(self.name, [])
        self.confidence_weights = parts.calibration.weights.get(self.calibration_key(), [])

    @abstractmethod
    def decode(self, encoded: EncodedBatch) -> R:
        """Several threads call this at once. A piece's result must not depend on its batch."""

    @abstractmethod
    def fill(self, group: Group, results: Sequence[R]) -> Array | None:
        """Annotate a group from its batches' results.

        A head with confidences returns their features, to which `confidence_weights` are fitted.
        """


def find_head(heads: Mapping[str, Head[Any]], kind: type[H]) -> H | None:
    head = heads.get(kind.name)
    return head if isinstance(head, kind) else None


def leaky(values: Floats) -> Floats:
    """Leaky ReLU, in place."""
    return np.maximum(values, values * np.float32(LEAK), out=values)
