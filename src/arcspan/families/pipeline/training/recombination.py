"""New training sentences from the parts of a treebank's own, so that fewer are learnt by heart.

A subtree is swapped for another sentence's (Dehouck and Gómez-Rodríguez, 2020), and a word for
another with the same annotation (Gulordava and others, 2018). The results are mostly grammatical,
and seldom make sense.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from arcspan.families.pipeline.heads.arcs import ArcHead
from arcspan.families.pipeline.heads.entities import EntityHead
from arcspan.families.pipeline.heads.spans import SpanHead
from arcspan.families.pipeline.heads.tags import FeatsHead, UposHead, XposHead
from arcspan.kernels.arrays import Array, Ints, offsets_of, owners
from arcspan.training.examples import MISSING, Examples

_TRIES = 4  # for each sentence
_GROWTH = 2  # words by which a sentence may outgrow the longest of its batch


class Words(NamedTuple):
    """The words of a batch's sequences."""

    rows: Ints  # each one's index among the examples
    heads: Ints  # as in CoNLL-U, or MISSING
    lengths: Ints  # of the sequences


class _Classes:
    """Groups the `members`, which are indices, by their values in all the `columns`."""

    def __init__(self, members: Ints, columns: Iterable[Array]) -> None:
        keys = np.zeros(len(members), np.int64)
        for column in columns:
            values = column[members].astype(np.int64)
            keys = np.unique(keys * (values.max(initial=0) + 1) + values, return_inverse=True)[1]
        order, counts = np.argsort(keys, kind="stable"), np.bincount(keys)
        self._sorted = members[order]
        self._starts, self._counts = np.zeros((2, members.max(initial=0) + 2), np.int64)
        self._starts[members], self._counts[members] = offsets_of(counts)[keys], counts[keys]

    def draw(self, given: Ints, random: np.random.Generator) -> Ints:
        """A member of each one's class. An index that is no member stands for itself."""
        known, drawn = np.minimum(given, len(self._counts) - 1), given.copy()
        (places,) = self._counts[known].nonzero()
        steps = random.integers(self._counts[known[places]])
        drawn[places] = self._sorted[self._starts[known[places]] + steps]
        return drawn


def _subtrees(parents: Ints) -> tuple[Ints, Ints, Array]:
    """Where each word's subtree starts and ends, and if it has no gap. A root's parent is -1."""
    words = np.arange(len(parents))
    starts, ends, sizes, above = words.copy(), words + 1, np.ones_like(words), parents
    while len(words := words[above >= 0]):
        above = above[above >= 0]
        np.minimum.at(starts, above, words)
        np.maximum.at(ends, above, words + 1)
        np.add.at(sizes, above, 1)
        above = parents[above]
    return starts, ends, ends - starts == sizes


class Recombination:
    """Swaps within the first `len(conventions)` sentences, between those of one convention.

    `word_swaps` is the share of words that are swapped, and `subtree_swaps` that of sentences in
    which a subtree is. Only words with a tag and a head take part. Parts that start a sentence are
    swapped among themselves, which keeps capitals in place.
    """

    def __init__(
        self, examples: Examples, conventions: Ints, word_swaps: float, subtree_swaps: float
    ) -> None:
        self._word_swaps, self._subtree_swaps = word_swaps, subtree_swaps
        self._offsets = offsets_of(examples.lengths[: len(conventions)])
        sentences, count = owners(self._offsets), self._offsets[-1]
        upos, xpos, feats, relations, entities = (
            examples.columns[head.name].ids[:count]
            for head in (UposHead, XposHead, FeatsHead, ArcHead, EntityHead)
        )

        def having(head: str, values: Iterable[bool]) -> Array:
            return np.fromiter(values, bool)[examples.columns[head].ids[:count]]

        firsts, heads, words = self._offsets[sentences], examples.heads[:count], np.arange(count)
        tagged = having(UposHead.name, map(bool, examples.columns[UposHead.name].values))
        annotation = conventions[sentences], upos, xpos, feats, relations
        self._words = _Classes(
            words[tagged & (heads != MISSING)], (*annotation, entities, words == firsts)
        )

        self._parents = parents = np.where(heads > 0, firsts + heads - 1, -1)
        self._starts, self._ends, whole = _subtrees(parents)
        tags = examples.columns[EntityHead.name].values
        inside = np.append(having(EntityHead.name, (str(x).startswith("I-") for x in tags)), False)
        partial = np.bincount(sentences, heads == MISSING) > 0
        fixed = partial | (examples.sizes[SpanHead.name][: len(conventions)] != MISSING)
        free = tagged & whole & (parents >= 0) & ~fixed[sentences]
        self._roots = words[free & ~inside[self._starts] & ~inside[self._ends]]
        place = upos[parents], parents > words, self._starts == firsts
        self._subtrees = _Classes(self._roots, (*annotation, *place))
        self._root_offsets = self._roots.searchsorted(self._offsets)

    def __call__(self, words: Words, sentences: Ints, random: np.random.Generator) -> Words:
        """`sentences` has each sequence's sentence, or -1 if it is not one whole sentence."""
        rows, heads, lengths = self._swap_subtrees(words, sentences, random)
        swapped = random.random(len(rows)) < self._word_swaps
        return Words(np.where(swapped, self._words.draw(rows, random), rows), heads, lengths)

    def _choose(
        self, words: Words, sentences: Ints, random: np.random.Generator
    ) -> tuple[Ints, Ints, Ints]:
        """Some sequences, with the root of a subtree of each and of the one to take its place."""
        (chosen,) = np.nonzero((sentences >= 0) & (sentences < len(self._offsets) - 1))
        chosen = chosen[random.random(len(chosen)) < self._subtree_swaps]
        firsts, ends = (self._root_offsets[sentences[chosen] + step] for step in (0, 1))
        chosen, firsts, ends = (x[ends > firsts].repeat(_TRIES) for x in (chosen, firsts, ends))
        old = self._roots[random.integers(firsts, ends)]
        new = self._subtrees.draw(old, random)
        before, after = (self._ends[x] - self._starts[x] for x in (old, new))
        fits = words.lengths[chosen] - before + after <= words.lengths.max() + _GROWTH
        (useful,) = np.nonzero(fits & (new != old) & (before + after > 2))
        useful = useful[np.unique(chosen[useful], return_index=True)[1]]
        return chosen[useful], old[useful], new[useful]

    def _swap_subtrees(self, words: Words, sentences: Ints, random: np.random.Generator) -> Words:
        cuts = offsets_of(words.lengths)[1:-1]
        rows, heads = np.split(words.rows, cuts), np.split(words.heads, cuts)
        for at, old, new in zip(*self._choose(words, sentences, random), strict=True):
            first, donated = rows[at][0], np.arange(self._starts[new], self._ends[new])
            start, end = self._starts[old] - first, self._ends[old] - first
            outer = np.where(heads[at] > end, heads[at] + len(donated) - end + start, heads[at])
            inner = self._parents[donated] - donated[0] + start + 1
            inner[new - donated[0]] = outer[old - first]
            rows[at] = np.concatenate([rows[at][:start], donated, rows[at][end:]])
            heads[at] = np.concatenate([outer[:start], inner, outer[end:]])
        return Words(np.concatenate(rows), np.concatenate(heads), np.array(list(map(len, rows))))
