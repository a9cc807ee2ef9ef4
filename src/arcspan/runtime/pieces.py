"""What all parsers do with sentences: group them, cut long ones into pieces, and join those."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from arcspan.document import Sentence
from arcspan.runtime.arrays import Array, Ints, Sequences, runs

MAX_WORDS = 200  # a longer sentence is parsed in pieces
GROUP_WORDS = 16384  # words annotated at once, which bounds the table of their spellings


def groups(sentences: Sequence[Sentence]) -> Iterator[slice]:
    return runs(np.fromiter(map(len, sentences), np.int64), GROUP_WORDS)


def piece_starts(forms: Sequence[str], longest: int = MAX_WORDS) -> list[int]:
    """Where the pieces of a long sentence start: after punctuation, where some is near."""
    starts = [0]
    while len(forms) - starts[-1] > longest:
        latest = starts[-1] + min(longest, len(forms) - starts[-1] - longest // 4)
        options = range(latest, latest - longest // 2, -1)
        starts.append(next((at for at in options if forms[at - 1] in ".,;:!?。，、；"), latest))
    return starts


def in_pieces(sentences: Sequence[Sentence]) -> tuple[Sequences, Ints]:
    """The sentences as sequences that are short enough, and the bounds of the whole sentences."""
    whole = Sequences.of([sentence.columns.form for sentence in sentences])
    bounds = whole.bounds
    for index in np.flatnonzero(np.diff(bounds) > MAX_WORDS).tolist():
        sentences[index].comments.append("# pieced = yes")
        starts = whole.bounds[index] + np.array(piece_starts(sentences[index].columns.form))
        bounds = np.union1d(bounds, starts)
    return whole._replace(bounds=bounds), whole.bounds


def join_pieces(heads: Ints, relations: Array, bounds: Ints) -> Ints:
    """Hang each later piece from the root of its sentence's first; return CoNLL-U's heads.

    `heads` counts all the words from 0, and is negative at a root. Both arrays are changed.
    """
    origins = np.repeat(bounds[:-1], np.diff(bounds))
    roots = np.flatnonzero(heads < 0)
    firsts = roots[np.searchsorted(roots, origins[roots])]
    later = roots != firsts
    heads[roots[later]], relations[roots[later]] = firsts[later], "dep"
    return np.maximum(heads - origins + 1, 0)


def fill_columns(
    sentences: Sequence[Sentence], bounds: Ints, columns: Mapping[str, list[Any]]
) -> None:
    """Deal out columns that run through all the sentences.

    The sentences' own lists are filled: new ones would be more work for the garbage collector.
    """
    spans = list(pairwise(bounds.tolist()))
    for name, column in columns.items():
        for sentence, (start, end) in zip(sentences, spans, strict=True):
            getattr(sentence.columns, name)[:] = column[start:end]
