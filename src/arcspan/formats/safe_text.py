"""Making a user's text safe in a line, a column or a file of output."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress

_BREAKS = re.compile("[\t-\r\x1c-\x1e\x85\u2028\u2029]")
_SEPARATORS = re.compile(r"(?<!\s)\s*[\n\r]\s*|\t")
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")
_UNDECODED = re.compile("[\0\ud800-\udfff\ufffd]")
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def one_line(text: str) -> str:
    """Replace tabs, and everything that some program takes for a line break, with spaces."""
    return text if text.isprintable() else _BREAKS.sub(" ", text)


def one_field(text: str) -> str:
    """Replace only what would end a CoNLL-U column, so that one read from a file is unchanged."""
    return _SEPARATORS.sub(" ", text)


def valid_in_conllu(text: str) -> str:
    """Composed (NFC), and with `?` for U+FFFD and for what `encode` would turn into it.

    The Universal Dependencies validator rejects other text.
    """
    if text.isascii() and "\0" not in text:
        return text
    if "\0" in text or "\ufffd" in text or _has_surrogates(text):
        text = _UNDECODED.sub("?", text)
    return unicodedata.normalize("NFC", text)


def _has_surrogates(text: str) -> bool:
    """Encoding a text is several times faster than searching it."""
    try:
        text.encode("utf-8")
    except UnicodeEncodeError:
        return True
    return False


def encode(text: str, *, terminal: bool = False) -> bytes:
    """UTF-8, with U+FFFD for lone surrogates and for NUL, which would make the file binary.

    On a terminal, the characters that would control it are replaced too.
    """
    if not terminal and "\0" not in text:
        with suppress(UnicodeEncodeError):
            return text.encode("utf-8")
    return (_CONTROLS if terminal else _UNWRITABLE).sub("\ufffd", text).encode("utf-8")
