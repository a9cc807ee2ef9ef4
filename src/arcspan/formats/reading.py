"""Choosing a reader for a file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain

from arcspan.document import DataError, Document, Sentence, UsageError
from arcspan.extras import require
from arcspan.formats import plain
from arcspan.formats.conllu_reader import scan_conllu
from arcspan.formats.decoding import Meter, check_encoding, read_text
from arcspan.formats.names import (
    FilePath,
    apparent_format,
    detect_format,
    document_id,
    format_hint,
    refuse_foreign,
    refuse_markup,
    source_name,
)
from arcspan.formats.parts import sentence_parts
from arcspan.formats.records import (
    RECORD_FORMATS,
    Layout,
    Record,
    record_documents,
    text_field_fixed,
)
from arcspan.formats.trees import scan_trees
from arcspan.formats.values import strictly

INPUT_FORMATS = ("text", "lines", "tokens", "conllu", "trees", *RECORD_FORMATS)
_PLAIN_READERS = {"text": plain.read_raw, "lines": plain.read_lines, "tokens": plain.read_tokens}
_SENTENCE_SCANNERS = {"conllu": scan_conllu, "trees": scan_trees}
_BEGINNING_CHARACTERS = 8192


def read(
    path: FilePath,
    format: str | None = None,
    *,
    encoding: str | None = None,
    text_field: str = "text",
) -> Iterator[Document]:
    """Read a file lazily, a document or a part of a long one at a time. "-" is standard input.

    `format` is text, lines, tokens, conllu, trees, jsonl, json, csv, tsv or parquet; by default it
    follows the extension, and is text for an unknown one. `encoding` is needed only for a file that
    is not UTF-8 and has no byte-order mark. `text_field` names the field with a record's text.
    """
    check_input_options(format, encoding)
    return read_file(path, format, encoding, document_id(path), text_field=text_field)


def read_file(
    path: FilePath,
    format: str | None,
    encoding: str | None,
    id: str | None,
    *,
    guess: bool = False,
    text_field: str = "text",
) -> Iterator[Document]:
    """`read`, with the id for a file that states none.

    With `guess`, a file without a known extension is read in the format that it plainly has.
    """
    return strictly(scan_file(path, format, encoding, id, Layout(text_field), Meter(), guess=guess))


def scan_file(
    path: FilePath,
    format: str | None,
    encoding: str | None,
    id: str | None,
    layout: Layout,
    meter: Meter,
    *,
    guess: bool = False,
) -> Iterator[Document | DataError]:
    """`read_file`, but the fault of a record is yielded, and the reading goes on."""
    source, name = source_name(path), format or _named_format(path)
    if name == "parquet":
        yield from _scan_parquet(path, layout, meter)
        return
    beginning, chunks = _open(path, name, encoding, meter)
    name = name or (guess and apparent_format(beginning)) or "text"
    if format is None and name in _PLAIN_READERS:
        forced = f"--from {name} reads it as it is"
        refuse_markup(beginning, source, forced)
        if hint := format_hint(beginning, name):
            raise DataError(f"is not plain text{hint} ({forced})", source)
    if name in _SENTENCE_SCANNERS:
        _check_beginning(beginning, name, source)
    yield from scan_text(chunks, name, source, id, layout)


def scan_text(
    chunks: Iterable[str], name: str, source: str, id: str | None, layout: Layout
) -> Iterator[Document | DataError]:
    """`scan_file` for text that is already decoded."""
    if name in _SENTENCE_SCANNERS:
        sentences = strictly(_SENTENCE_SCANNERS[name](chunks, source))
        return sentence_parts(sentences, source, shrink=layout.shrink)
    if name in _PLAIN_READERS:
        return _PLAIN_READERS[name](chunks, source, id, layout.shrink)
    if name == "parquet":
        raise UsageError(f"{source} cannot be Parquet, which is not text")
    return _documents(scan_records(chunks, name, source, layout.text_field), source, layout)


def scan_records(
    chunks: Iterable[str], name: str, source: str, text_field: str
) -> Iterator[Record | DataError]:
    """The records of text in the format jsonl, json, csv or tsv."""
    from arcspan.formats import csv_reader, json_arrays, jsonl

    if name == "jsonl":
        return jsonl.scan_jsonl(chunks, source)
    if name == "json":
        return json_arrays.scan_json(chunks, source, text_field)
    return csv_reader.scan_table(chunks, name, source, text_field)


def _documents(
    records: Iterable[Record | DataError], source: str, layout: Layout
) -> Iterator[Document | DataError]:
    from arcspan.formats.saved import load_document

    for record in records:
        if isinstance(record, DataError):
            yield record
            continue
        try:
            if "arcspan" in record.fields:
                yield load_document(record.fields, source, record.line)
            else:
                yield from list(record_documents(record.fields, record.number, source, layout))
        except DataError as error:
            yield error.at(source, record.line)


def _scan_parquet(path: FilePath, layout: Layout, meter: Meter) -> Iterator[Document | DataError]:
    require("parquet", "Parquet")
    from arcspan.formats.parquet import scan_parquet

    return scan_parquet(path, layout, meter)


def read_sentences(
    path: FilePath, format: str | None = None, *, encoding: str | None = None
) -> Iterator[Sentence]:
    """Read the sentences of a treebank, faster than `read` because no text is rebuilt.

    If the extension does not name a format that has sentences, the content decides.
    """
    check_input_options(format, encoding)
    return _read_sentences(path, format, encoding)


def _read_sentences(path: FilePath, format: str | None, encoding: str | None) -> Iterator[Sentence]:
    needed = "CoNLL-U, bracketed trees or saved documents are needed"
    with text_field_fixed(needed):
        for item in strictly(scan(path, format, encoding)):
            if isinstance(item, Sentence):
                yield item
            elif item.sentences or not item.text.strip():
                yield from item.sentences
            else:
                raise DataError(f"holds raw text, where {needed}", item.source)


def scan(
    path: FilePath, format: str | None, encoding: str | None, text_field: str = "text"
) -> Iterator[Sentence | Document | DataError]:
    """Yield a file's sentences, or its documents if it is made of those, and its faults."""
    check_input_options(format, encoding)
    source, name, layout = source_name(path), format or _named_format(path), Layout(text_field)
    if name == "parquet":
        yield from _scan_parquet(path, layout, Meter())
        return
    beginning, chunks = _open(path, name, encoding, Meter())
    if format is None and name in (None, "text"):
        name = apparent_format(beginning) or name
    if name is None:
        name = {"(": "trees", "{": "jsonl"}.get(beginning.lstrip()[:1], "conllu")
    if name in _SENTENCE_SCANNERS:
        _check_beginning(beginning, name, source)
        yield from _SENTENCE_SCANNERS[name](chunks, source)
    else:
        yield from scan_text(chunks, name, source, document_id(path), layout)


def check_input_options(format: str | None, encoding: str | None) -> None:
    if format is not None and format not in INPUT_FORMATS:
        raise UsageError(f"unknown input format {format!r}; choose from {', '.join(INPUT_FORMATS)}")
    check_encoding(encoding)


def _named_format(path: FilePath) -> str | None:
    refuse_foreign(path)
    name = detect_format(path)
    return name if name in INPUT_FORMATS else None


def _open(
    path: FilePath, format: str | None, encoding: str | None, meter: Meter
) -> tuple[str, Iterator[str]]:
    """The first characters of a file, and all its text."""
    chunks = read_text(path, encoding, meter, escape=format == "jsonl")
    held = ""
    for chunk in chunks:
        held += chunk
        if len(held) >= _BEGINNING_CHARACTERS:
            break
    return held[:_BEGINNING_CHARACTERS], chain([held], chunks)


def _check_beginning(beginning: str, name: str, source: str) -> None:
    if hint := format_hint(beginning, name):
        raise DataError(f"is not in the format {name}{hint}", source, 1)


def read_string(text: str, format: str, source: str, id: str | None = None) -> Iterator[Document]:
    """Read text that is already in memory, as `read` would read a file that held it."""
    return strictly(scan_text([text], format, source, id, Layout()))
