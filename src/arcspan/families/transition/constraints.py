"""What an arc-standard action costs if it contradicts heads or relations that the user gave.

An action has a cost only if no parse that takes it can have all the given arcs. Some dead ends show
only later, and arcs that cross fit no parse. So the search minimises these costs, and its result
may still need `algorithms.joining.graft`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arcspan.families.transition.arc_standard import BELOW, NEXT, NONE, SHIFT, TOP
from arcspan.families.transition.inventory import Inventory
from arcspan.kernels.arrays import Array, Index, Ints, objects
from arcspan.kernels.compiled import compiled
from arcspan.parsing.constraints import Constraints

CONFLICT = 1e9  # above any difference between the scores of two parses
FREE = -2  # a head that is not given; the root's is NONE

# What is given for a word: its head, its first and last dependents (or itself), and its label.
_HEAD, _FIRST, _LAST, _LABEL = range(4)


class ArcConstraints(NamedTuple):
    """The given arcs that the search can see, which are those inside one piece of a sentence."""

    heads: Ints  # counted from the start of the piece; NONE for the root, or FREE
    labels: Ints  # NONE if free, or unknown to the model
    relations: Array  # the same by name, known to the model or not; None if free
    action_labels: Ints

    @classmethod
    def of(
        cls, constraints: Sequence[Constraints], pieces: Ints, inventory: Inventory
    ) -> ArcConstraints:
        """`pieces` holds the offsets of the pieces among the words of all the sentences."""
        known = {arc.label: index for index, arc in enumerate(inventory.arcs)}
        relations = [name for each in constraints for name in each.columns.deprel]
        heads: list[int] = []
        for each in constraints:
            start = len(heads) - 1
            heads += [FREE if x is None else start + x if x else NONE for x in each.columns.head]
        given, lengths = np.array(heads), np.diff(pieces)
        in_piece = given - np.repeat(pieces[:-1], lengths)
        inside = (in_piece >= 0) & (in_piece < np.repeat(lengths, lengths))
        return cls(
            np.where(inside, in_piece, np.where(given == NONE, NONE, FREE)),
            np.array([known.get(name or "", NONE) for name in relations]),
            objects(relations),
            np.array([NONE, *(known[arc.label] for arc in inventory.arcs)]),
        )

    @property
    def constrained(self) -> Array:
        """Whether each word has a given head or label."""
        return (self.heads != FREE) | (self.labels != NONE)

    def for_search(self, rows: Ints, offsets: Ints) -> tuple[Array, Array]:
        """`Search.constraints` for a batch of whole pieces, whose words are those `rows`."""
        heads, words = self.heads[rows], np.arange(len(rows))
        attached = heads >= 0
        heads = heads + np.repeat(offsets[:-1], np.diff(offsets)) * attached
        given = np.stack([heads, words, words, self.labels[rows]], axis=1).astype(np.int64)
        np.minimum.at(given[:, _FIRST], heads[attached], words[attached])
        np.maximum.at(given[:, _LAST], heads[attached], words[attached])
        return given, self.action_labels


@compiled
def constraint_cost(
    constraints: tuple[Array, Array] | None, states: Array, state: Index, action: Index, lefts: int
) -> float:
    """What a legal action costs. When `constraints` is None, numba compiles only the first line."""
    if constraints is None:
        return 0.0
    given, labels = constraints
    top, under = states[state, TOP], states[state, BELOW]
    if action == SHIFT:
        if top == NONE or not (
            0 <= given[top, _HEAD] < top or given[top, _FIRST] < states[under, NEXT]
        ):
            return 0.0
        # The top word still has an arc to its left, so the next word must end up below it.
        word = np.int64(states[state, NEXT])
        while word > top and given[word, _FIRST] > top and given[word, _HEAD] != FREE:
            word = given[word, _HEAD]
        return 0.0 if word == top or (word > top and given[word, _FIRST] > top) else CONFLICT
    tree, head = (under, top) if action <= lefts else (state, states[under, TOP])
    word, start, end = states[tree, TOP], states[states[tree, BELOW], NEXT], states[tree, NEXT]
    conflicts = int(given[word, _HEAD] != FREE and given[word, _HEAD] != head)
    conflicts += int(given[word, _FIRST] < start or given[word, _LAST] >= end)
    conflicts += int(given[word, _LABEL] != NONE and given[word, _LABEL] != labels[action])
    return conflicts * CONFLICT
