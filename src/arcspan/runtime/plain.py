"""Plain forms: how the models read the many ways of writing one word. The text itself stays."""

from __future__ import annotations

import re
from collections.abc import Sequence
from unicodedata import normalize

import regex

INVISIBLE = "\xad\u200b\u2060\ufeff"  # soft hyphen, zero-width space, word joiner, byte-order mark
APOSTROPHES = "’´ʼ`＇"  # as they are typed inside a word
SYMBOL = "SYM"  # the UPOS of an emoji
HYPHENS = "-\u2010\xad"
EMOJI = r"(?:\p{Emoji_Presentation}|\p{Extended_Pictographic}(?:\ufe0f|\p{Emoji_Modifier}))"
_QUOTED = (rf"{mark}(?:[^{mark}<>\s\x1c-\x1f]|[ ](?![ ])){{0,999}}+{mark}" for mark in "\"'")
_VALUE = rf"(?:{'|'.join(_QUOTED)}|\w{{1,99}}+)"
_NAME = r"[A-Za-z][A-Za-z0-9_:\-]{0,40}+"
# The first attribute needs a value, so that "a <b and c> d" holds no tag.
MARKUP = rf"</?{_NAME}(?:[ ]{_NAME}={_VALUE}(?:[ ]{_NAME}(?:={_VALUE})?){{0,20}}+)?[ ]?/?>"

_LETTERS = dict.fromkeys("´ʼ＇", "'") | {c: normalize("NFKC", c) for c in "ﬀﬁﬂﬃﬄﬅﬆ"}
_GRAVE = re.compile(r"`(?=[^\W\d])(?<!``)")
_HYPHENATED = re.compile(rf"[{HYPHENS}](?<=\S.) (?=[^\W\d])")
_EMOJI = regex.compile(EMOJI)


def plain_lines(text: str) -> str:
    """`plain_word` for each line of a text; one call serves many words."""
    text = _HYPHENATED.sub("", text)
    if not text.isascii():
        for char in INVISIBLE:
            text = text.replace(char, "")
        text = normalize("NFC", text)
        for char, plain in _LETTERS.items():
            text = text.replace(char, plain)
    return _GRAVE.sub("'", text) if "`" in text else text


def unbroken(word: str) -> str:
    """A word that was hyphenated at the end of a line, with a space for the line break."""
    return " ".join(word.split()) if "\n" in word or "\r" in word else word


def plain_word(word: str) -> str:
    """The word with composed accents, and without ligatures, invisible marks or hyphenation."""
    if word.isascii() and word.isalnum():
        return word
    return plain_lines(unbroken(word)) or word


def emoji_among(words: Sequence[str]) -> list[int]:
    """The places of the words that are emoji."""
    return [
        place
        for place, word in enumerate(words)
        if not word.isascii() and _EMOJI.match(word.lstrip(INVISIBLE))
    ]
