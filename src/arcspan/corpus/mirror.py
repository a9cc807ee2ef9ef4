"""An output folder, with a file for each source."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from arcspan.corpus.draft import Draft
from arcspan.corpus.journal import (
    FOLDER_JOURNAL,
    Entry,
    Journal,
    Mark,
    Settings,
    Step,
)
from arcspan.corpus.outputs import Output
from arcspan.corpus.report import Tally
from arcspan.corpus.sources import Source
from arcspan.corpus.units import Piece
from arcspan.formats.names import compression


class FolderOutput(Output):
    """The journal stays in the folder, so that `--resume` can also bring it up to date."""

    journal: Journal

    def open(self, stack: ExitStack, settings: Settings, resume: bool) -> list[Sequence[int]]:
        self._folder = Path(self.name)
        self._draft: Draft | None = None
        self._finished: list[tuple[Draft, Entry]] = []
        self._failed: dict[str, Entry] = {}
        self._created = not self._folder.exists()
        self._folder.mkdir(parents=True, exist_ok=True)
        self.journal = Journal(self._folder / FOLDER_JOURNAL, self.name)
        stack.callback(self._close)
        self._tally = Tally()
        if resume:
            return self._resume(settings)
        self.journal.begin(settings)
        return [range(len(self.sources))]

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
                entry.size = (
                    draft.stage(self.mark.size) if whole is None else draft.stage_whole(whole)
                )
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
        return self._tally

    def _close(self) -> None:
        if self._draft:
            self._draft.close()
        self.journal.close(remove=not self.journal.steps)
        if self._created:
            with suppress(OSError):
                self._folder.rmdir()  # if nothing came of the run
