"""From words to a pretrained encoder's subwords, in windows that fit its length limit."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np
from tokenizers import Tokenizer

from arcspan.runtime.arrays import Batch, Ints, bounds_of, ranges
from arcspan.runtime.plain import plain_word
from arcspan.runtime.spelling import plain_without_markup

CASES = 5  # none, lower, capitalised, upper, mixed
_END_PIECES = 4  # of a word with many subwords, this many are kept at each end
_END_CHARACTERS = 40


class Frame(msgspec.Struct, frozen=True):
    """The special tokens around a window, and the most subwords between them."""

    before: list[int]
    after: list[int]
    unknown: int
    window: int


class Pieces(NamedTuple):
    """The subwords and the letter case of each spelling."""

    ids: Ints
    bounds: Ints
    cases: Ints


class Windows(NamedTuple):
    """Padded inputs `[windows, length]`, and each word's first and last flat index in them."""

    ids: Ints
    cases: Ints
    lengths: Ints
    sentences: Ints
    first: Ints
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

    def __init__(self, definition: str, frame: Frame) -> None:
        self.definition = definition
        self.frame = frame
        self._tokenizer = Tokenizer.from_str(definition)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a text is only text

    def cut(self, spellings: Sequence[str]) -> Pieces:
        pieces = []
        for word in plain_without_markup(spellings):
            ids = self._tokenizer.encode(" " + _shorten(word), add_special_tokens=False).ids
            if len(ids) > 2 * _END_PIECES:
                del ids[_END_PIECES:-_END_PIECES]
            pieces.append(ids or [self.frame.unknown])
        return Pieces(
            np.fromiter(chain.from_iterable(pieces), np.int64),
            bounds_of([len(ids) for ids in pieces]),
            np.fromiter(map(_case, map(plain_word, spellings)), np.int64),
        )

    def windows(self, pieces: Pieces, words: Ints, bounds: Ints) -> Windows:
        """Lay sentences out, one a row; a long one takes several rows that overlap by half."""
        frame = self.frame
        flat = Batch.of(pieces.bounds, words)
        sizes = np.diff(flat.bounds[bounds])
        stride = frame.window // 2
        extra = np.maximum(sizes - frame.window, 0)
        counts = 1 - (-extra // stride)
        owner = np.repeat(np.arange(len(sizes)), counts)
        shifts = np.minimum(ranges(np.zeros_like(counts), counts) * stride, extra[owner])
        starts, lengths = flat.bounds[bounds][owner] + shifts, (sizes - extra)[owner]

        margin = len(frame.before) + len(frame.after)
        ids = np.full((len(owner), lengths.max() + margin), frame.unknown, np.int64)
        cases = np.zeros_like(ids)
        origins = np.arange(len(owner)) * ids.shape[1] + len(frame.before)
        places, sources = ranges(origins, lengths), ranges(starts, lengths)
        ids[:, : len(frame.before)] = frame.before
        ids.flat[places] = pieces.ids[flat.rows][sources]
        for step, token in enumerate(frame.after):
            ids.flat[origins + lengths + step] = token
        cases.flat[places] = np.repeat(pieces.cases[words], np.diff(flat.bounds))[sources]

        # A subword is read from the window that gives it context on both sides.
        handover = starts + np.where(shifts > 0, stride // 2, 0)
        ends = np.stack([flat.bounds[:-1], flat.bounds[1:] - 1])
        window = np.searchsorted(handover, ends, "right") - 1
        first, last = origins[window] + ends - starts[window]
        return Windows(ids, cases, lengths + margin, owner, first, last)
