"""What a stored `recursive` model holds. Reading it needs no PyTorch."""

from __future__ import annotations

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from arcspan.formats.vectors import Embeddings
from arcspan.kernels.matmul import MAX_INPUTS
from arcspan.parsing.vocabulary import word_embeddings
from arcspan.store.folder import ModelFolder
from arcspan.training.settings import Beam, Buckets, Size

Variant = Literal["greedy", "context", "classifier", "global"]
PhraseSize = Annotated[int, Meta(ge=2, le=MAX_INPUTS)]
Window = Annotated[int, Meta(ge=1, le=8)]

# arcspan 0.1.0 left `network` empty. Its models have their shape in `configuration`, under these
# keys, which must stay as they are when a key of the training configuration is renamed.
_KEYS_OF_0_1_0 = ("variant", "embedding", "hidden", "window", "beam", "buckets")


class Shape(msgspec.Struct, forbid_unknown_fields=True):
    """The `network` entry of `model.json`."""

    variant: Variant
    embedding: Size
    hidden: PhraseSize
    window: Window
    beam: Beam
    buckets: Buckets

    @classmethod
    def read(cls, folder: ModelFolder) -> Shape:
        manifest = folder.manifest
        entry = manifest.network or {key: manifest.configuration[key] for key in _KEYS_OF_0_1_0}
        return msgspec.convert(entry, cls)


class Labels(msgspec.Struct):
    """The `labels` entry of `model.json`: what the network predicts."""

    tags: list[str | None]
    chains: list[tuple[str, ...]]  # unary chains of phrase labels; the first is the empty one


def read_table(folder: ModelFolder, table: str) -> Embeddings:
    return word_embeddings(folder, Shape.read(folder).buckets, "embedding.weight")
