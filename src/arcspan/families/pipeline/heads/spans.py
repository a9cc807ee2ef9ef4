"""Constituency trees. Labels are scored only for the chosen spans.

The equations are those of `SpanScorer` in `arcspan.families.pipeline.training.scorers`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from arcspan.algorithms.cky import cky
from arcspan.document import ROOT, Brackets, Sentence
from arcspan.families.pipeline.agreement import crosses_argument, favour_subtrees
from arcspan.families.pipeline.confidence import confidence_features, confidences
from arcspan.families.pipeline.heads.base import (
    EncodedBatch,
    Group,
    Head,
    Layers,
    Parts,
    TrainingBatch,
)
from arcspan.kernels.arrays import Array, Batch, Floats, Ints, objects, offsets_of, ranges
from arcspan.kernels.compiled import compiled
from arcspan.kernels.softmax import argmax_and_softmax
from arcspan.kernels.matmul import Rows, relu

if TYPE_CHECKING:
    from torch import Tensor

    from arcspan.families.pipeline.training.scorers import SpanScorer
    from arcspan.training.contract import Treebank
    from arcspan.training.examples import Examples

SPAN_THRESHOLD = 0.45  # a span's gain is its log odds minus those of this probability
_SPAN_BAR = np.float32(np.log(SPAN_THRESHOLD / (1 - SPAN_THRESHOLD)))
_ZERO, _ONE = np.float32(0), np.float32(1)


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
    offsets: Ints,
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
        first, last = offsets[sentence], offsets[sentence + 1]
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
    """For each phrase: its sequence, span and category, and the probabilities of span and label."""

    sequences: Ints
    starts: Ints
    ends: Ints
    categories: Ints
    span_probabilities: Floats
    label_probabilities: Floats

    def confidence_features(self) -> Array:
        """The sequences must be sorted. A phrase's related choice is the phrase before it."""
        index = np.arange(len(self.sequences))
        previous = np.where(np.diff(self.sequences, prepend=-1) == 0, index - 1, index)
        return confidence_features(
            self.span_probabilities, self.label_probabilities, self.sequences, previous
        )


class _GoldSpans(NamedTuple):
    rows: Array  # [spans, 3]: start, end and label
    offsets: Ints  # of each sentence's rows
    has_tree: Array


class SpanHead(Head[Phrases]):
    """A label is the chain of categories over one span, from the top down."""

    name, label_layer = "phrases", "spans.labels"
    label_type, capped = tuple[str, ...], True

    @classmethod
    def gold(cls, sentence: Sentence) -> list[tuple[tuple[int, int], tuple[str, ...]]] | None:
        """The spans below ROOT, each with its label."""
        if (tree := sentence.brackets) is None:
            return None
        nodes = zip(zip(tree.starts[1:], tree.ends[1:], strict=True), tree.labels[1:], strict=True)
        chains = groupby(nodes, key=lambda node: node[0])
        return list({span: tuple(label for _, label in chain) for span, chain in chains}.items())

    @classmethod
    def complete(cls, sentences: Sequence[Sentence], bank: Treebank) -> None:
        for sentence, labelled in zip(sentences, bank.labelled, strict=True):
            sentence.brackets = sentence.brackets or labelled.brackets

    @classmethod
    def count_labels(cls, examples: Examples) -> Counter[Any]:
        """Trees without any phrase are learnt with the one label `X`."""
        counts: Counter[Any] = Counter()
        for (_, chain), count in super().count_labels(examples).items():
            counts[chain] += count
        return counts or Counter([("X",)] if (examples.sizes[cls.name] >= 0).any() else [])

    @classmethod
    def label_names(cls, label: Any) -> Sequence[str]:
        return label

    @classmethod
    def targets(cls, examples: Examples, labels: list[Any]) -> _GoldSpans:
        column, sizes = examples.columns[cls.name], examples.sizes[cls.name]
        index = {chain: position for position, chain in enumerate(labels)}
        rows = np.array([(*span, index.get(chain, -1)) for span, chain in column.values], np.int32)
        return _GoldSpans(rows.reshape(-1, 3)[column.ids], offsets_of(sizes.clip(0)), sizes >= 0)

    @classmethod
    def add_layers(cls, layers: Layers, labels: int) -> None:
        layers.add_span_scorer("spans", labels)

    @classmethod
    def loss(cls, layers: Layers, batch: TrainingBatch, targets: _GoldSpans) -> Tensor | None:
        """Every span is classified as a phrase or not, and each gold span by its label."""
        with_tree = np.flatnonzero(targets.has_tree[batch.sentences] & ~batch.joined)
        if not len(with_tree):
            return None
        scorer, tensor = cast("SpanScorer", layers["spans"]), batch.padding.tensor
        chosen, sentences = tensor(with_tree), batch.sentences[with_tree]
        states, mask = (each.index_select(0, chosen) for each in (batch.states, batch.padding.mask))
        length = states.shape[1]
        first, last = map(tensor, np.triu_indices(length))
        hidden = scorer.vectors(states, first, last).flatten(0, 1)

        counts = targets.offsets[sentences + 1] - targets.offsets[sentences]
        start, end, labels = targets.rows[ranges(targets.offsets[sentences], counts)].T
        origins = np.repeat(np.arange(len(sentences)) * len(first), counts)
        gold = tensor(origins + start * length - start * (start + 1) // 2 + end - 1)  # in `hidden`
        logits = hidden @ scorer.weight + scorer.bias
        is_phrase = logits.new_zeros(len(logits)).index_fill_(0, gold, 1)
        spans = layers.binary_cross_entropy(logits, is_phrase, mask.index_select(1, last).flatten())
        label_logits = scorer.labels(hidden.index_select(0, gold))
        return spans + layers.cross_entropy(label_logits, tensor(labels.astype(np.int64)))

    @classmethod
    def dev_scores(cls, bank: Treebank, parsed: Sequence[Sentence]) -> dict[str, float]:
        from arcspan.scoring import score_brackets  # a parse needs no scorer

        if not all(sentence.brackets for sentence in bank.sentences):
            return {}
        return {"F1": score_brackets(bank.sentences, parsed)["F1"]}

    @classmethod
    def correct(
        cls, gold: Sequence[Sentence], parsed: Sequence[Sentence]
    ) -> list[bool | None] | None:
        from arcspan.scoring import matched_phrases

        if not all(sentence.brackets for sentence in gold):
            return None
        return [match for matches in map(matched_phrases, gold, parsed) for match in matches[1:]]

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        weights, labels = parts.weights, self.labels
        self._widths = weights["heads.spans.widths.weight"]
        self._score = weights["heads.spans.weight"], weights["heads.spans.bias"]
        self._opener = weights.dense("heads.spans.opener")
        self._closer = weights.dense("heads.spans.closer")
        self._output = weights.dense("heads.spans.labels", labels)
        self.categories = sorted({label for chain in labels for label in chain})
        self._chains = np.array([self.categories.index(x) for c in labels for x in c])
        self._chain_offsets = offsets_of([len(chain) for chain in labels])
        self._holds: Array = np.array(
            [[label in chain for chain in labels] for label in self.categories], np.float32
        )

    def decode(self, encoded: EncodedBatch) -> Phrases:
        edges = self.edges(encoded.states)
        return self.phrases(edges, self.choose(edges, encoded.batch.offsets), encoded.batch)

    def fill(self, group: Group, results: Sequence[Phrases]) -> Array:
        """All pieces of a sentence go under one ROOT. The leaves are tagged with XPOS or UPOS."""
        phrases = Phrases._make(map(np.concatenate, zip(*results, strict=True)))
        order = np.argsort(phrases.sequences, kind="stable")
        phrases = Phrases._make(field[order] for field in phrases)
        offsets, origins = group.offsets, group.pieces.offsets[phrases.sequences]
        owners = np.searchsorted(offsets, origins, "right") - 1
        shift, rows = origins - offsets[owners], phrases.confidence_features()
        labels = objects(self.categories)[phrases.categories].tolist()
        starts, ends = (phrases.starts + shift).tolist(), (phrases.ends + shift).tolist()
        values = confidences(rows, self.confidence_weights)
        tags = group.columns.get("xpos") or group.columns.get("upos") or ["X"] * len(group.order)
        cuts = pairwise(np.searchsorted(owners, np.arange(len(offsets))).tolist())
        words = pairwise(offsets.tolist())
        for sentence, (a, b), (first, end) in zip(group.sentences, cuts, words, strict=True):
            sentence.brackets = Brackets(
                [ROOT, *labels[a:b]],
                [0, *starts[a:b]],
                [end - first, *ends[a:b]],
                tags[first:end],
                [1.0, *values[a:b]],
            )
        return rows

    def edges(self, states: Rows) -> tuple[Floats, Floats]:
        """Each word's vectors as the first word of a span, and as the last."""
        return self._opener(states), self._closer(states)

    def gains(self, openers: Floats, closers: Floats) -> Floats:
        """What each span `[start, end]` of one sentence adds to a tree's score."""
        return _span_gains(openers, closers, self._widths, *self._score)

    def choose(
        self,
        edges: tuple[Floats, Floats],
        offsets: Ints,
        trees: Ints | None = None,
        bonus: float = 0.0,
        penalty: float = 0.0,
        sentences: Sequence[int] | None = None,
    ) -> Spans:
        """The best spans of some sentences or of all, given the words' `agreement.subtrees`."""
        words = len(edges[0])
        chosen = np.arange(len(offsets) - 1) if sentences is None else np.array(sentences, np.int64)
        trees = np.zeros((words, 5), np.int64) if trees is None else trees
        places, gains = np.empty((2 * words, 4), np.int64), np.empty(2 * words, np.float32)
        scorer = *edges, self._widths, *self._score
        found = _choose_spans(scorer, offsets, chosen, trees, bonus, penalty, places, gains)
        return Spans(places[:found], gains[:found])

    def phrases(self, edges: tuple[Floats, Floats], spans: Spans, batch: Batch) -> Phrases:
        sentences, starts, ends, _ = spans.places.T
        members, origins = batch.members[sentences], batch.offsets[sentences]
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
        chains, chain_probabilities = argmax_and_softmax(self._output(relu(hidden)))
        depths = np.diff(self._chain_offsets)[chains]
        categories = self._chains[ranges(self._chain_offsets[chains], depths)]
        span = np.repeat(np.arange(len(starts)), depths)
        label_probabilities = np.einsum(
            "ij,ij->i", chain_probabilities[span], self._holds[categories]
        )
        probabilities = _ONE / (_ONE + np.exp(-np.maximum(gains + _SPAN_BAR, -30)))
        return Phrases(
            sequences[span],
            starts[span],
            ends[span],
            categories,
            probabilities[span],
            label_probabilities,
        )
