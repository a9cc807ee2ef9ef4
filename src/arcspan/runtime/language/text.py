"""Text as language models see it: words between white space, and a token for each line's end."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from arcspan.document import DataError
from arcspan.formats.arpa import END_WORD, starts_like_arpa
from arcspan.formats.decoding import check_encoding, read_text
from arcspan.formats.limits import SENTENCE_CHARACTERS
from arcspan.formats.names import (
    FilePath,
    apparent_format,
    detect_format,
    refuse_foreign,
    source_name,
)

_MARKERS = re.compile(r"(?<!\S)</?s>(?!\S)")
_TREEBANK = "a treebank, and a language model needs plain text: use arcspan convert --to tokens"
_TABLE = "a table, and a language model needs plain text: use arcspan convert --to text"
_WRONG_KINDS = {
    "conllu": _TREEBANK,
    "trees": _TREEBANK,
    "jsonl": "JSON Lines, and a language model needs plain text",
    "json": "JSON, and a language model needs plain text",
    **dict.fromkeys(("csv", "tsv", "parquet"), _TABLE),
}


def unmarked(text: str) -> str:
    """Line breaks alone mark lines, so a written `<s>` or `</s>` is passed over."""
    return _MARKERS.sub("", text) if "s>" in text else text


def split(piece: str) -> list[str]:
    return piece.replace("\n", f" {END_WORD} ").split()


def pieces_of(chunks: Iterable[str], source: str | None = None) -> Iterator[str]:
    """A text, unmarked, in pieces that each hold whole tokens; the last ends a line."""
    held, ended = "", True
    for chunk in filter(None, chunks):
        text, ended = held + chunk, chunk.endswith("\n")
        held = "" if text[-1].isspace() else text.rsplit(None, 1)[-1]
        if len(held) > SENTENCE_CHARACTERS:
            cause = f"a word is over the limit of {SENTENCE_CHARACTERS:,} characters"
            raise DataError(cause, source)
        piece = unmarked(text[: len(text) - len(held)])
        if "\n" in piece or piece.strip():
            yield piece
    if not ended:
        yield unmarked(held) + "\n"


def read_pieces(path: FilePath, encoding: str | None = None) -> Iterator[str]:
    check_encoding(encoding)
    chunks, source = read_text(path, encoding), source_name(path)
    refuse_foreign(path, "named *.txt, it is read as it is")
    named = _WRONG_KINDS.get(detect_format(path) or "")
    first = "" if named else next(chunks, "")
    if kind := named or _WRONG_KINDS.get(apparent_format(first) or ""):
        raise DataError(f"is {kind}", source)
    if starts_like_arpa(first):
        raise DataError("is an ARPA model, and this needs plain text", source)
    return pieces_of(chain([first], chunks), source)
