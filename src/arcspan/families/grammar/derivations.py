"""The K best derivations in a Viterbi chart, exactly and lazily.

This is algorithm 3 of Huang and Chiang (2005), "Better k-best parsing", with a stack for its
recursion. The derivations of a symbol over a span form one list, linked in falling order, which is
also their queue: once a derivation is `_DONE`, its link is the next best. The chart keeps no back
pointers, so the ways to build a symbol are found again when they are needed.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from arcspan.families.grammar.chart import NONE, Chart, Rules
from arcspan.kernels.arrays import Array
from arcspan.kernels.compiled import compiled

# The columns of a forest's nodes. A tag has no child, and a unary phrase no right one.
CATEGORY, START, END, LEFT, RIGHT = range(5)
_SYMBOL = CATEGORY  # a derivation has these columns and five more
_RULE, _LINK, _BEST, _DONE, _NODE = range(5, 10)
_PER_NODE = 8  # derivations that one node of a finished tree can cause, at most
_int: Any = np.int64  # numba compiles a function anew for each kind of integer


class Symbols(NamedTuple):
    """What the search needs to know of a grammar's symbols."""

    categories: Array  # each symbol without its annotation
    added: Array  # whether binarising added it; such a symbol with one child gets no node
    priors: Array  # its score as a fragment; minus infinity for the root and for added symbols
    glue: int  # the category of the added nodes that join fragments
    chain: int  # the most symbols above one another over one span


class _Pool(NamedTuple):
    """The derivations made so far, whose number is `bests[NONE]`.

    `bests` also maps a place in the chart to the best derivation of that symbol over that span.
    """

    table: Array
    scores: Array
    bests: dict[int, int]


@compiled
def _new(pool: _Pool, symbol: int, start: int, end: int, score: float) -> int:
    made = pool.bests[NONE]
    pool.bests[NONE] = made + 1
    row = pool.table[made]
    row[_SYMBOL], row[START], row[END], pool.scores[made] = symbol, start, end, score
    row[LEFT] = row[RIGHT] = row[_RULE] = row[_LINK] = row[_NODE] = NONE
    row[_BEST] = row[_DONE] = 0
    return made


@compiled
def _best(pool: _Pool, chart: Chart, symbol: int, start: int, end: int) -> int:
    """The best derivation, whose rule and children are left open until `_follow` is called."""
    place = symbol * chart.stride + chart.rows[end - start] + start
    if place not in pool.bests:
        pool.bests[place] = made = _new(pool, symbol, start, end, np.float64(chart.scores[place]))
        pool.table[made, _BEST] = 1
    return pool.bests[place]


@compiled
def _follow(pool: _Pool, rules: Rules, chart: Chart, own: int) -> int:
    """Find the next rule and split for the symbol and span of `own`, with their best children.

    They complete `own` if it has no rule yet, and otherwise make a new derivation. The order is by
    score, then rule, then split. The result is the derivation, or NONE after the last.
    """
    offsets, sources, weights, pairs = rules
    scores, stride, rows, widths = chart
    table, symbols = pool.table, len(widths)
    symbol, start = _int(table[own, _SYMBOL]), _int(table[own, START])
    width, after = table[own, END] - start, table[own, _RULE]
    ceiling, cut = pool.scores[own], 0 if after == NONE else table[table[own, LEFT], END] - start
    best, chosen, where = np.float32(-np.inf), NONE, 0
    for rule in range(_int(offsets[symbol]), _int(offsets[symbol + 1])):
        left, right, first, last = _int(sources[rule]), NONE, width, width
        if left >= symbols:
            left, right = _int(pairs[left - symbols, 0]), _int(pairs[left - symbols, 1])
            first, last = width - widths[right, 1], width - widths[right, 0]
        for split in range(max(first, widths[left, 0]), min(last, widths[left, 1]) + 1):
            score = scores[left * stride + rows[split] + start]
            if right != NONE:
                score += scores[right * stride + rows[width - split] + start + split]
            score += weights[rule]
            if best < score <= ceiling and (score < ceiling or (rule, split) > (after, cut)):
                best, chosen, where = score, rule, split
    if chosen == NONE:
        return NONE
    made = own if after == NONE else _new(pool, symbol, start, start + width, np.float64(best))
    left = _int(sources[chosen])
    if left >= symbols:
        left, right = _int(pairs[left - symbols, 0]), _int(pairs[left - symbols, 1])
        table[made, RIGHT] = _best(pool, chart, right, start + where, start + width)
    table[made, _RULE], table[made, LEFT] = chosen, _best(pool, chart, left, start, start + where)
    return made


@compiled
def _queue(table: Array, scores: Array, after: int, made: int) -> None:
    while table[after, _LINK] != NONE and scores[table[after, _LINK]] >= scores[made]:
        after = table[after, _LINK]
    table[made, _LINK], table[after, _LINK] = table[after, _LINK], made


@compiled
def _advance(pool: _Pool, rules: Rules, chart: Chart, root: int, stack: Array) -> None:
    """Queue the successors of a derivation, after those of its children, and mark it `_DONE`."""
    table, scores = pool.table, pool.scores
    stack[0], depth = root, 1
    while depth:
        own = stack[depth - 1]
        if table[own, _RULE] == NONE and _follow(pool, rules, chart, own) == NONE:  # a tag
            table[own, _DONE], depth = 1, depth - 1
            continue
        left, right = table[own, LEFT], table[own, RIGHT]
        # Every pair of ranks is reached once: the left one rises only beside the best right one.
        rises = right == NONE or table[right, _BEST] == 1
        waits = right if right != NONE and not table[right, _DONE] else NONE
        if waits != NONE or (rises and not table[left, _DONE]):
            stack[depth], depth = left if waits == NONE else waits, depth + 1
            continue
        for side in (LEFT, RIGHT):
            child = table[own, side]
            if child != NONE and table[child, _LINK] != NONE and (rises or side == RIGHT):
                made = _new(pool, _int(0), _int(0), _int(0), 0.0)
                for column in range(_RULE + 1):
                    table[made, column] = table[own, column]
                table[made, side] = table[child, _LINK]
                score = scores[table[made, LEFT]]
                if right != NONE:
                    score += scores[table[made, RIGHT]]
                scores[made] = score + rules.scores[table[own, _RULE]]
                _queue(table, scores, own, made)
        if rises and table[left, _BEST]:
            made = _follow(pool, rules, chart, own)
            if made != NONE:
                _queue(table, scores, own, made)
        table[own, _DONE], depth = 1, depth - 1


@compiled
def _fragments(pool: _Pool, chart: Chart, priors: Array, length: int) -> int:
    """A root over the best sequence of phrases and tags, joined by nodes without a symbol."""
    scores, stride, rows, widths = chart
    totals, choices = np.full(length + 1, -np.inf), np.zeros((length + 1, 2), np.int64)
    totals[0] = 0.0
    for end in range(1, length + 1):
        for symbol in range(len(widths)):
            for width in range(widths[symbol, 0], min(widths[symbol, 1], end) + 1):
                own = scores[symbol * stride + rows[width] + end - width] + priors[symbol]
                if totals[end - width] + own > totals[end]:
                    totals[end] = totals[end - width] + own
                    choices[end, 0], choices[end, 1] = symbol, end - width
    end, rest = length, NONE
    while end:
        start = choices[end, 1]
        made = part = _best(pool, chart, choices[end, 0], start, end)
        if rest != NONE or not start:
            made = _new(pool, NONE if start else len(widths) - 1, start, length, totals[length])
            pool.table[made, LEFT], pool.table[made, RIGHT] = part, rest
        end, rest = start, made
    return rest


@compiled
def _forest(
    pool: _Pool, rules: Rules, chart: Chart, symbols: Symbols, roots: Array, stack: Array
) -> Array:
    """The nodes of the derivations `roots`, one for equal subtrees. `roots` is renumbered."""
    table, categories, added = pool.table, symbols.categories, symbols.added
    nodes, size = np.empty((len(table) // _PER_NODE, RIGHT + 1), np.int32), 0
    known = {_int(NONE): _int(NONE)}
    for rank in range(len(roots)):
        stack[0], depth = roots[rank], 1
        while depth:
            own = stack[depth - 1]
            if table[own, LEFT] == NONE:
                _follow(pool, rules, chart, own)
            symbol, left, right = table[own, _SYMBOL], table[own, LEFT], table[own, RIGHT]
            waits = right if right != NONE and table[right, _NODE] == NONE else left
            if waits != NONE and table[waits, _NODE] == NONE:
                stack[depth], depth = waits, depth + 1
                continue
            depth -= 1
            left = NONE if left == NONE else table[left, _NODE]
            right = NONE if right == NONE else table[right, _NODE]
            if right == NONE and added[symbol]:
                table[own, _NODE] = left
                continue
            category = symbols.glue if symbol == NONE else categories[symbol]
            other = table[own, START] if left == NONE else right + 1
            key = (category * (len(nodes) + 1) + left + 1) * (len(nodes) + 1) + other
            if key not in known:
                known[key], node = size, nodes[size]
                node[CATEGORY], node[LEFT], node[RIGHT] = category, left, right
                node[START], node[END] = table[own, START], table[own, END]
                size += 1
            table[own, _NODE] = known[key]
        roots[rank] = table[roots[rank], _NODE]
    return nodes[:size]


@compiled
def best_derivations(
    rules: Rules, symbols: Symbols, chart: Chart, count: int
) -> tuple[Array, Array, Array]:
    """Up to `count` trees: their nodes, children first, and their roots and scores, best first.

    If the grammar has no tree, there is one of fragments. Every word must have a tag.
    """
    length, root = len(chart.rows) - 2, len(chart.widths) - 1
    most = 2 * length * (symbols.chain + 1)  # nodes in a tree
    size, stack = _PER_NODE * count * most, np.empty(most, np.int64)
    bests = {_int(NONE): _int(0)}
    pool = _Pool(np.empty((size, _NODE + 1), np.int32), np.empty(size, np.float32), bests)
    roots, scores, found = np.empty(count, np.int64), np.empty(count, np.float32), 1
    if chart.widths[root, 1] == length:
        roots[0] = _best(pool, chart, root, _int(0), length)
        while found < count:
            _advance(pool, rules, chart, roots[found - 1], stack)
            roots[found] = pool.table[roots[found - 1], _LINK]
            if roots[found] == NONE:
                break
            found += 1
    else:
        roots[0] = _fragments(pool, chart, symbols.priors, length)
    for rank in range(found):
        scores[rank] = pool.scores[roots[rank]]
    nodes = _forest(pool, rules, chart, symbols, roots[:found], stack)
    return nodes, roots[:found], scores[:found]


@compiled
def subtree_sums(nodes: Array, values: Array) -> Array:
    """For each node, the sum of the values in its subtree."""
    totals = values.copy()
    for node in range(len(nodes)):
        for side in (LEFT, RIGHT):
            if nodes[node, side] != NONE:
                totals[node] += totals[nodes[node, side]]
    return totals


@compiled
def ancestor_sums(nodes: Array, values: Array) -> Array:
    """For each node, the sum of its value and its ancestors', along every path to a root."""
    totals = values.copy()
    for node in range(len(nodes) - 1, -1, -1):
        for side in (LEFT, RIGHT):
            if nodes[node, side] != NONE:
                totals[nodes[node, side]] += totals[node]
    return totals
