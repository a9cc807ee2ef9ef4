"""Dependency trees. Relations are scored only for the chosen arcs.

The equations are those of `ArcScorer` in `arcspan.families.pipeline.training.scorers`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from arcspan.algorithms import kbest_arcs
from arcspan.algorithms.eisner import tree_by_margin
from arcspan.algorithms.rule_search import Labelling
from arcspan.document import Sentence
from arcspan.families.pipeline.confidence import confidence_features, confidences
from arcspan.families.pipeline.heads.base import (
    EncodedBatch,
    Group,
    Head,
    Layers,
    Parts,
    TrainingBatch,
    leaky,
)
from arcspan.kernels.arrays import Array, Floats, Ints, objects
from arcspan.kernels.compiled import compiled
from arcspan.kernels.softmax import argmax_and_softmax
from arcspan.kernels.matmul import Rows, relu
from arcspan.parsing.constraints import Constraints
from arcspan.parsing.long_sentences import join_pieces
from arcspan.parsing.rules import arc_labels

if TYPE_CHECKING:
    from torch import Tensor

    from arcspan.families.pipeline.training.scorers import ArcScorer
    from arcspan.training.contract import Treebank
    from arcspan.training.examples import Examples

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
    offsets: Ints,
    crossing_margin: float,
    heads: Array,
    probabilities: Floats,
) -> None:
    """Fill in each word's head in its sentence's best tree, and the softmax of that head."""
    for sentence in range(len(offsets) - 1):
        first, end = offsets[sentence], offsets[sentence + 1]
        scores = _arc_scores(
            dependents[first:end], governors[first:end], roots[first:end], distances
        )
        tree = tree_by_margin(scores, crossing_margin)
        head_probabilities(scores, tree, probabilities[first:end])
        for word in range(end - first):
            heads[first + word] = tree[word]


class Arcs(NamedTuple):
    """For each word: its head within its piece, its label, and the probability of each."""

    heads: Array
    labels: Ints
    head_probabilities: Floats
    label_probabilities: Floats

    @classmethod
    def join(cls, group: Group, results: Sequence[Arcs]) -> Arcs:
        return cls(*map(group.in_order, zip(*results, strict=True)))


class ArcVectors(NamedTuple):
    """Each word's vectors: three that score its arcs, and two that score their labels."""

    dependents: Floats
    governors: Floats
    roots: Floats
    below: Floats
    above: Floats

    def of(self, start: int, end: int) -> ArcVectors:
        return ArcVectors(*[vectors[start:end] for vectors in self])


class ArcHead(Head[Arcs]):
    """Its labels leave out `root`, which is never scored."""

    name, label_layer, columns = "deprel", "arcs.labels", ("head", "deprel")

    @classmethod
    def gold(cls, sentence: Sentence) -> list[str | None]:
        return arc_labels(sentence)

    @classmethod
    def count_labels(cls, examples: Examples) -> Counter[Any]:
        """Trees without relations are learnt with the one label `dep`."""
        unlabelled = ["dep"] if (examples.heads >= 0).any() else []
        return super().count_labels(examples) or Counter(unlabelled)

    @classmethod
    def targets(cls, examples: Examples, labels: list[Any]) -> tuple[Array, Array]:
        return examples.heads, super().targets(examples, labels)

    @classmethod
    def add_layers(cls, layers: Layers, labels: int) -> None:
        layers.add_arc_scorer("arcs", labels)

    @classmethod
    def loss(cls, layers: Layers, batch: TrainingBatch, targets: tuple[Array, Array]) -> Tensor:
        scorer, states, padding = cast("ArcScorer", layers["arcs"]), batch.states, batch.padding
        whole = np.repeat(~batch.joined, padding.lengths)
        heads, labels = (padding(np.where(whole, each[batch.words], -1)) for each in targets)
        arcs = layers.cross_entropy(scorer.scores(states, padding.mask), heads)
        return arcs + layers.cross_entropy(scorer.label_scores(states, heads), labels)

    @classmethod
    def dev_scores(cls, bank: Treebank, parsed: Sequence[Sentence]) -> dict[str, float]:
        from arcspan.scoring import score_dependencies  # a parse needs no scorer

        if not bank.has("head"):
            return {}
        return {"LAS": score_dependencies(bank.sentences, parsed)["LAS"]}

    @classmethod
    def correct(cls, gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> list[bool | None]:
        return [
            None if wanted.head is None else (wanted.head, wanted.deprel) == (w.head, w.deprel)
            for expected, found in zip(gold, parsed, strict=True)
            for wanted, w in zip(expected.words, found.words, strict=True)
        ]

    @classmethod
    def calibration_key(cls) -> str:
        return "arcs"

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        weights = parts.weights
        self._distances = weights["heads.arcs.distances"]
        self._dependent = weights.dense("heads.arcs.dependent")
        self._governor = weights.dense("heads.arcs.governor")
        self._bilinear = weights.dense("heads.arcs.bilinear")
        self._root = weights.dense("heads.arcs.root")
        self._below = weights.dense("heads.arcs.label_dependent")
        self._above = weights.dense("heads.arcs.label_governor")
        self._output = weights.dense("heads.arcs.labels", self.labels)
        self._label_weights = weights["heads.arcs.labels.weight"], weights["heads.arcs.labels.bias"]

    def decode(self, encoded: EncodedBatch) -> Arcs:
        return self.choose(self.vectors(encoded.states), encoded.batch.offsets)

    def fill(self, group: Group, results: Sequence[Arcs]) -> Array:
        """The arcs that join a sentence's pieces get probability 0."""
        arcs, pieces, offsets = Arcs.join(group, results), group.pieces.offsets, group.offsets
        piece = np.repeat(np.arange(len(pieces) - 1), np.diff(pieces))
        is_root = arcs.heads == 0
        above = np.where(is_root, -1, pieces[piece] + arcs.heads - 1)
        labels = objects(self.labels)[arcs.labels]
        labels[is_root] = "root"
        heads = join_pieces(above, labels, offsets)
        group.columns["head"], group.columns["deprel"] = heads.tolist(), labels.tolist()

        arcs.head_probabilities[is_root & (heads > 0)] = 0
        above = np.where(heads > 0, above, np.arange(len(above)))
        rows = confidence_features(arcs.head_probabilities, arcs.label_probabilities, piece, above)
        values = confidences(rows, self.confidence_weights)
        for sentence, (start, end) in zip(group.sentences, pairwise(offsets.tolist()), strict=True):
            sentence.confidences = values[start:end]
        return rows

    def vectors(self, states: Rows) -> ArcVectors:
        dependents = Rows.of(leaky(self._dependent(states)))
        governors = leaky(self._governor(states))
        governors *= np.float32(governors.shape[1] ** -0.5)
        sides = self._bilinear(dependents), governors, self._root(dependents)
        return ArcVectors(*sides, self._below(states), self._above(states))

    def scores(self, vectors: ArcVectors) -> Floats:
        """One sentence's `scores[dependent, head]`, with the root at index 0."""
        return _arc_scores(*vectors[:3], self._distances)

    def constrained(self, vectors: ArcVectors, constraints: Constraints, start: int) -> Floats:
        """The arc scores of the piece that begins at word `start`, under the user's constraints."""
        scores, length = self.scores(vectors), len(vectors.roots)
        np.fill_diagonal(scores, -np.inf)
        if not constraints.has_arcs:
            return scores
        known = {name: index for index, name in enumerate(self.labels)}
        arcs, leaving = [], []  # `leaving` are the words whose given head is in another piece
        for word, head in enumerate(constraints.columns.head[start : start + length], 1):
            if head == 0 or (head and start < head <= start + length):
                arcs.append((word, head and head - start, True))
            elif head:
                leaving.append(word)
            elif name := constraints.columns.deprel[start + word - 1]:
                if length == len(constraints.columns.head):  # else a piece's root is not the root
                    arcs.append((word, 0, False))
                if (label := known.get(name, known.get(name.partition(":")[0]))) is not None:
                    _, probabilities = argmax_and_softmax(
                        self.label_scores(vectors.below[word - 1], vectors.above)
                    )
                    scores[word, 1:] += np.log(probabilities[:, label])
        scores = kbest_arcs.constrain(scores, arcs)
        if leaving:  # their heads are replaced afterwards, so trees must not differ in them
            heads = kbest_arcs.best_tree(scores)
            scores = kbest_arcs.constrain(scores, [(w, int(heads[w - 1]), True) for w in leaving])
        return scores

    def label_scores(self, below: Floats, above: Floats) -> Floats:
        pairs = np.concatenate([relu(below + above), below * above], axis=1)
        return self._output.padded(pairs)

    def labelling(self, vectors: ArcVectors, table: Ints, given: Ints) -> Labelling:
        """The scorer of relations, in the form that the search under rules takes."""
        return Labelling(table, *self._label_weights, vectors.below, vectors.above, given)

    def choose(self, vectors: ArcVectors, offsets: Ints, crossing_margin: float = 0.0) -> Arcs:
        words = len(vectors.roots)
        heads, probabilities = np.empty(words, np.int32), np.empty(words, np.float32)
        _choose_heads(*vectors[:3], self._distances, offsets, crossing_margin, heads, probabilities)
        origins = np.repeat(offsets[:-1], np.diff(offsets))
        above = vectors.above[origins + np.maximum(heads - 1, 0)]
        labels, label_probabilities = argmax_and_softmax(self.label_scores(vectors.below, above))
        chosen_probabilities = np.where(
            heads == 0, _ONE, label_probabilities[np.arange(words), labels]
        )
        return Arcs(heads, labels, probabilities, chosen_probabilities)
