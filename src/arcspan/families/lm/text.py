"""Text as language models see it: words between white space, and a token for each line's end."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from arcspan.document import DataError
from arcspan.families.lm.arpa import starts_like_arpa
from arcspan.families.lm.vocabulary import END_WORD
from arcspan.formats.encoding import check_encoding, read_text
from arcspan.formats.limits import SENTENCE_CHARACTERS
from arcspan.formats.names import apparent_format, detect_format, refuse_foreign
from arcspan.system.paths import FilePath, source_name

_MARKERS = re.compile(r"(?<!\S)</?s>(?!\S)")
_TREEBANK = "a treebank, and a language model needs plain text: use arcspan convert --to tokens"
_TABLE = "a table, and a language model needs plain text: use arcspan convert --to text"
_WRONG_KINDS = {
    "conllu": _TREEBANK,
    "iob2": _TREEBANK,
    "trees": _TREEBANK,
    "jsonl": "JSON Lines, and a language model needs plain text",
    "json": "JSON, and a language model needs plain text",
    **dict.fromkeys(("csv", "tsv", "parquet"), _TABLE),
}


def without_markers(text: str) -> str:
    """Only line breaks mark lines, so an `<s>` or `</s>` in the text is dropped."""
    return _MARKERS.sub("", text) if "s>" in text else text


def split(text: str) -> list[str]:
    """The tokens: each word, and `</s>` for each line break."""
    return text.replace("\n", f" {END_WORD} ").split()


def token_chunks(chunks: Iterable[str], source: str | None = None) -> Iterator[str]:
    """The same text without markers, cut only between tokens, and ending with a line break."""
    held, ended = "", True
    for chunk in filter(None, chunks):
        text, ended = held + chunk, chunk.endswith("\n")
        held = "" if text[-1].isspace() else text.rsplit(None, 1)[-1]
        if len(held) > SENTENCE_CHARACTERS:
            cause = f"a word is over the limit of {SENTENCE_CHARACTERS:,} characters"
            raise DataError(cause, source)
        whole = without_markers(text[: len(text) - len(held)])
        if "\n" in whole or whole.strip():
            yield whole
    if not ended:
        yield without_markers(held) + "\n"


def read_chunks(path: FilePath, encoding: str | None = None) -> Iterator[str]:
    """`token_chunks` of a plain text file. Any other kind of file is refused."""
    check_encoding(encoding)
    chunks, source = read_text(path, encoding), source_name(path)
    refuse_foreign(path, "named *.txt, it is read as it is")
    named = _WRONG_KINDS.get(detect_format(path) or "")
    first = "" if named else next(chunks, "")
    if kind := named or _WRONG_KINDS.get(apparent_format(first) or ""):
        raise DataError(f"is {kind}", source)
    if starts_like_arpa(first):
        raise DataError("is an ARPA model, and this needs plain text", source)
    return token_chunks(chain([first], chunks), source)
