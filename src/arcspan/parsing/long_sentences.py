"""What all parsers do with sentences: group them, cut long ones into pieces, and join those."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise, starmap
from operator import getitem
from typing import Any

import numpy as np

from arcspan.algorithms.joining import best_choices
from arcspan.document import ROOT, Brackets, Sentence
from arcspan.kernels.arrays import Array, Ints, Sequences, lengths_of, offsets_of, runs
from arcspan.parsing.candidates import Constituents, Dependencies

MAX_WORDS = 200  # a longer sentence is parsed in pieces
GROUP_WORDS = 16384  # words annotated at once, which bounds the table of their spellings

PieceArcs = tuple[float, Ints, Array]  # a score, heads counted from 0 (the root's is -1), relations


def groups(sentences: Sequence[Sentence]) -> Iterable[slice]:
    lengths = [len(sentence.columns.form) for sentence in sentences]
    if 0 < sum(lengths) <= GROUP_WORDS:
        return [slice(0, len(lengths))]
    return runs(np.array(lengths, np.int64), GROUP_WORDS)


def cut_points(length: int, longest: int, merit: Callable[[int], Any]) -> list[int]:
    """Where the pieces of a sequence start. Each cut is the last place with the highest `merit`.

    No piece is longer than `longest`, and the last has at least a quarter of that.
    """
    starts = [0]
    while (left := length - starts[-1]) > longest:
        latest = starts[-1] + min(longest, left - longest // 4)
        starts.append(max(range(latest, latest - max(longest // 2, 1), -1), key=merit))
    return starts


def piece_starts(forms: Sequence[str], longest: int = MAX_WORDS) -> list[int]:
    """Where the pieces of a long sentence start: after punctuation, where some is near."""
    return cut_points(len(forms), longest, lambda at: forms[at - 1] in ".,;:!?。，、；")


def in_pieces(sentences: Sequence[Sentence]) -> tuple[Sequences, Ints]:
    """The sentences as sequences that are short enough, and the offsets of the whole sentences."""
    whole = Sequences.of([sentence.columns.form for sentence in sentences])
    offsets = whole.offsets
    if len(whole.ids) <= MAX_WORDS:
        return whole, offsets
    for index in np.flatnonzero(np.diff(offsets) > MAX_WORDS).tolist():
        sentences[index].pieced = True
        starts = whole.offsets[index] + np.array(piece_starts(sentences[index].columns.form))
        offsets = np.union1d(offsets, starts)
    return whole._replace(offsets=offsets), whole.offsets


def join_pieces(heads: Ints, relations: Array, offsets: Ints) -> Ints:
    """Hang each later piece from the root of its sentence's first; return CoNLL-U's heads.

    `heads` counts all the words from 0, and is negative at a root. Both arrays are changed.
    """
    origins, (roots,) = offsets[:-1].repeat(lengths_of(offsets)), (heads < 0).nonzero()
    if len(roots) >= len(offsets):
        firsts = roots[np.searchsorted(roots, origins[roots])]
        later = roots != firsts
        heads[roots[later]], relations[roots[later]] = firsts[later], "dep"
    return np.maximum(heads - origins + 1, 0)


def join_dependencies(pieces: Sequence[Sequence[PieceArcs]], count: int) -> list[Dependencies]:
    """The `count` best trees of a sentence, from the ranked trees of its pieces."""
    starts = offsets_of([len(trees[0][1]) for trees in pieces])
    found = []
    for score, ranks in best_choices([[tree[0] for tree in trees] for trees in pieces], count):
        _, own, labels = zip(*map(getitem, pieces, ranks), strict=True)
        heads, relations = np.concatenate(own), np.concatenate(labels)
        heads += np.repeat(starts[:-1], np.diff(starts)) * (heads >= 0)
        heads = join_pieces(heads, relations, starts[[0, -1]])
        found.append(Dependencies(score, heads.tolist(), relations.tolist()))
    return found


def join_constituents(pieces: Sequence[Sequence[Constituents]], count: int) -> list[Constituents]:
    """The `count` best ways to put one of the ranked trees of each piece under one ROOT."""
    if len(pieces) == 1:
        return list(pieces[0])
    found = []
    for score, ranks in best_choices([[tree.score for tree in trees] for trees in pieces], count):
        whole = Brackets([ROOT], [0], [0], [])
        for _, part in map(getitem, pieces, ranks):
            whole.labels += part.labels[1:]
            whole.starts += [start + len(whole.tags) for start in part.starts[1:]]
            whole.ends += [end + len(whole.tags) for end in part.ends[1:]]
            whole.tags += part.tags
            if part.confidences:
                whole.confidences = (whole.confidences or [1.0]) + part.confidences[1:]
        whole.ends[0] = len(whole.tags)
        found.append(Constituents(score, whole))
    return found


def fill_columns(
    sentences: Sequence[Sentence], offsets: Ints, columns: Mapping[str, list[Any]]
) -> None:
    """Give each sentence its slice of columns that hold the words of all the sentences."""
    spans = list(starmap(slice, pairwise(offsets.tolist())))
    for name, column in columns.items():
        for sentence, span in zip(sentences, spans, strict=True):
            setattr(sentence.columns, name, column[span])
