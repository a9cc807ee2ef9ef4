"""Short texts that each stand alone: the lines of a file, or a field of its records."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

from arcspan.document import DataError, UsageError
from arcspan.formats import limits
from arcspan.formats.decoding import check_encoding, read_text, whole_lines
from arcspan.formats.names import (
    FilePath,
    apparent_format,
    detect_format,
    format_hint,
    refuse_foreign,
    refuse_markup,
    source_name,
)
from arcspan.formats.reading import scan_records
from arcspan.formats.records import RECORD_FORMATS, find_text_field
from arcspan.formats.values import strictly

TEXT_FORMATS = ("lines", "text", "tokens", "jsonl", "json", "csv", "tsv")
_FORCED = "--from lines reads it as it is"


def _check_plain(beginning: str, source: str) -> None:
    refuse_markup(beginning, source, _FORCED)
    if found := apparent_format(beginning):
        treebank = f"; this is a treebank, in the format {found}"
        hint = format_hint(beginning, "lines") if found in RECORD_FORMATS else treebank
        raise DataError(f"is not plain text{hint} ({_FORCED})", source)


def numbered_lines(
    path: FilePath, encoding: str | None = None, *, plain: bool = False
) -> Iterator[tuple[int, str]]:
    """Each line with its number, blank ones too. The last line end starts no further line.

    With `plain`, a file that begins like a structured format is refused.
    """
    check_encoding(encoding)
    chunks, source = read_text(path, encoding), source_name(path)
    beginning = next(chunks, "")
    if plain:
        _check_plain(beginning, source)
    lines = whole_lines(chain([beginning], chunks), limits.SENTENCE_CHARACTERS, source)
    held = next(lines)
    for line in lines:
        yield held
        held = line
    if held[1]:
        yield held


def numbered_records(
    path: FilePath, encoding: str | None = None, format: str = "jsonl", text_field: str = "text"
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record of a file, with the number of its line."""
    check_encoding(encoding)
    records = scan_records(read_text(path, encoding), format, source_name(path), text_field)
    return ((record.line, record.fields) for record in strictly(records))


def read_texts(
    path: FilePath, format: str | None, encoding: str | None, text_field: str
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each text, with its record; a line is a record that has only `text`."""
    if guessed := format is None:
        refuse_foreign(path, _FORCED)
    format = format or detect_format(path) or "lines"
    if format not in TEXT_FORMATS:
        choices = "lines or jsonl, json, csv or tsv"
        raise UsageError(f"this model reads {choices}, and {source_name(path)} is {format}")
    if format not in RECORD_FORMATS:
        for _, line in numbered_lines(path, encoding, plain=guessed):
            yield line, {"text": line}
        return
    for number, record in numbered_records(path, encoding, format, text_field):
        try:
            field = find_text_field(record, text_field)
            if not isinstance(record[field], str):
                raise DataError(f'the "{field}" field is not a string')
        except DataError as error:
            raise error.at(source_name(path), number) from None
        yield record[field], record
