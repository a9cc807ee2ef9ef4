"""What the folder of a transition-based model holds."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import msgspec

from arcspan.families.transition.inventory import Inventory
from arcspan.families.transition.rules import Decoding
from arcspan.parsing.vocabulary import read_featuriser
from arcspan.parsing.word_features import Featuriser
from arcspan.store.folder import ModelFolder
from arcspan.store.model import MAX_BEAM
from arcspan.store.weights import Weights


class TransitionShape(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """The `network` entry of `model.json`."""

    buckets: Annotated[int, msgspec.Meta(ge=1)]  # for the hashes of affixes and word shapes
    beam: Annotated[int, msgspec.Meta(ge=1, le=MAX_BEAM)]  # unless the user names another
    normalise: bool  # whether the scores are logits
    scorer: dict[str, Any] = {}  # the family's own settings
    decoding: Decoding | None = None  # without it, no rule is obeyed


class StoredModel(NamedTuple):
    """What a model's scorer is built from, to run it or to train it further."""

    shape: TransitionShape
    inventory: Inventory
    featuriser: Featuriser
    weights: Weights

    @classmethod
    def read(cls, folder: ModelFolder) -> StoredModel:
        shape = msgspec.convert(folder.manifest.network, TransitionShape)
        inventory = msgspec.convert(folder.manifest.labels, Inventory)
        if not inventory.arcs or not inventory.tags:
            raise ValueError("it has no arcs or no tags")
        weights = Weights.read(folder)
        return cls(shape, inventory, read_featuriser(folder, shape.buckets), weights)

    @property
    def vocabulary_size(self) -> int:
        """The number of words, with the unknown word."""
        return 1 + len(self.featuriser.words)
