"""Beam search over arc-standard parses, many sentences in step. A width of 1 is greedy search.

Whatever scores the actions runs this loop, compiled or in Python:

    for step in range(search.steps):
        count = frontier(search, step)
        search.scores[:count] = score(search.atoms[:count])
        advance(search, step)
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from arcspan.algorithms.compiled import compiled
from arcspan.algorithms.constraints import charge
from arcspan.algorithms.rule_costs import Costs, faults, note_arc, rule_cost
from arcspan.algorithms.transitions import (
    ACTION,
    B0,
    FIELDS,
    NONE,
    PREVIOUS,
    S1,
    SHIFT,
    WIDTH,
    Array,
    Index,
    apply,
    begin,
    observe,
)

_NEGLIGIBLE = 12.0  # a score this far below the best adds nothing to a softmax


class Search(NamedTuple):
    """After `step` actions, the state of a rank is `(2 * bounds[sentence] + step) * width + rank`.

    Given `gold` actions, a sentence stops as soon as they fall off its beam, for an early update.
    """

    bounds: Array
    width: int
    actions: int
    lefts: int
    normalise: bool  # whether a parse sums log probabilities, or else the scores as they are
    steps: int
    gold: Array
    states: Array
    totals: Array  # for each state
    taken: Array  # for each sentence: how many actions,
    sizes: Array  # how many states its beam holds,
    on_gold: Array  # and the latest state that only gold actions lead to
    live: Array  # for each row of the frontier: its state,
    atoms: Array
    scores: Array  # of each action, and then a bonus that is added to their log probabilities
    choices: Array  # for each rank of the beam in the making: a state and an action
    given: tuple[Array, Array] | None = None  # arcs to keep, as `constraints.charge` takes them
    costs: Costs | None = None  # of the actions that go against a rule

    @classmethod
    def of(
        cls,
        bounds: Array,
        width: int,
        actions: int,
        lefts: int,
        normalise: bool,
        gold: Array | None = None,
    ) -> Search:
        """Every sentence has at least one word."""
        sentences, states = len(bounds) - 1, 2 * int(bounds[-1]) * width
        rows, columns = (-(-size // 16) * 16 for size in (sentences * width, actions + 1))  # tiles
        return cls(
            bounds,
            width,
            actions,
            lefts,
            normalise and width > 1,
            2 * int(np.diff(bounds).max()) - 1,
            np.empty(0, np.int32) if gold is None else gold,
            np.empty((states, FIELDS), np.int32),
            np.zeros(states),
            np.zeros(sentences, np.int64),
            np.ones(sentences, np.int64),
            2 * bounds[:-1] * width,
            np.empty(rows, np.int64),
            np.empty((rows, WIDTH), np.int32),
            np.zeros((rows, columns), np.float32),
            np.empty((width, 2), np.int64),
        )


@compiled
def frontier(search: Search, step: int) -> Index:
    """List the states whose actions need scores, with their atoms; return how many they are."""
    bounds, states, atoms, count = search.bounds, search.states, search.atoms, np.int64(0)
    for sentence in range(len(bounds) - 1):
        start, end = bounds[sentence], bounds[sentence + 1]
        first = (2 * start + step) * search.width
        if step == 0:
            begin(states, first, start, end)
        if step < 2 * (end - start) - 1 and (
            len(search.gold) == 0 or search.on_gold[sentence] >= first
        ):
            for state in range(first, first + search.sizes[sentence]):
                search.live[count] = state
                observe(states, state, atoms, count)
                count += 1
            search.taken[sentence] = step + 1
    return count


@compiled
def advance(search: Search, step: int) -> None:
    """Keep the best continuations of the frontier. Of equal ones, the earlier wins."""
    width, states, totals = search.width, search.states, search.totals
    scores, atoms, choices, row = search.scores, search.atoms, search.choices, 0
    costs, lefts, greedy = search.costs, search.lefts, width == 1 and search.given is None
    for sentence in range(len(search.taken)):
        if search.taken[sentence] <= step:
            continue
        place = 2 * search.bounds[sentence] + step
        first, size = (place + 1) * width, 0
        for state in range(place * width, place * width + search.sizes[sentence]):
            low = SHIFT if atoms[row, B0] != NONE else SHIFT + 1
            high = search.actions if atoms[row, S1] != NONE else SHIFT + 1
            best, top = low, scores[row, low]
            for action in range(low, high):
                if scores[row, action] > top:
                    best, top = action, scores[row, action]
            total = totals[state]
            if search.normalise:
                mass = 0.0
                for action in range(low, high):
                    if scores[row, action] > top - _NEGLIGIBLE:
                        mass += np.exp(scores[row, action] - top)
                total += scores[row, search.actions] - top - np.log(mass)
            floor = top if greedy else -np.inf  # an action that scores less cannot be kept
            rules, early = faults(costs, states, state, best, lefts) if best else (0, False)
            if rules or early:
                floor -= rule_cost(costs, states, state, best, lefts)
            elif greedy:
                low, high = best, best + 1
            for action in range(low, high):
                score = total + scores[row, action]
                if scores[row, action] < floor or (
                    size == width and score <= totals[first + width - 1]
                ):
                    continue
                score -= charge(search.given, states, state, action, lefts)
                if action != SHIFT and (action != best or rules or early):
                    score -= rule_cost(costs, states, state, action, lefts)
                if size < width or score > totals[first + width - 1]:
                    size = min(size + 1, width)
                    rank = size - 1
                    while rank and score > totals[first + rank - 1]:
                        totals[first + rank] = totals[first + rank - 1]
                        choices[rank, 0] = choices[rank - 1, 0]
                        choices[rank, 1] = choices[rank - 1, 1]
                        rank -= 1
                    totals[first + rank], choices[rank, 0], choices[rank, 1] = score, state, action
            row += 1
        search.sizes[sentence] = size
        for rank in range(size):
            state, action = choices[rank, 0], choices[rank, 1]
            apply(states, state, action, lefts, first + rank)
            if action != SHIFT:
                note_arc(costs, states, state, action, lefts, first + rank)
            if (
                len(search.gold)
                and state == search.on_gold[sentence]
                and action == search.gold[place]
            ):
                search.on_gold[sentence] = first + rank


@compiled
def best_actions(states: Array, bounds: Array, width: int, actions: Array) -> None:
    """Write the actions of each sentence's best parse, from the states of a finished search."""
    for sentence in range(len(bounds) - 1):
        last = 2 * bounds[sentence + 1] - 1
        actions[last], state = NONE, last * width
        for place in range(last - 1, 2 * bounds[sentence] - 1, -1):
            actions[place], state = states[state, ACTION], states[state, PREVIOUS]


def last_beam(search: Search, sentence: int) -> tuple[Array, Array]:
    """The scores of a finished sentence's parses, best first, and their actions `[parses, 2n]`."""
    start, end = search.bounds[sentence : sentence + 2]
    states = (2 * end - 1) * search.width + np.arange(search.sizes[sentence])
    totals, actions = (
        search.totals[states],
        np.full((len(states), 2 * (end - start)), NONE, np.int32),
    )
    for place in range(actions.shape[1] - 2, -1, -1):
        actions[:, place], states = search.states[states, ACTION], search.states[states, PREVIOUS]
    return totals, actions


@compiled
def rivals(search: Search) -> Array:
    """The parses in each sentence's last beam, and the gold one, as far as the search went.

    Each row is one action of a parse: sentence, parse, state, action. Parse 0 is the gold one.
    """
    width, states = search.width, search.states
    rows, count = np.empty((search.taken.sum() * (width + 1), 4), np.int64), 0
    for sentence in range(len(search.taken)):
        place = 2 * search.bounds[sentence] + search.taken[sentence]
        gold = search.on_gold[sentence]
        for parse in range(search.sizes[sentence] + 1):
            last = place * width + parse - 1 if parse else gold
            if parse and last == gold:
                continue
            state, action = states[last, PREVIOUS], states[last, ACTION]
            if last < place * width:  # the gold parse, whose last action fell off the beam
                state, action = gold, search.gold[place - 1]
            while state != NONE:
                rows[count, 0], rows[count, 1] = sentence, parse
                rows[count, 2], rows[count, 3] = state, action
                state, action = states[state, PREVIOUS], states[state, ACTION]
                count += 1
    return rows[:count]
