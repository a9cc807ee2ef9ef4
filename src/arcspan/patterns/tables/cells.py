"""The cells and the column names of tables."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable

from arcspan.formats.csv_writer import DELIMITERS, cell
from arcspan.formats.records import spelled_field

FIELD_PREFIX = "record."
_NEGATIVE = re.compile(r"-[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


def field_text(value: object) -> str:
    return "" if value is None else spelled_field(value)


def value_cell(text: str, format: str) -> str:
    """A safe cell in which a negative number stays a number."""
    return text if _NEGATIVE.fullmatch(text) else cell(text, DELIMITERS[format])


def value_row(values: Iterable[object], format: str) -> str:
    return DELIMITERS[format].join(value_cell(str(value), format) for value in values) + "\n"


def field_column(name: str, taken: Container[str]) -> str:
    while name in taken:
        name = FIELD_PREFIX + name
    return name


def node_column(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_node"
    return name
