"""What a run tells its user: progress, what it skips, and a summary."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from msgspec import Struct

from arcspan.document.errors import counted
from arcspan.jobs.units import Portion

logger = logging.getLogger("arcspan")

MOST_SHOWN = 100  # bad records of one file
MOST_KEPT = 20  # messages of one output, which a resumed run repeats
LOG_SECONDS = 60


class Summary(Struct, omit_defaults=True):
    """What was parsed and what was skipped. `str` gives the last line of a run."""

    files: int = 0
    documents: int = 0
    words: int = 0
    bad_files: int = 0
    bad_records: int = 0
    messages: list[str] = []

    @classmethod
    def of(cls, portion: Portion) -> Summary:
        if portion.failure:
            return cls(bad_files=1, messages=[str(portion.failure)])
        messages = list(map(str, portion.faults[:MOST_KEPT]))
        return cls(
            int(portion.last), portion.count, portion.words, 0, len(portion.faults), messages
        )

    def __add__(self, other: Summary) -> Summary:
        return Summary(
            self.files + other.files,
            self.documents + other.documents,
            self.words + other.words,
            self.bad_files + other.bad_files,
            self.bad_records + other.bad_records,
            (self.messages + other.messages)[:MOST_KEPT],
        )

    @property
    def skipped(self) -> bool:
        return bool(self.bad_files or self.bad_records)

    @property
    def only_skipped(self) -> bool:
        return self.skipped and not self.documents

    def repeat_messages(self) -> None:
        for message in self.messages:
            logger.warning("Skipped earlier: %s", message)

    def __str__(self) -> str:
        bad = [(self.bad_files, "bad file"), (self.bad_records, "bad record")]
        skipped = " and ".join(counted(*each) for each in bad if each[0])
        done = f"Parsed {counted(self.words, 'word')} in {counted(self.files, 'file')}"
        return f"{done}; skipped {skipped}." if skipped else f"{done}."


def report_faults(portion: Portion, earlier: int) -> None:
    """Log what was skipped. `earlier` counts the bad records in the source's earlier portions."""
    for count, fault in enumerate(portion.faults, earlier):
        if count < MOST_SHOWN:
            logger.warning("Skipped %s", fault)
        elif count == MOST_SHOWN:
            logger.warning("The file has more bad records; `arcspan validate` lists them all.")
    if portion.failure:
        logger.warning("Skipped %s", portion.failure)


@contextmanager
def terminal_bar(wanted: bool) -> Iterator[Callable[[float, str], None] | None]:
    """Yield a progress bar if it is wanted and standard error is a terminal, else None."""
    if wanted and sys.stderr.isatty():
        from arcspan.system.progress import progress_bar

        with progress_bar("Parsing") as bar:
            yield bar
    else:
        yield None


class Progress:
    """Feeds a progress bar; without one, as in a batch job, it logs a line every minute."""

    def __init__(self, total: int, done: int, bar: Callable[[float, str], None] | None) -> None:
        self._total, self._first, self._bar = max(total, 1), done, bar
        self._started = self._logged = time.monotonic()
        self._words = 0
        if bar:
            bar(done / self._total, "")

    def update(self, done: int, words: int) -> None:
        """`done` is the bytes of input so far, and `words` those parsed since the last call."""
        self._words += words
        now, share = time.monotonic(), min(done / self._total, 1)
        seconds = max(now - self._started, 1e-3)
        rate = f"{self._words / seconds:,.0f} words/s"
        if self._bar:
            self._bar(share, f"left, {rate}")
        elif now - self._logged >= LOG_SECONDS:
            self._logged = now
            if self._first < done <= self._total:
                left = timedelta(seconds=int(seconds * (self._total - done) / (done - self._first)))
                rate = f"{share:.0%}, {left} left, {rate}"
            logger.info("Parsing: %s", rate)
