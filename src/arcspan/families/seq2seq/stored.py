"""What stored `seq2seq` and `translation` models hold. Reading it needs no PyTorch."""

from __future__ import annotations

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from arcspan.formats.vectors import Embeddings
from arcspan.parsing.vocabulary import word_embeddings
from arcspan.store.folder import ModelFolder
from arcspan.training.settings import Beam, Buckets, Count, Layers, Size

SOURCE, TARGET = "source.json", "target.json"  # the subwords of each side of a translator

Variant = Literal["plain", "stack", "attention"]
TranslatorVariant = Literal["plain", "attention"]
LengthPenalty = Annotated[float, Meta(ge=0, le=4)]


class Shape(msgspec.Struct, forbid_unknown_fields=True):
    """What the `network` entry of `model.json` holds in both families."""

    variant: Variant
    reverse: bool
    embedding: Size
    hidden: Size
    layers: Layers
    beam: Beam
    max_words: Count


class ParserShape(Shape):
    buckets: Buckets


class TranslatorShape(Shape):
    variant: TranslatorVariant
    length_penalty: LengthPenalty
    ratio: float  # the length of the training targets over that of the sources
    longest: int  # the most subwords in a training source


class Labels(msgspec.Struct, forbid_unknown_fields=True):
    """A parser's `labels` entry of `model.json`."""

    tags: list[str | None]
    phrases: list[str]
    spare: int  # the most phrases that a training tree has beyond the allowance for its words


def read_table(folder: ModelFolder, table: str) -> Embeddings:
    shape = msgspec.convert(folder.manifest.network, ParserShape)
    return word_embeddings(folder, shape.buckets, "source.weight")
