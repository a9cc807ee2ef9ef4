"""Aligns two analyses of one text whose words and sentences may differ.

The method is that of Zeman and others (2018), "CoNLL 2018 Shared Task", section 3.1: ordinary words
pair up when they cover the same characters, and inside a stretch that multiword tokens cover,
words pair up by the longest common subsequence of their forms, ignoring case.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, product, zip_longest
from typing import NamedTuple

from arcspan.document import DataError, Sentence, normalise
from arcspan.document.tree import escape, unescape

Span = tuple[int, int]
Names = tuple[str, str]  # what error messages call the gold side and the system side
Quote = tuple[int | None, str]  # a sentence's line in its file, and some of its text
NAMES = ("gold", "system")


def _without_spaces(form: str) -> str:
    """A form without its white space. One that is all white space is `_`, as in a tree file."""
    return form if form.isalnum() else "".join(form.split()) or "_"


@dataclass(slots=True)
class Segmentation:
    """Sentences as one string without white space, with the span of each word in that string.

    Words are numbered across all sentences. `firsts` holds the number of each sentence's first
    word, and then the total. The words of a multiword token all have their token's span.
    """

    sentences: Sequence[Sentence]
    text: str
    spans: list[Span]
    in_multiword: list[bool]
    firsts: list[int]

    @classmethod
    def of_tokens(cls, sentences: Sequence[Sentence]) -> Segmentation:
        forms, sizes = [], []
        for sentence in sentences:
            for start, end, form, _ in sentence.surface():
                forms.append(_without_spaces(form))
                sizes.append(end - start)
        segmentation = cls._of_forms(sentences, forms)
        tokens = zip(segmentation.spans, sizes, strict=True)
        segmentation.spans = [span for span, size in tokens for _ in range(size)]
        segmentation.in_multiword = [False] * len(segmentation.spans)
        for sentence, first in zip(sentences, segmentation.firsts, strict=False):
            for token in sentence.multiwords:
                for word in range(first + token.start, first + token.end):
                    segmentation.in_multiword[word] = True
        return segmentation

    @classmethod
    def of_words(cls, sentences: Sequence[Sentence]) -> Segmentation:
        return cls._of_forms(
            sentences, [_without_spaces(f) for s in sentences for f in s.columns.form]
        )

    @classmethod
    def of_leaves(cls, sentences: Sequence[Sentence]) -> Segmentation:
        """The words as they come back from a tree file."""
        leaves = [unescape(escape(form)) for s in sentences for form in s.columns.form]
        return cls._of_forms(sentences, [_without_spaces(leaf) for leaf in leaves])

    @classmethod
    def _of_forms(cls, sentences: Sequence[Sentence], forms: list[str]) -> Segmentation:
        offsets = [0, *accumulate(map(len, forms))]
        spans = list(pairwise(offsets))
        firsts = [0, *accumulate(map(len, sentences))]
        return cls(sentences, "".join(forms), spans, [False] * len(spans), firsts)

    def sentence_spans(self) -> list[Span]:
        return [
            (self.spans[first][0], self.spans[first + len(sentence) - 1][1])
            for sentence, first in zip(self.sentences, self.firsts, strict=False)
        ]

    def locate(self, offset: int) -> Quote:
        """The place of an offset of `text`, for an error message."""
        word = bisect_right(self.spans, offset, key=lambda span: span[1])
        if word == len(self.spans):
            return self.sentences[-1].line if self.sentences else None, "no more text"
        number = bisect_right(self.firsts, word) - 1
        sentence, index = self.sentences[number], word - self.firsts[number]
        quote = " ".join(sentence.columns.form[index : index + 5])[:60]
        return sentence.line, f"{quote!r} in sentence {number + 1}"


def different_texts(gold: Segmentation, system: Segmentation, names: Names) -> DataError:
    """The error that points at the first difference between two texts."""
    pairs = zip_longest(gold.text, system.text)
    offset = next(at for at, (expected, found) in enumerate(pairs) if expected != found)
    return _mismatch(gold.locate(offset), system.locate(offset), names)


def _mismatch(gold: Quote, system: Quote, names: Names) -> DataError:
    (gold_line, expected), (line, found) = gold, system
    place = names[0] if gold_line is None else f"{names[0]}, line {gold_line}"
    cause = f"the texts differ: {found} here, but {expected} in {place}"
    return DataError(f"{cause}; only analyses of the same text can be compared", names[1], line)


class _Cursor:
    """The position of the next word to align, on one side."""

    def __init__(self, segmentation: Segmentation) -> None:
        self.spans, self.in_multiword = segmentation.spans, segmentation.in_multiword
        self.forms = [form for sentence in segmentation.sentences for form in sentence.columns.form]
        self.word = 0

    @property
    def start(self) -> float:
        return self.spans[self.word][0] if self.word < len(self.spans) else float("inf")

    def within(self, end: int) -> bool:
        """Whether the word ends by `end` or, if it is in a multiword token, starts before it."""
        if self.word == len(self.spans):
            return False
        span = self.spans[self.word]
        return span[0] < end if self.in_multiword[self.word] else span[1] <= end

    def forms_since(self, first: int) -> list[str]:
        return [
            (
                self.forms[word] if self.in_multiword[word] else _without_spaces(self.forms[word])
            ).lower()
            for word in range(first, self.word)
        ]


def align(gold: Segmentation, system: Segmentation) -> dict[int, int]:
    """Map the number of each system word that has a gold counterpart to that word's number."""
    pairs: dict[int, int] = {}
    in_gold, in_system = _Cursor(gold), _Cursor(system)
    while in_gold.word < len(gold.spans) and in_system.word < len(system.spans):
        if gold.in_multiword[in_gold.word] or system.in_multiword[in_system.word]:
            pairs.update(_align_stretch(in_gold, in_system))
        elif gold.spans[in_gold.word] == system.spans[in_system.word]:
            pairs[in_system.word] = in_gold.word
            in_gold.word += 1
            in_system.word += 1
        else:
            _earlier(in_gold, in_system).word += 1
    return pairs


def _earlier(gold: _Cursor, system: _Cursor) -> _Cursor:
    return gold if gold.start <= system.start else system


def _align_stretch(gold: _Cursor, system: _Cursor) -> list[tuple[int, int]]:
    """Move both cursors past a run of overlapping multiword tokens, and pair the words in it."""
    opener, other = (gold, system) if gold.in_multiword[gold.word] else (system, gold)
    end = opener.spans[opener.word][1]
    if other.start < opener.start and not other.in_multiword[other.word]:
        other.word += 1
    gold_first, system_first = gold.word, system.word
    while gold.within(end) or system.within(end):
        side = _earlier(gold, system)
        if side.in_multiword[side.word]:
            end = max(end, side.spans[side.word][1])
        side.word += 1
    common = _common_subsequence(gold.forms_since(gold_first), system.forms_since(system_first))
    return [(system_first + column, gold_first + row) for row, column in common]


def _common_subsequence(rows: Sequence[str], columns: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of a longest common subsequence; at a tie, skip a row."""
    longest = [[0] * (len(columns) + 1) for _ in range(len(rows) + 1)]
    for row in reversed(range(len(rows))):
        here, below = longest[row], longest[row + 1]
        for column in reversed(range(len(columns))):
            if rows[row] == columns[column]:
                here[column] = below[column + 1] + 1
            else:
                here[column] = max(below[column], here[column + 1])
    row = column = 0
    while longest[row][column]:
        if rows[row] == columns[column]:
            yield row, column
            row, column = row + 1, column + 1
        elif longest[row + 1][column] == longest[row][column]:
            row += 1
        else:
            column += 1


class Passage(NamedTuple):
    """Sentences of both sides that cover the same text, and the alignment of their words.

    `number` is that of the first system sentence in its file, from 1.
    """

    number: int
    system: list[Sentence]
    gold: list[Sentence]
    pairs: dict[int, int]


def passages(
    system: Iterable[Sentence], gold: Iterable[Sentence], names: Names
) -> Iterator[Passage]:
    """Cut both sides wherever both end a sentence. Trees lose their traces and function tags."""
    found = ((n, s) for n, s in enumerate(map(normalise, system), 1) if len(s))
    expected = filter(len, map(normalise, gold))
    for number, first in found:
        ours: list[Sentence] = [first]
        theirs: list[Sentence] = []
        while True:
            both = _comparable(theirs, ours)
            if both and both[0].text == both[1].text:
                yield Passage(number, ours, theirs, align(*both))
                break
            following = None
            if both and len(both[0].text) < len(both[1].text):
                side, following = theirs, next(expected, None)
            elif both:
                side, (_, following) = ours, next(found, (0, None))
            if following is None:
                expected_text = repr(theirs[-1].text[:80]) if theirs else "no more text"
                in_gold = theirs[-1].line if theirs else None, expected_text
                raise _mismatch(in_gold, (ours[-1].line, repr(ours[-1].text[:80])), names)
            side.append(following)


def _comparable(
    gold: list[Sentence], system: list[Sentence]
) -> tuple[Segmentation, Segmentation] | None:
    """Segment both sides so that their texts are equal, or else one is a prefix of the other."""
    # A tree file has no multiword tokens, and changes the white space inside a word.
    ways = Segmentation.of_tokens, Segmentation.of_words, Segmentation.of_leaves
    prefixed = None
    for segment_gold, segment_system in product(ways, repeat=2):
        theirs, ours = segment_gold(gold), segment_system(system)
        if theirs.text == ours.text or not gold:
            return theirs, ours
        if theirs.text.startswith(ours.text) or ours.text.startswith(theirs.text):
            prefixed = prefixed or (theirs, ours)
    return prefixed
