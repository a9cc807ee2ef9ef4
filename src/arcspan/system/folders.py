"""Finding the files below a folder."""

from __future__ import annotations

import logging
import os
from collections.abc import Container
from pathlib import Path

from arcspan.system.paths import FilePath

logger = logging.getLogger("arcspan")


def walk(
    folder: FilePath,
    *,
    without: str | None = None,
    follow: Container[str] = (),
    hidden: bool = False,
    warn: bool = True,
) -> list[str]:
    """The files below a folder in sorted order, without the subfolder `without`.

    Names that start with a dot are included only with `hidden`. A link to a folder is followed only
    if it lies directly in `folder` and is named in `follow`; with `warn`, the others are logged.
    Broken links and unreadable subfolders are listed too, so that reading them reports the fault.
    """
    top, found = os.fspath(folder), list[str]()
    skipped = without and os.path.realpath(without)

    def unlisted(error: OSError) -> None:
        if error.filename == top:
            raise error
        found.append(str(Path(error.filename)))

    def shown(names: list[str]) -> list[str]:
        return sorted(name for name in names if hidden or not name.startswith("."))

    def enters(parent: str, name: str) -> bool:
        path = Path(parent, name)
        if os.path.realpath(path) == skipped:
            return False
        if path.is_symlink() and not (parent == top and name in follow):
            if warn:
                logger.warning(f"{path}: passed over this link to a folder; name it to include it.")
            return False
        return True

    for parent, folders, names in os.walk(top, onerror=unlisted, followlinks=True):
        folders[:] = [name for name in shown(folders) if enters(parent, name)]
        for path in (str(Path(parent, name)) for name in shown(names)):
            if os.path.isfile(path) or not os.path.exists(path):  # noqa: PTH110, PTH113
                found.append(path)
    return sorted(found, key=lambda name: name.replace(os.sep, "\0"))
