"""JSON Lines: each line is a saved document, or a user's record with a text to parse."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from arcspan.document import DataError, Document
from arcspan.formats import limits
from arcspan.formats.decoding import EncodingError, bad_byte, split_lines, too_long
from arcspan.formats.names import format_hint
from arcspan.formats.output import Options
from arcspan.formats.records import Record
from arcspan.formats.saved import save_document
from arcspan.formats.values import excerpt

# JSON allows these unescaped, but they end a line for some programs, or cannot be UTF-8.
_TO_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_TOO_DEEP = f"the record is nested past the limit of {limits.RECORD_DEPTH} levels"


def scan_jsonl(chunks: Iterable[str], source: str) -> Iterator[Record | DataError]:
    """Yield the object on each line, or the fault found instead."""
    limit, refused = limits.RECORD_CHARACTERS, 0
    for number, line in split_lines(chunks, limit + 1):
        if not line or line.isspace() or number == refused:
            continue
        try:
            if len(line) > limit:
                raise DataError(too_long(limit))
            if not line.isascii() and (byte := _ESCAPED_BYTE.search(line)):
                raise EncodingError(bad_byte(ord(byte[0]) & 0xFF, "utf-8"))
            yield Record(_decode(line), number, number)
        except DataError as error:
            refused = number
            yield error.at(source, number)


def _decode(line: str) -> dict[str, Any]:
    if line.lstrip().startswith("["):
        raise DataError(
            "this is a JSON array, but JSON Lines has one object on each line; "
            "use --from json or name the file *.json"
        )
    try:
        with within_limits():
            data = json.loads(line)
    except json.JSONDecodeError as error:
        hint = format_hint(line, "jsonl") or "; each line must hold one whole object"
        raise DataError(syntax_fault(error, error.colno) + hint) from None
    return checked_object(data, line)


def syntax_fault(error: json.JSONDecodeError, column: int) -> str:
    return f"not valid JSON ({error.msg.removesuffix(' at')} at column {column})"


@contextmanager
def within_limits() -> Iterator[None]:
    """Name the valid JSON that Python refuses to decode."""
    try:
        yield
    except json.JSONDecodeError:
        raise
    except RecursionError:
        raise DataError(_TOO_DEEP) from None
    except ValueError:
        raise DataError("a number in the record has too many digits") from None


def checked_object(data: Any, text: str) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise DataError(f'expected an object such as {{"text": "..."}}, found {excerpt(text)}')
    _check_depth(data.get("record") if "arcspan" in data else data)
    return data


def _check_depth(record: Any) -> None:
    level = [record]
    for _ in range(limits.RECORD_DEPTH + 1):
        level = [value for value in level if isinstance(value, dict | list)]
        if not level:
            return
        level = [item for each in level for item in (each.values() if type(each) is dict else each)]
    raise DataError(_TOO_DEEP)


def _exact(record: dict[str, Any]) -> Any:
    """msgspec would write NaN and the infinities as null. Python's `json` spells them out."""
    if b"null" not in msgspec.json.encode(record):
        return record
    plain = msgspec.to_builtins(record, str_keys=True)
    return msgspec.Raw(json.dumps(plain, ensure_ascii=False, separators=(",", ":")).encode())


def _encode(document: Document) -> str:
    saved = save_document(document)
    try:
        exact = msgspec.structs.replace(saved, record=_exact(saved.record))
        return msgspec.json.encode(exact).decode()
    except UnicodeEncodeError:  # a lone surrogate, which only the slower encoder takes
        plain = msgspec.to_builtins(msgspec.structs.replace(saved, record={}))
        return json.dumps(
            plain | {"record": saved.record}, ensure_ascii=False, separators=(",", ":")
        )


def _escaped(line: str) -> str:
    return _TO_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def encode_record(record: dict[str, Any]) -> str:
    """A line of JSON Lines, with its end."""
    return _escaped(json.dumps(record, ensure_ascii=False)) + "\n"


def write_jsonl(documents: Iterable[Document], options: Options) -> Iterator[str]:
    for document in documents:
        try:
            line = _encode(document)
        except (TypeError, ValueError, RecursionError) as error:
            raise DataError(f"the document is not JSON data: {error}", document.source) from None
        line = _escaped(line)
        if len(line) > limits.RECORD_CHARACTERS:
            raise DataError(
                f"the document would be over the limit of {limits.RECORD_CHARACTERS:,} characters "
                "for a line; parse it in parts, as `arcspan.read` gives them, "
                "or ask for fewer parses of each sentence",
                document.source,
            )
        yield line + "\n"
