"""The arc-standard transition system (Nivre 2004), its oracle, and what a classifier sees of it.

A parse starts with an empty stack and takes `2n - 1` actions. The word that is left on the stack is
the root, so every parse is a tree with one root. Action 0 is SHIFT, actions `1..lefts` are left
arcs and the rest are right arcs, each with its own label.

Words are numbered through all sentences, which `bounds` divides. A sentence owns the `2n` places
from `2 * bounds[sentence]` of an array of actions; its last place holds NONE.

A state is one row of integers that describes the top tree and points to the state under it, so an
action takes constant time and the states of a beam share their stacks.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arcspan.algorithms.compiled import compiled

Array = NDArray[Any]
Index = int | np.int64  # callers pass np.int64(0) for 0, or numba would compile a second version

NONE = -1
SHIFT = 0

# The columns of a state. Of the top word's dependents it keeps the leftmost and rightmost, the
# second ones, and the leftmost of the leftmost and the rightmost of the rightmost, with the actions
# that attached them. Each pair of columns is left, then right.
BELOW, PREVIOUS, ACTION, NEXT, END, TOP = range(6)
_CHILDREN, _LABELS, _VALENCY, _LABEL_SET, FIELDS = 6, 12, 18, 20, 22
RIGHTMOST, RIGHTMOST_ACTION = _CHILDREN + 1, _LABELS + 1

# A state's atoms: 18 words, 12 labels, then valencies and label sets. A label is 0 where none is.
_KEPT = ("l", "r", "l2", "r2", "ll", "rr")
_DEPENDENTS = [tree + child for tree in ("s0", "s1") for child in _KEPT]
POSITIONS = ("s0", "s1", "s2", "b0", "b1", "b2", *_DEPENDENTS)
ATOMS = (
    *POSITIONS,
    *(f"{position}.label" for position in _DEPENDENTS),
    *(f"{tree}.{name}" for tree in ("s0", "s1") for name in ("vl", "vr", "sl", "sr")),
)
S0, S1, S2, B0 = range(4)
WIDTH = len(ATOMS)


@compiled
def begin(states: Array, new: Index, start: int, end: int) -> None:
    """Write the first state of the sentence that holds the words `start:end`."""
    for field in range(FIELDS):
        states[new, field] = NONE if field < _LABELS else 0
    states[new, BELOW], states[new, NEXT], states[new, END] = new, start, end


@compiled
def apply(states: Array, old: Index, action: Index, lefts: int, new: Index) -> None:
    """Write the state that a legal action leads to."""
    following = states[old, NEXT]
    if action == SHIFT:
        begin(states, new, following + 1, states[old, END])
        states[new, BELOW], states[new, TOP] = old, following
    else:
        under = states[old, BELOW]
        side = 0 if action <= lefts else 1
        head = under if side else old
        dependent = old if side else under
        for field in range(FIELDS):
            states[new, field] = states[head, field]
        states[new, BELOW], states[new, NEXT] = states[under, BELOW], following
        child, label = _CHILDREN + side, _LABELS + side
        states[new, child], states[new, label] = states[dependent, TOP], action
        states[new, child + 2], states[new, label + 2] = states[head, child], states[head, label]
        states[new, child + 4] = states[dependent, child]
        states[new, label + 4] = states[dependent, label]
        states[new, _VALENCY + side] += 1
        states[new, _LABEL_SET + side] |= 1 << action % 31
    states[new, PREVIOUS], states[new, ACTION] = old, action


@compiled
def observe(states: Array, state: Index, atoms: Array, row: Index) -> None:
    """Write the `ATOMS` of a state. SHIFT is legal if b0 is a word, and any arc if s1 is."""
    for depth in range(3):
        word = states[state, NEXT] + depth
        atoms[row, B0 + depth] = word if word < states[state, END] else NONE
    for depth in range(2):
        atoms[row, depth] = states[state, TOP]
        for kept in range(6):
            atoms[row, 6 + 6 * depth + kept] = states[state, _CHILDREN + kept]
            atoms[row, 18 + 6 * depth + kept] = states[state, _LABELS + kept]
        for kept in range(4):
            atoms[row, 30 + 4 * depth + kept] = states[state, _VALENCY + kept]
        state = states[state, BELOW]
    atoms[row, S2] = states[state, TOP]


def legal(atoms: Array, actions: int) -> Array:
    """The mask `[states, actions]` of what may be done."""
    mask = np.repeat(atoms[:, S1, None] != NONE, actions, axis=1)
    mask[:, SHIFT] = atoms[:, B0] != NONE
    return mask


@compiled
def oracle(heads: Array, arcs: Array, bounds: Array) -> Array:
    """The actions that build projective trees, attaching each word as early as possible.

    `heads` are numbered as the words are, with NONE for a root. `arcs` has each word's action.
    """
    actions = np.full(2 * len(heads), NONE, np.int32)
    waiting = np.zeros(len(heads), np.int32)
    stack = np.empty(len(heads), np.int32)
    for head in heads:
        if head != NONE:
            waiting[head] += 1
    for sentence in range(len(bounds) - 1):
        depth, place = 0, 2 * bounds[sentence]
        for word in range(bounds[sentence], bounds[sentence + 1]):
            stack[depth], actions[place] = word, SHIFT
            depth, place = depth + 1, place + 1
            while depth > 1:
                head, dependent = stack[depth - 1], stack[depth - 2]
                if heads[dependent] != head:
                    head, dependent = dependent, head
                if heads[dependent] != head or waiting[dependent]:
                    break
                waiting[head] -= 1
                stack[depth - 2], actions[place] = head, arcs[dependent]
                depth, place = depth - 1, place + 1
        if depth != 1:
            raise ValueError("the heads are not a projective tree")
    return actions


@compiled
def build(actions: Array, bounds: Array, lefts: int, heads: Array, arcs: Array) -> None:
    """Write the trees that actions build, as `oracle` takes them; a root's action is SHIFT."""
    for sentence in range(len(bounds) - 1):
        top, following = NONE, bounds[sentence]  # a word on the stack points to the one under it
        for place in range(2 * bounds[sentence], 2 * bounds[sentence + 1] - 1):
            action = actions[place]
            if action == SHIFT:
                heads[following], arcs[following] = top, SHIFT
                top, following = following, following + 1
            elif action <= lefts:
                under = heads[top]
                heads[top], heads[under], arcs[under] = heads[under], top, action
            else:
                arcs[top], top = action, heads[top]


@compiled
def replay(actions: Array, bounds: Array, lefts: int) -> Array:
    """The state at each place of `actions`."""
    states = np.empty((len(actions), FIELDS), np.int32)
    for sentence in range(len(bounds) - 1):
        begin(states, 2 * bounds[sentence], bounds[sentence], bounds[sentence + 1])
        for place in range(2 * bounds[sentence], 2 * bounds[sentence + 1] - 1):
            apply(states, place, actions[place], lefts, place + 1)
    return states


@compiled
def observe_all(states: Array, chosen: Array) -> Array:
    atoms = np.empty((len(chosen), WIDTH), np.int32)
    for row in range(len(chosen)):
        observe(states, chosen[row], atoms, row)
    return atoms


@compiled
def observe_places(actions: Array, starts: Array, ends: Array, places: Array, lefts: int) -> Array:
    """The atoms at scattered places, each in the sentence `start:end`, with no state stored."""
    atoms = np.empty((len(places), WIDTH), np.int32)
    states = np.empty((2 * (ends - starts).max(), FIELDS), np.int32)
    for row in range(len(places)):
        state = np.int64(0)
        begin(states, state, starts[row], ends[row])
        for place in range(2 * starts[row], places[row]):
            apply(states, state, actions[place], lefts, state + 1)
            state += 1
        observe(states, state, atoms, row)
    return atoms
