"""What an arc-standard action costs under the rules of `tree_rules`, in constant time.

A word has all its dependents when it is attached, so the rules against it are then known. The
action costs what the best tag that none of them names loses to the word's own, or BREACH if there
is no such tag. A head is charged early for a dependent that it could have with no relation at all.
The arcs of these parsers never cross while they search.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from arcspan.algorithms.compiled import compiled
from arcspan.algorithms.transitions import (
    BELOW,
    RIGHTMOST,
    RIGHTMOST_ACTION,
    TOP,
    Array,
    Index,
)
from arcspan.algorithms.tree_rules import (
    ALWAYS,
    APART,
    BEFORE,
    DEPENDENT,
    EXCUSE,
    WITH_ONE,
    WITH_TWO,
)

BREACH = 1e6  # above any difference between two parses' scores, and far below a kept arc's charge

# The columns of a word: its row of the logits, its tag, the rules that apply to it, and whether it
# counts against its head.
ROW, TAG, APPLYING, COUNTS = range(4)


class Costs(NamedTuple):
    table: Array  # a row for each action; then one for `dep`, and one for `punct`
    tag_rules: Array
    logits: Array  # [words, tags], with minus infinity for a tag that the word may not have
    weight: float  # of those logits, beside the actions' scores
    words: Array
    below: Array  # for each state: the rules for which its top word has one dependent, or two, and
    # those from which it is excused


@compiled(no_cpython_wrapper=True)
def _retagging(costs: Costs, word: Index, rules: Index) -> float:
    """The loss of the word's best tag that none of these rules names."""
    row, own, best = costs.words[word, ROW], costs.words[word, TAG], -np.inf
    for tag in range(len(costs.tag_rules)):
        if not costs.tag_rules[tag] & rules:
            best = max(best, costs.logits[row, tag])
    return min(costs.weight * (costs.logits[row, own] - best), BREACH)


@compiled(no_cpython_wrapper=True)
def _early(costs: Costs, word: Index, once: Index, twice: Index, excused: Index) -> float:
    """The least that a word with such dependents will cost: as a `dep`, or as a `punct`."""
    table, least = costs.table, BREACH
    for row in range(len(table) - 2, len(table)):
        rules = table[row, ALWAYS] | table[row, WITH_ONE] & once | table[row, WITH_TWO] & twice
        least = min(least, _retagging(costs, word, rules & ~excused & costs.words[word, APPLYING]))
    return least


@compiled(no_cpython_wrapper=True)
def faults(
    costs: Costs | None, states: Array, state: Index, action: Index, lefts: int
) -> tuple[Index, bool]:
    """Check the dependent that a legal action attaches. Return the rules that its place exposes it
    to, or 0 if its tag breaks none, and whether the head may now break one.

    When `costs` is None, numba compiles only the first line.
    """
    if costs is None:
        return np.int64(0), False
    table, words, below, tags = costs.table, costs.words, costs.below, costs.tag_rules
    under = np.int64(states[state, BELOW])
    lower, upper = (under, np.int64(state)) if action <= lefts else (np.int64(state), under)
    word, head = states[lower, TOP], states[upper, TOP]
    rules = table[action, ALWAYS] | table[action, BEFORE] * (word < head)
    rules |= table[action, WITH_ONE] & below[lower, 0] | table[action, WITH_TWO] & below[lower, 1]
    sister = table[states[upper, RIGHTMOST_ACTION], APART] * (states[upper, RIGHTMOST] == word - 1)
    rules |= (table[action, APART] & ~sister) * (word > head + 1)
    rules &= words[word, APPLYING] & ~below[lower, 2]
    counted = table[action, DEPENDENT] * words[word, COUNTS]
    later = table[-2, ALWAYS] | table[-2, WITH_ONE] & counted
    later |= table[-2, WITH_TWO] & below[upper, 0] & counted
    return rules * (rules & tags[words[word, TAG]] != 0), later & tags[words[head, TAG]] != 0


@compiled(no_cpython_wrapper=True)
def rule_cost(costs: Costs | None, states: Array, state: Index, action: Index, lefts: int) -> float:
    """What a legal arc costs, which is nothing unless it has `faults`."""
    if costs is None:
        return 0.0
    rules, early = faults(costs, states, state, action, lefts)
    table, below, under, total = costs.table, costs.below, np.int64(states[state, BELOW]), 0.0
    lower, upper = (under, np.int64(state)) if action <= lefts else (np.int64(state), under)
    word, head = np.int64(states[lower, TOP]), np.int64(states[upper, TOP])
    if rules:
        paid = _early(costs, word, below[lower, 0], below[lower, 1], below[lower, 2])
        total = max(_retagging(costs, word, rules) - paid, 0.0)
    if early:
        once, twice, excused = below[upper, 0], below[upper, 1], below[upper, 2]
        counted = table[action, DEPENDENT] * costs.words[word, COUNTS]
        more = once | counted, twice | once & counted, excused | table[action, EXCUSE]
        total += max(_early(costs, head, *more) - _early(costs, head, once, twice, excused), 0.0)
    return total


@compiled(no_cpython_wrapper=True)
def note_arc(
    costs: Costs | None, states: Array, old: Index, action: Index, lefts: int, new: Index
) -> None:
    """Write `below` for the state that an arc leads to. It starts as zeros."""
    if costs is None:
        return
    below, head = costs.below, old if action <= lefts else states[old, BELOW]
    counted = costs.table[action, DEPENDENT]
    below[new, 0] = below[head, 0] | counted
    below[new, 1] = below[head, 1] | below[head, 0] & counted
    below[new, 2] = below[head, 2] | costs.table[action, EXCUSE]
