"""Training sentences as flat arrays, small enough for tens of millions of words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from arcspan.document import Sentence
from arcspan.kernels.arrays import Array, Ints, number, offsets_of
from arcspan.parsing.long_sentences import MAX_WORDS

MISSING = -1

# Gives a sentence's items of one column, usually one a word; None if the sentence has no such data.
Reader = Callable[[Sentence], Sequence[Hashable] | None]


@dataclass
class Column:
    """Items as indices into their distinct values; the value None is not annotated."""

    values: list[Any]
    ids: Array

    @classmethod
    def of(cls, items: Sequence[Any]) -> Column:
        values, ids = number(items)
        return cls(values, ids.astype(np.int32))

    @classmethod
    def join(cls, columns: Sequence[Column]) -> Column:
        merged = cls.of([value for column in columns for value in column.values])
        origins = offsets_of([len(column.values) for column in columns])
        ids = [merged.ids[origin:][c.ids] for origin, c in zip(origins, columns, strict=False)]
        return cls(merged.values, np.concatenate(ids))

    def counts(self) -> Array:
        return np.bincount(self.ids, minlength=len(self.values))

    def counter(self) -> Counter[Any]:
        """The count of each value but None, in order of appearance."""
        counts: Counter[Any] = Counter()
        for value, count in zip(self.values, self.counts().tolist(), strict=True):
            if value is not None:
                counts[value] += count
        return counts

    def targets(self, known: Sequence[Any]) -> Array:
        """Each item's index among the `known` values, or MISSING."""
        index = {value: position for position, value in enumerate(known)}
        return np.array([index.get(value, MISSING) for value in self.values], np.int32)[self.ids]


@dataclass
class Examples:
    columns: dict[str, Column]  # `form`, and one for each reader
    sizes: dict[str, Array]  # by column, each sentence's number of items, or MISSING
    heads: Array  # each word's CoNLL-U head, or MISSING
    lengths: Ints  # each sentence's number of words
    follows: Array  # whether each sentence continues the paragraph of the one before

    @classmethod
    def of(cls, sentences: Iterable[Sentence], readers: Mapping[str, Reader]) -> Examples:
        """Sentences that a parser would cut into pieces are left out."""
        readers = {"form": attrgetter("columns.form"), **readers}
        items: dict[str, list[Hashable]] = {name: [] for name in readers}
        sizes: dict[str, list[int]] = {name: [] for name in readers}
        heads, follows, adjacent = [], [], False
        for sentence in sentences:
            if len(sentence) > MAX_WORDS:
                adjacent = False
                continue
            for name, reader in readers.items():
                found = reader(sentence)
                items[name] += found or ()
                sizes[name].append(MISSING if found is None else len(found))
            heads += [MISSING if head is None else head for head in sentence.columns.head]
            follows.append(adjacent and not any(map(sentence.starts, ("newpar", "newdoc"))))
            adjacent = True
        return cls(
            {name: Column.of(values) for name, values in items.items()},
            {name: np.array(values, np.int16) for name, values in sizes.items()},
            np.array(heads, np.int16),
            np.array(sizes["form"], np.int64),
            np.array(follows, bool),
        )

    @classmethod
    def join(cls, parts: Sequence[Examples]) -> Examples:
        names = parts[0].columns
        return cls(
            {name: Column.join([part.columns[name] for part in parts]) for name in names},
            {name: np.concatenate([part.sizes[name] for part in parts]) for name in names},
            np.concatenate([part.heads for part in parts]),
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.follows for part in parts]),
        )
