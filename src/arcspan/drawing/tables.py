"""Paragraphs and small tables, as HTML and as figures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from arcspan.drawing.canvas import (
    CAPTION_ROW,
    CAPTION_SIZE,
    FAINT,
    PLAIN,
    Canvas,
    Figure,
    caption,
)
from arcspan.drawing.lettering import escape, text_width

_COLUMN_GAP, _TABLE_GAP = 12, 10
_TITLE = PLAIN._replace(bold=True)


class Links(NamedTuple):
    """The numbers of some sentences, each with whether the page draws it."""

    numbers: Sequence[tuple[int, bool]]

    def __str__(self) -> str:
        return ", ".join(str(number) for number, _ in self.numbers)


class Table(NamedTuple):
    """`numeric` holds the columns that are aligned on the right."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str | Links]]
    numeric: tuple[int, ...] = ()


class Heading(NamedTuple):
    text: str


Block = str | Heading | list[Table]  # a string is a paragraph, and tables stand side by side


def blocks_html(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, str):
            yield f"<p>{escape(block)}</p>\n"
        elif isinstance(block, Heading):
            yield f"<h2>{escape(block.text)}</h2>\n"
        else:
            yield f'<div class="tables">\n{"".join(map(_table_html, block))}</div>\n'


def _table_html(table: Table) -> str:
    def row(tag: str, cells: Sequence[str | Links]) -> str:
        styles = (' class="n"' * (column in table.numeric) for column in range(len(cells)))
        parts = (f"<{tag}{a}>{_cell_html(b)}</{tag}>" for a, b in zip(styles, cells, strict=True))
        return f"<tr>{''.join(parts)}</tr>\n"

    rows = "".join([row("th", table.headings), *(row("td", cells) for cells in table.rows)])
    return f"<table><caption>{escape(table.title)}</caption>\n{rows}</table>\n"


def _cell_html(cell: str | Links) -> str:
    if isinstance(cell, str):
        return escape(cell)
    return ", ".join(f'<a href="#s{n}">{n}</a>' if drawn else str(n) for n, drawn in cell.numbers)


def blocks_figures(blocks: Iterable[Block], width: int) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, str):
            yield caption(block, PLAIN, width)
        elif isinstance(block, Heading):
            yield caption(block.text, _TITLE, width)
        else:
            yield from _side_by_side(map(_table_figure, block), width)


def _table_figure(table: Table) -> Figure:
    rows = [[str(cell) for cell in cells] for cells in (table.headings, *table.rows)]
    widths = [max(text_width(x, CAPTION_SIZE) for x in cells) for cells in zip(*rows, strict=True)]
    lefts = list(accumulate((width + _COLUMN_GAP for width in widths), initial=0.0))
    whole = max(lefts[-1] - _COLUMN_GAP, text_width(table.title, CAPTION_SIZE, bold=True))
    canvas = Canvas(whole + _TABLE_GAP, CAPTION_ROW * len(rows) + 10)
    canvas.text(0, 10, table.title, CAPTION_SIZE, _TITLE, "start")
    for number, cells in enumerate(rows, 1):
        for column, text in enumerate(cells):
            right = column in table.numeric
            x, anchor = lefts[column] + widths[column] * right, "end" if right else "start"
            pen = FAINT if number == 1 else PLAIN
            canvas.text(x, 10 + CAPTION_ROW * number, text, CAPTION_SIZE, pen, anchor)
    return canvas.figure()


def _side_by_side(figures: Iterable[Figure], width: float) -> Iterator[Figure]:
    """Rows of figures, each with as many as fit."""
    row = Figure(0, 0, "")
    for figure in figures:
        if row.width and row.width + figure.width > width:
            yield row
            row = Figure(0, 0, "")
        body = row.body + figure.lowered(0, row.width)
        row = Figure(row.width + figure.width, max(row.height, figure.height), body)
    yield row
