"""ARPA files: the text form of back-off n-gram models, as SRILM and KenLM read and write it."""

from __future__ import annotations

import math
import os
import re
from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arcspan.document import DataError
from arcspan.families.lm.trie import Level, Trie
from arcspan.families.lm.vocabulary import END, END_WORD, UNKNOWN, UNKNOWN_WORD
from arcspan.formats.encoding import check_encoding, read_text, whole_lines
from arcspan.formats.limits import SENTENCE_CHARACTERS
from arcspan.kernels.arrays import Array
from arcspan.system.files import atomic_output
from arcspan.system.paths import FilePath, source_name

_START_WORD, _START = "<s>", -1  # it has a number only while a file is read
_UPPER_UNKNOWN = "<UNK>"  # stands for <unk> in a file that lacks it, as in KenLM
_LOG_ZERO = -99  # what ARPA files write for a probability of zero
_UNLISTED = -100.0  # KenLM's logarithm for <unk> in a file that lacks it
_LN10 = math.log(10)
_ROWS = 50_000  # written at once
_BEGINNING = re.compile(r"^\\data\\\s+ngram\s", re.MULTILINE)
_COUNT = re.compile(r"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})")


def starts_like_arpa(beginning: str) -> bool:
    return bool(_BEGINNING.search(beginning, 0, 4096))


def is_arpa(path: FilePath, encoding: str | None = None) -> bool:
    """Whether a regular file holds an ARPA model, whatever its name."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path's can raise)
        return False
    check_encoding(encoding)
    try:
        return starts_like_arpa(next(read_text(path, encoding or "latin-1"), ""))
    except DataError:
        return False


def write_arpa(words: Sequence[str], trie: Trie, path: FilePath) -> None:
    names = np.fromiter(words, object)
    sizes = [*np.diff(trie.offsets).tolist(), 0][: max(trie.order, 2)]  # KenLM needs two orders
    with atomic_output(path) as file:
        counts = "".join(f"ngram {n}={size + (n == 1)}\n" for n, size in enumerate(sizes, 1))
        file.write(f"\\data\\\n{counts}".encode())
        for order, size in enumerate(sizes, 1):
            file.write(f"\n\\{order}-grams:\n".encode())
            if order == 1:
                weight = trie.backoffs[END] / _LN10 if trie.order > 1 else 0
                file.write(f"{_LOG_ZERO}\t{_START_WORD}\t{weight:.7g}\n".encode())
            for start in range(0, size, _ROWS):
                nodes = trie.offsets[order - 1] + np.arange(start, min(start + _ROWS, size))
                file.write(_rows(names, trie, nodes, order).encode())
        file.write(b"\n\\end\\\n")


def _rows(names: Array, trie: Trie, nodes: Array, order: int) -> str:
    ids = trie.spell(nodes, order)
    spelt = names[ids]
    if order > 1:
        spelt[ids[:, 0] == END, 0] = _START_WORD
    columns = [trie.log_probabilities[nodes] / _LN10, *spelt.T]
    row = "%.7g\t" + " ".join(["%s"] * order)
    if order < trie.order:
        columns.append(np.where(ids[:, -1] == END, 0, trie.backoffs[nodes] / _LN10))
        row += "\t%.7g"
    return "".join(map(f"{row}\n".__mod__, zip(*(x.tolist() for x in columns), strict=True)))


class _Section(NamedTuple):
    """The rows of one order as the file has them, with natural logarithms."""

    lines: Array
    ids: Array
    log_probabilities: Array
    backoffs: Array


class _Reader:
    def __init__(self, path: FilePath, encoding: str | None) -> None:
        self.source = source_name(path)
        lines = whole_lines(read_text(path, encoding), SENTENCE_CHARACTERS, self.source)
        # Only spaces and tabs separate fields: other tools allow other white space in a word.
        self.lines = ((n, line) for n, text in lines if (line := text.strip(" \t")))
        self.index = {UNKNOWN_WORD: UNKNOWN, END_WORD: END, _START_WORD: _START}

    def sections(self) -> Iterator[_Section]:
        if not any(line == "\\data\\" for _, line in self.lines):
            raise DataError("is not an ARPA file: it has no line \\data\\", self.source)
        sizes: list[int] = []
        number, line = self._next()
        while (count := _COUNT.fullmatch(line)) and int(count[1]) == len(sizes) + 1:
            sizes.append(int(count[2]))
            number, line = self._next()
        if not sizes:
            raise DataError("expected ngram 1=COUNT", self.source, number)
        for order, size in enumerate(sizes, 1):
            self._expect(f"\\{order}-grams:", number, line)
            yield self._section(order, size)
            number, line = self._next()
        self._expect("\\end\\", number, line)

    def _next(self) -> tuple[int, str]:
        if found := next(self.lines, None):
            return found
        raise DataError("the ARPA file is cut short: it has no line \\end\\", self.source)

    def _expect(self, heading: str, number: int, line: str) -> None:
        if line != heading:
            cause = f"expected {heading} here, going by the counts at the top of the file"
            raise DataError(cause, self.source, number)

    def _section(self, order: int, size: int) -> _Section:
        lines, ids, values, index = array("q"), array("i"), array("f"), self.index
        for _ in range(size):
            number, line = self._next()
            fields = line.replace("\t", " ").split(" ")
            if "" in fields:
                fields = list(filter(None, fields))
            try:
                if not 0 < len(fields) - order <= 2:
                    raise ValueError
                values.append(float(fields[0]))
                values.append(float(fields[-1]) if len(fields) == order + 2 else 0.0)
                if order == 1:
                    index.setdefault(fields[1], len(index) - 1)
                ids.extend(map(index.__getitem__, fields[1 : order + 1]))
            except ValueError:
                cause = f"expected {size:,} rows of a number, {order} word(s) and perhaps a number"
                raise DataError(cause, self.source, number) from None
            except KeyError as error:
                cause = f"the word {error.args[0][:40]} is not among the 1-grams"
                raise DataError(cause, self.source, number) from None
            lines.append(number)
        logarithms, weights = np.asarray(values).reshape(-1, 2).T.clip(min=_UNLISTED)
        numbers = np.asarray(lines)
        valid = (logarithms <= 1e-4) & (weights <= -_UNLISTED)
        self.refuse(numbers[~valid], "a number is not the logarithm of a probability or a weight")
        rows = np.asarray(ids).reshape(-1, order)
        return _Section(numbers, rows, logarithms * _LN10, weights * _LN10)

    def refuse(self, lines: Array, cause: str) -> None:
        if len(lines):
            raise DataError(cause, self.source, int(lines.min()))

    def argsort(self, keys: Array, lines: Array) -> Array:
        """The indices that sort the keys, which must be distinct."""
        order = np.argsort(keys, kind="stable")
        self.refuse(lines[order[1:][np.diff(keys[order]) == 0]], "the n-gram is listed twice")
        return order


def _unigrams(reader: _Reader, section: _Section) -> Level:
    ids = section.ids[:, 0]
    if UNKNOWN not in ids and (capitals := reader.index.pop(_UPPER_UNKNOWN, None)):
        ids = np.where(ids == capitals, UNKNOWN, ids - (ids > capitals))
        reader.index = {word: n - (n > capitals) for word, n in reader.index.items()}
        reader.index[_UPPER_UNKNOWN] = UNKNOWN
    size = max(reader.index.values()) + 1
    reader.argsort(ids, section.lines)
    if END not in ids:
        raise DataError(f"the 1-grams lack {END_WORD}", reader.source)
    logarithms, weights = np.full(size + 1, _UNLISTED * _LN10), np.zeros(size + 1)
    logarithms[ids], weights[ids] = section.log_probabilities, section.backoffs
    weights[END] = weights[_START]
    return Level(np.zeros(size, np.int64), np.arange(size), logarithms[:-1], weights[:-1])


def read_arpa(path: FilePath, encoding: str | None = None) -> tuple[list[str], Trie]:
    """The vocabulary and the model. N-grams that cross a line boundary are dropped."""
    reader = _Reader(path, encoding)
    sections = reader.sections()
    levels = [_unigrams(reader, next(sections))]
    size = len(levels[0].words)
    known: list[Array] = []  # the sorted keys of each order from 2
    for section in sections:
        crossing = (section.ids[:, 1:] == _START) | (section.ids[:, :-1] == END)
        lines, ids, logarithms, weights = (part[~crossing.any(axis=1)] for part in section)
        keys = np.where(ids[:, 0] == _START, END, ids[:, 0]).astype(np.int64) * size + ids[:, 1]
        for column, below in enumerate(known, 2):
            nodes = np.searchsorted(below, keys)
            missing = np.append(below, -1)[nodes] != keys
            reader.refuse(lines[missing], "the n-gram's context is not listed in the order below")
            keys = nodes * size + ids[:, column]
        order = reader.argsort(keys, lines)
        known.append(keys[order])
        weights[ids[:, -1] == END] = 0
        levels.append(Level(*np.divmod(known[-1], size), logarithms[order], weights[order]))
    others = (word for word, number in reader.index.items() if number > UNKNOWN)
    return [UNKNOWN_WORD, *others], Trie.of(levels)
