"""The names of formats, and what a file's name or first characters say about its format."""

from __future__ import annotations

import os
import re
from pathlib import PurePath

from arcspan.document import UsageError

FilePath = str | os.PathLike[str]

COMPRESSIONS = ("gz", "bz2", "xz", "zst")
EXTENSIONS = {
    ".conllu": "conllu",
    ".conll": "conllu",
    ".trees": "trees",
    ".tree": "trees",
    ".mrg": "trees",
    ".ptb": "trees",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".txt": "text",
    ".text": "text",
    ".lines": "lines",
    ".tokens": "tokens",
    ".pretty": "pretty",
}
_URL = re.compile(r"[a-z][a-z\d+.-]+://|(?:s3a?|gcs|gs|az|abfss?|hdfs|https?|ftp|file):/", re.I)
_SIGNS = {
    "conllu": re.compile(r"(?:#[^\n]*+\n)*+1(?:-\d+)?(?:\t[^\t\n]++){9}(?:\n|\Z)"),
    "trees": re.compile(r"\(\s*+(?:[A-Z\d][A-Z\d-]*+\s*+)?\([A-Z\d][^\s()]*+\s"),
    "jsonl": re.compile(r'(?:\[\s*+)?\{\s*+"[^"\n]*+"\s*:'),
}
_TITLES = {"conllu": "CoNLL-U", "trees": "bracketed trees", "jsonl": "JSON Lines"}


def is_standard(path: FilePath) -> bool:
    """Whether the path is "-", which stands for standard input or output."""
    return os.fspath(path) == "-"


def compression(path: FilePath) -> str | None:
    """The compression that a file's name ends in: gz, bz2, xz or zst, in any letter case."""
    suffix = PurePath(path).suffix[1:].lower()
    return suffix if suffix in COMPRESSIONS else None


def source_name(path: FilePath) -> str:
    """What messages call an input."""
    return "standard input" if is_standard(path) else os.fspath(path)


def uncompressed(path: FilePath) -> PurePath:
    """The path without an ending such as `.gz`."""
    return PurePath(path).with_suffix("") if compression(path) else PurePath(path)


def extension(path: FilePath) -> str:
    """A file's extension in lower case, before any ending such as `.gz`."""
    return uncompressed(path).suffix.lower()


def detect_format(path: FilePath) -> str | None:
    """The format that a file's extension names."""
    return EXTENSIONS.get(extension(path))


def document_id(path: FilePath) -> str | None:
    """A file's name without its extension and compression; None for standard input."""
    return None if is_standard(path) else uncompressed(path).stem


def refuse_url(path: FilePath) -> None:
    """`pathlib` drops one slash of `s3://`, so one is enough to mark a well-known scheme."""
    if _URL.match(os.fspath(path)):
        raise UsageError(
            f"{os.fspath(path)} is a URL, and arcspan writes only local files; "
            "name a local output, and upload it afterwards"
        )


def apparent_format(beginning: str) -> str | None:
    """The structured format that text starting like this is plainly in, if any."""
    beginning = beginning.lstrip()
    return next((name for name, sign in _SIGNS.items() if sign.match(beginning)), None)


def format_hint(beginning: str, given: str) -> str:
    """A clause for an error message when the text seems to be in another format; else ""."""
    name = apparent_format(beginning)
    if name is None or name == given:
        return ""
    return f"; this looks like {_TITLES[name]}: use --from {name} or name the file *.{name}"
