"""An output folder, with a file for each source."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path

from arcspan.corpus.codec import Codec
from arcspan.corpus.draft import Draft, checksum_of, size_of
from arcspan.corpus.journal import (
    FOLDER_JOURNAL,
    Entry,
    Journal,
    Mark,
    Settings,
    Step,
)
from arcspan.corpus.outputs import SKIPPED_INPUT, Output
from arcspan.corpus.report import Tally
from arcspan.corpus.sources import Source
from arcspan.corpus.units import Piece
from arcspan.document import DataError
from arcspan.formats.names import compression
from arcspan.formats.protection import check_replaceable, identity, refusal


class FolderOutput(Output):
    """The journal stays in the folder, so that `--resume` can bring it up to date, and so that
    later runs know which files are theirs to replace.
    """

    journal: Journal

    def __init__(self, name: str, sources: Sequence[Source], codec: Codec, overwrite: bool) -> None:
        super().__init__(name, sources, codec)
        self._overwrite = overwrite
        self._folder = Path(name)
        self._draft: Draft | None = None
        self._finished: list[tuple[Draft, Entry]] = []
        self._failed: dict[str, Entry] = {}
        self._made: set[str] = set()
        self._tally = Tally()

    def open(self, stack: ExitStack, settings: Settings, resume: bool) -> list[Sequence[int]]:
        self._created = not self._folder.exists()
        self._folder.mkdir(parents=True, exist_ok=True)
        self.journal = Journal(self._folder / FOLDER_JOURNAL, self.name)
        self._written = self.journal.written()
        stack.callback(self._close)
        everything: list[Sequence[int]] = [range(len(self.sources))]
        groups = self._resume(settings) if resume else everything
        for index in chain(*groups):
            self._check(self.sources[index].target)
        if not resume:
            present = (x for x in self._written if size_of(self._folder / x[0]) == x[1])
            self.journal.begin(settings, sorted(present, key=str))
        return groups

    @cached_property
    def _inputs(self) -> set[tuple[int, int] | None]:
        return {identity(source.name) for source in self.sources if source.text is None}

    def _check(self, target: str) -> None:
        """A file may be replaced only if a run in the journal wrote it as it is now."""
        path = self._folder / target
        if self._overwrite or (size := size_of(path)) is None:
            return
        check_replaceable(path, is_input=identity(path) in self._inputs)
        if size and self._written.isdisjoint((target, size, x) for x in (None, checksum_of(path))):
            raise refusal(path, "was not written by arcspan, or has been edited, and would be lost")

    def _draft_of(self, target: str) -> Draft:
        return Draft(self._folder / target, self.codec._replace(compression=compression(target)))

    def _resume(self, settings: Settings) -> list[Sequence[int]]:
        entries: dict[str, Entry] = {}
        mark = None
        for step in self.journal.replay(settings):
            entries |= {entry.target: entry for entry in step.done}
            mark = step.mark
        left: list[int] = []
        again: list[int] = []  # bad or changed: an uninterrupted run would have passed them
        for index, source in enumerate(self.sources):
            entry = entries.get(source.target)
            if mark and mark.target == source.target and self._take_up(mark, source):
                left.insert(0, index)
            elif entry is None:
                left.append(index)
            elif self._is_done(entry, source):
                entry.tally.repeat_messages()
                self._tally += entry.tally
                self._made.add(source.target)
            else:
                again.append(index)
                if entry.size is None:
                    self._failed[entry.target] = entry
        return [left, again]

    def _take_up(self, mark: Mark, source: Source) -> bool:
        draft = self._draft_of(source.target)
        if mark.digest == source.digest() and draft.holds(mark.size):
            self.mark, self._draft, self.codec = mark, draft, draft.codec
        return self.mark is mark

    def _is_done(self, entry: Entry, source: Source) -> bool:
        if entry.size is None or source.streamed or entry.digest != source.digest():
            return False
        return self._draft_of(source.target).recover(entry.size)

    def _write(self, data: bytes) -> None:
        assert self._draft is not None
        self._draft.write(self.mark.size, data)

    def add(self, piece: Piece) -> None:
        if piece.first:
            self._draft = self._draft_of(piece.target)
            self.mark, self.codec = Mark(piece.target, piece.digest), self._draft.codec
            if not piece.failure:
                self._draft.path.parent.mkdir(parents=True, exist_ok=True)
        draft, whole = self._draft, None
        assert draft is not None
        if piece.first and piece.last:
            whole, piece.data = piece.data, b""
        super().add(piece)
        if piece.last:
            entry = Entry(piece.target, piece.digest, None, self.mark.before)
            if not entry.tally.only_skipped:
                self._check(piece.target)  # it may have changed during the run
                if (
                    entry.tally.skipped
                    and draft.path.exists()
                    and identity(draft.path) in self._inputs
                ):
                    raise DataError(SKIPPED_INPUT, str(self._folder / piece.target))
                entry.size = (
                    draft.stage(self.mark.size) if whole is None else draft.stage_whole(whole)
                )
                entry.checksum = draft.checksum()
                self._made.add(piece.target)
            self._finished.append((draft, entry))
            self._tally += entry.tally
            self.mark, self._draft = Mark(), None

    def checkpoint(self) -> None:
        done = [entry for _, entry in self._finished if entry != self._failed.get(entry.target)]
        if self._draft:
            self._draft.sync()
        if done or self._draft:
            self.journal.add(Step(done=done, mark=self.mark if self._draft else None))
        for draft, entry in self._finished:
            if entry.size is None:
                draft.discard()
            else:
                draft.publish()
        self._finished = []

    def finish(self) -> Tally:
        self.journal.forget_earlier(self._made)
        return self._tally

    def _close(self) -> None:
        if self._draft:
            self._draft.close()
        self.journal.close(remove=not (self.journal.steps or self._written))
        if self._created:
            with suppress(OSError):
                self._folder.rmdir()  # if nothing came of the run
