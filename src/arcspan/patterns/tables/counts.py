"""The counts of many patterns, with a row for each input or for each value of some fields."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from arcspan.formats.csv_writer import row
from arcspan.kernels.arrays import Ints
from arcspan.patterns.pattern import Searcher
from arcspan.patterns.tables.cells import value_row
from arcspan.patterns.tables.groups import Group, Groups, Input, matches_by_origin
from arcspan.patterns.tables.keys import DocumentKey, key_columns
from arcspan.patterns.tables.pattern_file import SIZES, PatternFile


def count_table(
    file: PatternFile,
    inputs: Iterable[Input],
    keys: Sequence[DocumentKey],
    format: str,
    *,
    every: bool = False,
    enhanced: bool = False,
) -> Iterator[str]:
    """The lines of the table. Each input is read once, and `enhanced` concerns only Semgrex."""
    searchers = [
        Searcher(pattern, every, enhanced and pattern.language == "semgrex")
        for _, pattern in file.patterns
    ]
    groups = Groups(keys)
    totals: dict[Group, Ints] = defaultdict(lambda: np.zeros(len(searchers), np.int64))
    for block, own in groups.read(inputs, {searcher.needs for searcher in searchers}):
        found = np.column_stack([matches_by_origin(searcher, block) for searcher in searchers])
        for group, counts in zip(own, found, strict=True):
            totals[group] += counts

    columns = list(dict.fromkeys([*SIZES, *file.columns]))
    yield row(key_columns(keys, columns), format)
    for group, words in groups.words.items():
        sums: dict[str, int] = defaultdict(int)
        for (name, _), count in zip(file.patterns, totals[group].tolist(), strict=True):
            sums[name] += count
        sizes = dict(zip(SIZES, (words, groups.sentences[group]), strict=True))
        values: dict[str, float | None] = {**sizes, **sums}
        for name, formula in file.measures.items():
            values[name] = formula.value(values)
        yield value_row([*group, *(_spelled(values[name]) for name in columns)], format)


def _spelled(number: float | None) -> str:
    return "" if number is None else str(number) if isinstance(number, int) else f"{number:z.4f}"
