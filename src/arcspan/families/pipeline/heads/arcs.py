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
from arcspan.kernels.arrays import Array, Floats, Ints, objects, owners
from arcspan.kernels.compiled import compiled
from arcspan.kernels.matmul import Dense, Rows, in_whole_vectors, relu
from arcspan.kernels.simd import LANES, read, spread, total
from arcspan.kernels.softmax import argmax_and_softmax, likeliest
from arcspan.parsing.constraints import Constraints
from arcspan.parsing.long_sentences import join_pieces
from arcspan.parsing.rules import arc_labels
from arcspan.store.weights import shaped

if TYPE_CHECKING:
    from torch import Tensor

    from arcspan.families.pipeline.training.scorers import ArcScorer
    from arcspan.training.contract import Treebank
    from arcspan.training.examples import Examples

_ZERO, _ONE = np.float32(0), np.float32(1)


@compiled(fastmath={"contract"})
def _arc_scores(vectors: ArcVectors, distances: Floats, first: int, scores: Floats) -> None:
    """Write `scores[dependent, head]` of the sentence that starts at word `first`."""
    dependents, governors, roots, _, _ = vectors
    length, reach = len(scores) - 1, len(distances) // 2
    for word in range(length):
        scores[0, word] = scores[0, word + 1] = _ZERO
        scores[word + 1, 0] = roots[first + word, 0]
        for head in range(length):
            sums = spread(0)
            for unit in range(0, dependents.shape[1], LANES):
                sums = sums + read(dependents, first + word, unit) * read(
                    governors, first + head, unit
                )
            distance = min(max(head - word, -reach), reach)
            scores[word + 1, head + 1] = total(sums) + distances[distance + reach]
        scores[word + 1, word + 1] = np.float32(-1e9)


@compiled
def head_probabilities(scores: Floats, heads: Array, found: Floats) -> None:
    """Fill in the softmax of each word's head in one sentence."""
    for word in range(len(heads)):
        mass = _ZERO
        for head in range(len(scores)):
            margin = scores[word + 1, head] - scores[word + 1, heads[word]]
            if margin > -12:
                mass += np.exp(min(margin, np.float32(30)))
        found[word] = _ONE / mass


@compiled
def _choose_heads(
    vectors: ArcVectors,
    distances: Floats,
    offsets: Ints,
    crossing_margin: float,
    heads: Array,
    probabilities: Floats,
    pairs: Floats,
) -> None:
    """Fill in each word's head in its sentence's best tree, the softmax of that head, and the
    input of the label layer as `ArcHead.label_scores` makes it.
    """
    _, _, _, below, above = vectors
    for sentence in range(len(offsets) - 1):
        first, end = offsets[sentence], offsets[sentence + 1]
        scores = np.empty((end - first + 1, end - first + 1), np.float32)
        _arc_scores(vectors, distances, first, scores)
        tree = tree_by_margin(scores, crossing_margin)
        head_probabilities(scores, tree, probabilities[first:end])
        for word in range(first, end):
            heads[word] = tree[word - first]
            head = first + max(heads[word] - 1, 0)
            for unit in range(below.shape[1]):
                pairs[word, unit] = max(below[word, unit] + above[head, unit], _ZERO)
                pairs[word, below.shape[1] + unit] = below[word, unit] * above[head, unit]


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
    def add_layers(cls, layers: Layers, labels: int) -> None:
        layers.add_arc_scorer("arcs", labels)

    @classmethod
    def loss(cls, layers: Layers, batch: TrainingBatch, targets: Array) -> Tensor:
        scorer, states, padding = cast("ArcScorer", layers["arcs"]), batch.states, batch.padding
        whole = np.repeat(~batch.joined, padding.lengths)
        gold = batch.heads, targets[batch.words]
        heads, labels = (padding(np.where(whole, each, -1)) for each in gold)
        arcs = layers.cross_entropy(scorer.scores(states, padding.mask), heads)
        relations = layers.cross_entropy(scorer.label_scores(states, heads), labels)
        return layers.sizes.arc_weight * (arcs + relations)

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
        self._relations = objects(self.labels)
        self._distances = weights["heads.arcs.distances"]
        self._dependent = weights.dense("heads.arcs.dependent")
        matrix, scales = weights.matrix("heads.arcs.governor.weight")
        factor = np.float32(len(matrix) ** -0.5)  # of the arcs' scores; it passes through `leaky`
        bias = weights["heads.arcs.governor.bias"]
        self._governor = Dense.of(matrix, scales * factor, bias * factor)
        self._bilinear = weights.dense("heads.arcs.bilinear")
        self._root = weights.dense("heads.arcs.root")
        self._below = weights.dense("heads.arcs.label_dependent")
        self._above = weights.dense("heads.arcs.label_governor")
        self._output = weights.dense("heads.arcs.labels", self.labels)
        self._label_weights = weights["heads.arcs.labels.weight"], weights["heads.arcs.labels.bias"]
        reach, size = len(self._distances) // 2, self._below.outputs
        shaped("heads.arcs.distances", self._distances, 2 * reach + 1)
        shaped("heads.arcs.labels", self._label_weights[0], len(self.labels), 2 * size)
        if (self._governor.outputs, self._above.outputs) != (self._bilinear.outputs, size):
            raise ValueError("the layers of the arcs do not fit each other")

    def decode(self, encoded: EncodedBatch) -> Arcs:
        return self.choose(self.vectors(encoded.states), encoded.batch.offsets)

    def fill(self, group: Group, results: Sequence[Arcs]) -> Array:
        """The arcs that join a sentence's pieces get probability 0."""
        arcs, pieces, offsets = Arcs.join(group, results), group.pieces.offsets, group.offsets
        is_root = arcs.heads == 0
        above = pieces[owners(pieces)] + arcs.heads - 1
        labels = self._relations[arcs.labels]
        above[is_root], labels[is_root] = -1, "root"
        heads = join_pieces(above, labels, offsets)
        group.columns["head"], group.columns["deprel"] = heads.tolist(), labels.tolist()

        if len(pieces) > len(offsets):
            arcs.head_probabilities[is_root & (heads > 0)] = 0
        rows = confidence_features(arcs.head_probabilities, arcs.label_probabilities, pieces, above)
        values = confidences(rows, self.confidence_weights)
        for sentence, (start, end) in zip(group.sentences, pairwise(offsets.tolist()), strict=True):
            sentence.confidences = values[start:end]
        return rows

    def vectors(self, states: Rows) -> ArcVectors:
        dependents = Rows.of(leaky(self._dependent(states)))
        sides = map(in_whole_vectors, (self._bilinear(dependents), leaky(self._governor(states))))
        roots = self._root.padded(dependents)
        return ArcVectors(*sides, roots, self._below(states), self._above(states))  # type: ignore[call-arg]

    def scores(self, vectors: ArcVectors) -> Floats:
        """One sentence's `scores[dependent, head]`, with the root at index 0."""
        scores = np.empty((len(vectors.roots) + 1,) * 2, np.float32)
        _arc_scores(vectors, self._distances, 0, scores)
        return scores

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
        pairs = np.empty((words, 2 * vectors.below.shape[1]), np.float32)
        _choose_heads(
            vectors, self._distances, offsets, crossing_margin, heads, probabilities, pairs
        )
        labels, label_probabilities = likeliest(self._output.padded(pairs))
        label_probabilities[heads == 0] = 1
        return Arcs(heads, labels, probabilities, label_probabilities)
