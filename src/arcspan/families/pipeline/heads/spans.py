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
from arcspan.kernels.arrays import Array, Floats, Ints, objects, offsets_of, ranges
from arcspan.kernels.compiled import compiled
from arcspan.kernels.matmul import Rows, in_whole_vectors
from arcspan.kernels.simd import LANES, Lanes, higher, read, spread, total, write
from arcspan.kernels.softmax import likeliest
from arcspan.store.weights import shaped

if TYPE_CHECKING:
    from torch import Tensor

    from arcspan.families.pipeline.training.scorers import SpanScorer
    from arcspan.training.contract import Treebank
    from arcspan.training.examples import Examples

SPAN_THRESHOLD = 0.45  # a span's gain is its log odds minus those of this probability
_SPAN_BAR = np.float32(np.log(SPAN_THRESHOLD / (1 - SPAN_THRESHOLD)))
_ONE = np.float32(1)
_SEQUENCE, _START, _END, _CATEGORY = range(4)  # the columns of `Phrases.nodes`
_Scorer = tuple[Floats, Floats, Floats]  # the vectors of widths, then a weight and a bias
Edges = tuple[Floats, Floats]  # each word's vectors as the first word of a span, and as the last


@compiled(forceinline=True)
def _hidden(edges: Edges, widths: Floats, first: int, last: int, unit: int) -> Lanes:
    """Some units of the vector of a span, given its first and last words."""
    width = read(widths, min(last - first, len(widths) - 1), unit)
    return higher(read(edges[0], first, unit) + read(edges[1], last, unit) + width, 0)


@compiled(fastmath={"contract"})
def _span_gains(edges: Edges, scorer: _Scorer, first: int, gains: Floats) -> None:
    """Write `gains[start, end]`, for `start < end`, of the sentence that starts at word `first`."""
    widths, weight, bias = scorer
    for start in range(len(gains) - 1):
        for last in range(start, len(gains) - 1):
            sums = spread(0)
            for unit in range(0, weight.shape[1], LANES):
                hidden = _hidden(edges, widths, first + start, first + last, unit)
                sums = sums + hidden * read(weight, 0, unit)
            gains[start, last + 1] = total(sums) + bias[0] - _SPAN_BAR


@compiled
def _choose_spans(
    edges: Edges,
    scorer: _Scorer,
    offsets: Ints,
    sentences: Ints,
    trees: Ints,
    bonus: float,
    penalty: float,
    spans: Ints,
    chosen: Floats,
) -> int:
    """Fill in each phrase's row of `Spans` and its gain, in preorder; count them."""
    found = 0
    for sentence in sentences:
        first, last = offsets[sentence], offsets[sentence + 1]
        own, gains = trees[first:last], np.empty((last - first + 1, last - first + 1), np.float32)
        _span_gains(edges, scorer, first, gains)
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
def _span_vectors(edges: Edges, widths: Floats, spans: Ints, offsets: Ints, out: Floats) -> None:
    for row in range(len(spans)):
        first, last = (
            offsets[spans[row, 0]] + spans[row, 1],
            offsets[spans[row, 0]] + spans[row, 2] - 1,
        )
        for unit in range(0, out.shape[1], LANES):
            write(out, row, unit, _hidden(edges, widths, first, last, unit))


@compiled
def _unchain(
    spans: Spans,
    members: Ints,
    labels: tuple[Ints, Floats, Floats],
    chains: Ints,
    holds: Floats,
    phrases: Phrases,
) -> int:
    """Write a phrase for each category in each span's likeliest label; count them.

    A category's probability is that of all the labels that hold it.
    """
    (places, gains), (best, tops, ratios), (nodes, probabilities), count = spans, labels, phrases, 0
    for row in range(len(places)):
        for depth in range(chains.shape[1]):
            category, sums = chains[best[row], depth], spread(0)
            if category < 0:
                break
            for label in range(0, holds.shape[1], LANES):
                sums = sums + read(ratios, row, label) * read(holds, category, label)
            nodes[count, _SEQUENCE], nodes[count, _CATEGORY] = members[places[row, 0]], category
            nodes[count, _START], nodes[count, _END] = places[row, 1], places[row, 2]
            probabilities[count, 0] = _ONE / (_ONE + np.exp(-(gains[row] + _SPAN_BAR)))
            probabilities[count, 1] = total(sums) * tops[row]
            count += 1
    return count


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
    nodes: Ints  # for each phrase: its sequence, start, end and category
    probabilities: Floats  # of its span, and of its category there

    def offsets(self, sequences: int) -> Ints:
        """Of each sequence's phrases. The sequences must be sorted."""
        return self.nodes[:, _SEQUENCE].searchsorted(np.arange(sequences + 1))

    def confidence_features(self, offsets: Ints) -> Array:
        """A phrase's related choice is the phrase before it."""
        span, label = self.probabilities.T.copy()
        return confidence_features(span, label, offsets, np.arange(-1, len(span) - 1))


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
        self._opener = weights.dense("heads.spans.opener")
        self._closer = weights.dense("heads.spans.closer")
        self._output = weights.dense("heads.spans.labels", labels)
        size, widths = self._opener.outputs, weights["heads.spans.widths.weight"]
        shaped("heads.spans.closer", weights["heads.spans.closer.bias"], size)
        self._widths = in_whole_vectors(
            shaped("heads.spans.widths", widths, len(widths) or 1, size)
        )
        weight = shaped("heads.spans.weight", weights["heads.spans.weight"], size)
        bias = shaped("heads.spans.bias", weights["heads.spans.bias"], 1)
        self._scorer = self._widths, in_whole_vectors(weight[None]), bias
        self.categories = objects(sorted({label for chain in labels for label in chain}))
        ids = {category: index for index, category in enumerate(self.categories)}
        self._chains = np.full((len(labels), max(map(len, labels))), -1)  # each label's categories
        holds = np.zeros((len(ids), len(labels)), np.float32)
        for label, chain in enumerate(labels):
            self._chains[label, : len(chain)] = own = [ids[category] for category in chain]
            holds[own, label] = 1
        self._holds = in_whole_vectors(holds)

    def decode(self, encoded: EncodedBatch) -> Phrases:
        edges, (members, _, offsets) = self.edges(encoded.states), encoded.batch
        return self.phrases(edges, self.choose(edges, offsets), offsets, members)

    def fill(self, group: Group, results: Sequence[Phrases]) -> Array:
        """All pieces of a sentence go under one ROOT. The leaves are tagged with XPOS or UPOS."""
        phrases, pieces, offsets = results[0], group.pieces.offsets, group.offsets
        if len(pieces) > 2:
            nodes, probabilities = map(np.concatenate, zip(*results, strict=True))
            order = nodes[:, _SEQUENCE].argsort(kind="stable")
            phrases = Phrases(nodes[order], probabilities[order])
        cuts, nodes = phrases.offsets(len(pieces) - 1), phrases.nodes
        rows, spans = phrases.confidence_features(cuts), nodes[:, _START : _END + 1]
        if len(pieces) > len(offsets):
            shifts = pieces - offsets[offsets.searchsorted(pieces, "right") - 1]
            spans = spans + shifts[nodes[:, _SEQUENCE], None]
            cuts = cuts[pieces.searchsorted(offsets)]
        labels, (starts, ends) = self.categories[nodes[:, _CATEGORY]].tolist(), spans.T.tolist()
        values = confidences(rows, self.confidence_weights)
        tags = group.columns.get("xpos") or group.columns.get("upos") or ["X"] * len(group.order)
        places = pairwise(cuts.tolist()), pairwise(offsets.tolist())
        for sentence, (a, b), (first, end) in zip(group.sentences, *places, strict=True):
            sentence.brackets = Brackets(
                [ROOT, *labels[a:b]],
                [0, *starts[a:b]],
                [end - first, *ends[a:b]],
                tags[first:end],
                [1.0, *values[a:b]],
            )
        return rows

    def edges(self, states: Rows) -> Edges:
        return in_whole_vectors(self._opener(states)), in_whole_vectors(self._closer(states))

    def gains(self, edges: Edges) -> Floats:
        """What each span `[start, end]` of one sentence adds to a tree's score."""
        gains = np.empty((len(edges[0]) + 1,) * 2, np.float32)
        _span_gains(edges, self._scorer, 0, gains)
        return gains

    def choose(
        self,
        edges: Edges,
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
        found = _choose_spans(
            edges, self._scorer, offsets, chosen, trees, bonus, penalty, places, gains
        )
        return Spans(places[:found], gains[:found])

    def phrases(self, edges: Edges, spans: Spans, offsets: Ints, members: Ints) -> Phrases:
        """Label spans. `offsets` has each sentence's first word, and `members` its number."""
        hidden = np.empty((len(spans.gains), self._widths.shape[1]), np.float32)
        _span_vectors(edges, self._widths, spans.places, offsets, hidden)
        ratios = self._output.padded(hidden)
        labels, room = (*likeliest(ratios), ratios), len(hidden) * self._chains.shape[1]
        phrases = Phrases(np.empty((room, 4), np.int64), np.empty((room, 2), np.float32))
        count = _unchain(spans, members, labels, self._chains, self._holds, phrases)
        return Phrases(phrases.nodes[:count], phrases.probabilities[:count])
