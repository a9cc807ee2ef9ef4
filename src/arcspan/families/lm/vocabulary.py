"""A language model's words, and a compiled hash table that finds them in a text."""

from __future__ import annotations

import numpy as np

from arcspan.formats.vectors import Embeddings
from arcspan.kernels.arrays import Array, Ints, code_points, offsets_of
from arcspan.kernels.compiled import compiled
from arcspan.store.folder import ModelFolder
from arcspan.store.weights import Weights

UNKNOWN_WORD, END_WORD = "<unk>", "</s>"
UNKNOWN, END = 0, 1  # their numbers in every vocabulary; as context, END is the start of a line
VOCABULARY = "vocabulary.txt"
_SPACES = np.array([chr(code).isspace() for code in range(0x3001)])  # the last is U+3000
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def vocabulary_file(words: list[str]) -> dict[str, bytes]:
    return {VOCABULARY: "\n".join(words).encode()}


def read_vocabulary(folder: ModelFolder) -> list[str]:
    words = folder.read(VOCABULARY).decode().split("\n")
    if words[:2] != [UNKNOWN_WORD, END_WORD]:
        raise folder.damaged(f"{VOCABULARY} does not start with {UNKNOWN_WORD} and {END_WORD}")
    return words


@compiled(forceinline=True)
def _slot(codes: Array, start: int, end: int, letters: Array, offsets: Ints, table: Array) -> int:
    """The slot of the word `codes[start:end]`, or the empty slot where it would go."""
    value = np.uint64(0)
    for place in range(start, end):
        value = (value + np.uint64(codes[np.uint64(place)])) * _MULTIPLIER
    slot = np.int64(value >> np.uint64(32)) & (len(table) - 1)
    while table[slot] >= 0:
        first = offsets[table[slot]]
        if offsets[table[slot] + 1] - first == end - start:
            difference = 0
            for offset in range(end - start):
                difference |= letters[np.uint64(first + offset)] ^ codes[np.uint64(start + offset)]
            if not difference:
                break
        slot = (slot + 1) & (len(table) - 1)
    return slot  # type: ignore[return-value]


@compiled
def _fill(letters: Array, offsets: Ints, table: Array) -> None:
    for word in range(len(offsets) - 1):
        table[_slot(letters, offsets[word], offsets[word + 1], letters, offsets, table)] = word


# Without this private option of numba's, counting references takes two fifths of the loop's time.
@compiled(_nrt=False)
def _find(
    codes: Array, spaces: Array, ids: Ints, letters: Array, offsets: Ints, table: Array
) -> int:
    count = start = 0
    for end in range(len(codes)):
        if codes[end] < len(spaces) and spaces[codes[end]]:
            if start < end:
                ids[count] = table[_slot(codes, start, end, letters, offsets, table)]
                count += 1
            if codes[end] == 10:
                ids[count] = END
                count += 1
            start = end + 1
    return count


class WordIndex:
    """Numbers the tokens of a text. It is faster than a dictionary, since it makes no strings."""

    def __init__(self, words: list[str]) -> None:
        table = np.full(4 << len(words).bit_length(), -1, np.int32)
        self._arrays = code_points("".join(words)), offsets_of(list(map(len, words))), table
        _fill(*self._arrays)

    def __call__(self, chunk: str) -> Ints:
        """The number of each token that `text.split` gives, and -1 for an unknown word."""
        ids = np.empty(len(chunk), np.int64)
        return ids[: _find(code_points(chunk + " "), _SPACES, ids, *self._arrays)]


def read_table(folder: ModelFolder, table: str) -> Embeddings:
    """The embeddings of a neural model's words."""
    values = Weights.read(folder)["softmax.embedding"]
    return Embeddings(read_vocabulary(folder)[2:], values[2:])  # after <unk> and </s>
