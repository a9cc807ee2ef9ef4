"""The folder for a run's model: checked and locked before training, and written after it."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from arcspan.document import ArcspanError, UsageError
from arcspan.formats.protection import check_replaceable, refusal
from arcspan.store.finding import find_named, is_bundled
from arcspan.store.folder import CARD, listed_files
from arcspan.system.files import atomic_folder, beside, locked
from arcspan.training.workspace import workspace_of

CURVES = "learning-curves.svg"

logger = logging.getLogger("arcspan")


def _stamps(folder: Path) -> dict[str, tuple[int, int, int]]:
    """For each file of a folder, what changes when it is written or replaced."""
    found = {path.name: path.lstat() for path in folder.glob("*") if not path.is_dir()}
    return {name: (x.st_ino, x.st_size, x.st_mtime_ns) for name, x in found.items()}


class Output:
    """Only files that were there at the start, with `overwrite`, can be replaced."""

    def __init__(self, given: Path, overwrite: bool) -> None:
        self.given, self.path = given, given.resolve()
        self.workspace = workspace_of(given)
        self._replaceable = _stamps(self.path) if overwrite else {}
        listed = listed_files(self.path)
        self._model = listed | {CARD, CURVES} if listed else set()

    def check_unused(self, resume: bool) -> None:
        """Refuse what needs `overwrite`. Other files may have come during the run to resume."""
        if self._model:
            raise refusal(self.given, "already holds a model")
        if any(self.path.glob("*")) and not (resume and self.workspace.is_dir()):
            raise refusal(self.given, "holds other files, and is not a model")
        check_replaceable(self.given)

    def save(self, files: Mapping[str, bytes]) -> None:
        """Write the model's files. The folder keeps all others, but for an earlier model's."""
        now = _stamps(self.path)
        unchanged = {name for name, stamp in self._replaceable.items() if now.get(name) == stamp}
        taken = sorted(x for x in files.keys() - unchanged if os.path.lexists(self.path / x))
        target = self.path
        if taken or self.path.is_file():
            names = (self.path.with_name(f"{self.path.name}-{number}") for number in count(2))
            target = next(name for name in names if not os.path.lexists(name))
        with atomic_folder(target, replaces=unchanged & self._model) as fresh:
            for name, content in files.items():
                (fresh / name).write_bytes(content)
        if target != self.path:
            raise ArcspanError(
                f"{Path(self.given, *taken[:1])} was written during the run and is left as it is, "
                f"so the model is saved in {target}"
            )


@contextmanager
def claim_output(given: Path, resume: bool, overwrite: bool) -> Iterator[Output]:
    """Refuse at once a folder that could not take the model, and keep other runs out of it."""
    path = given.resolve()
    if Path.cwd().is_relative_to(path):
        raise UsageError(f"{given} holds the working folder: name a new folder for the model")
    if os.path.ismount(path):  # it cannot be renamed
        raise UsageError(f"{given} is a mount point: name a folder in it, such as {given}/model")
    if path.exists() and not path.is_dir():
        raise UsageError(f"{given} is a file and not a model: name a folder")
    if is_bundled(str(given)):
        logger.warning(f"A bundled model is called {given} too: name yours as ./{given}.")
    elif named := find_named(str(given)):
        logger.info(
            f"In this folder, {given} will name your model, and no longer {named.full_name}."
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for folder in filter(Path.exists, [path.parent, path]):
            tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ArcspanError(f"cannot write the model to {given}: {error.strerror}") from None
    with locked(beside(path, "lock"), given):
        output = Output(given, overwrite)
        if not overwrite:
            output.check_unused(resume)
        yield output
