"""Encoding in batches, without encoding a sentence again that the second opinion has just read."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise

import numpy as np

from arcspan.kernels.arrays import Batch, Floats, Ints, Sequences, by_length, objects
from arcspan.system.threads import in_threads

LazyBatch = tuple[Batch, Callable[[], Floats]]  # a batch, and a function that encodes its words
Encoder = Callable[[Sequences], Iterable[LazyBatch]]
Encoded = dict[tuple[str, ...], Floats]  # the states of some sequences, by their words

_BATCH_WORDS = 1024


def _words_of(sequences: Sequences) -> list[tuple[str, ...]]:
    words = objects(sequences.spellings)[sequences.ids].tolist()
    return [tuple(words[start:end]) for start, end in pairwise(sequences.offsets.tolist())]


def batches_of(encoder: Encoder, sequences: Sequences, encoded: Encoded) -> list[LazyBatch]:
    """States do not depend on their batch, so those that are already `encoded` can serve."""
    found = list(map(encoded.get, _words_of(sequences))) if encoded else []
    known = np.array([states is not None for states in found], bool)
    if not known.any():
        return list(encoder(sequences))
    old, new = (Batch.of(sequences.offsets, mask.nonzero()[0]) for mask in (known, ~known))
    batches: list[LazyBatch] = []
    for part in by_length(old.offsets, _BATCH_WORDS):
        batch = _within(old, part)
        batches.append((batch, partial(np.concatenate, [found[x] for x in batch.members])))
    if len(new.members):
        rest = Sequences(sequences.spellings, sequences.ids[new.rows], new.offsets)
        batches += [(_within(new, part), encode) for part, encode in encoder(rest)]
    return batches


def _within(whole: Batch, part: Batch) -> Batch:
    return Batch(whole.members[part.members], whole.rows[part.rows], part.offsets)


def word_order(batches: list[LazyBatch]) -> Ints:
    """Each word's position when the batches are concatenated."""
    rows = np.concatenate([batch.rows for batch, _ in batches])
    order = np.empty_like(rows)
    order[rows] = np.arange(len(rows))
    return order


def all_states(batches: list[LazyBatch], threads: int = 1) -> Floats:
    """Encode the batches, and give the states in the order of the words."""
    states = in_threads(lambda batch: batch[1](), batches, threads)
    return np.concatenate(states)[word_order(batches)]
