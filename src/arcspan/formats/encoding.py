"""From the bytes of a file to its text and lines, all streamed."""

from __future__ import annotations

import codecs
import io
import json
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

from arcspan.document import DataError, UsageError
from arcspan.system.file_objects import FileObject
from arcspan.system.files import is_stream
from arcspan.system.paths import FilePath, compression, is_standard, source_name

BLOCK_BYTES = 1 << 16
_EXTRACT = "not plain text; extract its text first"
_NOT_TEXT = {
    b"%PDF-": f"is a PDF file, {_EXTRACT}",
    b"PK\x03\x04": f"is a zip archive or an office document, {_EXTRACT}",
    b"\xd0\xcf\x11\xe0": f"is an office document, {_EXTRACT}",
    b"{\\rtf": f"is a rich-text document, {_EXTRACT}",
    b"PAR1\x15": "is a Parquet file; use --from parquet or name it *.parquet",
}
# What `json.detect_encoding` answers for a byte-order mark. Its other answers are guesses, and are
# not used. The function is undocumented, so tests/formats/test_reading.py pins both facts.
_MARKED = {"utf-8-sig": "utf-8", "utf-16": "utf-16", "utf-32": "utf-32"}
_SEPARATE_RUN = "read this file in a separate run with --encoding"


class EncodingError(DataError):
    """A file that is not in the encoding that it was read in."""


@dataclass(slots=True)
class Meter:
    """How far a file has been read, in bytes, and a checksum of its content so far.

    A compressed file counts its packed bytes, to match its size, and a stream the unpacked ones.
    """

    bytes: int = 0
    crc: int = 0


def _opened(path: FilePath, stack: ExitStack) -> IO[bytes]:
    if isinstance(path, FileObject):
        return path.reader()
    return sys.stdin.buffer if is_standard(path) else stack.enter_context(Path(path).open("rb"))


def read_blocks(path: FilePath, meter: Meter | None = None) -> Iterator[bytes]:
    """A file's bytes, unpacked if its name or its first bytes say that it is compressed.

    A file object's name says nothing of that, since `gzip.open` keeps it. Its text comes as UTF-8.
    """
    from xopen import xopen

    if isinstance(path, FileObject) and path.takes_text:
        yield from iter(partial(path.read, BLOCK_BYTES), b"")
        return
    source, meter, streamed = source_name(path), meter or Meter(), is_stream(path)
    method = None if isinstance(path, FileObject) else compression(path)
    try:
        with ExitStack() as stack:
            raw = _opened(path, stack)
            file = xopen(raw, "rb", threads=0, format=method)
            while block := file.read(BLOCK_BYTES):
                meter.bytes = meter.bytes + len(block) if streamed else raw.tell()
                meter.crc = zlib.crc32(block, meter.crc)
                yield block
                if len(block) < BLOCK_BYTES:  # a terminal would wait for a second Ctrl-D
                    break
    except FileNotFoundError:
        raise DataError("no such file or folder", source) from None
    except (MemoryError, DataError):
        raise
    except Exception as error:  # each decompressor has classes of its own
        if isinstance(error, OSError) and error.errno:
            raise DataError(f"cannot be read: {error.strerror}", source) from None
        method = compression(path) or "compressed"
        cause = f"is not {'gzip' if method == 'gz' else method} data, or is damaged or cut short"
        raise DataError(f"{cause} ({error})", source) from None


def check_encoding(encoding: str | None) -> None:
    if encoding is not None:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise UsageError(
                f"unknown text encoding {encoding!r}; common ones are utf-8, cp1252 and utf-16-le"
            ) from None


def _refuse_binary(first: bytes, encoding: str, stated: bool, source: str) -> None:
    """Refuse a file whose first block has the signature of a binary format, or NUL characters.

    A few NULs are allowed if a mark or the user has `stated` a Unicode encoding.
    """
    for signature, cause in _NOT_TEXT.items():
        if first.startswith(signature):
            raise DataError(cause, source)
    if b"\0" not in first:
        return
    text = first.decode(encoding, "ignore")
    unicode = stated and codecs.lookup(encoding).name.startswith("utf")
    if text.count("\0") > (len(text) // 4 if unicode else 0):
        raise EncodingError(
            "holds NUL bytes, so it is binary, or UTF-16 without a byte-order mark; if it is text, "
            f"{_SEPARATE_RUN} utf-16-le, utf-16-be or utf-8",
            source,
        )


def bad_byte(byte: int, encoding: str) -> str:
    return (
        f"byte 0x{byte:02X} is not valid {encoding.upper()}; {_SEPARATE_RUN} NAME "
        "(Western text from Windows is usually cp1252), or save it as UTF-8"
    )


def read_text(
    path: FilePath, encoding: str | None = None, meter: Meter | None = None, *, escape: bool = False
) -> Iterator[str]:
    """Yield a file's text in chunks of any size, without byte-order marks and with LF line ends.

    A byte-order mark overrides `encoding`.
    With `escape`, a byte that is not UTF-8 becomes a lone surrogate, so that the caller can refuse
    just the record that holds it.
    """
    source = source_name(path)
    blocks = read_blocks(path, meter)
    first = next(blocks, b"")
    marked = _MARKED.get(json.detect_encoding(first))
    name = marked or encoding or "utf-8"
    _refuse_binary(first, name, bool(marked or encoding), source)
    errors = "surrogateescape" if escape and name == "utf-8" else "strict"
    decoder = codecs.getincrementaldecoder(name)(errors)
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line, previous = 1, "\n"
    for block in chain([first], blocks, [b""]):
        try:
            text = newlines.decode(decoder.decode(block, not block), not block)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(name, "replace")
            line += newlines.decode(before, True).count("\n")
            raise EncodingError(bad_byte(error.object[error.start], name), source, line) from None
        except UnicodeError as error:
            cause = f"is not valid {name} ({error}); check --encoding"
            raise EncodingError(cause, source) from None
        if text:
            line += text.count("\n")
            # Files that were joined with `cat` have a mark at the start of each.
            yield (previous + text).replace("\n\ufeff", "\n")[1:]
            previous = text[-1]


def split_lines(chunks: Iterable[str], longest: int) -> Iterator[tuple[int, str]]:
    """Yield `(number, line)` for the lines that `str.split("\\n")` would give.

    A line of more than `longest` characters comes in pieces of that length, under one number.
    """
    number, held, size = 1, [], 0
    for chunk in chunks:
        for start in range(0, len(chunk), longest):
            first, *others = chunk[start : start + longest].split("\n")
            held.append(first)
            size += len(first)
            if size > longest:
                line = "".join(held)
                held, size = [line[longest:]], size - longest
                yield number, line[:longest]
            if others:
                yield number, "".join(held)
                held = [others.pop()]
                size = len(held[0])
                yield from enumerate(others, number + 1)
                number += len(others) + 1
    yield number, "".join(held)


def whole_lines(chunks: Iterable[str], limit: int, source: str) -> Iterator[tuple[int, str]]:
    """Like `split_lines`, but a line of more than `limit` characters is refused."""
    for number, line in split_lines(chunks, limit + 1):
        if len(line) > limit:
            raise DataError(too_long(limit), source, number)
        yield number, line


def too_long(limit: int) -> str:
    return f"the line is over the limit of {limit:,} characters"
