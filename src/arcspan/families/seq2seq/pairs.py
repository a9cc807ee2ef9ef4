"""Parallel text: files of source, tab and target, and the subwords of each side."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from arcspan.document import DataError
from arcspan.formats.reading import numbered_lines
from arcspan.kernels.arrays import Ints
from arcspan.system.paths import FilePath, source_name

_FIRST = 1  # the number of the first subword; 0 is `END` in outputs and a dropped input subword
# The library takes hundreds of bytes for each character, so a long text is encoded in parts.
_PART = re.compile(r".{1,10000}(?= |\Z)|.{10000}", re.DOTALL)


class Pair(NamedTuple):
    source: str
    target: str


def read_pairs(path: FilePath, encoding: str | None) -> list[Pair]:
    """The pairs of a file, whose blank lines are skipped."""
    pairs = []
    for number, line in numbered_lines(path, encoding):
        if line.strip():
            if (tabs := line.count("\t")) != 1:
                cause = f"a line must be a source, one tab and a target, and this has {tabs} tabs"
                remedy = "" if tabs else "; `paste` joins two files of aligned lines"
                raise DataError(cause + remedy, source_name(path), number)
            pairs.append(Pair(*line.split("\t")))
    if not pairs:
        raise DataError("holds no line of source, tab and target", source_name(path))
    return pairs


def _spaced(text: str) -> str:
    """The text with one space before each word, so that the first is spelt like the others."""
    whole = text.encode(errors="replace").decode()  # the library refuses a lone surrogate
    return "".join(" " + word for word in whole.replace("\t", " ").split(" ") if word)


class BytePairs:
    """Byte-pair encoding (Sennrich and others, 2016) over bytes, so no text is unknown.

    Only runs of spaces and tabs, and those at either end, are not restored.
    """

    def __init__(self, saved: bytes) -> None:
        self.saved = saved
        self._tokenizer = Tokenizer.from_buffer(saved)
        self.size: int = _FIRST + self._tokenizer.get_vocab_size()
        self.spellings: list[str] = [self.text([number]) for number in range(_FIRST, self.size)]
        self.spellings[:0] = [""] * _FIRST

    @classmethod
    def learn(cls, texts: Iterable[str], size: int, min_count: int) -> BytePairs:
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(
            vocab_size=size - _FIRST,
            min_frequency=min_count,
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        tokenizer.train_from_iterator(map(_spaced, texts), trainer)
        return cls(tokenizer.to_str().encode())

    def numbers(self, texts: Iterable[str]) -> list[Ints]:
        def ids(text: str) -> Iterator[int]:
            for part in _PART.finditer(_spaced(text)):
                yield from self._tokenizer.encode(part[0]).ids

        return [np.fromiter(ids(text), np.int64) + _FIRST for text in texts]

    def text(self, numbers: Sequence[int]) -> str:
        """The text that the subwords spell, with a space before its first word."""
        return self._tokenizer.decode([number - _FIRST for number in numbers])
