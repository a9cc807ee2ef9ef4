"""What a pretrained encoder's subwords say about a spelling, at the cost of a look-up.

A spelling's vector is the mean of its earlier subwords' embeddings joined to its last one's, so
that a stem and an ending stay apart. It exists for unseen words too.
"""

from __future__ import annotations

from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
import regex

from arcspan.kernels.arrays import Array, Floats, Ints, code_points
from arcspan.kernels.compiled import compiled
from arcspan.kernels.matmul import relu
from arcspan.kernels.simd import LANES, read, spread, write
from arcspan.parsing.word_features import UNKNOWN, longer_key, plain_text, row_of, word_table
from arcspan.store.weights import Weights, shaped

WORD_START = "▁"
_BEFORE_UNSPACED = regex.compile(
    rf"\n{WORD_START}(?=[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}\p{{Line_Break=SA}}])"
)
_LONGEST = 16  # characters of a subword
_ACRONYM = 4  # letters; a longer word in capitals is read in lower case
_UNKNOWN_COST = 10  # of a character that no subword has, beyond that of the rarest subword


def _as_pretrained(spellings: Sequence[str]) -> str:
    """The spellings, one a line, as SentencePiece has them in running text."""
    lowered = [x.lower() if len(x) > _ACRONYM and x.isupper() else x for x in spellings]
    lines = normalize("NFKC", plain_text(lowered)).replace(" ", WORD_START)
    lines = f"\n{lines}".replace("\n", f"\n{WORD_START}")
    return _BEFORE_UNSPACED.sub("\n", lines)[1:-1]


@compiled
def _cut(letters: Array, subwords: Ints, scores: Floats, ids: Ints, offsets: Ints) -> None:
    """The Viterbi algorithm, from each line's end, so that its subwords come in order."""
    best = np.empty(len(letters), np.float64)  # the score of the rest of the line
    rows, ends = np.empty(len(letters), np.int64), np.empty(len(letters), np.int64)
    for start in range(len(letters) - 1, -1, -1):
        best[start], rows[start], ends[start] = 0, UNKNOWN, start + 1
        end, key = start, 1
        if letters[start] != 10:
            best[start] = best[start + 1] + scores[UNKNOWN] - _UNKNOWN_COST
        while letters[end] != 10 and end - start < _LONGEST:
            key, end = longer_key(key, letters[end]), end + 1
            row = row_of(subwords, key)
            if row != UNKNOWN and best[end] + scores[row] >= best[start]:
                best[start], rows[start], ends[start] = best[end] + scores[row], row, end
    place = count = offsets[0] = 0
    for line in range(len(offsets) - 1):
        while letters[place] != 10:
            if rows[place] != UNKNOWN or count == offsets[line] or ids[count - 1] != UNKNOWN:
                ids[count], count = rows[place], count + 1
            place = ends[place]
        offsets[line + 1], place = count, place + 1


class SubwordCutter:
    """Cuts a spelling into its likeliest subwords. The first of `subwords` is the unknown one."""

    def __init__(self, subwords: Sequence[str], scores: Floats) -> None:
        self._table = word_table("\n".join([*subwords[1:], ""]), 1)
        self._scores = shaped("the subwords' scores", scores, len(subwords))

    def __call__(self, spellings: Sequence[str]) -> tuple[Ints, Ints]:
        """The subwords of all the spellings, and each spelling's offset among them."""
        letters = code_points(_as_pretrained(spellings))
        ids, offsets = np.empty(len(letters), np.int64), np.empty(len(spellings) + 1, np.int64)
        _cut(letters, self._table, self._scores, ids, offsets)
        return ids[: offsets[-1]], offsets


def packed(subwords: Sequence[str]) -> Array:
    """The subwords as a tensor of bytes, so that they are stored with their embeddings."""
    return np.frombuffer("\n".join(subwords).encode(), np.uint8).copy()


def unpacked(tensor: Array) -> list[str]:
    return tensor.tobytes().decode().split("\n")


@compiled
def _join(table: Array, scales: Floats, ids: Ints, offsets: Ints, out: Floats) -> None:
    size = out.shape[1] // 2
    for row in range(len(out)):
        first, last = offsets[row], offsets[row + 1] - 1
        end = max(last, first + 1)
        for unit in range(0, size, LANES):
            sums = spread(0)
            for place in range(first, end):
                sums = sums + read(table, ids[place], unit) * scales[ids[place]]
            write(out, row, unit, sums * np.float32(1 / (end - first)))
            write(out, row, size + unit, read(table, ids[last], unit) * scales[ids[last]])


def joined(table: Array, scales: Floats, ids: Ints, offsets: Ints) -> Floats:
    """The vectors `[spellings, 2 * size]` of some cuts. A lone subword fills both halves."""
    vectors = np.empty((len(offsets) - 1, 2 * table.shape[1]), np.float32)
    _join(table, scales, ids, offsets, vectors)
    return vectors


class SubwordVectors:
    """The export of `arcspan.nn.subword_vectors`: a spelling's vector through one hidden layer."""

    def __init__(self, weights: Weights, size: int) -> None:
        self._table, self._scales = weights.matrix("table")
        if self._table.shape[1] % LANES:
            raise ValueError("the subwords' embeddings are not whole vectors")
        scores = shaped("scores", weights["scores"], len(self._table))
        self._cut = SubwordCutter(unpacked(weights["spellings"]), scores)
        self._hidden, self._output = weights.dense("hidden"), weights.dense("output", range(size))
        hidden, output = weights.tensors["hidden.weight"], weights.tensors["output.weight"]
        shaped("the subwords' hidden layer", hidden, output.shape[1], 2 * self._table.shape[1])

    def __call__(self, spellings: Sequence[str]) -> Floats:
        vectors = joined(self._table, self._scales, *self._cut(spellings))
        return self._output(relu(self._hidden(vectors)))
