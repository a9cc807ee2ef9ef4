"""From words' states to trees. Labels are scored only for the chosen arcs and spans.

The equations are those of `arcspan.nn.scorers`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arcspan.algorithms import kbest_arcs
from arcspan.algorithms.agreement import crosses_argument, favour_subtrees
from arcspan.algorithms.cky import cky
from arcspan.algorithms.compiled import compiled
from arcspan.algorithms.eisner import tree_by_margin
from arcspan.algorithms.rule_search import Labelling
from arcspan.runtime.arrays import Array, Batch, Floats, Ints, bounds_of, ranges
from arcspan.runtime.confidence import evidence
from arcspan.runtime.kept import Kept
from arcspan.runtime.labels import Labels
from arcspan.runtime.products import Rows, relu
from arcspan.runtime.weights import Weights

LEAK = 0.1  # the slope of the heads' activation below zero
SPAN_THRESHOLD = 0.45  # a span gains by its log odds over those of this chance
_SPAN_BAR = np.float32(np.log(SPAN_THRESHOLD / (1 - SPAN_THRESHOLD)))
_ZERO, _ONE = np.float32(0), np.float32(1)


@compiled(fastmath=True)
def _arc_scores(dependents: Floats, governors: Floats, roots: Floats, distances: Floats) -> Floats:
    """One sentence's `scores[dependent, head]`, with the root at index 0."""
    length, reach = len(dependents), len(distances) // 2
    scores = np.empty((length + 1, length + 1), np.float32)
    for word in range(length):
        scores[0, word] = scores[0, word + 1] = _ZERO
        scores[word + 1, 0] = roots[word, 0]
        dependent = dependents[word]
        for head in range(length):
            governor = governors[head]
            total = distances[min(max(head - word, -reach), reach) + reach]
            for unit in range(len(dependent)):
                total += dependent[unit] * governor[unit]
            scores[word + 1, head + 1] = total
        scores[word + 1, word + 1] = np.float32(-1e9)
    return scores


@compiled(fastmath=True)
def head_probabilities(scores: Floats, heads: Array, found: Floats) -> None:
    """Fill in the softmax of each word's head in one sentence."""
    for word in range(len(heads)):
        total = _ZERO
        for head in range(len(scores)):
            margin = scores[word + 1, head] - scores[word + 1, heads[word]]
            if margin > -12:
                total += np.exp(min(margin, np.float32(30)))
        found[word] = _ONE / total


@compiled(fastmath=True)
def _choose_heads(
    dependents: Floats,
    governors: Floats,
    roots: Floats,
    distances: Floats,
    bounds: Ints,
    crossing_margin: float,
    heads: Array,
    chances: Floats,
) -> None:
    """Fill in each word's head in its sentence's best tree, and the softmax of that head."""
    for sentence in range(len(bounds) - 1):
        first, end = bounds[sentence], bounds[sentence + 1]
        scores = _arc_scores(
            dependents[first:end], governors[first:end], roots[first:end], distances
        )
        tree = tree_by_margin(scores, crossing_margin)
        head_probabilities(scores, tree, chances[first:end])
        for word in range(end - first):
            heads[first + word] = tree[word]


@compiled(fastmath=True)
def _span_gains(
    openers: Floats, closers: Floats, widths: Floats, weight: Floats, bias: Floats
) -> Floats:
    """One sentence's `gains[start, end]`; only `start < end` is written."""
    length = len(openers)
    gains = np.empty((length + 1, length + 1), np.float32)
    for start in range(length):
        opener = openers[start]
        for last in range(start, length):
            closer, width = closers[last], widths[min(last - start, len(widths) - 1)]
            total = bias[0]
            for unit in range(len(weight)):
                total += max(opener[unit] + closer[unit] + width[unit], _ZERO) * weight[unit]
            gains[start, last + 1] = total - _SPAN_BAR
    return gains


@compiled(fastmath=True)
def _choose_spans(
    scorer: tuple[Floats, Floats, Floats, Floats, Floats],
    bounds: Ints,
    sentences: Ints,
    trees: Ints,
    bonus: float,
    penalty: float,
    spans: Ints,
    chosen: Floats,
) -> int:
    """Fill in each phrase's row of `Spans` and its gain, in preorder; count them."""
    openers, closers, widths, weight, bias = scorer
    found = 0
    for sentence in sentences:
        first, last = bounds[sentence], bounds[sentence + 1]
        gains = _span_gains(openers[first:last], closers[first:last], widths, weight, bias)
        own = trees[first:last]
        favour_subtrees(gains, own, bonus, penalty, 0.0)
        tree = cky(gains)
        for node in range(len(tree)):
            start, end = np.int64(tree[node, 0]), np.int64(tree[node, 1])
            if gains[start, end] > 0:
                spans[found, 0], spans[found, 1], spans[found, 2] = sentence, start, end
                spans[found, 3] = crosses_argument(own, start, end)
                chosen[found] = gains[start, end]
                found += 1
    return found


@compiled
def _below_best(logits: Floats, best: Ints, out: Floats) -> None:
    for row in range(len(logits)):
        top = logits[row, best[row]]
        for column in range(logits.shape[1]):
            out[row, column] = max(logits[row, column] - top, np.float32(-30))


def best_of(logits: Floats) -> tuple[Ints, Floats]:
    """Each row's best column, and the softmax of every column."""
    best, chances = logits.argmax(axis=1), np.empty(logits.shape, np.float32)
    _below_best(np.ascontiguousarray(logits), best, chances)
    np.exp(chances, out=chances)
    chances /= np.einsum("ij->i", chances)[:, None]
    return best, chances


def leaky(values: Floats) -> Floats:
    return np.maximum(values, values * np.float32(LEAK), out=values)


class Arcs(NamedTuple):
    """For each word: its head, its label, and the softmax of each."""

    heads: Array
    labels: Ints
    head_chances: Floats
    label_chances: Floats


class ArcVectors(NamedTuple):
    """Each word's vectors: three that score its arcs, and two that score their labels."""

    dependents: Floats
    governors: Floats
    roots: Floats
    below: Floats
    above: Floats

    def of(self, start: int, end: int) -> ArcVectors:
        return ArcVectors(*[vectors[start:end] for vectors in self])


class ArcDecoder:
    def __init__(self, weights: Weights, labels: Labels) -> None:
        self._distances = weights["heads.arcs.distances"]
        self._dependent = weights.dense("heads.arcs.dependent")
        self._governor = weights.dense("heads.arcs.governor")
        self._bilinear = weights.dense("heads.arcs.bilinear")
        self._root = weights.dense("heads.arcs.root")
        self._below = weights.dense("heads.arcs.label_dependent")
        self._above = weights.dense("heads.arcs.label_governor")
        self._labels = weights.dense("heads.arcs.labels", labels.deprel)
        self._label_weights = weights["heads.arcs.labels.weight"], weights["heads.arcs.labels.bias"]
        self.relations = labels.deprel

    def vectors(self, states: Rows) -> ArcVectors:
        dependents = Rows.of(leaky(self._dependent(states)))
        governors = leaky(self._governor(states))
        governors *= np.float32(governors.shape[1] ** -0.5)
        sides = self._bilinear(dependents), governors, self._root(dependents)
        return ArcVectors(*sides, self._below(states), self._above(states))

    def scores(self, vectors: ArcVectors) -> Floats:
        """One sentence's `scores[dependent, head]`, with the root at index 0."""
        return _arc_scores(*vectors[:3], self._distances)

    def constrained(self, vectors: ArcVectors, kept: Kept, start: int) -> Floats:
        """The arc scores of a sentence's piece that begins at `start`, given what is kept."""
        scores, length = self.scores(vectors), len(vectors.roots)
        np.fill_diagonal(scores, -np.inf)
        if not kept.has_arcs:
            return scores
        known = {name: index for index, name in enumerate(self.relations)}
        rules, leaving = [], []
        for word, head in enumerate(kept.columns.head[start : start + length], 1):
            if head == 0 or (head and start < head <= start + length):
                rules.append((word, head and head - start, True))
            elif head:
                leaving.append(word)
            elif name := kept.columns.deprel[start + word - 1]:
                if length == len(kept.columns.head):  # else a piece's root is not the root
                    rules.append((word, 0, False))
                if (label := known.get(name, known.get(name.partition(":")[0]))) is not None:
                    _, chances = best_of(self.label_scores(vectors.below[word - 1], vectors.above))
                    scores[word, 1:] += np.log(chances[:, label])
        scores = kbest_arcs.obeying(scores, rules)
        if leaving:  # their heads are replaced afterwards, so trees must not differ in them
            heads = kbest_arcs.best_tree(scores)
            scores = kbest_arcs.obeying(scores, [(w, int(heads[w - 1]), True) for w in leaving])
        return scores

    def label_scores(self, below: Floats, above: Floats) -> Floats:
        pairs = np.concatenate([relu(below + above), below * above], axis=1)
        return self._labels.padded(pairs)

    def labelling(self, vectors: ArcVectors, table: Ints, given: Ints) -> Labelling:
        """The labels' scorer, for the search under rules."""
        return Labelling(table, *self._label_weights, vectors.below, vectors.above, given)

    def choose(self, vectors: ArcVectors, bounds: Ints, crossing_margin: float = 0.0) -> Arcs:
        words = len(vectors.roots)
        heads, chances = np.empty(words, np.int32), np.empty(words, np.float32)
        _choose_heads(*vectors[:3], self._distances, bounds, crossing_margin, heads, chances)
        origins = np.repeat(bounds[:-1], np.diff(bounds))
        above = vectors.above[origins + np.maximum(heads - 1, 0)]
        labels, label_chances = best_of(self.label_scores(vectors.below, above))
        label_chance = np.where(heads == 0, _ONE, label_chances[np.arange(words), labels])
        return Arcs(heads, labels, chances, label_chance)


class Spans(NamedTuple):
    """The chosen spans of some sentences, each sentence's in preorder."""

    places: Ints  # sentence, start, end, and whether it crosses an argument
    gains: Floats

    @property
    def crossing(self) -> Ints:
        return self.places[:, 3]

    def without(self, sentences: Sequence[int], count: int) -> Spans:
        stays = np.ones(count, bool)
        stays[sentences] = False
        rows = stays[self.places[:, 0]]
        return Spans(self.places[rows], self.gains[rows])


class Phrases(NamedTuple):
    """For each phrase: its sequence, its span, its category, and the chance of span and label."""

    sequences: Ints
    starts: Ints
    ends: Ints
    categories: Ints
    span_chances: Floats
    label_chances: Floats

    def evidence(self) -> Array:
        """The rows for confidence, if the sequences are in order. Each leans on the one before."""
        index = np.arange(len(self.sequences))
        previous = np.where(np.diff(self.sequences, prepend=-1) == 0, index - 1, index)
        return evidence(self.span_chances, self.label_chances, self.sequences, previous)


class SpanDecoder:
    def __init__(self, weights: Weights, labels: Labels) -> None:
        self._widths = weights["heads.spans.widths.weight"]
        self._score = weights["heads.spans.weight"], weights["heads.spans.bias"]
        self._opener = weights.dense("heads.spans.opener")
        self._closer = weights.dense("heads.spans.closer")
        self._labels = weights.dense("heads.spans.labels", labels.phrases)
        self.categories = sorted({label for chain in labels.phrases for label in chain})
        self._chains = np.array([self.categories.index(x) for c in labels.phrases for x in c])
        self._chain_bounds = bounds_of([len(chain) for chain in labels.phrases])
        self._holds: Array = np.array(
            [[label in chain for chain in labels.phrases] for label in self.categories], np.float32
        )

    def edges(self, states: Rows) -> tuple[Floats, Floats]:
        """Each word as the first of a span, and as the last."""
        return self._opener(states), self._closer(states)

    def gains(self, openers: Floats, closers: Floats) -> Floats:
        """What each span `[start, end]` of one sentence adds to a tree's score."""
        return _span_gains(openers, closers, self._widths, *self._score)

    def choose(
        self,
        edges: tuple[Floats, Floats],
        bounds: Ints,
        trees: Ints | None = None,
        bonus: float = 0.0,
        penalty: float = 0.0,
        sentences: Sequence[int] | None = None,
    ) -> Spans:
        """The best spans of some sentences or of all, given the words' `agreement.subtrees`."""
        words = len(edges[0])
        chosen = np.arange(len(bounds) - 1) if sentences is None else np.array(sentences, np.int64)
        trees = np.zeros((words, 5), np.int64) if trees is None else trees
        places, gains = np.empty((2 * words, 4), np.int64), np.empty(2 * words, np.float32)
        scorer = *edges, self._widths, *self._score
        found = _choose_spans(scorer, bounds, chosen, trees, bonus, penalty, places, gains)
        return Spans(places[:found], gains[:found])

    def phrases(self, edges: tuple[Floats, Floats], spans: Spans, batch: Batch) -> Phrases:
        sentences, starts, ends, _ = spans.places.T
        members, origins = batch.members[sentences], batch.bounds[sentences]
        return self.label(*edges, members, starts, ends, spans.gains, origins)

    def label(
        self,
        openers: Floats,
        closers: Floats,
        sequences: Ints,
        starts: Ints,
        ends: Ints,
        gains: Floats,
        origins: Ints | int,
    ) -> Phrases:
        """The phrases over chosen spans; `origins` is the row of each one's word 0."""
        hidden = openers[origins + starts] + closers[origins + ends - 1]
        hidden += self._widths[np.minimum(ends - starts, len(self._widths)) - 1]
        chains, chain_chances = best_of(self._labels(relu(hidden)))
        depths = np.diff(self._chain_bounds)[chains]
        categories = self._chains[ranges(self._chain_bounds[chains], depths)]
        span = np.repeat(np.arange(len(starts)), depths)
        label_chances = np.einsum("ij,ij->i", chain_chances[span], self._holds[categories])
        chances = _ONE / (_ONE + np.exp(-np.maximum(gains + _SPAN_BAR, -30)))
        return Phrases(
            sequences[span], starts[span], ends[span], categories, chances[span], label_chances
        )
