"""CSV and TSV for spreadsheets: safe cells, and a table with a row for each word."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from arcspan.document import Document, Word
from arcspan.document.columns import WORD_FIELDS
from arcspan.document.ranking import repeated
from arcspan.drawing.cells import neutralise
from arcspan.formats.conllu_writer import normalise_for_rows
from arcspan.formats.options import WriteOptions
from arcspan.formats.safe_text import one_line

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


def _values(word: Word, start_char: int) -> Iterable[object]:
    values = {name: getattr(word, name) for name in WORD_FIELDS}
    if word.start_char is not None:
        values["start_char"] += start_char
        values["end_char"] += start_char
    if word.confidence is not None:
        values["confidence"] = f"{word.confidence:.3f}"
    return values.values()


def _rows(documents: Iterable[Document], format: str) -> Iterator[str]:
    """The rows without the header, which is written once even if several workers write rows."""
    for document in documents:
        yield "".join(
            row([document.id, id, *_values(word, document.start_char)], format)
            for sentence in map(normalise_for_rows, repeated(document.sentences))
            for id in [sentence.id]
            for word in sentence.words
        )


def write_csv(documents: Iterable[Document], options: WriteOptions) -> Iterator[str]:
    return _rows(documents, "csv")


def write_tsv(documents: Iterable[Document], options: WriteOptions) -> Iterator[str]:
    return _rows(documents, "tsv")
