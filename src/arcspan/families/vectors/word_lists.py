"""Lists of related words: rated pairs and analogies, which test word vectors, and lexicons."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from arcspan.document import DataError
from arcspan.formats.encoding import read_text, whole_lines
from arcspan.system.paths import FilePath, source_name

_LONGEST_LINE = 1_000_000
_PAIR = "two words and a rating"
_ANALOGY = "the four words of an analogy"
_Line = tuple[int, str]


class Pairs(NamedTuple):
    words: list[list[str]]
    ratings: list[float]


class Analogies(NamedTuple):
    words: list[list[str]]  # a is to b as c is to d
    sections: list[str]


def _lines(path: FilePath, encoding: str | None) -> Iterator[_Line]:
    for number, line in whole_lines(read_text(path, encoding), _LONGEST_LINE, source_name(path)):
        if line.strip() and not line.startswith("#"):
            yield number, line.strip()


def _fields(line: str) -> list[str]:
    """Split at tabs, or else at two or more commas, or else at spaces."""
    separator = "\t" if "\t" in line else "," if line.count(",") > 1 else None
    return [field.strip() for field in line.split(separator)]


def _rating(fields: list[str]) -> float | None:
    """The first number after the two words: SimLex-999 has a part of speech between them."""
    for field in fields[2:4]:
        try:
            return value if math.isfinite(value := float(field)) else None
        except ValueError:
            continue
    return None


def _pairs(lines: Iterable[_Line], source: str) -> Pairs:
    pairs = Pairs([], [])
    for index, (number, line) in enumerate(lines):
        fields = _fields(line)
        if (rating := _rating(fields)) is not None:
            pairs.words.append(fields[:2])
            pairs.ratings.append(rating)
        elif index:  # the first line may hold headings
            raise DataError(f"expected {_PAIR}", source, number)
    return pairs


def _analogies(lines: Iterable[_Line], source: str) -> Analogies:
    analogies, section = Analogies([], []), ""
    for number, line in lines:
        if line.startswith(":"):
            section = line[1:].strip()
        elif len(fields := _fields(line)) == 4:
            analogies.words.append(fields)
            analogies.sections.append(section)
        else:
            raise DataError(f"expected {_ANALOGY}", source, number)
    return analogies


def read_test_set(path: FilePath, encoding: str | None = None) -> Pairs | Analogies:
    """The first two lines say which of the two a file holds."""
    source, lines = source_name(path), _lines(path, encoding)
    first = list(islice(lines, 2))
    if not first:
        raise DataError("the file holds no word pairs and no analogies", source)
    number, line = first[0]
    if not line.startswith(":") and any(_rating(_fields(x)) is not None for _, x in first):
        return _pairs(chain(first, lines), source)
    if line.startswith(":") or len(_fields(line)) == 4:
        return _analogies(chain(first, lines), source)
    raise DataError(f"word vectors are scored on lines of {_PAIR}, or {_ANALOGY}", source, number)


def read_lexicon(path: FilePath, encoding: str | None = None) -> Iterator[tuple[str, str]]:
    """A line with tabs relates its first two fields; any other, its first word to each other."""
    for _, line in _lines(path, encoding):
        first, *others = line.split("\t")[:2] if "\t" in line else line.split()
        for other in others:
            yield first.strip(), other.strip()
