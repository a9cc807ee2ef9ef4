"""The journal from which a stopped run resumes: a header, then a line of JSON for each unit.

Users keep journals in their output folders, so the keys in the JSON must not change.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from arcspan.document import UsageError
from arcspan.jobs.parsing import Numbering
from arcspan.jobs.report import Summary
from arcspan.jobs.units import Position
from arcspan.system.files import beside, locked, publish

FOLDER_JOURNAL = ".arcspan-run"
START_AGAIN = "without --resume the run starts again"
RunSettings = dict[str, Any]  # the model and options that affect the output, named as in messages
Written = tuple[str, int, int | None]  # an output's name, size and checksum


class FinishedFile(Struct):
    """A finished output file. `size` is None if its input was bad, so that no file was made."""

    target: str
    digest: str  # of its input
    size: int | None
    summary: Summary = field(name="tally")
    checksum: int | None = None  # of the output; older journals have none


class Cursor(Struct):
    """How far the current output has been written: up to `position` in the source `index`."""

    target: str = ""
    digest: str = ""  # of its input
    index: int = 0
    position: Position = field(default_factory=Position)
    numbering: Numbering = field(default_factory=Numbering, name="carry")
    size: int = 0  # bytes of chunks written
    start: int = 0  # the size before the current source
    before: Summary = field(default_factory=Summary)  # of the finished sources
    current: Summary = field(default_factory=Summary)  # of the current source


class Step(Struct, omit_defaults=True):
    """A line of the journal. Only the header has `settings` and `earlier`."""

    settings: RunSettings | None = None
    earlier: list[Written] = []  # the files that earlier runs left in the output folder
    done: list[FinishedFile] = []
    cursor: Cursor | None = field(default=None, name="mark")


def line_of(step: Step) -> bytes:
    return json.dumps(msgspec.to_builtins(step), separators=(",", ":")).encode() + b"\n"


def step_of(line: bytes) -> Step | None:
    """None for a line that a kill or a full disk cut short."""
    try:
        return msgspec.convert(json.loads(line), Step) if line.endswith(b"\n") else None
    except (ValueError, msgspec.MsgspecError):
        return None


def check_settings(old: RunSettings, new: RunSettings, output: str) -> None:
    def shown(value: object) -> object:
        return "given" if value is True else value or "not given"

    changes = [
        f"{name} was {shown(old.get(name))} and is now {shown(new.get(name))}"
        for name in old | new
        if old.get(name) != new.get(name)
    ]
    if changes:
        raise UsageError(
            f"cannot resume {output}, as the model or the options have changed: "
            f"{'; '.join(changes)}; {START_AGAIN}"
        )


class Journal:
    """A journal file, locked while it is open.

    `steps` is above 0 if there is work to resume, by this run or by an earlier one.
    """

    def __init__(self, path: Path, output: str) -> None:
        self._path = path
        self._output = output
        with ExitStack() as stack:
            stack.enter_context(locked(beside(path, "lock"), output))
            self._file = path.open("a+b")
            self._lock = stack.pop_all()
        self.steps = min(os.fstat(self._file.fileno()).st_size, 1)

    def written(self) -> set[Written]:
        """Every output that the runs in this journal finished, whatever their settings."""
        self._file.seek(0)
        found: set[Written] = set()
        while step := step_of(self._file.readline()):
            found.update(step.earlier)
            found.update((x.target, x.size, x.checksum) for x in step.done if x.size is not None)
        return found

    def begin(self, settings: RunSettings, earlier: Sequence[Written] = ()) -> None:
        """Replace the journal with a header."""
        self.steps = 0
        if earlier:
            self._file.seek(0, os.SEEK_END)
            self._replace_header(Step(settings, list(earlier)))
        else:
            self._file.truncate(0)
            self._write(Step(settings))

    def forget_earlier(self, targets: Container[str]) -> None:
        """Drop from the header the outputs that this run has replaced."""
        self._file.seek(0)
        header = step_of(self._file.readline())
        if header and any(target in targets for target, _, _ in header.earlier):
            self._replace_header(
                Step(header.settings, [x for x in header.earlier if x[0] not in targets])
            )

    def _replace_header(self, header: Step) -> None:
        """Atomically replace all that precedes the file's current position with `header`."""
        draft = beside(self._path, "new")
        with draft.open("wb") as file:
            file.write(line_of(header))
            shutil.copyfileobj(self._file, file)
        self._file.close()
        publish(draft, self._path)
        self._file = self._path.open("a+b")

    def replay(self, settings: RunSettings) -> Iterator[Step]:
        """Yield the earlier run's steps and drop a torn last line, or begin a new journal."""
        self._file.seek(0)
        header = step_of(self._file.readline())
        if header is None or header.settings is None:
            self.begin(settings)
            return
        check_settings(header.settings, settings, self._output)
        end = self._file.tell()
        while step := step_of(self._file.readline()):
            end = self._file.tell()
            yield step
        self._file.truncate(end)

    def _write(self, step: Step) -> None:
        self._file.write(line_of(step))
        self._file.flush()

    def add(self, step: Step) -> None:
        self._write(step)
        self.steps += 1

    def close(self, *, remove: bool) -> None:
        with self._lock:
            with suppress(OSError):
                self._file.close()
            if remove:
                self._path.unlink(missing_ok=True)
