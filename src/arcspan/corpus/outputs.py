"""Where the bytes of a run go: what all outputs share, a stream, and one file."""

from __future__ import annotations

import os
import tempfile
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from arcspan.corpus.codec import Codec
from arcspan.corpus.draft import Draft
from arcspan.corpus.journal import (
    START_AGAIN,
    Entry,
    Journal,
    Mark,
    Settings,
    Step,
    check_settings,
    line_of,
    step_of,
)
from arcspan.corpus.report import Tally
from arcspan.corpus.sources import Source, joint_digest
from arcspan.corpus.units import Piece, Position
from arcspan.document import DataError, UsageError
from arcspan.formats.files import beside, open_output

SKIPPED_INPUT = "is left as it was, since what was skipped would be lost"


class Output(ABC):
    """`mark` follows what is written. Opening an output may move it on to where a run stopped."""

    journal: Journal | None = None

    def __init__(self, name: str, sources: Sequence[Source], codec: Codec) -> None:
        self.name, self.sources, self.codec = name, sources, codec
        self.mark = Mark()

    @abstractmethod
    def open(self, stack: ExitStack, settings: Settings, resume: bool) -> list[Sequence[int]]:
        """Return the sources that are left, in groups that must not share a unit."""

    @abstractmethod
    def _write(self, data: bytes) -> None:
        """Write at `mark.size`."""

    @abstractmethod
    def checkpoint(self) -> None:
        """Called after each unit."""

    @abstractmethod
    def finish(self) -> Tally: ...

    def forget(self) -> None:
        """Keep nothing from which to resume."""
        if self.journal:
            self.journal.steps = 0

    def add(self, piece: Piece) -> None:
        mark = self.mark
        if piece.first:
            mark.start = mark.size
        if piece.failure:
            mark.size, mark.current = mark.start, Tally()
        elif piece.data:
            data = (self.codec.joint() if mark.size else self.codec.opening()) + piece.data
            self._write(data)
            mark.size += len(data)
        mark.current += Tally.of(piece)
        mark.index, mark.position = piece.index, piece.end
        if piece.last:
            mark.before, mark.current = mark.before + mark.current, Tally()
            mark.index, mark.position = piece.index + 1, Position()


class StreamOutput(Output):
    """What has been sent cannot be taken back, so the start of a long bad source stays."""

    def open(self, stack: ExitStack, settings: Settings, resume: bool) -> list[Sequence[int]]:
        self._file = self._chunks = stack.enter_context(open_output(self.name))
        if self.codec.spooled:
            self._chunks = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        return [range(len(self.sources))]

    def _write(self, data: bytes) -> None:
        if self.codec.spooled:
            self._chunks.seek(self.mark.size)
        self._chunks.write(data)

    def checkpoint(self) -> None:
        self._chunks.flush()

    def finish(self) -> Tally:
        if self.codec.spooled:
            self._chunks.truncate(self.mark.size)
            self.codec.assemble(self._chunks, self._file)
        elif not self.mark.size:
            self._write(self.codec.empty())
        return self.mark.before


class FileOutput(Output):
    journal: Journal

    def open(self, stack: ExitStack, settings: Settings, resume: bool) -> list[Sequence[int]]:
        self._draft = Draft(Path(self.name), self.codec)
        self._settings = settings
        self._done: Entry | None = None
        self.journal = Journal(beside(self._draft.path, "run"), self.name)
        stack.callback(self._close)
        self.mark.digest = joint_digest(self.sources)
        if not (resume and self._resume()):
            self.journal.begin(settings)
        return [] if self._done else [range(self.mark.index, len(self.sources))]

    def _resume(self) -> bool:
        (last,) = deque(self.journal.replay(self._settings), 1) or [Step()]
        if last.mark:
            if last.mark.digest != self.mark.digest:
                raise UsageError(f"cannot resume {self.name}: the input has changed; {START_AGAIN}")
            if self._draft.holds(last.mark.size):
                self.mark = last.mark
            return self.mark is last.mark
        if not self.journal.steps and (receipt := step_of(self._draft.receipt())):
            check_settings(receipt.settings or {}, self._settings, self.name)
            last = receipt
        for entry in last.done:
            same = entry.digest == self.mark.digest and not any(x.streamed for x in self.sources)
            if same and entry.size is not None and self._draft.recover(entry.size):
                self._done, self.mark.before = entry, entry.tally
        return self._done is not None

    def _write(self, data: bytes) -> None:
        self._draft.write(self.mark.size, data)

    def checkpoint(self) -> None:
        self._draft.sync()
        self.journal.add(Step(mark=self.mark))

    def _replaces_input(self) -> bool:
        files = (source.name for source in self.sources if source.text is None)
        return os.fspath(self._draft.path) in map(os.path.realpath, files)

    def finish(self) -> Tally:
        tally = self.mark.before
        if tally.skipped and not self._done and self._replaces_input():
            self.forget()
            raise DataError(SKIPPED_INPUT, self.name)
        if not self._done and not tally.only_skipped:
            entry = Entry("", self.mark.digest, self._draft.stage(self.mark.size), tally)
            self.journal.add(Step(done=[entry]))
            self._draft.publish(line_of(Step(self._settings, done=[entry])))
        self.forget()
        return tally

    def _close(self) -> None:
        self._draft.close()
        if remove := not self.journal.steps:
            self._draft.discard()
        self.journal.close(remove=remove)
