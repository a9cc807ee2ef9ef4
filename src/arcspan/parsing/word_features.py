"""The features of a spelling: its vocabulary entry, and hashes of its affixes and its shape."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence
from functools import lru_cache
from itertools import repeat

import numpy as np
import regex

from arcspan.kernels.arrays import Array, Ints, code_points
from arcspan.kernels.compiled import compiled
from arcspan.parsing.plain import EMOJI, MARKUP, plain_lines, unbroken

FEATURES = 8  # the word, six parts of it, and its shape
UNKNOWN = 0
_ASCII_MARKS = {"‘": "'", "’": "'", "“": '"', "”": '"', "„": '"', "–": "-", "—": "--", "…": "..."}
# Where each hashed part of a word starts, from its beginning or end, and how long it is: in an
# alphabet, and in Chinese, Japanese or Korean, where one character says as much as an affix.
_PARTS = np.array(
    [
        [(0, 2), (0, 3), (-1, 1), (-2, 2), (-3, 3), (-4, 4)],
        [(0, 1), (0, 2), (-1, 1), (-2, 2), (-2, 1), (-3, 1)],
    ]
)
# Treebanks hold few emoji and no markup, so those are read as marks that behave alike.
_EMOTICON, _BULLET = ":)", "*"
_EMOJI = regex.compile(rf"\n(?![\0-\xa8]){EMOJI}\S*+")
# A bare word in angle brackets is a placeholder, as in "ssh <host>", unless HTML has that element.
_ELEMENTS = (
    "a|b|blockquote|body|br|center|code|d[dlt]|div|em|font|h[1-6r]|head|html|i|li|[ou]l|p|pre|s|"
    "span|strong|su[bp]|table|t[dhrt]|title|u"
)
_PLACEHOLDER = regex.compile(rf"\n<(?!(?i:{_ELEMENTS})>)([A-Za-z][\w\- ]*+)(?<! )>(?=\n)")
_MARKUP = regex.compile(rf"\n{MARKUP}(?=\n)")
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


@lru_cache(maxsize=8192)
def _shape(code: int) -> int:
    """The class of a character, as a character."""
    char = chr(code)
    if char.isdigit():
        return ord("0")
    return ord(
        "A" if char.isupper() else "a" if char.islower() else "x" if char.isalpha() else char
    )


_ASCII_SHAPES = np.array([_shape(code) for code in range(128)], np.uint32)


def _shapes(codes: Array) -> Array:
    shapes, others = _ASCII_SHAPES.take(codes, mode="clip"), np.flatnonzero(codes > 127)
    shapes[others] = list(map(_shape, codes[others].tolist()))
    return shapes


def _lines(spellings: Sequence[str]) -> str:
    """The spellings, one a line, so that string methods handle all of them in one call."""
    text = "\n".join(spellings) + "\n"
    if text.count("\n") > len(spellings) or "\r" in text:
        text = "\n".join(map(unbroken, spellings)) + "\n"
    return text.replace("``", '"').replace("''", '"')


def _replace(text: str, words: regex.Pattern[str], stand_in: str, known: Container[str]) -> str:
    """Replace each line that matches and is not `known`. `stand_in` may name a group."""
    line = f"\n{stand_in}"
    return words.sub(lambda x: x[0] if x[0][1:] in known else x.expand(line), f"\n{text}")[1:]


def _read(spellings: Sequence[str], known: Container[str] = ()) -> str:
    """`_lines` of the plain forms, with a stand-in for markup that is not `known`."""
    text = plain_lines(_lines(spellings))
    if "<" not in text:
        return text
    return _replace(_replace(text, _PLACEHOLDER, r"\1", known), _MARKUP, _BULLET, known)


def _with_ascii_marks(text: str) -> str:
    if not text.isascii():
        for char, plain in _ASCII_MARKS.items():
            text = text.replace(char, plain)
    return text


def normalised(spellings: Sequence[str]) -> list[str]:
    """The plain forms, with typographic quotes, dashes and ellipses typed as ASCII."""
    return _with_ascii_marks(plain_lines(_lines(spellings))).split("\n")[: len(spellings)]


def normalised_without_markup(spellings: Sequence[str]) -> list[str]:
    """`normalised`, with a bullet for a markup tag and the bare word for a placeholder."""
    return _with_ascii_marks(_read(spellings)).split("\n")[: len(spellings)]


def _fold(lines: str) -> str:
    """The lines in lower case, with ASCII marks, every digit as 0, and no final space."""
    lower = _with_ascii_marks(lines).lower()
    encoded = lower.encode(errors="surrogatepass")  # bytes translate far faster
    return encoded.translate(_DIGITS_TO_ZERO).replace(b" \n", b"\n").decode(errors="surrogatepass")


def folded(word: str) -> str:
    """A word as a featuriser's vocabulary would hold it."""
    return _fold(plain_lines(_lines([word])))[:-1]


@compiled
def _hash(letters: Array, shapes: Array, first: int, buckets: int, features: Ints) -> None:
    """Write the hashed columns of `features`, as rows from `first` on.

    `letters` and `shapes` are the code points of the spellings and of their shapes, one a line.
    """
    start = position = 0
    for row in range(len(features)):
        end = start
        while letters[end] != 10:
            end += 1
        length, last = end - start, letters[end - 1]
        syllabic = length > 0 and (0x2E80 <= last < 0xD800 or 0x20000 <= last < 0x40000)
        for column in range(1, FEATURES):
            value = column
            if column < FEATURES - 1:
                offset, size = _PARTS[int(syllabic), column - 1]
                if syllabic and length <= max(size, -offset) and max(size, -offset) > 1:
                    value, size = column + FEATURES * length, 0  # or it would repeat the word
                size = min(size, length)
                begin = start + offset if offset >= 0 else max(end + offset, start)
                for index in range(begin, begin + size):
                    value = (value * 1000003 + letters[index]) % 2147483647
            else:  # a run of one class counts as two characters at most, digits as four
                run = 0
                while shapes[position] != 10:
                    run = run + 1 if position and shapes[position] == shapes[position - 1] else 1
                    if run <= 2 or (run <= 4 and shapes[position] == 48):
                        value = (value * 1000003 + shapes[position]) % 2147483647
                    position += 1
                position += 1
            features[row, column] = first + value * 48271 % 2147483647 % buckets
        start = end + 1


class Featuriser:
    """Maps spellings to rows of one embedding table: the unknown word, hash buckets, then words.

    A spelling is read as its plain form. A final space is seen only by the shape, which is how the
    tokenizer learns what white space follows.
    """

    def __init__(self, words: Sequence[str], buckets: int) -> None:
        self.words = list(words)
        self.buckets = buckets
        self.size = 1 + buckets + len(words)
        keys = plain_lines("\n".join(words)).split("\n")[: len(words)]
        # Of words with the same plain form, the first and most frequent one counts.
        self._rows = dict(zip(reversed(keys), range(self.size - 1, buckets, -1), strict=True))

    @classmethod
    def count(cls, spellings: Sequence[str], counts: Array, words: int, buckets: int) -> Featuriser:
        """Keep the `words` most frequent words. Those seen once train the unknown word."""
        totals: Counter[str] = Counter()
        for word, count in zip(_fold(_lines(spellings)).split("\n"), counts.tolist(), strict=False):
            totals[word] += count
        return cls([word for word, count in totals.most_common(words) if count > 1], buckets)

    def extended(self, other: Featuriser) -> Featuriser:
        """With the other's new words after this one's."""
        return type(self)(list(dict.fromkeys(self.words + other.words)), self.buckets)

    def _read(self, spellings: Sequence[str]) -> str:
        text = _read(spellings, self._rows)
        return text if text.isascii() else _replace(text, _EMOJI, _EMOTICON, self._rows)

    def _look_up(self, folded: str, count: int) -> Ints:
        return np.fromiter(
            map(self._rows.get, folded.split("\n"), repeat(UNKNOWN)), np.int64, count
        )

    def rows(self, spellings: Sequence[str]) -> Ints:
        """The row of each spelling's entry in the vocabulary."""
        return self._look_up(_fold(self._read(spellings)), len(spellings))

    def __call__(self, spellings: Sequence[str]) -> Ints:
        """The rows `[spellings, FEATURES]` whose embeddings are summed."""
        lines = self._read(spellings)
        folded = _fold(lines)
        features = np.empty((len(spellings), FEATURES), np.int64)
        features[:, 0] = self._look_up(folded, len(spellings))
        _hash(code_points(folded), _shapes(code_points(lines)), 1, self.buckets, features)
        return features
