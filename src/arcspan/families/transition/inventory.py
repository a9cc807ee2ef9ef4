"""A transition-based model's tags and actions, and the tagged words that it parses."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from arcspan.document import Columns
from arcspan.kernels.arrays import Array, Ints, objects

UNKNOWN_WORD = 0
Tag = tuple[str | None, str | None]  # UPOS and XPOS


def tags_of(sentences: Iterable[Columns]) -> list[Tag]:
    return [tag for each in sentences for tag in zip(each.upos, each.xpos, strict=True)]


class Arc(NamedTuple):
    """An action other than SHIFT. `lifted_from` is the label of a lifted word's true head."""

    side: Literal["left", "right"]
    label: str
    lifted_from: str | None = None


class Inventory(msgspec.Struct, forbid_unknown_fields=True, dict=True):
    """The `labels` entry of `model.json`. Tags go from frequent to rare; left arcs come first."""

    tags: list[Tag]
    arcs: list[Arc]

    @property
    def actions(self) -> int:
        return 1 + len(self.arcs)

    @cached_property
    def lefts(self) -> int:
        return sum(arc.side == "left" for arc in self.arcs)

    @cached_property
    def relations(self) -> Array:
        """The relation of a word, by the action that attached it."""
        return objects(["root", *(arc.label for arc in self.arcs)])

    @cached_property
    def lifted_from(self) -> Array:
        """The same for the label of its true head, which is None unless it was lifted."""
        return objects([None, *(arc.lifted_from for arc in self.arcs)])

    def tag_ids(self, tags: Iterable[Tag]) -> Ints:
        """An unknown tag counts as the commonest with its UPOS, or else with its XPOS."""
        known: dict[Tag, int] = {}
        for index, (upos, xpos) in reversed(list(enumerate(self.tags))):
            known[upos, None] = known[None, xpos] = index
        known |= {tag: index for index, tag in enumerate(self.tags)}
        ids = [
            known.get(tag, known.get((tag[0], None), known.get((None, tag[1]), 0))) for tag in tags
        ]
        return np.array(ids, np.int64)

    def allowed(self, given: Iterable[Tag]) -> tuple[Array, Ints]:
        """Masks of the tags that agree best with each distinct given tag, and each word's mask."""
        kinds: dict[Tag, int] = {}
        ids = np.array([kinds.setdefault(tag, len(kinds)) for tag in given], np.int64)
        agreement = np.array(
            [
                [2 * bool(a and a == upos) + bool(b and b == xpos) for upos, xpos in self.tags]
                for a, b in kinds
            ]
        )
        return agreement == agreement.max(axis=1, keepdims=True), ids


class TaggedWords(NamedTuple):
    """Sentences as the parser sees them: each word's place in the vocabulary, and its tag."""

    ids: Ints
    tags: Ints
    offsets: Ints

    def select(self, rows: Ints, offsets: Ints) -> TaggedWords:
        """The words `rows`, as sentences that `offsets` divides."""
        return TaggedWords(self.ids[rows], self.tags[rows], offsets)
