"""Reading inputs for a table: the group of each document, and the size of each group."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arcspan.kernels.arrays import Ints
from arcspan.patterns.blocks import Block, Needs, Sources, read_blocks
from arcspan.patterns.pattern import Searcher
from arcspan.patterns.tables.keys import DocumentKey, FieldCheck

Group = tuple[str, ...]  # a value for each key


class Input(NamedTuple):
    """What to search, and its value for the key `file`."""

    name: str
    sources: Sources
    format: str | None = None
    encoding: str | None = None


class Groups:
    """The `words` and `sentences` of each group, in the order of the input; empty groups too."""

    def __init__(self, keys: Sequence[DocumentKey]) -> None:
        self._keys = keys
        self.words: Counter[Group] = Counter()
        self.sentences: Counter[Group] = Counter()

    def read(
        self, inputs: Iterable[Input], needs: Collection[Needs]
    ) -> Iterator[tuple[Block, list[Group]]]:
        """Each block, with the group of each of its origins."""
        check = FieldCheck(self._keys)
        for name, sources, format, encoding in inputs:
            if [key.field for key in self._keys] == [None]:
                self.words[name,] += 0  # a file without documents has a row too
            for block in read_blocks(sources, needs, format, encoding):
                groups = [tuple(key.value(name, x) for key in self._keys) for x in block.origins]
                for origin in block.origins:
                    check.see(origin)
                self._measure(block, groups)
                yield block, groups
        check.refuse_missing()

    def _measure(self, block: Block, groups: list[Group]) -> None:
        owners, lengths = block.owners(), block.lengths()
        for total, sizes in ((self.words, lengths), (self.sentences, lengths > 0)):
            sums = np.bincount(owners, sizes, len(groups)).astype(np.int64).tolist()
            for group, size in zip(groups, sums, strict=True):
                total[group] += size


def matches_by_origin(searcher: Searcher, block: Block) -> Ints:
    """The number of matches in each of the block's origins."""
    owners, counts = block.owners(), np.zeros(len(block.origins), np.int64)
    for sentences in searcher.sentences(block):
        counts += np.bincount(owners[sentences], minlength=len(counts))
    return counts
