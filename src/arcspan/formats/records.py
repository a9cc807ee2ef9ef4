"""A user's record, from JSON or a table: a text to parse, an id, and other fields."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from arcspan.document import DataError, Document, Sentence, UsageError
from arcspan.document.errors import excerpt
from arcspan.document.sentence import comment_key
from arcspan.formats import limits
from arcspan.formats.long_documents import text_parts
from arcspan.formats.options import ReadOptions
from arcspan.formats.safe_text import one_line

RECORD_FORMATS = ("jsonl", "json", "csv", "tsv", "parquet")
_ITEM_BYTES = 32  # what a number in a list takes in Python
_BYTES_PER_CHARACTER = 100  # about what a parsed document takes
_KINDS = {
    type(None): "null",
    bool: "true or false",
    int: "a number",
    float: "a number",
    list: "an array",
    dict: "an object",
}


class Record(NamedTuple):
    """The fields of one record. It starts at `line`, and `number` is its id if it has none."""

    fields: dict[str, Any]
    number: int
    line: int


class MissingField(DataError):
    """A record or a table without the field that should hold the text."""


class WordTable(DataError):
    """A table that arcspan wrote, whose rows are words and not records."""


class Row(dict[str, Any]):
    """A record from a table. It remembers its columns' Arrow types, for when it is written."""

    types: Mapping[str, Any]

    @classmethod
    def like(cls, record: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
        """`values` as a `Row` with the types of `record`, if that is one."""
        return cls.of(values, record.types) if isinstance(record, cls) else values

    @classmethod
    def of(cls, values: dict[str, Any], types: Mapping[str, Any]) -> Row:
        row = cls(values)
        row.types = types
        return row

    def copy(self) -> Row:
        return self.of(self, self.types)


def cost(document: Document) -> int:
    """The memory that a document takes once it is parsed, in characters of text.

    Its record counts too, since a field may be as large as an image.
    """
    size, pending = 0, list(document.record.values())
    while pending and size < limits.RECORD_CHARACTERS:  # a Python record may contain itself
        value = pending.pop()
        if isinstance(value, str | bytes):
            size += len(value)
        elif isinstance(value, dict | list | tuple):
            size += _ITEM_BYTES * len(value)
            pending += value.values() if isinstance(value, dict) else value
    return limits.DOCUMENT_COST + len(document.text) + size // _BYTES_PER_CHARACTER


def refuse_table(inputs: object) -> None:
    """Iterating over a mapping or a data frame would give its keys, or its columns."""
    if isinstance(inputs, Mapping) or hasattr(type(inputs), "columns"):
        remedy = (
            "its values()" if isinstance(inputs, Mapping) else 'a column, such as table["text"]'
        )
        raise UsageError(f"pipe takes texts, not a {type(inputs).__name__}: pass {remedy}")


def field_named(names: Collection[str], wanted: str) -> str | None:
    """`wanted`, or else the one name that differs from it only in letter case and outer spaces."""
    if wanted in names:
        return wanted
    alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def find_text_field(names: Collection[str], text_field: str, holder: str = "record") -> str:
    if (name := field_named(names, text_field)) is None:
        fields = ", ".join(map(excerpt, list(names)[:10])) or "none"
        cause = f'the {holder} has no "{text_field}" field; its fields are: {fields}'
        raise MissingField(cause, remedy="; --text-field names the one to parse")
    return name


@contextmanager
def text_field_fixed(remedy: str) -> Iterator[None]:
    """Give a `MissingField` another remedy, for a command that has no `--text-field`."""
    try:
        yield
    except MissingField as error:
        raise DataError(f"{error.problem}; {remedy}", error.source, error.line) from None


def record_documents(
    record: dict[str, Any], number: int | None, source: str | None, options: ReadOptions
) -> Iterator[Document]:
    """A record as a document, in parts if it is long. Errors carry no line.

    `number` gives the record an id if it has none.
    """
    field = find_text_field(record, options.text_field)
    text, id = record[field], record.get("id")
    if isinstance(text, bytes):  # Hive and Impala do not mark their strings as such
        try:
            text = text.decode()
        except UnicodeDecodeError:
            raise DataError(f'the "{field}" field is binary, and not UTF-8') from None
    if not isinstance(text, str):
        kind = _KINDS.get(type(text), f"of the type {type(text).__name__}")
        raise DataError(f'the "{field}" field is {kind}, not a string')
    if id is None or id == "":
        id = None if number is None else f"{options.id_prefix}{number}"
    elif type(id) in _KINDS:
        id = json.dumps(id, default=str)
    elif not isinstance(id, str):
        id = id.hex() if isinstance(id, bytes) else str(id)
    others = {name: each for name, each in record.items() if name not in ("id", field)}
    return text_parts([text], options.shrink, id=id, record=Row.like(record, others), source=source)


def spelled_field(value: Any) -> str:
    """The value of a field as text: a string as it is, and anything else as JSON."""
    import msgspec

    try:
        plain = msgspec.to_builtins(value)
        return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        return str(value)


def _with_comments(sentence: Sentence, added: list[str]) -> Sentence:
    old = sentence.comments
    keys = list(map(comment_key, old))
    place = int(sentence.starts("newdoc") and keys[0].startswith("newdoc"))
    added = [comment for comment in added if comment_key(comment) not in keys]
    return replace(sentence, comments=[*old[:place], *added, *old[place:]])


def with_record_comments(document: Document) -> Document:
    """For CoNLL-U: the record's fields as `# meta::` comments of the document's first sentence."""
    if not document.record or document.part or not document.sentences:
        return document
    fields = document.record.items()
    added = [one_line(f"# meta::{name} = {spelled_field(x)}").rstrip() for name, x in fields]
    first = _with_comments(document.sentences[0], added)
    if ranked := first.alternatives:
        first.alternatives = [_with_comments(ranked[0], added), *ranked[1:]]
    return replace(document, sentences=[first, *document.sentences[1:]])
