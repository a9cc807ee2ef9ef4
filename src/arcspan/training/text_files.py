"""The text of training files and folders, in large chunks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from arcspan.document import DataError, Document, normalise
from arcspan.formats import detect_format, read
from arcspan.formats.encoding import read_text
from arcspan.formats.folders import data_files
from arcspan.formats.names import refuse_foreign
from arcspan.formats.records import RECORD_FORMATS, text_field_fixed
from arcspan.training.settings import Source, locate

MARK = "\0"  # a pseudo-word that no context window crosses
_BLANK_LINE = re.compile(r"\n[^\S\n]*+\n")
_LONGEST_RUN = 1 << 16  # characters without white space


class TextChunk(NamedTuple):
    text: str
    split: bool  # whether white space already separates its words


def files_of(source: Source) -> list[str]:
    """A file, or the files below a folder that are in a known format and are no legal notice."""
    path = locate(source.path)
    if path != "-" and not os.path.exists(path):  # noqa: PTH110 (Path's can raise)
        raise DataError("no such file or folder", path)
    return data_files(path, notices=False, text_field="text") if Path(path).is_dir() else [path]


def _whole_runs(chunks: Iterator[str]) -> Iterator[str]:
    """The same text, cut only where a word starts."""
    held = ""
    for chunk in chunks:
        text = held + chunk
        stripped = text.rstrip()
        cut = len(stripped) - len(stripped.rsplit(None, 1)[-1]) if stripped else 0
        cut = len(text) if len(text) - cut > _LONGEST_RUN else cut
        yield text[:cut]
        held = text[cut:]
    yield held


def _documents(file: str, encoding: str | None) -> Iterator[Document]:
    with text_field_fixed("word vectors learn from that field alone"):
        yield from read(file, encoding=encoding)


def text_chunks(file: str, encoding: str | None, line_is_paragraph: bool) -> Iterator[TextChunk]:
    """A file's text, with `MARK` wherever a word's context ends.

    That is at a blank line, and after each sentence of a file that marks sentences.
    """
    refuse_foreign(file, "named *.txt, it is read as it is")
    format = detect_format(file)
    if format in ("conllu", "iob2", "trees", *RECORD_FORMATS):
        for document in _documents(file, encoding):
            for sentence in map(normalise, document.sentences):
                words = ("_".join(form.split()) for form in sentence.columns.form)
                yield TextChunk(f"{' '.join(words)} {MARK}", True)
            if not document.sentences:
                yield TextChunk(_BLANK_LINE.sub(f" {MARK} ", f"{document.text}\n\n"), False)
        return
    end = re.compile("\n") if line_is_paragraph or format in ("lines", "tokens") else _BLANK_LINE
    for text in _whole_runs(read_text(file, encoding)):
        yield TextChunk(end.sub(f" {MARK} ", text), format == "tokens")
    yield TextChunk(MARK, format == "tokens")
