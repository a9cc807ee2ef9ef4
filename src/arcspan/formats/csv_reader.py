"""CSV and TSV as records, as spreadsheets save them.

The header is the row that names the text's column. The delimiter is the one that finds it.
"""

from __future__ import annotations

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from arcspan.document import DataError
from arcspan.formats import limits
from arcspan.formats.csv_writer import WORD_HEADER
from arcspan.formats.encoding import whole_lines
from arcspan.formats.names import format_hint
from arcspan.formats.records import MissingField, Record, WordTable, field_named, find_text_field

_DELIMITERS = {"csv": ",;\t|", "tsv": "\t,;|"}
_NO_DELIMITER = "\x1f"  # a table of one column need not quote its commas
_WORD_TABLE = WORD_HEADER[: WORD_HEADER.index("end_char") + 1]  # how every release starts one
_HEADER_LINES = 50  # the header is looked for in this many lines
_LONGEST_HEADER = 100_000  # characters

Line = tuple[int, str]


class _Header(NamedTuple):
    line: int  # the last, if a cell holds a line break
    delimiter: str
    cells: list[str]


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _first_rows(lines: list[Line], delimiter: str) -> dict[int, list[str]]:
    """Each row by the number of its last line. A header's cell may hold a line break too."""
    texts = (text[:_LONGEST_HEADER] + "\n" for _, text in lines)
    reader, rows = csv.reader(texts, delimiter=delimiter, skipinitialspace=True), {}
    with suppress(csv.Error):  # a cell that is too long for a header
        for cells in reader:
            rows[reader.line_num] = cells
    return rows


def _is_title(above: list[list[str]], header: list[str]) -> bool:
    """Whether the rows above a header are a title. A row as wide may be the real header."""
    widest = max(map(_filled, above), default=0)
    return widest < _filled(header) or (widest == _filled(header) and not _filled(above[-1]))


def _find_header(lines: list[Line], format: str, text_field: str) -> _Header | None:
    """The header among a file's first lines; None if all are blank. Errors carry no place."""
    wanted, found, doubtful = text_field.strip().casefold(), [], []
    tables = {}
    for delimiter in _DELIMITERS[format]:
        numbered = _first_rows(lines, delimiter)
        tables[delimiter] = rows = list(numbered.values())
        for index, (line, cells) in enumerate(numbered.items()):
            named = any(cell.strip().casefold() == wanted for cell in cells)
            if named and _is_title(rows[:index], cells):
                found.append(_Header(line, delimiter, cells))
            elif named:
                doubtful.append(line)
    if found:  # a row that holds only the column's name may be a title, so a wider one wins
        return min(found, key=lambda header: (_filled(header.cells) == 1, header.line))
    if not all(any(map(_filled, rows)) for rows in tables.values()):
        return None
    beginning = "\n".join(line[:_LONGEST_HEADER] for _, line in lines)
    if hint := format_hint(beginning, format):
        raise DataError(f"is not a table{hint}")
    starts = ([cells for cells in rows if _filled(cells)][:3] for rows in tables.values())
    rows = max(starts, key=lambda rows: sum(map(len, rows)))
    likeliest = next((cells for cells in rows if _filled(cells) > 1), rows[0])
    try:
        find_text_field(likeliest, text_field, "table")
    except MissingField as error:
        if not doubtful:
            raise
        advice = f"if line {min(doubtful)} is the header, remove the rows above it"
        raise MissingField(f"{advice}; as it is, {error.problem}", remedy=error.remedy) from None
    raise DataError("cannot tell which row is the header; remove the rows above it")


def _names(cells: list[str], text_field: str) -> list[str]:
    """A distinct name for each column."""
    names = [
        cell.strip().replace("\n", " ") or f"column {number}"
        for number, cell in enumerate(cells, 1)
    ]
    if tuple(names[: len(_WORD_TABLE)]) == _WORD_TABLE:
        raise WordTable("is a table of words, which is not read back; keep parses as CoNLL-U")
    text = field_named(names, text_field)
    if text is None or names.count(text) > 1:
        raise DataError(f'several columns are called "{text_field}"; rename all but one')
    if (id := field_named(names, "id")) and id != text:
        names[names.index(id)] = "id"
    unique: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        unique[f"{name} (column {number})" if name in unique else name] = None
    return list(unique)


class _Rows:
    """The rows below a header, each with its first line."""

    def __init__(self, lines: Iterator[Line], header: _Header, padded: bool) -> None:
        self._lines, self._padded = lines, padded
        self._delimiter = header.delimiter if len(header.cells) > 1 else _NO_DELIMITER
        self._width = len(header.cells)
        self._again: deque[Line] = deque()

    def _feed(self, taken: list[Line]) -> Iterator[str]:
        size = 0
        while line := self._again.popleft() if self._again else next(self._lines, None):
            taken.append(line)
            if (size := size + len(line[1]) + 1) > limits.RECORD_CHARACTERS:
                limit = f"{limits.RECORD_CHARACTERS:,} characters"
                raise DataError(f"the row is over the limit of {limit}", line=taken[0][0])
            if size > csv.field_size_limit():
                csv.field_size_limit(limits.RECORD_CHARACTERS)
            yield line[1] + "\n"

    def _quoted(self, taken: list[Line]) -> list[str] | None:
        """The next row; None if its quotation marks are not those of CSV."""
        limit = csv.field_size_limit()  # the whole process shares it
        reader = csv.reader(
            self._feed(taken), delimiter=self._delimiter, skipinitialspace=self._padded, strict=True
        )
        try:
            return next(reader, [])
        except csv.Error:
            return None
        finally:
            csv.field_size_limit(limit)

    def _swallows_rows(self, cells: list[str], taken: list[Line]) -> bool:
        """Whether a quoted cell of TSV is really several rows, with quotation marks in their text.

        Many programs write TSV without quoting.
        """
        if self._delimiter != "\t" or not any("\n" in cell and "\t" in cell for cell in cells):
            return False
        widths = {line.count("\t") + 1 for _, line in taken if line}
        return len(cells) != self._width or widths == {self._width}

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        while True:
            taken: list[Line] = []
            cells = self._quoted(taken)
            if not taken:
                return
            number, first = taken[0]
            if cells is None and self._delimiter not in ("\t", _NO_DELIMITER):
                cause = 'a quoted cell of this row is not closed, or holds a " that is not doubled'
                raise DataError(cause, line=number)
            if cells is None or self._swallows_rows(cells, taken):
                self._again.extendleft(reversed(taken[1:]))
                cells = first.split(self._delimiter)
            yield number, cells


def _records(lines: Iterator[Line], format: str, text_field: str) -> Iterator[Record | DataError]:
    first = list(islice(lines, _HEADER_LINES))
    if (header := _find_header(first, format, text_field)) is None:
        if any(text.strip() for _, text in lines):
            raise DataError(f"there is no header in the first {_HEADER_LINES} lines")
        return
    names = _names(header.cells, text_field)
    needed = names.index(find_text_field(names, text_field)) + 1
    padded = f"{header.delimiter} " in first[header.line - 1][1]
    count = 0
    for line, cells in _Rows(chain(first[header.line :], lines), header, padded):
        if not _filled(cells) or (len(names) > 1 and cells == header.cells):  # a repeated header
            continue
        count += 1
        if len(cells) < needed or _filled(cells[len(header.cells) :]):
            yield DataError(
                f"the row has {len(cells)} cell(s) and the header {len(names)}; a cell with "
                f"{header.delimiter!r} or a line break in it must stand in double quotes",
                line=line,
            )
            continue
        columns = zip(names, header.cells, chain(cells, [""] * len(names)), strict=False)
        fields = {name: cell for name, title, cell in columns if cell or title.strip()}
        yield Record(fields, count, line)


def scan_table(
    chunks: Iterable[str], format: str, source: str, text_field: str
) -> Iterator[Record | DataError]:
    """Yield each row that is not blank, or the fault found instead."""
    lines = whole_lines(chunks, limits.RECORD_CHARACTERS, source)
    try:
        for item in _records(lines, format, text_field):
            yield item.at(source, item.line) if isinstance(item, DataError) else item
    except DataError as error:
        raise error.at(source, error.line) from None
