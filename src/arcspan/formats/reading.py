"""Finding a file's format, and reading it as documents, sentences, records or lines.

Each `read` function raises the first fault. A `scan` function yields the fault of a record, a
sentence or a tree in its place, and goes on.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Literal

from arcspan.document import DataError, Document, Sentence, UsageError
from arcspan.document.errors import strictly
from arcspan.formats import limits, plain
from arcspan.formats.conllu_reader import scan_conllu
from arcspan.formats.encoding import Meter, check_encoding, read_text, whole_lines
from arcspan.formats.iob2_reader import scan_iob2, with_ids
from arcspan.formats.long_documents import sentence_parts
from arcspan.formats.names import (
    apparent_format,
    detect_format,
    document_id,
    format_hint,
    refuse_foreign,
    refuse_markup,
)
from arcspan.formats.options import ReadOptions
from arcspan.formats.records import (
    RECORD_FORMATS,
    Record,
    find_text_field,
    record_documents,
    text_field_fixed,
)
from arcspan.formats.selection import with_provenance
from arcspan.formats.trees import scan_trees
from arcspan.system.extras import require
from arcspan.system.file_objects import FileObject, PathOrFile, as_path
from arcspan.system.files import note_reading
from arcspan.system.paths import FilePath, source_name

INPUT_FORMATS = ("text", "lines", "tokens", "conllu", "trees", "iob2", *RECORD_FORMATS)
TEXT_FORMATS = ("lines", "text", "tokens", "jsonl", "json", "csv", "tsv")  # of `read_texts`
_PLAIN_READERS = {"text": plain.read_raw, "lines": plain.read_lines, "tokens": plain.read_tokens}
_SENTENCE_SCANNERS = {"conllu": scan_conllu, "trees": scan_trees, "iob2": scan_iob2}
_BEGINNING_CHARACTERS = 8192

# What a caller expects of a file whose extension names no format. "any" is the format that its
# content plainly has, or else text.
Expected = Literal["text", "lines", "any", "treebank"]


def check_input_options(format: str | None, encoding: str | None) -> None:
    if format is not None and format not in INPUT_FORMATS:
        raise UsageError(f"unknown input format {format!r}; choose from {', '.join(INPUT_FORMATS)}")
    check_encoding(encoding)


def _choose_format(named: str | None, beginning: str, expected: Expected) -> str:
    """The format of a file that the user gave none for. `named` is that of its extension."""
    if expected == "treebank" and apparent_format(beginning) == "iob2":
        return "iob2"  # such files are often named *.conll or *.tsv
    if expected == "treebank" and named in (None, "text"):
        by_character = {"(": "trees", "{": "jsonl"}.get(beginning.lstrip()[:1], "conllu")
        return apparent_format(beginning) or named or by_character
    if expected == "any":
        return named or apparent_format(beginning) or "text"
    return named or expected


def _refuse_structured(beginning: str, source: str, expected: Expected, forced: str) -> None:
    """Refuse a file that was taken for plain text, but begins as markup, a treebank or JSON."""
    refuse_markup(beginning, source, forced)
    if found := apparent_format(beginning):
        hint = format_hint(beginning, "text")
        if expected == "lines" and found not in TEXT_FORMATS:
            hint = f"; this is a treebank, in the format {found}"
        raise DataError(f"is not plain text{hint} ({forced})", source)


def _open(
    path: FilePath, format: str | None, encoding: str | None, meter: Meter, expected: Expected
) -> tuple[str, Iterator[str]]:
    """A file's format, checked against its beginning, and its text. Parquet has no text."""
    source, name = source_name(path), format or detect_format(path)
    name = name if name in INPUT_FORMATS else None
    forced = f"--from {'lines' if expected == 'lines' else name or 'text'} reads it as it is"
    if format is None:
        refuse_foreign(path, forced)
    note_reading(path)
    if name == "parquet":
        return name, iter(())
    chunks, held = read_text(path, encoding, meter, escape=name == "jsonl"), ""
    while len(held) < _BEGINNING_CHARACTERS and (chunk := next(chunks, None)) is not None:
        held += chunk
    beginning = held[:_BEGINNING_CHARACTERS]
    name = format or _choose_format(name, beginning, expected)
    if name in _SENTENCE_SCANNERS and (hint := format_hint(beginning, name)):
        raise DataError(f"is not in the format {name}{hint}", source, 1)
    if name in _PLAIN_READERS and format is None and expected != "treebank":
        _refuse_structured(beginning, source, expected, forced)
    return name, chain([held], chunks)


def read(
    path: PathOrFile,
    format: str | None = None,
    *,
    encoding: str | None = None,
    text_field: str = "text",
) -> Iterator[Document]:
    """Read a file lazily, a document or a part of a long one at a time. "-" is standard input.

    `format` is text, lines, tokens, conllu, trees, iob2, jsonl, json, csv, tsv or parquet; by
    default it follows the extension, and is text for an unknown one. `encoding` is needed only for
    a file that is not UTF-8 and has no byte-order mark. `text_field` names a record's text.

    An open file, text or binary, is read from its current position, and is left open.
    """
    check_input_options(format, encoding)
    file = as_path(path, writing=False)
    if isinstance(file, FileObject) and file.takes_text:
        parquet = (format or detect_format(file)) == "parquet"
        if parquet or encoding:
            need = "Parquet" if parquet else "encoding="
            raise UsageError(
                f'{source_name(file)} gives text, and {need} needs bytes: use mode "rb"'
            )
    scanned = scan_file(file, format, encoding, document_id(file), ReadOptions(text_field), Meter())
    return with_provenance(strictly(scanned))


def read_any(
    path: FilePath, format: str | None, encoding: str | None, id: str | None, text_field: str
) -> Iterator[Document]:
    """Like `read`, but a file without a known extension is read in the format of its content.

    `id` is for a document that states none.
    """
    scanned = scan_file(path, format, encoding, id, ReadOptions(text_field), Meter(), "any")
    return with_provenance(strictly(scanned))


def read_string(text: str, format: str, source: str, id: str | None = None) -> Iterator[Document]:
    """Read text that is already in memory, as `read` would read a file that held it."""
    return strictly(scan_text([text], format, source, id, ReadOptions()))


def scan_file(
    path: FilePath,
    format: str | None,
    encoding: str | None,
    id: str | None,
    options: ReadOptions,
    meter: Meter,
    expected: Expected = "text",
) -> Iterator[Document | DataError]:
    """Yield a file's documents, and the fault of each bad record. Any other fault is raised."""
    name, chunks = _open(path, format, encoding, meter, expected)
    yield from _scan_opened(path, name, chunks, id, options, meter)


def _scan_opened(
    path: FilePath,
    name: str,
    chunks: Iterator[str],
    id: str | None,
    options: ReadOptions,
    meter: Meter,
) -> Iterator[Document | DataError]:
    if name != "parquet":
        return scan_text(chunks, name, source_name(path), id, options)
    require("parquet", "Parquet")
    from arcspan.formats.parquet import scan_parquet

    return scan_parquet(path, options, meter)


def scan_text(
    chunks: Iterable[str], name: str, source: str, id: str | None, options: ReadOptions
) -> Iterator[Document | DataError]:
    """`scan_file` for text that is already decoded."""
    if name in _SENTENCE_SCANNERS:
        sentences = strictly(_SENTENCE_SCANNERS[name](chunks, source))
        if name == "iob2":
            sentences = with_ids(sentences, id)
        return sentence_parts(sentences, source, shrink=options.shrink)
    if name in _PLAIN_READERS:
        return _PLAIN_READERS[name](chunks, source, id, options.shrink)
    if name == "parquet":
        raise UsageError(f"{source} cannot be Parquet, which is not text")
    return _documents(_scan_records(chunks, name, source, options.text_field), source, options)


def _scan_records(
    chunks: Iterable[str], name: str, source: str, text_field: str
) -> Iterator[Record | DataError]:
    """The records of text in the format jsonl, json, csv or tsv."""
    from arcspan.formats import csv_reader, json_files

    if name == "jsonl":
        return json_files.scan_jsonl(chunks, source)
    if name == "json":
        return json_files.scan_json(chunks, source, text_field)
    return csv_reader.scan_table(chunks, name, source, text_field)


def _documents(
    records: Iterable[Record | DataError], source: str, options: ReadOptions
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
                yield from list(record_documents(record.fields, record.number, source, options))
        except DataError as error:
            yield error.at(source, record.line)


def read_sentences(
    path: FilePath, format: str | None = None, *, encoding: str | None = None
) -> Iterator[Sentence]:
    """Read the sentences of a treebank, faster than `read` because no text is rebuilt.

    If the extension does not name a format that has sentences, the content decides.
    """
    check_input_options(format, encoding)
    return _sentences(strictly(scan_treebank(path, format, encoding)))


def _sentences(items: Iterable[Sentence | Document]) -> Iterator[Sentence]:
    needed = "CoNLL-U, bracketed trees or saved documents are needed"
    with text_field_fixed(needed):
        for item in items:
            if isinstance(item, Sentence):
                yield item
            elif item.sentences or not item.text.strip():
                yield from item.sentences
            else:
                raise DataError(f"holds raw text, where {needed}", item.source)


def scan_treebank(
    path: FilePath, format: str | None, encoding: str | None, text_field: str = "text"
) -> Iterator[Sentence | Document | DataError]:
    """Yield a file's sentences, or its documents if it is made of those, and its faults."""
    check_input_options(format, encoding)
    name, chunks = _open(path, format, encoding, meter := Meter(), "treebank")
    if name in _SENTENCE_SCANNERS:
        yield from _SENTENCE_SCANNERS[name](chunks, source_name(path))
    else:
        options = ReadOptions(text_field)
        yield from _scan_opened(path, name, chunks, document_id(path), options, meter)


def read_texts(
    path: FilePath, format: str | None, encoding: str | None, text_field: str
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Short texts that each stand alone, with their records. A line is a record of only `text`."""
    source = source_name(path)
    if (name := format or detect_format(path) or "lines") not in TEXT_FORMATS:
        raise UsageError(
            f"this model reads lines or jsonl, json, csv or tsv, and {source} is {name}"
        )
    check_encoding(encoding)
    name, chunks = _open(path, format, encoding, Meter(), "lines")
    if name in _PLAIN_READERS:
        yield from ((line, {"text": line}) for _, line in _lines(chunks, source))
        return
    for record, _, line in strictly(_scan_records(chunks, name, source, text_field)):
        try:
            field = find_text_field(record, text_field)
            if not isinstance(record[field], str):
                raise DataError(f'the "{field}" field is not a string')
        except DataError as error:
            raise error.at(source, line) from None
        yield record[field], record


def numbered_records(
    path: FilePath, encoding: str | None = None, format: str = "jsonl", text_field: str = "text"
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record of a file, with the number of its line."""
    check_encoding(encoding)
    records = _scan_records(read_text(path, encoding), format, source_name(path), text_field)
    return ((record.line, record.fields) for record in strictly(records))


def numbered_lines(path: FilePath, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Each line of a file with its number, blank ones too."""
    check_encoding(encoding)
    return _lines(read_text(path, encoding), source_name(path))


def _lines(chunks: Iterable[str], source: str) -> Iterator[tuple[int, str]]:
    """The numbered lines of a text. A final line break starts no further line."""
    lines = whole_lines(chunks, limits.SENTENCE_CHARACTERS, source)
    held = next(lines)
    for line in lines:
        yield held
        held = line
    if held[1]:
        yield held
