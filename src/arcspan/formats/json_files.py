"""JSON Lines and JSON. Each object is a saved document, or a user's record with a text to parse.

A JSON file holds an array of them, or several one after another. It is streamed too.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from arcspan.document import DataError, Document
from arcspan.document.errors import excerpt
from arcspan.formats import limits
from arcspan.formats.encoding import EncodingError, bad_byte, split_lines, too_long
from arcspan.formats.names import format_hint
from arcspan.formats.options import WriteOptions
from arcspan.formats.records import Record, field_named
from arcspan.formats.saved import save_document

# JSON allows these unescaped, but they end a line for some programs, or cannot be UTF-8.
_TO_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_BELOW_DELETE = bytes(range(0x7F))
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_TOO_DEEP = f"the record is nested past the limit of {limits.RECORD_DEPTH} levels"
_SPACE = re.compile(r"[ \t\n]*")
_DECODER = json.JSONDecoder()
_LOOKAHEAD = 2  # a number is whole only if more follows it than the "e+" of an exponent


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
        with _within_limits():
            data = json.loads(line)
    except json.JSONDecodeError as error:
        hint = format_hint(line, "jsonl") or "; each line must hold one whole object"
        raise DataError(_syntax_fault(error, error.colno) + hint) from None
    return _checked_object(data, line)


def _syntax_fault(error: json.JSONDecodeError, column: int) -> str:
    return f"not valid JSON ({error.msg.removesuffix(' at')} at column {column})"


@contextmanager
def _within_limits() -> Iterator[None]:
    """Raise a `DataError` for valid JSON that is too deep, or has too long a number, for Python."""
    try:
        yield
    except json.JSONDecodeError:
        raise
    except RecursionError:
        raise DataError(_TOO_DEEP) from None
    except ValueError:
        raise DataError("a number in the record has too many digits") from None


def _checked_object(data: Any, text: str) -> dict[str, Any]:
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
    """The record, encoded by `json` if it may hold NaN or an infinity, which msgspec makes null."""
    if b"null" not in msgspec.json.encode(record):
        return record
    plain = msgspec.to_builtins(record, str_keys=True)
    return msgspec.Raw(json.dumps(plain, ensure_ascii=False, separators=(",", ":")).encode())


def _encode(document: Document) -> str:
    saved = save_document(document)
    try:
        exact = msgspec.structs.replace(saved, record=_exact(saved.record))
        data = msgspec.json.encode(exact)
    except UnicodeEncodeError:  # a lone surrogate, which only the slower encoder takes
        plain = msgspec.to_builtins(msgspec.structs.replace(saved, record={}))
        plain["record"] = saved.record
        return _escaped(json.dumps(plain, ensure_ascii=False, separators=(",", ":")))
    # Nearly all of a line is ASCII, and deleting that is much faster than searching it.
    rest = data.translate(None, _BELOW_DELETE).decode()
    return _escaped(data.decode()) if _TO_ESCAPE.search(rest) else data.decode()


def _escaped(line: str) -> str:
    return _TO_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def encode_record(record: dict[str, Any]) -> str:
    """A line of JSON Lines, with its end."""
    return _escaped(json.dumps(record, ensure_ascii=False)) + "\n"


def write_jsonl(documents: Iterable[Document], options: WriteOptions) -> Iterator[str]:
    for document in documents:
        try:
            line = _encode(document)
        except (TypeError, ValueError, RecursionError) as error:
            raise DataError(f"the document is not JSON data: {error}", document.source) from None
        if len(line) > limits.RECORD_CHARACTERS:
            raise DataError(
                f"the document would be over the limit of {limits.RECORD_CHARACTERS:,} characters "
                "for a line; parse it in parts, as `arcspan.read` gives them, "
                "or ask for fewer parses of each sentence",
                document.source,
            )
        yield line + "\n"


class _ValueStream:
    """The JSON values in a stream of text. `line` is that of the next character."""

    def __init__(self, chunks: Iterable[str]) -> None:
        self._chunks = iter(chunks)
        self._text, self._position = "", 0
        self.line, self._column = 1, 1

    def _read_more(self) -> bool:
        """Double the buffered text, so that a long value is decoded only a few times."""
        held, size = [self._text[self._position :]], 0
        for chunk in self._chunks:
            held.append(chunk)
            if (size := size + len(chunk)) > len(held[0]):
                break
        if size:
            self._text, self._position = "".join(held), 0
        return size > 0

    def _advance(self, end: int) -> str:
        passed, self._position = self._text[self._position : end], end
        self.line += passed.count("\n")
        self._column = len(passed) - passed.rfind("\n") + (self._column - 1) * ("\n" not in passed)
        return passed

    def peek(self) -> str:
        """The next character that is not white space; "" at the end."""
        while True:
            space = _SPACE.match(self._text, self._position)
            self._advance(space.end() if space else self._position)
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def take(self, character: str) -> bool:
        if found := self.peek() == character:
            self._advance(self._position + 1)
        return found

    def value(self) -> tuple[Any, str]:
        """The next value, and its text."""
        while True:
            try:
                with _within_limits():
                    value, end = _DECODER.raw_decode(self._text, self._position)
                if end + _LOOKAHEAD < len(self._text) or not self._read_more():
                    return value, self._advance(end)
            except json.JSONDecodeError as error:
                over = len(self._text) - self._position > limits.RECORD_CHARACTERS
                if over or not self._read_more():
                    self._advance(error.pos)
                    limit = f", within the limit of {limits.RECORD_CHARACTERS:,} characters"
                    raise DataError(_syntax_fault(error, self._column) + limit * over) from None


def _items(values: _ValueStream) -> Iterator[tuple[int, Any, str]]:
    while values.peek():
        if not values.take("["):
            yield values.line, *values.value()
            continue
        while not values.take("]"):
            yield values.line, *values.value()
            if not values.take(",") and values.peek() != "]":
                raise DataError("not valid JSON (a comma or the array's closing bracket is due)")


def scan_json(chunks: Iterable[str], source: str, text_field: str) -> Iterator[Record | DataError]:
    """Yield each record, or the fault found instead. A bare string is a record's text."""
    values = _ValueStream(chunks)
    try:
        for number, (line, value, text) in enumerate(_items(values), 1):
            try:
                fields = _checked_object({text_field: value} if type(value) is str else value, text)
            except DataError as error:
                yield error.at(source, line)
                continue
            if (id := field_named(fields, "id")) and id != field_named(fields, text_field):
                fields["id"] = fields.pop(id)
            yield Record(fields, number, line)
    except DataError as error:
        raise error if error.source else error.at(source, values.line) from None
