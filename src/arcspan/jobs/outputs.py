"""The three kinds of output: a stream, one file, and a folder with a file for each source."""

from __future__ import annotations

import os
import tempfile
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path

from arcspan.document import DataError, UsageError
from arcspan.formats.protection import check_replaceable, identity, refusal
from arcspan.jobs.chunks import ChunkEncoder, Draft, checksum_of, size_of
from arcspan.jobs.journal import (
    FOLDER_JOURNAL,
    START_AGAIN,
    Cursor,
    FinishedFile,
    Journal,
    RunSettings,
    Step,
    check_settings,
    line_of,
    step_of,
)
from arcspan.jobs.report import Summary
from arcspan.jobs.sources import Source, joint_digest
from arcspan.jobs.units import Portion, Position
from arcspan.system.files import beside, open_output
from arcspan.system.paths import compression

SKIPPED_INPUT = "is left as it was, since what was skipped would be lost"


class Output(ABC):
    """Takes the encoded units in order. `cursor` says how far it has been written."""

    journal: Journal | None = None

    def __init__(self, name: str, sources: Sequence[Source], encoder: ChunkEncoder) -> None:
        self.name, self.sources, self.encoder = name, sources, encoder
        self.cursor = Cursor()

    @abstractmethod
    def open(self, stack: ExitStack, settings: RunSettings, resume: bool) -> list[Sequence[int]]:
        """Return the indices of the sources left to parse, in groups that must not share a unit.

        With `resume`, this moves `cursor` to where the earlier run stopped.
        """

    @abstractmethod
    def _write(self, data: bytes) -> None:
        """Write at `cursor.size`."""

    @abstractmethod
    def checkpoint(self) -> None:
        """Save the work so far. This is called after each unit."""

    @abstractmethod
    def finish(self) -> Summary: ...

    def forget(self) -> None:
        """Have the journal and the draft removed when the output is closed."""
        if self.journal:
            self.journal.steps = 0

    def add(self, portion: Portion) -> None:
        cursor = self.cursor
        if portion.first:
            cursor.start = cursor.size
        if portion.failure:
            cursor.size, cursor.current = cursor.start, Summary()
        elif portion.data:
            data = (
                self.encoder.separator() if cursor.size else self.encoder.header()
            ) + portion.data
            self._write(data)
            cursor.size += len(data)
        cursor.current += Summary.of(portion)
        cursor.index, cursor.position = portion.index, portion.end
        if portion.last:
            cursor.before, cursor.current = cursor.before + cursor.current, Summary()
            cursor.index, cursor.position = portion.index + 1, Position()


class StreamOutput(Output):
    """Standard output, a pipe or a device. The start of a long bad source cannot be taken back."""

    def open(self, stack: ExitStack, settings: RunSettings, resume: bool) -> list[Sequence[int]]:
        self._file = self._chunks = stack.enter_context(open_output(self.name))
        if self.encoder.spooled:
            self._chunks = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        return [range(len(self.sources))]

    def _write(self, data: bytes) -> None:
        if self.encoder.spooled:
            self._chunks.seek(self.cursor.size)
        self._chunks.write(data)

    def checkpoint(self) -> None:
        self._chunks.flush()

    def finish(self) -> Summary:
        if self.encoder.spooled:
            self._chunks.truncate(self.cursor.size)
            self.encoder.assemble(self._chunks, self._file)
        elif not self.cursor.size:
            self._write(self.encoder.empty())
        return self.cursor.before


class FileOutput(Output):
    """One file for all sources. Its journal lies beside it until the file is finished."""

    journal: Journal

    def open(self, stack: ExitStack, settings: RunSettings, resume: bool) -> list[Sequence[int]]:
        self._draft = Draft(Path(self.name), self.encoder)
        self._settings = settings
        self._done: FinishedFile | None = None
        self.journal = Journal(beside(self._draft.path, "run"), self.name)
        stack.callback(self._close)
        self.cursor.digest = joint_digest(self.sources)
        if not (resume and self._resume()):
            self.journal.begin(settings)
        return [] if self._done else [range(self.cursor.index, len(self.sources))]

    def _resume(self) -> bool:
        """Continue an earlier run, or find its finished file. Return False if there is neither."""
        (last,) = deque(self.journal.replay(self._settings), 1) or [Step()]
        if last.cursor:
            if last.cursor.digest != self.cursor.digest:
                raise UsageError(f"cannot resume {self.name}: the input has changed; {START_AGAIN}")
            if self._draft.holds(last.cursor.size):
                self.cursor = last.cursor
            return self.cursor is last.cursor
        if not self.journal.steps and (receipt := step_of(self._draft.receipt())):
            check_settings(receipt.settings or {}, self._settings, self.name)
            last = receipt
        for entry in last.done:
            same = entry.digest == self.cursor.digest and not any(x.streamed for x in self.sources)
            if same and entry.size is not None and self._draft.recover(entry.size):
                self._done, self.cursor.before = entry, entry.summary
        return self._done is not None

    def _write(self, data: bytes) -> None:
        self._draft.write(self.cursor.size, data)

    def checkpoint(self) -> None:
        self._draft.sync()
        self.journal.add(Step(cursor=self.cursor))

    def _replaces_input(self) -> bool:
        files = (source.name for source in self.sources if source.text is None)
        return os.fspath(self._draft.path) in map(os.path.realpath, files)

    def finish(self) -> Summary:
        summary = self.cursor.before
        if summary.skipped and not self._done and self._replaces_input():
            self.forget()
            raise DataError(SKIPPED_INPUT, self.name)
        if not self._done and not summary.only_skipped:
            entry = FinishedFile(
                "", self.cursor.digest, self._draft.stage(self.cursor.size), summary
            )
            self.journal.add(Step(done=[entry]))
            self._draft.publish(line_of(Step(self._settings, done=[entry])))
        self.forget()
        return summary

    def _close(self) -> None:
        self._draft.close()
        if remove := not self.journal.steps:
            self._draft.discard()
        self.journal.close(remove=remove)


class FolderOutput(Output):
    """A folder with a file for each source.

    The journal stays in the folder, so that `--resume` can bring the folder up to date, and so that
    later runs know which files they may replace.
    """

    journal: Journal

    def __init__(
        self, name: str, sources: Sequence[Source], encoder: ChunkEncoder, overwrite: bool
    ) -> None:
        super().__init__(name, sources, encoder)
        self._overwrite = overwrite
        self._folder = Path(name)
        self._draft: Draft | None = None
        self._finished: list[tuple[Draft, FinishedFile]] = []
        self._failed: dict[str, FinishedFile] = {}
        self._made: set[str] = set()
        self._summary = Summary()

    def open(self, stack: ExitStack, settings: RunSettings, resume: bool) -> list[Sequence[int]]:
        self._created = not self._folder.exists()
        self._folder.mkdir(parents=True, exist_ok=True)
        self.journal = Journal(self._folder / FOLDER_JOURNAL, self.name)
        self._written = self.journal.written()
        stack.callback(self._close)
        everything: list[Sequence[int]] = [range(len(self.sources))]
        groups = self._resume(settings) if resume else everything
        for index in chain(*groups):
            self._check_replaceable(self.sources[index].target)
        if not resume:
            present = (x for x in self._written if size_of(self._folder / x[0]) == x[1])
            self.journal.begin(settings, sorted(present, key=str))
        return groups

    @cached_property
    def _inputs(self) -> set[tuple[int, int] | None]:
        return {identity(source.name) for source in self.sources if source.text is None}

    def _check_replaceable(self, target: str) -> None:
        """Refuse to replace a file, unless a run in the journal wrote it and it is unedited."""
        path = self._folder / target
        if self._overwrite or (size := size_of(path)) is None:
            return
        check_replaceable(path, is_input=identity(path) in self._inputs)
        if size and self._written.isdisjoint((target, size, x) for x in (None, checksum_of(path))):
            raise refusal(path, "was not written by arcspan, or has been edited, and would be lost")

    def _draft_of(self, target: str) -> Draft:
        return Draft(self._folder / target, self.encoder._replace(compression=compression(target)))

    def _resume(self, settings: RunSettings) -> list[Sequence[int]]:
        entries: dict[str, FinishedFile] = {}
        cursor = None
        for step in self.journal.replay(settings):
            entries |= {entry.target: entry for entry in step.done}
            cursor = step.cursor
        left: list[int] = []
        # Sources that were bad or have changed form a group of their own, so that the others
        # fall into the same units as in an uninterrupted run.
        again: list[int] = []
        for index, source in enumerate(self.sources):
            entry = entries.get(source.target)
            if cursor and cursor.target == source.target and self._continue(cursor, source):
                left.insert(0, index)
            elif entry is None:
                left.append(index)
            elif self._is_done(entry, source):
                entry.summary.repeat_messages()
                self._summary += entry.summary
                self._made.add(source.target)
            else:
                again.append(index)
                if entry.size is None:
                    self._failed[entry.target] = entry
        return [left, again]

    def _continue(self, cursor: Cursor, source: Source) -> bool:
        """Go on with a half-written file, if its draft is intact and its input is unchanged."""
        draft = self._draft_of(source.target)
        if cursor.digest == source.digest() and draft.holds(cursor.size):
            self.cursor, self._draft, self.encoder = cursor, draft, draft.encoder
        return self.cursor is cursor

    def _is_done(self, entry: FinishedFile, source: Source) -> bool:
        if entry.size is None or source.streamed or entry.digest != source.digest():
            return False
        return self._draft_of(source.target).recover(entry.size)

    def _write(self, data: bytes) -> None:
        assert self._draft is not None
        self._draft.write(self.cursor.size, data)

    def add(self, portion: Portion) -> None:
        if portion.first:
            self._draft = self._draft_of(portion.target)
            self.cursor, self.encoder = Cursor(portion.target, portion.digest), self._draft.encoder
            if not portion.failure:
                self._draft.path.parent.mkdir(parents=True, exist_ok=True)
        draft, whole = self._draft, None
        assert draft is not None
        if portion.first and portion.last:
            whole, portion.data = portion.data, b""
        super().add(portion)
        if portion.last:
            entry = FinishedFile(portion.target, portion.digest, None, self.cursor.before)
            if not entry.summary.only_skipped:
                self._check_replaceable(portion.target)  # it may have changed during the run
                if (
                    entry.summary.skipped
                    and draft.path.exists()
                    and identity(draft.path) in self._inputs
                ):
                    raise DataError(SKIPPED_INPUT, str(self._folder / portion.target))
                entry.size = (
                    draft.stage(self.cursor.size) if whole is None else draft.stage_whole(whole)
                )
                entry.checksum = draft.checksum()
                self._made.add(portion.target)
            self._finished.append((draft, entry))
            self._summary += entry.summary
            self.cursor, self._draft = Cursor(), None

    def checkpoint(self) -> None:
        done = [entry for _, entry in self._finished if entry != self._failed.get(entry.target)]
        if self._draft:
            self._draft.sync()
        if done or self._draft:
            self.journal.add(Step(done=done, cursor=self.cursor if self._draft else None))
        for draft, entry in self._finished:
            if entry.size is None:
                draft.discard()
            else:
                draft.publish()
        self._finished = []

    def finish(self) -> Summary:
        self.journal.forget_earlier(self._made)
        return self._summary

    def _close(self) -> None:
        if self._draft:
            self._draft.close()
        self.journal.close(remove=not (self.journal.steps or self._written))
        if self._created:
            with suppress(OSError):
                self._folder.rmdir()  # if nothing came of the run
