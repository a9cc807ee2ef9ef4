"""Notes on outputs that look like a user's own files, so that a rerun may replace them.

A note lies in the user's cache, under a hash of the file's path, size and time of change. It is
lost when the file is edited or moved, and the file is then protected like any other.
"""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from arcspan.formats.files import cache_folder
from arcspan.formats.names import FilePath

MOST_NOTES = 2000


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def version(path: FilePath) -> str | None:
    """What changes whenever the file does; None if there is no file."""
    with suppress(OSError, ValueError):
        status = Path(path).stat()
        return digest((os.path.realpath(path), status.st_ino, status.st_size, status.st_mtime_ns))
    return None


def recall(path: FilePath) -> list[str]:
    with suppress(OSError, RuntimeError):  # there may be no home folder
        return (cache_folder() / "outputs" / str(version(path))).read_text("ascii").split()
    return []


def remember(path: FilePath, *words: str) -> None:
    with suppress(OSError, RuntimeError):
        folder = cache_folder() / "outputs"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / str(version(path))).write_text(" ".join(words), "ascii")
        if len(notes := list(folder.iterdir())) > MOST_NOTES:
            for note in sorted(notes, key=os.path.getmtime)[: MOST_NOTES // 2]:
                note.unlink()
