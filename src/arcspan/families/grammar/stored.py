"""What a stored `cvg` model holds beside its grammar. Reading it needs no PyTorch."""

from __future__ import annotations

import msgspec

from arcspan.formats.vectors import Embeddings
from arcspan.parsing.vocabulary import word_embeddings
from arcspan.store.folder import ModelFolder


class Shape(msgspec.Struct, forbid_unknown_fields=True):
    """The `network` entry of `model.json`."""

    top_k: int
    embedding: int
    buckets: int

    @classmethod
    def read(cls, folder: ModelFolder) -> Shape:
        return msgspec.convert(folder.manifest.network, cls)


class Labels(msgspec.Struct):
    """The `labels` entry of `model.json`."""

    pairs: list[tuple[int, int]]  # the pairs of categories that have their own weights


def read_table(folder: ModelFolder, table: str) -> Embeddings:
    return word_embeddings(folder, Shape.read(folder).buckets, "embedding")
