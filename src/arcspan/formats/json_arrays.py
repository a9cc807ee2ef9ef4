"""A JSON file as records: the items of an array, or objects one after another. It is streamed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from arcspan.document import DataError
from arcspan.formats import limits
from arcspan.formats.jsonl import checked_object, syntax_fault, within_limits
from arcspan.formats.records import Record, field_named

_SPACE = re.compile(r"[ \t\n]*")
_DECODER = json.JSONDecoder()
_LOOKAHEAD = 2  # a number is whole only if more follows it than the "e+" of an exponent


class _Values:
    """The JSON values in a stream of text. `line` is that of the next character."""

    def __init__(self, chunks: Iterable[str]) -> None:
        self._chunks = iter(chunks)
        self._text, self._position = "", 0
        self.line, self._column = 1, 1

    def _read_more(self) -> bool:
        """Double what is held, so that a long value is decoded only a few times."""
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
                with within_limits():
                    value, end = _DECODER.raw_decode(self._text, self._position)
                if end + _LOOKAHEAD < len(self._text) or not self._read_more():
                    return value, self._advance(end)
            except json.JSONDecodeError as error:
                over = len(self._text) - self._position > limits.RECORD_CHARACTERS
                if over or not self._read_more():
                    self._advance(error.pos)
                    limit = f", within the limit of {limits.RECORD_CHARACTERS:,} characters"
                    raise DataError(syntax_fault(error, self._column) + limit * over) from None


def _items(values: _Values) -> Iterator[tuple[int, Any, str]]:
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
    values = _Values(chunks)
    try:
        for number, (line, value, text) in enumerate(_items(values), 1):
            try:
                fields = checked_object({text_field: value} if type(value) is str else value, text)
            except DataError as error:
                yield error.at(source, line)
                continue
            if (id := field_named(fields, "id")) and id != field_named(fields, text_field):
                fields["id"] = fields.pop(id)
            yield Record(fields, number, line)
    except DataError as error:
        raise error if error.source else error.at(source, values.line) from None
