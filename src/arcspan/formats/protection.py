"""The one check of outputs: what arcspan refuses to replace unless it is told to overwrite."""

from __future__ import annotations

import json
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from arcspan.document import DataError, UsageError
from arcspan.formats import history
from arcspan.formats.decoding import read_text
from arcspan.formats.files import is_stream
from arcspan.formats.names import (
    FilePath,
    apparent_format,
    detect_format,
    is_standard,
    output_kind,
    refuse_url,
    source_name,
)

MODEL_MANIFEST = "model.json"
_MODEL_EXTRAS = (MODEL_MANIFEST, "README.md", "learning-curves.svg")  # they have no checksum
_TEXT_FORMATS = ("text", "lines", "tokens", "jsonl", "json", "csv", "tsv")
_SAVED_PARSE = re.compile(r'\s*\{\s*"arcspan"|doc_id[,\t]sent_id[,\t]')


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


def check_replaceable(path: FilePath, *, is_input: bool = False) -> None:
    """Refuse an existing file or folder that is an input, a part of a model or write-protected."""
    if identity(path) is None:
        return
    if is_input:
        raise refusal(path, "is an input, and would be lost")
    if _is_model_part(path):
        raise refusal(path, "is part of a model, which would be lost")
    if is_write_protected(path):
        raise refusal(path, "is write-protected")


def _holds_raw_text(path: FilePath) -> bool:
    """Whether arcspan would read the file as text to parse, or as records of such text."""
    format = detect_format(os.path.realpath(path)) or detect_format(path)
    if format == "parquet" and find_spec("pyarrow"):
        from arcspan.formats.parquet import holds_records

        return holds_records(path)
    if format not in _TEXT_FORMATS and (format or output_kind(path)):
        return False
    try:
        beginning = next(read_text(path), "")
    except DataError:
        return True
    if not beginning or _SAVED_PARSE.match(beginning):
        return False
    if format == "jsonl":
        return beginning.lstrip().startswith(("{", "["))
    return apparent_format(beginning) not in ("conllu", "trees")


def _lies_in(path: FilePath, folders: Iterable[FilePath]) -> bool:
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(os.path.realpath(folder)) for folder in folders)


def _without_redirection(named: Sequence[FilePath], files: Sequence[str]) -> list[str]:
    """The files to read while writing to standard output, which would feed on itself.

    The empty file that the shell makes for `> folder/new` is left out of its folder.
    """
    try:
        status = os.fstat(sys.stdout.fileno())
    except (OSError, ValueError, AttributeError):  # it may be closed or replaced
        return list(files)
    if not stat.S_ISREG(status.st_mode):
        return list(files)
    same = [file for file in files if identity(file) == (status.st_dev, status.st_ino)]
    if same and (status.st_size or same[0] in named):
        raise UsageError(f"{source_name(same[0])} is both an input and standard output")
    return [file for file in files if file not in same]


@contextmanager
def guarded(
    path: FilePath,
    writer: str,
    *,
    overwrite: bool,
    named: Sequence[FilePath] = (),
    files: Sequence[str] = (),
    others: Sequence[FilePath] = (),
    doubt: str | None = None,
    resaves: bool = False,
) -> Iterator[list[str]]:
    """Check an output file before the block writes it, and give the `files` to read.

    `named` holds the inputs as the user named them, `files` what they stand for, and `others` what
    else is read, such as a model.

    Besides what `check_replaceable` refuses, raw text is refused, and any file if `doubt` gives a
    reason to think that it was meant as an input. Neither holds for an unedited output of the same
    `writer`, or if the block `resaves` the documents that it read from the file. An output that was
    made from the same inputs is not read when it lies in an input folder.
    """
    refuse_url(path)
    if is_standard(path):
        yield _without_redirection(named, files)
        return
    if is_stream(path) or os.path.isdir(path):  # noqa: PTH112 (Path's can raise)
        yield list(files)
        return
    run = history.digest((writer, list(map(os.path.realpath, named))))
    before, is_input = history.version(path), False
    if before:
        earlier, own = history.recall(path), identity(path)
        if run in earlier:
            given = set(named)
            files = [file for file in files if file in given or identity(file) != own]
        is_input = own in map(identity, [*named, *files, *others])
        is_input |= _lies_in(path, others) and _is_model_part(path)
    if before and not overwrite:
        check_replaceable(path, is_input=is_input)
        if not resaves and history.digest(writer) not in earlier:
            if _holds_raw_text(path):
                raise refusal(path, f"holds raw text, which would be lost{doubt or ''}")
            if doubt:
                raise refusal(path, f"would be lost{doubt}")
    yield list(files)
    written = history.version(path) not in (before, None) and not (is_input or resaves)
    if written and (doubt or _lies_in(path, named) or _holds_raw_text(path)):
        history.remember(path, history.digest(writer), run)
