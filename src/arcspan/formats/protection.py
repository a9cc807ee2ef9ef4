"""The one check of outputs: what arcspan refuses to replace unless it is told to overwrite."""

from __future__ import annotations

import json
import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from arcspan.document import UsageError
from arcspan.formats.names import FilePath, is_standard

MODEL_MANIFEST = "model.json"
_MODEL_EXTRAS = (MODEL_MANIFEST, "README.md", "learning-curves.svg")  # they have no checksum


def refusal(path: FilePath, cause: str) -> UsageError:
    return UsageError(f"{os.fspath(path)} {cause}; name another output, or pass --overwrite")


def identity(path: FilePath) -> tuple[int, int] | None:
    """What all the names of a file share. For "-", that of a file redirected to standard input."""
    with suppress(OSError, ValueError, AttributeError):  # standard input may be closed or replaced
        status = os.fstat(sys.stdin.fileno()) if is_standard(path) else Path(path).stat()
        return status.st_dev, status.st_ino
    return None


def is_write_protected(path: FilePath) -> bool:
    """Root may write to anything, so the mode counts too."""
    named = Path(path)
    return named.exists() and not (named.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK))


def _is_model_part(path: FilePath) -> bool:
    for file in (Path(path), Path(os.path.realpath(path))):
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            manifest = json.loads(file.with_name(MODEL_MANIFEST).read_bytes())
            if manifest["family"] and file.name in (*_MODEL_EXTRAS, *manifest["checksums"]):
                return True
    return False


def check_replaceable(path: FilePath, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse an existing file or folder that is an input, a part of a model or write-protected."""
    if (own := identity(path)) is None:
        return
    if own in map(identity, inputs):
        raise refusal(path, "is an input, and would be lost")
    if _is_model_part(path):
        raise refusal(path, "is part of a model, which would be lost")
    if is_write_protected(path):
        raise refusal(path, "is write-protected")
