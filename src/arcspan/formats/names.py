"""The names of formats, and what a file's name or first characters say about its format."""

from __future__ import annotations

import os
import re
from collections.abc import Collection

from arcspan.document import DataError, UsageError
from arcspan.system.file_objects import FileObject
from arcspan.system.paths import (
    FilePath,
    extension,
    is_standard,
    refuse_url,
    source_name,
    uncompressed,
)

EXTENSIONS = {
    ".conllu": "conllu",
    ".conll": "conllu",
    ".conllx": "conllu",
    ".conllup": "conllu",
    ".iob2": "iob2",
    ".iob": "iob2",
    ".trees": "trees",
    ".tree": "trees",
    ".mrg": "trees",
    ".ptb": "trees",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".txt": "text",
    ".text": "text",
    ".md": "text",
    ".markdown": "text",
    ".lines": "lines",
    ".tokens": "tokens",
    ".pretty": "pretty",
}
_EXTRACT = "extract its text first"
_PANDOC = f"{_EXTRACT}, as `pandoc -t plain` does"
_FOREIGN_KINDS = {
    ".html .htm .xhtml .mhtml": f"HTML, not plain text; {_PANDOC}",
    ".xml .tei .sgml .sgm .tmx .xliff .svg": f"XML or SGML, not plain text; {_EXTRACT}",
    ".tex": f"TeX, not plain text; {_PANDOC}",
    ".srt .vtt .ass .ssa .sbv .ttml": "subtitles, not plain text; remove the numbers and the times",
    ".doc .docx .odt .rtf .epub .pages": f"an office document, not plain text; {_PANDOC}",
    ".ppt .pptx .odp": "an office document, not plain text; save its text as *.txt",
    ".xls .xlsx .xlsm .xlsb .ods .numbers": "a spreadsheet, not plain text; save it as CSV",
    ".pdf": f"a PDF file, not plain text; {_EXTRACT}, as `pdftotext` does",
    ".zip .tar .tgz .7z .rar .lz4 .lzma": "an archive, not plain text; unpack it first",
}
_FORCED = "--from text reads it as it is"
_FOREIGN = {name: kind for names, kind in _FOREIGN_KINDS.items() for name in names.split()}
_OTHER_KINDS = (  # only a command that writes such a format may give an output its extension
    ".md .markdown .conllx .conllup .png .jpg .jpeg .gif .webp .eps .bin .vec .arpa .yaml .yml"
    " .toml .pkl .pickle .npy .npz .h5 .feather .arrow .orc .avro .db .sqlite .spacy"
)
_OTHERS = frozenset([*_FOREIGN, *_OTHER_KINDS.split()])
_MARKUP = re.compile(r"\s*+<(?:(\?xml\s)|!doctype html|html[\s>])", re.I)
_HEADER = r"(?:(?:#|\*x\*)[^\n]*+\n\s*+)*+"  # comments, or the Penn Treebank's notice
_TAG = r"(?:O|[BIESLU]-[A-Za-z][^\s|]*+)"
_TAGGED_WORD = rf"\S++(?:[ \t]\S++(?=[ \t]\S)){{0,2}}[ \t]{_TAG}[ \t]*+\n\s*+"
_BEGINNINGS = {
    "conllu": re.compile(rf"# global\.columns *=|{_HEADER}1(?:-\d+)?(?:\t[^\t\n]++){{9}}(?:\n|\Z)"),
    "trees": re.compile(rf"{_HEADER}\(\s*+(?:[A-Z\d][A-Z\d-]*+\s*+)?\([A-Z\d][^\s()]*+\s"),
    "json": re.compile(r'(?:\[\s*+\{|\{ *+\n)\s*+"[^"\n]*+"\s*:'),
    "jsonl": re.compile(r'\{\s*+"[^"\n]*+"\s*:'),
    "iob2": re.compile(
        rf"-DOCSTART-\s|{_HEADER}(?:1\t[^\t\n]++\t{_TAG}(?:\t[^\t\n]++){{2}}\n"
        rf"|(?=(?s:.*?)\sO\s)(?=(?s:.*?)\s[BI]-[A-Za-z])(?:{_TAGGED_WORD}){{4}})"
    ),
}
_TITLES = {
    "conllu": "CoNLL-U",
    "trees": "bracketed trees",
    "json": "JSON",
    "jsonl": "JSON Lines",
    "iob2": "words with entity tags",
}
TREEBANK_FORMATS = ("conllu", "trees", "iob2")  # these hold annotated sentences and nothing else


def detect_format(path: FilePath) -> str | None:
    """The format that a file's extension names."""
    return EXTENSIONS.get(extension(path))


def document_id(path: FilePath) -> str | None:
    """A file's name without its extension and compression; None if it has no name."""
    nameless = is_standard(path) or (isinstance(path, FileObject) and not path.named)
    return None if nameless else uncompressed(path).stem


def refuse_foreign(path: FilePath, forced: str = _FORCED) -> None:
    """Refuse an input whose name says markup, subtitles, an office format or an archive."""
    if kind := _FOREIGN.get(extension(path)):
        raise DataError(f"is {kind} ({forced})", source_name(path))


def refuse_markup(beginning: str, source: str, forced: str = _FORCED) -> None:
    """Refuse text that declares itself HTML or XML, as a page piped from `curl` does."""
    if match := _MARKUP.match(beginning):
        raise DataError(f"is {_FOREIGN['.xml' if match[1] else '.html']} ({forced})", source)


def output_kind(path: FilePath) -> str | None:
    """What an output's name says that it holds: one of the formats, or a bare extension."""
    name = extension(path)
    return name[1:] if name in _OTHERS else EXTENSIONS.get(name)


def check_output_name(path: FilePath, kinds: Collection[str], written: str = "") -> str | None:
    """The `output_kind`, which must be one of `kinds` unless the extension is unknown.

    `written` says what the command writes, for the message.
    """
    refuse_url(path)
    kind = output_kind(path)
    if kind == "json" and "jsonl" in kinds:
        cause = "arcspan writes JSON as JSON Lines, an object on each line"
        raise UsageError(f"{os.fspath(path)}: {cause}; end its name with .jsonl")
    if kind is not None and kind not in kinds:
        cause = f"{written}, not {kind}" if written else f"the output cannot be {kind}"
        *first, last = (".txt" if each == "text" else f".{each}" for each in kinds)
        raise UsageError(
            f"{os.fspath(path)}: {cause}; "
            f"end its name with {', '.join(first)}{' or ' * bool(first)}{last}"
        )
    return kind


def apparent_format(beginning: str) -> str | None:
    """The structured format that text starting like this is plainly in, if any."""
    beginning = beginning.lstrip()
    return next((name for name, start in _BEGINNINGS.items() if start.match(beginning)), None)


def format_hint(beginning: str, given: str) -> str:
    """A clause for an error message when the text seems to be in another format; else ""."""
    name = apparent_format(beginning)
    if name is None or name == given:
        return ""
    return f"; this looks like {_TITLES[name]}: use --from {name} or name the file *.{name}"
