"""The nodes of a batch of sentences, as the solver sees them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple, TypeVar

import numpy as np

from arcspan.kernels.arrays import Ints
from arcspan.patterns.conditions import Link
from arcspan.patterns.relations import Mask, Relation

PHRASE, TAG, WORD = KINDS = range(3)

T = TypeVar("T", bound=Hashable)


def numbered(values: Iterable[T], length: int) -> tuple[list[T], Ints]:
    """The distinct values, and the index of each value among them."""
    index: dict[T, int] = defaultdict(count().__next__)
    ids = np.fromiter(map(index.__getitem__, values), np.int64, length)
    return list(index), ids


class Column(NamedTuple):
    """Node n has the value `values[ids[n]]`. `aliases` gives some values a second spelling."""

    values: Sequence[str | None]
    ids: Ints
    aliases: Mapping[int, str] = {}


class Nodes(ABC):
    """Nodes are numbered across the batch. Sentence i has `offsets[i]` to `offsets[i + 1]`."""

    offsets: Ints
    sentence_of: Ints  # for each node, its sentence's index in the batch
    roots: Mask
    searched: Mask | bool = True  # the nodes that may match a pattern's first node

    @abstractmethod
    def column(self, attribute: str) -> Column: ...

    @abstractmethod
    def relation(self, link: Link, via: Mask) -> Relation:
        """The link's relation; `via` marks the nodes that meet `link.via`."""

    @abstractmethod
    def codes(self) -> Ints:
        """Each node as `index * len(KINDS) + kind`, with its index in its own sentence."""
