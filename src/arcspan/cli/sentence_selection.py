"""The sentences that `show` is asked to draw."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from arcspan.document import DataError, Sentence, UsageError
from arcspan.scoring.alignment import Passage

_RANGE = re.compile(r"\s*([1-9]\d{0,17})(?:(-)([1-9]\d{0,17})?)?\s*")


def alone(sentences: Iterable[Sentence]) -> Iterator[Passage]:
    """Each sentence as a passage without gold."""
    return (Passage(number, [each], [], {}) for number, each in enumerate(sentences, 1))


class Selection:
    """The sentences that `--sentence` and `--id` name; all if they name none."""

    def __init__(self, numbers: Sequence[str], ids: Sequence[str]) -> None:
        self._ids = frozenset(ids)
        self._ranges = []
        for part in chain.from_iterable(each.split(",") for each in numbers):
            match = _RANGE.fullmatch(part)
            last = match and int(match[3] or (sys.maxsize - 1 if match[2] else match[1]))
            if not match or not last or last < int(match[1]):
                raise UsageError(
                    f"--sentence takes numbers from 1, as in 3 or 1,5-9,20-, not {part!r}; "
                    "--id takes a sentence's id"
                )
            self._ranges.append(range(int(match[1]), last + 1))

    def of(self, found: Iterable[Passage], source: str) -> Iterator[Passage]:
        """The selected passages. Reading stops once all of them have been seen."""
        everything = not self._ranges and not self._ids
        last = max((each[-1] for each in self._ranges), default=0)
        unseen, count = set(self._ids), 0
        for passage in found:
            count = passage.number + len(passage.system) - 1
            ids = self._ids.intersection(s.id for s in (*passage.system, *passage.gold))
            unseen -= ids
            numbered = any(r.start <= count and passage.number < r.stop for r in self._ranges)
            if everything or ids or numbered:
                yield passage
            if not everything and not unseen and count >= last:
                return
        if not count:
            raise DataError("there are no sentences to draw", source)
        if unseen:
            raise DataError(f"no sentence has the id {min(unseen)}", source)
        if beyond := [each.start for each in self._ranges if each.start > count]:
            raise DataError(f"there is no sentence {min(beyond)}: the last is {count}", source)
