"""CSV and TSV for spreadsheets: safe cells, and a table with a row for each word."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import partial

from arcspan.document import Document, Sentence
from arcspan.document.columns import MISC_COLUMNS, WORD_FIELDS
from arcspan.document.ranking import repeated
from arcspan.drawing.cells import neutralise
from arcspan.formats.cache import BoundedCache
from arcspan.formats.conllu_writer import have_normal_trees, normalise_for_rows
from arcspan.formats.options import WriteOptions
from arcspan.formats.safe_text import one_line
from arcspan.formats.saved import word_columns

DELIMITERS = {"csv": ",", "tsv": "\t"}
WORD_HEADER = ("doc_id", "sent_id", *WORD_FIELDS)
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")


def cell(text: str, delimiter: str = "\t") -> str:
    """A field that a spreadsheet shows as it is: no formula, and no unclosed quotation."""
    text = neutralise(one_line(text))
    if _FORMULA.match(text):
        text = "'" + text
    if delimiter == ",":  # in much of Europe a spreadsheet splits CSV at semicolons
        text = re.sub(rf";(?={_FORMULA.pattern})", ";'", text) if ";" in text else text
    return '"' + text.replace('"', '""') + '"' if '"' in text or delimiter in text else text


def row(fields: Iterable[object], format: str) -> str:
    """A line of `csv` or `tsv`. None is an empty cell."""
    delimiter = DELIMITERS[format]
    return delimiter.join("" if x is None else cell(str(x), delimiter) for x in fields) + "\n"


def _word_cells(sentence: Sentence, start_char: int, cells: BoundedCache[str]) -> list[list[str]]:
    """A column of cells for each of `WORD_FIELDS`."""
    *columns, starts, ends, confidences = word_columns(sentence)
    table = [["" if x is None else cells[str(x)] for x in column] for column in columns]
    later = [table.pop() for _ in MISC_COLUMNS][::-1]
    table.append(_probabilities(confidences))
    table += (["" if x is None else str(start_char + x) for x in each] for each in (starts, ends))
    return [*table, *later, _probabilities(sentence.entity_confidence_column())]


def _probabilities(numbers: Iterable[float | None]) -> list[str]:
    return ["" if x is None else f"{x:.3f}" for x in numbers]


def _rows(documents: Iterable[Document], format: str) -> Iterator[str]:
    """The rows without the header, which is written once even if several workers write rows."""
    delimiter = DELIMITERS[format]
    cells = BoundedCache(partial(cell, delimiter=delimiter))
    for document in documents:
        sentences, lines = list(repeated(document.sentences)), []
        if not have_normal_trees(sentences):
            sentences = list(map(normalise_for_rows, sentences))
        for sentence in sentences:
            ids = row([document.id, sentence.id], format)[:-1] + delimiter
            words = zip(*_word_cells(sentence, document.start_char, cells), strict=True)
            lines += [f"{ids}{delimiter.join(word)}\n" for word in words]
        yield "".join(lines)


def write_csv(documents: Iterable[Document], options: WriteOptions) -> Iterator[str]:
    return _rows(documents, "csv")


def write_tsv(documents: Iterable[Document], options: WriteOptions) -> Iterator[str]:
    return _rows(documents, "tsv")
