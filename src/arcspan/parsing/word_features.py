"""The features of a spelling: its vocabulary entry, and hashes of its affixes and its shape."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence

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
_KEY, _ROW = range(2)
_MIXER = 0x2545F4914F6CDD1D  # odd, so that multiplying by it loses no bit
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


class _Shapes(dict[int, str]):
    """The class of each character, as a character, for `str.translate`."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        cased = "A" if char.isupper() else "a" if char.islower() else ""
        shape = "0" if char.isdigit() else cased or ("x" if char.isalpha() else char)
        if code < 0x10000:  # which bounds the table
            self[code] = shape
        return shape


_SHAPES = _Shapes()


def _lines(spellings: Sequence[str]) -> str:
    """The spellings, one a line, so that string methods handle all of them in one call."""
    text = "\n".join(spellings) + "\n"
    if text.count("\n") > len(spellings) or "\r" in text:
        text = "\n".join(map(unbroken, spellings)) + "\n"
    return text.replace("``", '"').replace("''", '"')


def plain_text(spellings: Sequence[str]) -> str:
    """The plain forms, one a line."""
    return plain_lines(_lines(spellings))


def _replace(text: str, words: regex.Pattern[str], stand_in: str, known: Container[str]) -> str:
    """Replace each line that matches and is not `known`. `stand_in` may name a group."""
    line = f"\n{stand_in}"
    return words.sub(lambda x: x[0] if x[0][1:] in known else x.expand(line), f"\n{text}")[1:]


def _read(spellings: Sequence[str], known: Container[str] = ()) -> str:
    """`_lines` of the plain forms, with a stand-in for markup that is not `known`."""
    text = plain_text(spellings)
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
    return _with_ascii_marks(plain_text(spellings)).split("\n")[: len(spellings)]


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
    return _fold(plain_text([word]))[:-1]


@compiled(forceinline=True)
def longer_key(key: int, letter: int) -> int:
    """A word's key from that of all but its last letter. The empty word's key is 1."""
    key = (key ^ letter) * _MIXER
    return key ^ key >> 32


@compiled(forceinline=True)
def row_of(words: Ints, key: int) -> int:
    """The row that a `word_table` has for a key, or UNKNOWN."""
    slot = key & (len(words) // 2 - 1)
    while words[slot, _ROW] != UNKNOWN and words[slot, _KEY] != key:
        slot += 1
    return words[slot, _ROW]


@compiled
def _hash(
    letters: Array, shapes: Array, buckets: int, words: Ints, features: Ints, keys: Ints
) -> None:
    """Write each spelling's rows of the embeddings, and its key in `word_table`.

    `letters` and `shapes` are the code points of the spellings and of their shapes, one a line.
    """
    start = position = 0
    for row in range(len(features)):
        end, key = start, 1
        while letters[end] != 10:
            key, end = longer_key(key, letters[end]), end + 1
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
            features[row, column] = 1 + value * 48271 % 2147483647 % buckets
        features[row, 0], keys[row] = row_of(words, key), key
        start = end + 1


def word_table(lines: str, first_row: int) -> Ints:
    """A hash table of some words' 63-bit keys and rows, with linear probing.

    A dictionary would be slower to build and to search, and several times larger. Keys name slots
    in the first half, so a search ends before the table does. Of equal words, the first is found.
    """
    keys, codes = np.empty(lines.count("\n"), np.int64), code_points(lines)
    no_words, unused = np.zeros((2, 2), np.int64), np.empty((len(keys), FEATURES), np.int64)
    _hash(codes, codes, 1, no_words, unused, keys)
    half = 2 << len(keys).bit_length()
    order = np.argsort(keys % half, kind="stable")
    ranks, table = np.arange(len(keys)), np.zeros((2 * half, 2), np.int64)
    slots = np.maximum.accumulate(keys[order] % half - ranks) + ranks
    table[slots, _KEY], table[slots, _ROW] = keys[order], first_row + order
    return table


class Featuriser:
    """Maps spellings to rows of one embedding table: the unknown word, hash buckets, then words.

    A spelling is read as its plain form. A final space is seen only by the shape, which is how the
    tokenizer learns what white space follows.
    """

    def __init__(self, words: Sequence[str], buckets: int) -> None:
        self.words = list(words)
        self.buckets = buckets
        self.size = 1 + buckets + len(words)
        # Of words with the same plain form, the first and most frequent one counts.
        self._table = word_table(plain_lines("\n".join([*words, ""])), 1 + buckets)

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

    def _features(self, folded: str, shapes: str, count: int) -> Ints:
        features, keys = np.empty((count, FEATURES), np.int64), np.empty(count, np.int64)
        _hash(code_points(folded), code_points(shapes), self.buckets, self._table, features, keys)
        return features

    def __contains__(self, word: object) -> bool:
        """Whether the vocabulary has a word, as it is spelt."""
        return bool(self._features(f"{word}\n", "\n", 1)[0, 0] != UNKNOWN)

    def _encode(self, spellings: Sequence[str]) -> Ints:
        lines = _read(spellings, self)
        lines = lines if lines.isascii() else _replace(lines, _EMOJI, _EMOTICON, self)
        return self._features(_fold(lines), lines.translate(_SHAPES), len(spellings))

    def rows(self, spellings: Sequence[str]) -> Ints:
        """The row of each spelling's entry in the vocabulary."""
        return self._encode(spellings)[:, 0]

    def __call__(self, spellings: Sequence[str]) -> Ints:
        """The rows `[spellings, FEATURES]` whose embeddings are summed."""
        return self._encode(spellings)
