"""A frequency list: the matches for each value of some keys, with rates and log-Dice."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import log2

from arcspan.formats.csv_writer import row
from arcspan.patterns.pattern import Pattern, Searcher
from arcspan.patterns.tables.cells import value_row
from arcspan.patterns.tables.groups import Group, Groups, Input, matches_by_origin
from arcspan.patterns.tables.keys import DocumentKey, Key, MatchKey, key_columns

logger = logging.getLogger("arcspan")


def log_dice(both: int, first: int, second: int) -> float:
    """Rychlý's (2008) score of a pair, from its frequency and those of its members."""
    return 14 + log2(2 * both / (first + second))


def frequency_table(
    pattern: Pattern,
    inputs: Iterable[Input],
    keys: Sequence[Key],
    format: str,
    *,
    every: bool = False,
    enhanced: bool = False,
    limit: int | None = None,
) -> Iterator[str]:
    """The lines of the table. A node counts once for each choice of the nodes that keys name."""
    varying = [key.name for key in keys if isinstance(key, MatchKey) and key.name]
    groups = Groups([key for key in keys if isinstance(key, DocumentKey)])
    counts = _count(Searcher(pattern, every, enhanced, varying), inputs, keys, groups)
    _warn_of_empty_keys(keys, counts)
    margins = [_margin(counts, place) for place in (0, 1)] if len(keys) == 2 else []
    grouped = [place for place, key in enumerate(keys) if isinstance(key, DocumentKey)]

    numbers = ["count", "words", "per_million", *["log_dice"] * bool(margins)]
    yield row(key_columns(keys, numbers), format)
    for values, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:limit]:
        words = groups.words[tuple(values[place] for place in grouped)]
        cells = [*values, count, words, f"{count * 1e6 / words:.2f}" if words else ""]
        if margins:
            first, second = (margin[value] for margin, value in zip(margins, values, strict=True))
            cells.append(f"{log_dice(count, first, second):.4f}" if count else "")
        yield value_row(cells, format)


def _count(
    searcher: Searcher, inputs: Iterable[Input], keys: Sequence[Key], groups: Groups
) -> Counter[Group]:
    counts: Counter[Group] = Counter()
    blocks = groups.read(inputs, [searcher.needs])
    if all(isinstance(key, DocumentKey) for key in keys):
        for block, own in blocks:
            for group, count in zip(own, matches_by_origin(searcher, block).tolist(), strict=True):
                counts[group] += count
        return Counter({group: counts[group] for group in groups.words})
    for block, own in blocks:
        group_of = dict(zip(map(id, block.origins), own, strict=True))
        for match in searcher.matches(block):
            given = iter(group_of[id(match.origin)])
            values = (x.value(match) if isinstance(x, MatchKey) else next(given) for x in keys)
            counts[tuple(values)] += 1
    return counts


def _margin(counts: Counter[Group], place: int) -> Counter[str]:
    sums: Counter[str] = Counter()
    for values, count in counts.items():
        sums[values[place]] += count
    return sums


def _warn_of_empty_keys(keys: Sequence[Key], counts: Counter[Group]) -> None:
    for place, key in enumerate(keys):
        if counts and isinstance(key, MatchKey) and not any(values[place] for values in counts):
            logger.warning(
                "No match has a value for %s. If the input lacks it, --parse parses it first.",
                key.title,
            )
