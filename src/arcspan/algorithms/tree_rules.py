"""Which rules each word of a dependency tree breaks. A set of rules is the bits of an integer.

A rule names a word's relation, its tag and one more circumstance, such as a dependent of some kind.
A word breaks it when all three hold. `table[relation, column]` has the rules that name a relation,
and a tag is given as the rules that name it. Heads are CoNLL-U's.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from arcspan.kernels.arrays import Array
from arcspan.kernels.compiled import compiled

# The rules against a word that has the relation: always; if it precedes its head; if it follows
# neither its head nor a sister with that relation; if it is `crossed_by` an arc; if it has one of
# the rule's dependents; and if it has two.
ALWAYS, BEFORE, APART, CROSSING, WITH_ONE, WITH_TWO = range(6)
# The rules for which a dependent with the relation counts; the same if it is a negation; and the
# rules from which it excuses its head.
DEPENDENT, NEGATED, EXCUSE, COLUMNS = range(6, 10)

NEGATION = 1 << 62  # among a tag's rules, this bit marks a negation


@compiled
def crossed_by(heads: Array, word: Any) -> int:
    """A word whose arc makes that of `word` non-projective, or -1. Words count from 0.

    An arc that passes over the word's head does not count, if that head dominates the arc's end.
    """
    head = heads[word]
    low, high = min(word + 1, head), max(word + 1, head)
    for other in range(len(heads)):
        first, last = min(other + 1, heads[other]), max(other + 1, heads[other])
        if first < low < last < high or low < first < high < last:
            if first < word + 1 < last:
                return other
            inner = last if first < low else first
            while inner and inner != head:
                inner = heads[inner - 1]
            if inner != head:
                return other
    return -1


@compiled
def has_crossing(heads: Array) -> bool:
    """Whether any two arcs cross: then some word under an arc has its head outside it."""
    for word in range(len(heads)):
        low, high = min(word + 1, heads[word]), max(word + 1, heads[word])
        for inner in range(low, high - 1):
            if heads[inner] < low or heads[inner] > high:
                return True
    return False


@compiled
def exposed(heads: Array, relations: Array, tags: Array, offsets: Array, table: Array) -> Array:
    """For each word of some sentences, the rules that it breaks if they name its tag."""
    rules = np.empty(len(heads), np.int64)
    below = np.empty((len(heads), 3), np.int64)  # counted once, counted twice, and excused
    for sentence in range(len(offsets) - 1):
        first, end = offsets[sentence], offsets[sentence + 1]
        own = heads[first:end]
        crossing = has_crossing(own)
        for word in range(first, end):
            below[word, 0] = below[word, 1] = below[word, 2] = 0
        for word in range(first, end):
            if heads[word]:
                head = first + heads[word] - 1
                counted = table[relations[word], NEGATED if tags[word] & NEGATION else DEPENDENT]
                below[head, 1] |= below[head, 0] & counted
                below[head, 0] |= counted
                below[head, 2] |= table[relations[word], EXCUSE]
        for word in range(first, end):
            relation, head = relations[word], first + heads[word] - 1
            found = table[relation, ALWAYS]
            found |= table[relation, WITH_ONE] & below[word, 0]
            found |= table[relation, WITH_TWO] & below[word, 1]
            if head > word:
                found |= table[relation, BEFORE]
            elif head < word - 1:
                sister = table[relations[word - 1], APART] * (heads[word - 1] == heads[word])
                found |= table[relation, APART] & ~sister
            if crossing and table[relation, CROSSING] and crossed_by(own, word - first) >= 0:
                found |= table[relation, CROSSING]
            rules[word] = found & ~below[word, 2]
    return rules
