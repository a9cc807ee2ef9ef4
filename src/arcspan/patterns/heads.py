"""The head rules, applied to all the phrases of a batch at once."""

from __future__ import annotations

from functools import cache

import numpy as np

from arcspan.document import head_rules
from arcspan.kernels.arrays import Ints
from arcspan.patterns.nodes import TAG, WORD, Column


@cache
def _tables() -> tuple[dict[str, int], dict[str, int], Ints, Ints]:
    """The row of each phrase's category, the column of each child's, the ranks and the sides.

    The last row and the last column are for all other categories.
    """
    rules = [*head_rules.RULES.values(), head_rules.FIRST_CHILD]
    listed = sorted({category for rule in rules for category in rule.listed})
    table = np.array([[*(r.listed.get(x, r.other) for x in listed), r.other] for r in rules])
    rows = {category: row for row, category in enumerate(head_rules.RULES)}
    columns = {category: column for column, category in enumerate(listed)}
    return rows, columns, table[..., 0], table[..., 1]


def _describe(label: str) -> tuple[int, int, bool, bool]:
    """A label's row and column, and whether it is a conjunction and is punctuation."""
    rows, columns, _, _ = _tables()
    category = head_rules.basic_category(label)
    return (
        rows.get(head_rules.phrase_category(label), -1),
        columns.get(category, -1),
        category in head_rules.CONJUNCTIONS,
        label in head_rules.PUNCTUATION,
    )


def head_children(labels: Column, kinds: Ints, parents: Ints, children: Ints) -> Ints:
    """Each node's head child, or -1. `children` lists all but the roots, sisters side by side."""
    _, _, ranks, sides = _tables()
    ids = np.where(kinds == WORD, len(labels.values), labels.ids)  # a word has no category
    facts = np.tile(_describe(""), (len(labels.values) + 1, 1))
    for id in np.flatnonzero(np.bincount(ids)[: len(labels.values)]).tolist():
        facts[id] = _describe(labels.values[id] or "")

    mothers, size = parents[children], len(children)
    rows = facts[ids[mothers], 0]
    _, columns, conjunctions, punctuation = facts[ids[children]].T
    firsts = np.flatnonzero(np.diff(mothers, prepend=-1))
    # A key orders sisters by rank, and then by their places from the rule's side.
    rank, places = ranks[rows, columns], np.arange(size)
    keys = (2 * rank + 1) * size + sides[rows, columns] * places
    best = np.abs(np.minimum.reduceat(keys, firsts) % (2 * size) - size)
    before = np.maximum(best - 2, firsts)
    coordinated = (
        (best - 2 >= firsts)
        & (rank[best] < ranks[rows[best], -1])
        & (conjunctions[best - 1] > 0)
        & ~((kinds[children[before]] == TAG) & (punctuation[before] > 0))
    )
    heads = np.full(len(kinds), -1)
    heads[mothers[firsts]] = children[np.where(coordinated, before, best)]
    return heads
