"""From words to a pretrained encoder's subwords, in windows that fit its length limit."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np
from tokenizers import Tokenizer

from arcspan.kernels.arrays import Batch, Ints, offsets_of, ranges
from arcspan.parsing.memo import Memo
from arcspan.parsing.plain import plain_word
from arcspan.parsing.word_features import normalised_without_markup

CASES = 5  # none, lower, capitalised, upper, mixed
_END_SUBWORDS = 4  # of a word with many subwords, this many are kept at each end
_END_CHARACTERS = 40


class WindowFormat(msgspec.Struct, frozen=True):
    """The special tokens around a window, and the most subwords between them."""

    before: list[int]
    after: list[int]
    unknown: int
    window: int


class SubwordIds(NamedTuple):
    """The subwords and the letter case of each spelling."""

    ids: Ints
    offsets: Ints
    cases: Ints


class Windows(NamedTuple):
    """An encoder's padded inputs."""

    ids: Ints  # [windows, length]
    cases: Ints
    lengths: Ints
    sentences: Ints  # the one that each window is from
    first: Ints  # each word's first subword, as an index into the flattened `ids`
    last: Ints


def _case(word: str) -> int:
    if word.islower():
        return 1
    if word.istitle():
        return 2
    return 3 if word.isupper() else 0 if word == word.lower() else 4


def _shorten(word: str) -> str:
    if len(word) > 2 * _END_CHARACTERS:
        word = word[:_END_CHARACTERS] + word[-_END_CHARACTERS:]
    return word.encode(errors="replace").decode()


class Subwords:
    """Cuts each word by itself, so that a spelling is cut once and always the same way."""

    def __init__(self, definition: str, frame: WindowFormat) -> None:
        self.definition = definition
        self.frame = frame
        self._tokenizer = Tokenizer.from_str(definition)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a text is only text
        self._ids = Memo(self._cut)

    def cut(self, spellings: Sequence[str]) -> SubwordIds:
        subwords = [self._ids[word] for word in normalised_without_markup(spellings)]
        return SubwordIds(
            np.fromiter(chain.from_iterable(subwords), np.int64),
            offsets_of([len(ids) for ids in subwords]),
            np.fromiter(map(_case, map(plain_word, spellings)), np.int64),
        )

    def _cut(self, word: str) -> tuple[int, ...]:
        ids = self._tokenizer.encode(" " + _shorten(word), add_special_tokens=False).ids
        if len(ids) > 2 * _END_SUBWORDS:
            del ids[_END_SUBWORDS:-_END_SUBWORDS]
        return tuple(ids) or (self.frame.unknown,)

    def windows(self, subwords: SubwordIds, words: Ints, offsets: Ints) -> Windows:
        """Lay sentences out, one a row; a long one takes several rows that overlap by half."""
        frame = self.frame
        flat = Batch.of(subwords.offsets, words)
        sizes = np.diff(flat.offsets[offsets])
        stride = frame.window // 2
        extra = np.maximum(sizes - frame.window, 0)
        counts = 1 - (-extra // stride)
        owner = np.repeat(np.arange(len(sizes)), counts)
        shifts = np.minimum(ranges(np.zeros_like(counts), counts) * stride, extra[owner])
        starts, lengths = flat.offsets[offsets][owner] + shifts, (sizes - extra)[owner]

        margin = len(frame.before) + len(frame.after)
        ids = np.full((len(owner), lengths.max() + margin), frame.unknown, np.int64)
        cases = np.zeros_like(ids)
        origins = np.arange(len(owner)) * ids.shape[1] + len(frame.before)
        places, sources = ranges(origins, lengths), ranges(starts, lengths)
        ids[:, : len(frame.before)] = frame.before
        ids.flat[places] = subwords.ids[flat.rows][sources]
        for step, token in enumerate(frame.after):
            ids.flat[origins + lengths + step] = token
        cases.flat[places] = np.repeat(subwords.cases[words], np.diff(flat.offsets))[sources]

        # A subword is read from the window that gives it context on both sides.
        handover = starts + np.where(shifts > 0, stride // 2, 0)
        ends = np.stack([flat.offsets[:-1], flat.offsets[1:] - 1])
        window = np.searchsorted(handover, ends, "right") - 1
        first, last = origins[window] + ends - starts[window]
        return Windows(ids, cases, lengths + margin, owner, first, last)
