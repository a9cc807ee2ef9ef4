"""Reading a file of named patterns, and of measures that are computed from their counts."""

from __future__ import annotations

import re
from typing import NamedTuple

from arcspan.document import DataError, UsageError
from arcspan.document.errors import excerpt
from arcspan.formats.reading import numbered_lines
from arcspan.patterns.pattern import Pattern
from arcspan.patterns.tables.formulas import Formula
from arcspan.system.paths import FilePath, source_name

SIZES = ("words", "sentences")  # known without a pattern, unless the file has one of that name
# A name ends at a tab if there is one, and else at a space or at the = of a formula.
_LINE = re.compile(r"([^\t=]+(?=\t)|[^\s=]+)\s*(.*)", re.DOTALL)
# Quotes around more than one label are a spreadsheet's or a shell's, and not Tregex's.
_QUOTED = re.compile(r'"((?:[^"]|"")+)"|\'([^\']+)\'')
_NO_LABEL = re.compile(r'[\s<>{@/"].|.[\s<>$"]|=\w')
# Any word is a Tregex pattern, so a title of two words would pass for a name and a pattern.
_WORD = re.compile(r"\(?[^\W_][\w'’-]*\)?")


class PatternFile(NamedTuple):
    """`columns` are the names in the file's order. The patterns of one name add up."""

    columns: list[str]
    patterns: list[tuple[str, Pattern]]
    measures: dict[str, Formula]


def read_pattern_file(path: FilePath, encoding: str | None = None) -> PatternFile:
    source, file = source_name(path), PatternFile([], [], {})
    lines: dict[str, int] = {}
    for number, line in numbered_lines(path, encoding):
        if not (line := line.strip()) or line.startswith(("#", '"#')):
            continue
        if not file.columns and line.lower().replace('"', "").split() == ["name", "pattern"]:
            continue
        try:
            name, definition = _split(line)
            _define(file, name, definition)
        except UsageError as error:
            raise DataError(str(error), source, number) from None
        lines[name] = number
    if not file.patterns:
        raise DataError("holds no pattern; a line is a name, a tab and a pattern", source)
    known = {*SIZES, *(name for name, _ in file.patterns)}
    for name, formula in file.measures.items():
        if unknown := [each for each in formula.names if each not in known]:
            cause = f"{excerpt(unknown[0])} is no pattern's name, and no measure above this line"
            raise DataError(cause, source, lines[name])
        known.add(name)
    return file


def _split(line: str) -> tuple[str, str]:
    found = _LINE.fullmatch(line)
    if not found or not found[2]:
        raise UsageError("a line is a name, a tab and a pattern, or NAME = FORMULA")
    name, definition = found[1].strip(), found[2]
    if "\t" not in line and _WORD.fullmatch(definition) and not definition.isupper():
        raise UsageError(
            f"{excerpt(line)} looks like a title, which needs a # before it; to count the word "
            f"{excerpt(definition)}, put a tab before that"
        )
    if quoted := _QUOTED.fullmatch(definition):
        inside = quoted[2] or quoted[1].replace('""', '"')
        definition = inside if name.startswith('"') or _NO_LABEL.search(inside) else definition
    return name.strip('"'), definition


def _define(file: PatternFile, name: str, definition: str) -> None:
    is_measure = definition.startswith("=")
    if name == "file" or (is_measure and name in SIZES):
        raise UsageError(f"the table has a column {name} of its own; choose another name")
    if name in file.measures or (is_measure and name in file.columns):
        raise UsageError(f"{excerpt(name)} is defined above; only patterns may share a name")
    if is_measure:
        file.measures[name] = Formula(definition[1:])
    else:
        file.patterns.append((name, Pattern(definition)))
    if name not in file.columns:
        file.columns.append(name)
