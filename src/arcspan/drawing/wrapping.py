"""Where to break an arc diagram that is too wide into lines."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate

_UNWANTED = 100  # the cost of a break inside a unit, or just before the end, in arcs
_LEAST_LAST_LINE = 3  # words


def break_costs(
    count: int, arcs: Iterable[tuple[int, int]], units: Iterable[tuple[int, int]]
) -> list[int]:
    """The cost of a break before each of `count` words, and after the last.

    `arcs` holds pairs of words, and `units` the ranges of entities and multiword tokens.
    """
    changes = [0] * (count + 2)
    weighted = [(min(arc), max(arc), 1) for arc in arcs]
    weighted += [(start, end - 1, _UNWANTED) for start, end in units]
    weighted.append((max(count - _LEAST_LAST_LINE, 0), count - 1, _UNWANTED))
    for first, last, cost in weighted:
        changes[first + 1] += cost
        changes[last + 1] -= cost
    return list(accumulate(changes))


def line_ranges(
    centres: Sequence[float], costs: Sequence[int], width: float, fits: Callable[[range], bool]
) -> Iterator[range]:
    """The words of each line: the cheapest break in the last third of what fits.

    `centres` are those of the words on one long line. A line has at least one word.
    """
    start, count = 0, len(centres)
    while start < count:
        end = bisect_right(centres, centres[start] + width)
        while end > start + 1 and not fits(range(start, end)):
            end -= 1
        if end < count:
            ends = sorted(range(end, end - (end - start) // 3 - 1, -1), key=costs.__getitem__)
            # A shorter line can be wider, since more of its labels name their heads.
            end = next(at for at in ends if at == end or fits(range(start, at)))
        yield range(start, end)
        start = end
