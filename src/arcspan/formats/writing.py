"""Choosing a writer for a file."""

from __future__ import annotations

import logging
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from itertools import chain, islice

from arcspan.document import DataError, Document, UsageError
from arcspan.document.errors import excerpt
from arcspan.formats.identifiers import with_unique_ids
from arcspan.formats.names import check_output_name, detect_format
from arcspan.formats.options import WriteOptions
from arcspan.formats.protection import guarded, identity, refusal
from arcspan.formats.records import with_record_comments
from arcspan.formats.safe_text import encode
from arcspan.system.extras import require
from arcspan.system.files import atomic_output, is_stream
from arcspan.system.paths import FilePath, is_standard, refuse_url, source_name

Writer = Callable[[Iterable[Document], WriteOptions], Iterator[str]]

_WRITERS = {  # each format's module in this package, and its function there
    "conllu": ("conllu_writer", "write_conllu"),
    "trees": ("trees", "write_trees"),
    "iob2": ("iob2_writer", "write_iob2"),
    "jsonl": ("json_files", "write_jsonl"),
    "csv": ("csv_writer", "write_csv"),
    "tsv": ("csv_writer", "write_tsv"),
    "pretty": ("pretty", "write_pretty"),
    "text": ("plain", "write_raw"),
    "lines": ("plain", "write_lines"),
    "tokens": ("plain", "write_tokens"),
}
OUTPUT_FORMATS = (*_WRITERS, "parquet")
_TABLES = ("csv", "tsv")
_MOST_NAMED = 10  # of the documents that are left out

logger = logging.getLogger("arcspan")


def output_format(path: FilePath, format: str | None = None) -> str:
    """The format given, else the extension's, else pretty on a terminal and conllu elsewhere."""
    if format is not None and format not in OUTPUT_FORMATS:
        choices = ", ".join(OUTPUT_FORMATS)
        raise UsageError(f"unknown output format {format!r}; choose from {choices}")
    refuse_url(path)
    format = format or check_output_name(path, OUTPUT_FORMATS)
    format = format or ("pretty" if _is_terminal(path) else "conllu")
    if format == "parquet":
        if _is_terminal(path):
            raise UsageError("Parquet is binary and cannot go to a terminal; name a file with -o")
        require("parquet", "Parquet")
    return format


def output_options(
    path: FilePath, confidence: bool, offsets: bool, enhanced: bool = False
) -> WriteOptions:
    if _is_terminal(path):
        width = shutil.get_terminal_size().columns
        return WriteOptions(confidence, offsets, width, terminal=True, enhanced=enhanced)
    return WriteOptions(confidence, offsets, enhanced=enhanced)


def header(format: str) -> bytes:
    """What a file starts with, before the bytes of its documents."""
    if format not in _TABLES:
        return b""
    from arcspan.formats.csv_writer import WORD_HEADER, row

    return row(WORD_HEADER, format).encode()


def _warning_of_empty(documents: Iterable[Document], format: str) -> Iterator[Document]:
    """Pass the documents on, and warn of those without text, which the format cannot hold."""
    ids, count = [], 0
    for document in documents:
        known = document.id is not None or document.record
        empty = not (document.sentences or document.part or document.text.strip())
        if known and empty and (count := count + 1) <= _MOST_NAMED:
            place = f" in {document.source}" if document.source else ""
            ids.append(excerpt(document.id or "") + place)
        yield document
    if count:
        logger.warning(
            f"Left out {count:,} document(s) with empty text, which {format} cannot hold "
            f"(jsonl and parquet can): {', '.join(ids)}{', ...' * (count > len(ids))}"
        )


def encoded(documents: Iterable[Document], format: str, options: WriteOptions) -> Iterator[bytes]:
    """The bytes of documents in any format but Parquet, without the `header`."""
    documents = (require_sentences(document, format) for document in documents)
    if format != "jsonl":
        documents = _warning_of_empty(documents, format)
    if format in ("conllu", "iob2"):
        documents = map(with_record_comments, documents)
    module, function = _WRITERS[format]
    writer: Writer = getattr(import_module(f"arcspan.formats.{module}"), function)
    return (encode(text, terminal=options.terminal) for text in writer(documents, options))


def _is_terminal(path: FilePath) -> bool:
    return is_standard(path) and sys.stdout.isatty()


def write(
    documents: Document | Iterable[Document],
    path: FilePath,
    format: str | None = None,
    *,
    confidence: bool = False,
    offsets: bool = False,
    overwrite: bool = False,
) -> None:
    """Write documents as UTF-8 to a file that appears only when complete. "-" is standard output.

    `format` is conllu, trees, iob2, jsonl, parquet, csv, tsv, pretty, text, lines or tokens; by
    default it follows the extension. `confidence` adds the parser's confidences to conllu and
    pretty, and `offsets` adds `TokenRange` to conllu; jsonl, parquet, csv and tsv hold both.

    Only `overwrite` allows replacing raw text, a part of a model or a write-protected file.
    Documents may go back into the file that they came from, unless parsed or in another format.
    """
    format = output_format(path, format)
    checked = _checked(documents if isinstance(documents, Iterable) else [documents])
    resaves = False
    if not (overwrite or is_stream(path)) and identity(path):
        checked = _protecting_source(checked, path, format)
        first = list(islice(checked, 1))
        resaves = any(_source_identity(document) == identity(path) for document in first)
        checked = chain(first, checked)
    with guarded(path, "write", overwrite=overwrite, resaves=resaves):
        write_file(checked, path, format, output_options(path, confidence, offsets))


def write_file(
    documents: Iterable[Document], path: FilePath, format: str, options: WriteOptions
) -> None:
    """`write`, for a caller that has checked the output."""
    documents = with_unique_ids(documents)
    try:
        with atomic_output(path) as file:
            if format == "parquet":
                from arcspan.formats.parquet import write_parquet

                write_parquet(documents, file)
                return
            opening = header(format)
            for data in encoded(documents, format, options):
                file.write(opening + data)  # not sooner, so a refused input prints no header
                opening = b""
                if is_standard(path):
                    file.flush()
            file.write(opening)
    except OSError as error:
        if error.filename != os.fspath(path):
            raise
        raise DataError(f"cannot be written: {error.strerror or error}", error.filename) from error


def _checked(documents: Iterable[Document]) -> Iterator[Document]:
    for document in documents:
        if not isinstance(document, Document):
            raise UsageError(f"write takes documents, not {type(document).__name__} objects")
        yield document


def _source_identity(document: Document) -> tuple[int, int] | None:
    source = "-" if document.source == source_name("-") else document.source
    return identity(source) if source else None


def _protecting_source(
    documents: Iterable[Document], path: FilePath, format: str
) -> Iterator[Document]:
    """Pass the documents on, but refuse to replace their file with a parse or another format.

    CSV and TSV are read as records and written as words, and iob2 is read without its further
    columns, so these count as another format.
    """
    output, lossy = identity(path), format in (*_TABLES, "iob2")
    for document in documents:
        other = lossy or detect_format(document.source or "") not in (None, format)
        if (document.parsed or other) and _source_identity(document) == output:
            raise refusal(path, "is an input, and would be lost")
        yield document


def require_sentences(document: Document, format: str) -> Document:
    """The document, unless it is raw text that the format can hold only once it is parsed."""
    unparsed = document.segmentation != "words" and not document.sentences
    holds_it = format in ("jsonl", "text") or format == document.segmentation == "lines"
    if unparsed and not holds_it and document.text.strip():
        raise DataError(
            f"raw text cannot be written as {format} until it is parsed: use `arcspan parse`",
            document.source,
        )
    return document
