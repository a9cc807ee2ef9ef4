"""The Viterbi chart of a weighted grammar with binary and unary rules, without pruning.

A symbol's scores lie together, width by width, so one vector instruction serves sixteen spans.
The best split is found once for each pair of children, whatever the parents that share it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from arcspan.kernels.arrays import Array
from arcspan.kernels.compiled import compiled
from arcspan.kernels.simd import LANES, any_above, higher, load, spread, store

NONE = -1


class Rules(NamedTuple):
    """The rules of symbol s are `offsets[s]:offsets[s + 1]`.

    Tags are the first symbols and have none, the root is the last, and the child of a unary rule
    comes before its parent. A rule's `source` is that child, or the number of symbols plus its row
    in `pairs`.
    """

    offsets: Array
    sources: Array
    scores: Array
    pairs: Array

    @classmethod
    def of(cls, symbols: int, rules: Array, scores: Array) -> Rules:
        """From rows of parent, left child, and right child or NONE, sorted by parent."""
        parents, lefts, rights = rules.astype(np.int64).T
        binary = rights != NONE
        inside = rules.min(initial=0) >= NONE and rules.max(initial=0) < symbols
        ordered = (np.diff(parents) >= 0).all() and (binary | (lefts < parents)).all()
        if not inside or not ordered or (rules[:, :2] < 0).any() or len(scores) != len(rules):
            raise ValueError("the rules do not fit the symbols")
        keys, places = np.unique((lefts * symbols + rights)[binary], return_inverse=True)
        sources = lefts.astype(np.uint32)
        sources[binary] = symbols + places
        offsets = np.searchsorted(parents, np.arange(symbols + 1)).astype(np.uint32)
        pairs = np.stack(np.divmod(keys, symbols), axis=1).astype(np.uint32)
        return cls(offsets, sources, scores.astype(np.float32), pairs)


class _RulesByChildren(NamedTuple):
    """The rules sorted by their children. The unary ones come first; pair p's at `offsets[p]`."""

    offsets: Array
    parents: Array
    scores: Array
    children: Array  # the child of each unary rule

    @classmethod
    def of(cls, rules: Rules) -> _RulesByChildren:
        symbols, order = len(rules.offsets) - 1, np.argsort(rules.sources, kind="stable")
        sources = rules.sources[order]
        offsets = np.searchsorted(sources, symbols + np.arange(len(rules.pairs) + 1))
        parents = np.repeat(np.arange(symbols, dtype=np.uint32), np.diff(rules.offsets))
        return cls(
            offsets.astype(np.uint32), parents[order], rules.scores[order], sources[: offsets[0]]
        )


class Chart(NamedTuple):
    """A symbol's best score over a span is `scores[symbol * stride + rows[width] + start]`.

    Read it only for the widths from `widths[symbol, 0]` to `widths[symbol, 1]`, beyond which the
    symbol has no tree.
    """

    scores: Array
    stride: int
    rows: Array
    widths: Array


def _stride(length: int) -> int:
    """The floats for one symbol: an odd number of vectors, to avoid CPU cache conflicts."""
    return ((length * (length + 1) // 2 // LANES + 2) | 1) * LANES


def _aligned(size: int) -> Array:
    memory = np.empty(size + LANES, np.float32)
    return memory[-memory.ctypes.data // 4 % LANES :][:size]


class Workspace:
    """Memory for one chart at a time, of up to `longest` words."""

    def __init__(self, rules: Rules, longest: int) -> None:
        self._rules, self._symbols = rules, len(rules.offsets) - 1
        self._scores = _aligned(self._symbols * _stride(longest))
        self._latest = _aligned(self._symbols * LANES)
        self._uses = _RulesByChildren.of(rules)

    def fill(self, words: Array) -> Chart:
        """The chart over words whose scores are `words[word, tag]`."""
        length = len(words)
        if self._symbols * _stride(length) > len(self._scores):
            raise ValueError("the sentence is too long for this workspace")
        rows = np.cumsum([0, 0, *range(length, 0, -1)])
        chart = Chart(self._scores, _stride(length), rows, np.empty((self._symbols, 2), np.int32))
        _fill(self._rules, self._uses, words, chart, self._latest)
        return chart


@compiled
def _fill(rules: Rules, uses: _RulesByChildren, words: Array, chart: Chart, latest: Array) -> None:
    """Fill the chart sixteen spans at a time. `latest` holds their scores for every symbol.

    The loops over all pairs, unary rules and symbols have no branches, which would be slow.
    """
    pairs, (offsets, parents, weights, children) = rules.pairs, uses
    scores, stride, rows, widths = chart
    (length, tags), symbols, never = words.shape, len(widths), spread(-np.inf)
    for symbol in range(symbols):
        widths[symbol, 0], widths[symbol, 1] = length + 1, 0
        store(latest, symbol * LANES, never)
    for tag in range(tags):
        for word in range(length):
            scores[tag * stride + word] = words[word, tag]
            if words[word, tag] > -np.inf:
                widths[tag, 0] = widths[tag, 1] = 1
    of_phrases = 0
    while of_phrases < len(children) and children[of_phrases] < tags:
        of_phrases += 1
    floors, active = np.empty(LANES, np.float32), np.empty((len(pairs) + 1, 3), np.uint32)
    for width in range(1, length + 1):
        count = 0
        for pair in range(len(pairs)):
            left, right = pairs[pair, 0], pairs[pair, 1]
            first = max(widths[left, 0], width - widths[right, 1])
            last = min(widths[left, 1], width - widths[right, 0])
            active[count, 0], active[count, 1], active[count, 2] = pair, first, last + 1
            count += first <= last
        for start in range(0, length - width + 1, LANES):
            for lane in range(LANES):  # the lanes past the last span are ignored
                floors[lane] = -np.inf if start + lane + width <= length else np.inf
            for tag in range(tags if width == 1 else 0):
                store(latest, tag * LANES, load(scores, tag * stride + start))
            for place in range(count):
                pair, best = active[place, 0], never
                lefts, rights = pairs[pair, 0] * stride + start, pairs[pair, 1] * stride + start
                for split in range(active[place, 1], active[place, 2]):
                    own = load(scores, lefts + rows[split])
                    best = higher(best, own + load(scores, rights + rows[width - split] + split))
                for use in range(offsets[pair], offsets[pair + 1]):
                    at = parents[use] * LANES
                    store(latest, at, higher(load(latest, at), best + weights[use]))
            for use in range(of_phrases if width > 1 else 0, len(children)):
                at, own = parents[use] * LANES, load(latest, children[use] * LANES)
                store(latest, at, higher(load(latest, at), own + weights[use]))
            row, floor = rows[width] + start, load(floors, 0)
            for symbol in range(tags, symbols):
                best = load(latest, symbol * LANES)
                store(scores, symbol * stride + row, best)
                store(latest, symbol * LANES, never)
                found = np.int32(any_above(best, floor))
                widths[symbol, 0] = min(widths[symbol, 0], width + (1 - found) * length)
                widths[symbol, 1] = max(widths[symbol, 1], width * found)
