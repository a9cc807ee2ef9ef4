"""What a path says: standard input, a compression, an extension, or a URL."""

from __future__ import annotations

import os
import re
from pathlib import PurePath

from arcspan.document import UsageError
from arcspan.system.file_objects import FileObject

FilePath = str | os.PathLike[str]
COMPRESSIONS = ("gz", "bz2", "xz", "zst")
_URL = re.compile(r"[a-z][a-z\d+.-]+://|(?:s3a?|gcs|gs|az|abfss?|hdfs|https?|ftp|file):/", re.I)


def is_standard(path: FilePath) -> bool:
    """Whether the path is "-", which stands for standard input or output."""
    return os.fspath(path) == "-"


def compression(path: FilePath) -> str | None:
    """The compression that a file's name ends in: gz, bz2, xz or zst, in any letter case."""
    suffix = PurePath(path).suffix[1:].lower()
    return suffix if suffix in COMPRESSIONS else None


def source_name(path: FilePath) -> str:
    """The name of an input in messages."""
    return "standard input" if is_standard(path) else os.fspath(path)


def uncompressed(path: FilePath) -> PurePath:
    """The path without an ending such as `.gz`."""
    return PurePath(path).with_suffix("") if compression(path) else PurePath(path)


def extension(path: FilePath) -> str:
    """A file's extension in lower case, before any ending such as `.gz`."""
    return uncompressed(path).suffix.lower()


def refuse_url(path: FilePath) -> None:
    """Refuse an output that is a URL. `s3:/` counts too, as `pathlib` drops the second slash."""
    if not isinstance(path, FileObject) and _URL.match(os.fspath(path)):
        raise UsageError(
            f"{os.fspath(path)} is a URL, and arcspan writes only local files; "
            "name a local output, and upload it afterwards"
        )
