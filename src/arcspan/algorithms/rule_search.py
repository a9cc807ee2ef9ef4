"""The best heads, relations and tags of a sentence that break no rule, by branch and bound.

An analysis scores the sum of its arcs, less a margin if any cross, less what each relation and tag
loses to the likeliest one. The search starts from the best analysis of all. A broken rule involves
a few choices, one of which must change, so there is a branch for each: another head, another
relation on an arc, or another tag. The branch with the highest bound is taken next.

No branch tries to excuse a word by a further dependent, by a negation, or by a change in a third
arc where two cross. Otherwise the result is exact, unless it takes over `steps` analyses; then the
search stops going back, and mends one fault after another. Program code can have a fault at every
word, so the number of trees is bounded too: the last one is projective, and only its relations and
tags change.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from arcspan.algorithms.eisner import tree_by_margin
from arcspan.algorithms.tree_rules import (
    CROSSING,
    DEPENDENT,
    NEGATED,
    NEGATION,
    WITH_ONE,
    WITH_TWO,
    crossed_by,
    exposed,
    has_crossing,
)
from arcspan.kernels.arrays import Array, Index
from arcspan.kernels.compiled import compiled

STEPS = 10
FREE = -1
_FORBIDDEN = np.float32(-1e6)  # stands for minus infinity, and leaves the sums their precision
_LAST_RESORT = 1000.0  # the cost of leaving a fault that could be mended
_GIVEN_DEPENDENT = 4.0  # the cost of leaving a dependent whose relation the user gave
_ARCS = 150_000  # the most that are scored for one sentence, which bounds the time per word
_PROJECTIVE = 1000.0  # a crossing margin so large that only given arcs can cross
_BRANCHES = 8  # of a node, at most

# A node is its parent with one more constraint on a word: it may not have that head; its relation
# to that head, or its tag, may not be named by that rule; or its fault stays, at a cost.
_PARENT, _KIND, _WORD, _HEAD, _RULE, _DETAIL = range(6)  # the detail is a column, or that cost
_MOVE, _RELABEL, _RETAG, _WAIVE = range(4)
# The rows of an analysis, beside its heads: each word's relation, the option that is its tag or
# FREE for its own, and the rules that name its tag and are not waived.
RELATION, OPTION, TAG_RULES = range(3)


class Labelling(NamedTuple):
    """An arc's relations score `weights @ [relu(a + b); a * b] + bias`, and are rows of `table`."""

    table: Array
    weights: Array
    bias: Array
    below: Array  # each word's `a`
    above: Array  # and its `b`, as a head
    given: Array  # each word's relation, or FREE


class Tagging(NamedTuple):
    """A tag is a value in each of three columns, and scores the sum of their logits."""

    options: Array  # [3, options]: the tags to which a word may change
    rules: Array  # for each option, the rules that name it
    weight: float
    logits: tuple[Array, Array, Array]  # [words, values]
    own: Array  # [3, words]: each word's best values
    given: Array  # [3, words]: whether those are constraints
    applying: Array  # for each word, the rules that can apply to it

    @classmethod
    def fixed(cls, words: int) -> Tagging:
        """For words whose tags must stay."""
        logits, own = np.zeros((words, 1), np.float32), np.zeros((3, words), np.int64)
        options, rules = np.empty((3, 0), np.int64), np.empty(0, np.int64)
        return cls(options, rules, 1.0, (logits, logits, logits), own, own == 0, own[0])


@compiled(fastmath={"reassoc", "contract"})
def _relation(
    labelling: Labelling, first: Index, word: Index, head: Index, nodes: Array, node: Index
) -> tuple[Index, float]:
    """The best relation that a node allows on an arc, and its loss."""
    table, weights = labelling.table, labelling.weights
    below, above = labelling.below[first + word], labelling.above[first + head - 1]
    top, best, size = -np.inf, -np.inf, len(below)
    chosen: Index = np.int64(0)
    for relation in range(len(weights)):
        score, row = labelling.bias[relation], weights[relation]
        for unit in range(size):
            score += row[unit] * max(below[unit] + above[unit], np.float32(0))
            score += row[size + unit] * (below[unit] * above[unit])
        top, at = max(top, score), node
        while at and score > best:
            if (
                nodes[at, _KIND] == _RELABEL
                and (nodes[at, _WORD] == word and nodes[at, _HEAD] == head)
                and table[relation, nodes[at, _DETAIL]] & nodes[at, _RULE]
            ):
                break
            at = nodes[at, _PARENT]
        if not at and score > best:
            best, chosen = score, relation
    return chosen, top - best


@compiled
def _tag(tagging: Tagging, word: Index, avoided: Index) -> tuple[Index, float]:
    """A word's best option that none of these rules names, and its loss."""
    options, own, given = tagging.options, tagging.own, tagging.given
    upos, xpos, feats = tagging.logits
    best = -np.inf
    chosen: Index = np.int64(FREE)
    for option in range(options.shape[1]):
        if not tagging.rules[option] & avoided:
            score = upos[word, options[0, option]] + xpos[word, options[1, option]]
            score += feats[word, options[2, option]]
            for column in range(3 if score > best else 0):
                if given[column, word] and options[column, option] != own[column, word]:
                    score = np.float32(-np.inf)
            if score > best:
                best, chosen = score, option
    top = upos[word, own[0, word]] + xpos[word, own[1, word]] + feats[word, own[2, word]]
    return chosen, tagging.weight * max(top - best, 0.0)


@compiled
def _complete(
    labelling: Labelling,
    tagging: Tagging,
    place: tuple[Index, Index],
    start: tuple[Array, Array, Array],
    nodes: Array,
    node: Index,
    heads: Array,
    words: tuple[Index, Index],
    analysis: Array,
) -> tuple[float, float]:
    """Write a node's best analysis of a range of words, with these heads. Return the loss of their
    relations, and the loss of their tags and waived faults.
    """
    (first, root), (likely_heads, likely_relations, tag_rules) = place, start
    relations = others = 0.0
    for word in range(words[0], words[1]):
        head, at = np.int64(heads[word]), node
        relabelled, avoided, waived = False, np.int64(0), np.int64(0)
        while at:
            if nodes[at, _WORD] == word:
                relabelled |= nodes[at, _KIND] == _RELABEL
                avoided |= nodes[at, _RULE] * (nodes[at, _KIND] == _RETAG)
                if nodes[at, _KIND] == _WAIVE:
                    waived, others = waived | nodes[at, _RULE], others + nodes[at, _DETAIL]
            at = nodes[at, _PARENT]
        relation = labelling.given[first + word] if head else root
        if relation == FREE:
            relation = likely_relations[first + word]
            if relabelled or head != likely_heads[first + word]:
                relation, loss = _relation(labelling, first, word, head, nodes, node)
                relations += loss
        option: Index = np.int64(FREE)
        rules = tag_rules[first + word]
        if avoided:
            option, loss = _tag(tagging, first + word, avoided)
            others += loss
            if option != FREE:
                rules = tagging.rules[option] & tagging.applying[first + word]
        analysis[RELATION, word], analysis[OPTION, word] = relation, option
        analysis[TAG_RULES, word] = rules & ~waived
    return relations, others


@compiled
def _weigh(
    scores: Array, labelling: Labelling, first: Index, nodes: Array, node: Index, weights: Array
) -> None:
    """Write the arcs' scores at a node: each less the loss of its best relation."""
    for word in range(len(scores)):
        for head in range(len(scores)):
            weights[word, head] = max(scores[word, head], _FORBIDDEN)
        weights[word, word] = _FORBIDDEN
    at = node
    while at:
        word, head = nodes[at, _WORD], nodes[at, _HEAD]
        if nodes[at, _KIND] == _MOVE:
            weights[word + 1, head] = _FORBIDDEN
        elif nodes[at, _KIND] == _RELABEL and weights[word + 1, head] > _FORBIDDEN:
            loss = _relation(labelling, first, word, head, nodes, node)[1]
            weights[word + 1, head] = max(scores[word + 1, head] - loss, _FORBIDDEN)
        at = nodes[at, _PARENT]


@compiled
def _total(scores: Array, heads: Array, margin: float) -> float:
    total = -margin if margin and has_crossing(heads) else 0.0
    for word in range(len(heads)):
        score = scores[word + 1, heads[word]]
        total += score if score > _FORBIDDEN else -np.inf
    return total


@compiled
def _branch(
    table: Array, heads: Array, analysis: Array, word: Index, rule: Index, out: Array
) -> Index:
    """Write the constraints that could mend a fault, the other heads first; count them."""
    column, named, count = 0, 0, 0
    while not table[analysis[RELATION, word], column] & rule:
        column += 1
    for relation in range(len(table)):
        named += table[relation, column] & rule != 0
    wanted = 1 if column == WITH_ONE else 2 if column == WITH_TWO else 0
    for other in range(len(heads)):
        detail = NEGATED if analysis[TAG_RULES, other] & NEGATION else DEPENDENT
        if other == word and named < len(table):
            detail = column
        elif (
            wanted and heads[other] == word + 1 and table[analysis[RELATION, other], detail] & rule
        ):
            wanted -= 1
        else:
            continue
        out[count, _KIND], out[count, _WORD], out[count, _DETAIL] = _MOVE, other, detail
        count += 1
    parts = count
    if column == CROSSING:
        out[count, _KIND], out[count, _WORD] = _MOVE, crossed_by(heads, word)
        count += 1
    for part in range(parts):
        out[count, _KIND], out[count, _WORD] = _RELABEL, out[part, _WORD]
        out[count, _DETAIL] = out[part, _DETAIL]
        count += 1
    out[count, _KIND], out[count, _WORD] = _RETAG, word
    out[count + 1, _KIND], out[count + 1, _WORD] = _WAIVE, word
    for branch in range(count + 2):
        out[branch, _HEAD], out[branch, _RULE] = heads[out[branch, _WORD]], rule
    return count + 2


@compiled
def _best_arc(weights: Array, word: Index, but: Index) -> float:
    """The weight of a word's best arc from any head but one."""
    top = _FORBIDDEN
    for head in range(len(weights)):
        top = max(top, weights[word + 1, head]) if head != but else top
    return float(top)


@compiled
def best_analysis(
    scores: Array,
    margin: float,
    labelling: Labelling,
    tagging: Tagging,
    place: tuple[Index, Index],
    start: tuple[Array, Array, Array],
    solved: bool,
    steps: int,
) -> tuple[Array, Array, float]:
    """One sentence's best heads, the rest of its analysis, and what its relations and tags lose.

    `scores[dependent, head]` has the root at index 0; minus infinity forbids an arc. The other
    arrays cover a batch. `place` is the sentence's first word in them, and its root's relation.
    `start` has some heads, which are the best tree if it is `solved`; their likeliest relations;
    and the rules that name each word's best tag.
    """
    length, first, zero = len(scores) - 1, place[0], np.int64(0)
    room = _BRANCHES * (steps + 4 * length + 1)
    nodes, trees = np.empty((room, 6), np.int64), np.empty((room, length), np.int32)
    values = np.empty(room, np.float64)  # a node's score or bound; minus infinity once it is taken
    bounded = np.empty(room, np.int64)  # whether that is only a bound
    analysis, weights = np.empty((3, length), np.int64), np.empty(scores.shape, np.float32)
    offsets = np.empty(2, np.int64)
    offsets[0], offsets[1] = 0, length
    for index in range(length):
        trees[0, index] = start[0][first + index]
    node: Any = zero
    size, oldest = node + 1, node
    bounded[0], moving = not solved, True
    budget = min(_ARCS // length**2, 2 * steps + 4)  # the trees that may still be decoded
    while True:
        heads, allowed = trees[node], 0.0
        if moving or bounded[node]:
            _weigh(scores, labelling, first, nodes, node, weights)
        if bounded[node]:
            tree, budget = tree_by_margin(weights, margin), budget - 1
            for index in range(length):
                heads[index] = tree[index]
            allowed = 0.0 if _total(weights, heads, 0.0) > -np.inf else -np.inf
        lost, paid = _complete(
            labelling, tagging, place, start, nodes, node, heads, (zero, length), analysis
        )
        score = _total(scores, heads, margin) + allowed - lost - paid
        if bounded[node] and node:
            values[node], bounded[node] = score, False
        else:
            rules = exposed(
                heads, analysis[RELATION], analysis[TAG_RULES], offsets, labelling.table
            )
            faulty: Any = zero
            while faulty < length and not rules[faulty] & analysis[TAG_RULES, faulty]:
                faulty += 1
            if faulty == length or size + _BRANCHES > room or not abs(score) < np.inf:
                return heads, analysis, lost + paid
            if moving and budget < 0:
                moving, margin, bounded[node], oldest, size = False, _PROJECTIVE, 1, node, node + 1
                continue
            rule = rules[faulty] & analysis[TAG_RULES, faulty]
            count = _branch(labelling.table, heads, analysis, faulty, rule & -rule, nodes[size:])
            by_one = labelling.table[analysis[RELATION, faulty], WITH_ONE] & rule & -rule != 0
            steps, values[node], bounded[node], leaving = steps - 1, -np.inf, False, _LAST_RESORT
            oldest = size if steps < 0 or not moving else oldest

            ceiling = -paid  # no tree beats the sum of every word's best arc
            for index in range(length if moving else 0):
                ceiling += _best_arc(weights, index, zero + FREE)
            mendable = blameless = False
            for child in range(size, size + count):
                kind, word = nodes[child, _KIND], nodes[child, _WORD]
                nodes[child, _PARENT], bounded[child], value = node, kind == _MOVE, -np.inf
                if kind == _MOVE:
                    other = _best_arc(weights, word, nodes[child, _HEAD])
                    if moving and other > _FORBIDDEN:
                        value = min(score, ceiling - _best_arc(weights, word, zero + FREE) + other)
                elif kind == _WAIVE:
                    nodes[child, _DETAIL] = leaving if mendable else 0
                    value = score - nodes[child, _DETAIL]
                elif kind == _RETAG or (heads[word] and labelling.given[first + word] == FREE):
                    # If given heads force two arcs to cross, relabelling them is not tried.
                    blameless |= (
                        kind == _RELABEL and nodes[child, _DETAIL] == CROSSING and not mendable
                    )
                    value, only = -np.inf if blameless else score, (word, word + 1)
                    for each, sign in ((node, 1), (child, -1)):
                        losses = _complete(
                            labelling, tagging, place, start, nodes, each, heads, only, analysis
                        )
                        value += sign * (losses[0] + losses[1])
                elif by_one and nodes[child, _DETAIL] >= DEPENDENT:
                    leaving = _GIVEN_DEPENDENT
                values[child], mendable = value, mendable or value > -np.inf
                for index in range(length):
                    trees[child, index] = heads[index]
            size += count
        node = size - 1
        for earlier in range(size - 2, oldest - 1, -1):
            node = earlier if values[earlier] > values[node] else node
