"""Choosing a writer for a file."""

from __future__ import annotations

import logging
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from itertools import chain, islice

from arcspan.document import DataError, Document, Sentence, UsageError
from arcspan.document.errors import excerpt
from arcspan.formats.identifiers import with_unique_ids
from arcspan.formats.layers import omitted_layers, without_layers
from arcspan.formats.names import check_output_name, detect_format
from arcspan.formats.options import WriteOptions
from arcspan.formats.protection import guarded, identity, refusal
from arcspan.formats.records import with_record_comments
from arcspan.formats.safe_text import encode
from arcspan.formats.selection import as_documents
from arcspan.formats.spaces import with_margins, with_spaces
from arcspan.system.extras import require
from arcspan.system.file_objects import FileObject, PathOrFile, as_path
from arcspan.system.files import atomic_output, is_stream, was_read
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
        if isinstance(path, FileObject) and path.takes_text:
            raise UsageError(
                f'{source_name(path)} takes text, and Parquet is binary: use mode "wb"'
            )
        require("parquet", "Parquet")
    return format


def output_options(
    path: FilePath,
    format: str,
    given: WriteOptions,
    without: str | Iterable[str],
    needed: Iterable[tuple[str, str]] = (),
) -> WriteOptions:
    """A user's options, checked. `needed` pairs the layers that other options need with those."""
    asked = [("confidence", "--confidence")] if given.confidence else []
    asked += [("deps", "--enhanced")] if given.enhanced else []
    options = replace(given, without=omitted_layers(without, format, [*needed, *asked]))
    if _is_terminal(path):
        return replace(options, width=shutil.get_terminal_size().columns, terminal=True)
    return options


def prepared(document: Document, options: WriteOptions) -> Document:
    """The document with what the options add and leave out in every format."""
    return without_layers(with_spaces(document) if options.spaces else document, options.without)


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
    if isinstance(path, FileObject):
        return path.is_terminal
    return is_standard(path) and sys.stdout.isatty()


def write(
    documents: Document | Sentence | Iterable[Document | Sentence],
    path: PathOrFile,
    format: str | None = None,
    *,
    confidence: bool = False,
    offsets: bool = False,
    spaces: bool = False,
    without: str | Iterable[str] = (),
    overwrite: bool = False,
) -> None:
    """Write documents or sentences as UTF-8 to a file that appears only when complete.

    "-" is standard output. An open file, text or binary, is written as it goes, and is left open.

    `format` is conllu, trees, iob2, jsonl, parquet, csv, tsv, pretty, text, lines or tokens; by
    default it follows the extension. `confidence` adds the parser's confidences to conllu and
    pretty, and `offsets` adds `TokenRange` to conllu; jsonl, parquet, csv and tsv hold both.
    `spaces` records the text's exact white space in MISC. `without` names layers to leave out,
    such as "constituency".

    Only `overwrite` allows replacing raw text, a part of a model or a write-protected file.
    Documents may go back into the file that they came from, unless parsed or in another format;
    sentences may not, since they may be only a part of it.
    """
    file = as_path(path, writing=True)
    format = output_format(file, format)
    given = WriteOptions(confidence, offsets, spaces=spaces)
    options = output_options(file, format, given, without)
    items = _checked(documents if isinstance(documents, Iterable) else [documents], spaces)
    resaves = False
    if not (overwrite or is_stream(file)) and identity(file):
        items = _protecting_source(items, file, format, bool(options.without))
        first = list(islice(items, 1))
        resaves = any(
            _source_identity(x.source) == identity(file) for x in first if isinstance(x, Document)
        )
        items = chain(first, items)
    with guarded(file, "write", overwrite=overwrite, resaves=resaves):
        _write_unique(as_documents(items), file, format, options)


def write_file(
    documents: Iterable[Document], path: FilePath, format: str, options: WriteOptions
) -> None:
    """`write`, for a caller that has checked the output."""
    _write_unique(with_unique_ids(documents), path, format, options)


def _write_unique(
    documents: Iterable[Document], path: FilePath, format: str, options: WriteOptions
) -> None:
    documents = with_margins(documents) if options.spaces else documents
    documents = (prepared(document, options) for document in documents)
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


def _checked(items: Iterable[object], spaces: bool) -> Iterator[Document | Sentence]:
    for item in items:
        if not isinstance(item, Document | Sentence):
            raise UsageError(
                f"write takes documents or sentences, not {type(item).__name__} objects"
            )
        if spaces and isinstance(item, Sentence):
            raise UsageError("spaces=True needs documents: a sentence does not hold its exact text")
        yield item


def _source_identity(source: str | None) -> tuple[int, int] | None:
    return identity("-" if source == source_name("-") else source) if source else None


def _protecting_source(
    items: Iterable[Document | Sentence], path: FilePath, format: str, stripped: bool
) -> Iterator[Document | Sentence]:
    """Pass the items on, but refuse to replace their file with less than it holds.

    That is a parse, another format, `stripped` layers, or a choice of its sentences. CSV and TSV
    are read as records and written as words, and iob2 is read without its further columns, so these
    count as another format. Where nothing says what the input was, it is any file that was read.
    """
    output, lossy = identity(path), stripped or format in (*_TABLES, "iob2")
    is_output = lru_cache(64)(lambda source: _source_identity(source) == output)
    read = None  # found after the first item, for which the input is opened
    for item in items:
        read = was_read(path) if read is None else read
        if isinstance(item, Document) and item.source:
            other = lossy or detect_format(item.source) not in (None, format)
            if (item.parsed or other) and is_output(item.source):
                raise refusal(path, "is an input, and would be lost")
        else:
            for each in item.sentences if isinstance(item, Document) else [item]:
                if is_output(each.provenance.source) if each.provenance else read and each.line:
                    raise refusal(path, "is an input, and its other sentences would be lost")
        yield item
    if read is None and was_read(path):
        raise refusal(path, "is an input, and there is nothing to write in its place")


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
