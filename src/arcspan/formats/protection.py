"""The one check of outputs: what arcspan refuses to replace unless it is told to overwrite.

Some of arcspan's outputs look like a user's own files. So that a rerun may replace them, a note in
the user's cache records who wrote each. The note is named by a hash of the file's path, size and
time of change, so a file that was edited or moved is protected like any other.
"""

from __future__ import annotations

import hashlib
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
from arcspan.formats.encoding import read_text
from arcspan.formats.names import TREEBANK_FORMATS, apparent_format, detect_format, output_kind
from arcspan.formats.reading import TEXT_FORMATS
from arcspan.system.files import cache_folder, is_stream
from arcspan.system.paths import FilePath, is_standard, refuse_url, source_name

MOST_NOTES = 2000
MODEL_MANIFEST = "model.json"
_MODEL_EXTRAS = (MODEL_MANIFEST, "README.md", "learning-curves.svg")  # not in its checksums
_SAVED_PARSE = re.compile(r'\s*\{\s*"arcspan"|doc_id[,\t]sent_id[,\t]')


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def _file_version(path: FilePath) -> str | None:
    """A hash that changes whenever the file does; None if there is no file."""
    with suppress(OSError, ValueError):
        status = Path(path).stat()
        return _digest((os.path.realpath(path), status.st_ino, status.st_size, status.st_mtime_ns))
    return None


def _read_note(path: FilePath) -> list[str]:
    with suppress(OSError, RuntimeError):  # there may be no home folder
        return (cache_folder() / "outputs" / str(_file_version(path))).read_text("ascii").split()
    return []


def _write_note(path: FilePath, *words: str) -> None:
    with suppress(OSError, RuntimeError):
        folder = cache_folder() / "outputs"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / str(_file_version(path))).write_text(" ".join(words), "ascii")
        if len(notes := list(folder.iterdir())) > MOST_NOTES:
            for note in sorted(notes, key=os.path.getmtime)[: MOST_NOTES // 2]:
                note.unlink()


def refusal(path: FilePath, cause: str) -> UsageError:
    return UsageError(f"{os.fspath(path)} {cause}; name another output, or pass --overwrite")


def identity(path: FilePath) -> tuple[int, int] | None:
    """A file's device and inode; for "-", those of standard input. None if there is no file."""
    with suppress(OSError, ValueError, AttributeError):  # standard input may be closed or replaced
        status = os.fstat(sys.stdin.fileno()) if is_standard(path) else Path(path).stat()
        return status.st_dev, status.st_ino
    return None


def is_write_protected(path: FilePath) -> bool:
    """A file without its owner's write permission counts, though root could write to it."""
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
    if format not in TEXT_FORMATS and (format or output_kind(path)):
        return False
    try:
        beginning = next(read_text(path), "")
    except DataError:
        return True
    if not beginning or _SAVED_PARSE.match(beginning):
        return False
    if format == "jsonl":
        return beginning.lstrip().startswith(("{", "["))
    return apparent_format(beginning) not in TREEBANK_FORMATS


def _lies_in(path: FilePath, folders: Iterable[FilePath]) -> bool:
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(os.path.realpath(folder)) for folder in folders)


def _without_redirection(named: Sequence[FilePath], files: Sequence[str]) -> list[str]:
    """The files to read while writing to standard output, which must not be one of them.

    The empty file that the shell makes for `> folder/new` is left out. Any other is refused.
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

    This refuses what `check_replaceable` refuses. It also refuses a file of raw text and, with a
    `doubt` (the reason why the output may have been meant as an input), any existing file. Those
    two refusals do not apply to an unedited output of the same `writer`, or when the block
    `resaves` the file's own documents.

    An earlier output of the same run that lies in an input folder is left out of the files.
    """
    refuse_url(path)
    if is_standard(path):
        yield _without_redirection(named, files)
        return
    if is_stream(path) or os.path.isdir(path):  # noqa: PTH112 (Path's can raise)
        yield list(files)
        return
    run = _digest((writer, list(map(os.path.realpath, named))))
    version, is_input = _file_version(path), False
    if version:
        note, own = _read_note(path), identity(path)
        if run in note:
            given = set(named)
            files = [file for file in files if file in given or identity(file) != own]
        is_input = own in map(identity, [*named, *files, *others])
        is_input |= _lies_in(path, others) and _is_model_part(path)
    if version and not overwrite:
        check_replaceable(path, is_input=is_input)
        if not resaves and _digest(writer) not in note:
            if _holds_raw_text(path):
                raise refusal(path, f"holds raw text, which would be lost{doubt or ''}")
            if doubt:
                raise refusal(path, f"would be lost{doubt}")
    yield list(files)
    written = _file_version(path) not in (version, None) and not (is_input or resaves)
    if written and (doubt or _lies_in(path, named) or _holds_raw_text(path)):
        _write_note(path, _digest(writer), run)
