"""`recursive`, after Socher, Manning and Ng (2010), "Learning Continuous Phrase Representations and
Syntactic Parsing with Recursive Neural Networks". The equations' numbers are Cross's (2015).

    p = tanh(W [c1; c2; words before; words after] + b)                            (3)
    s = w . p                                                                      (4)
    J = sum over sentences of s(gold) - max over y of (s(y) + Delta(y, gold))      (5)

A tree's score is the sum of its nodes', and Delta is a fixed penalty for each span that the gold
tree lacks. The subgradient (6) is taken through the gold tree and the search's best one. Each
variant adds to the one before:

    greedy       joins the best pair of neighbours until one node is left; it has no context words
    context      adds the context words
    classifier   adds a softmax over categories on each p, whose cross-entropy joins the objective
    global       searches a chart with a beam, and maximises J

Departures: a word's embedding is the sum of those of its form, affixes and shape, and a tanh layer
makes a leaf of it. A window classifier over the same embeddings gives the tags, and the labels of
one-word phrases. A category is a whole unary chain, or none for a node that binarising added. The
greedy variants learn a margin at each step, between the best right pair and the best wrong one. A
sentence whose gold tree beats the tree found adds nothing to J. Training uses Muon and dropout.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from arcspan.families.recursive.search import (
    NO_TREE,
    LeafArrays,
    Scorer,
    chart_search,
    greedy_search,
    spans_of,
)
from arcspan.families.recursive.stored import Labels, Shape
from arcspan.kernels.arrays import Array, Ints, Sequences, offsets_of, runs
from arcspan.nn.dropout import Dropout
from arcspan.nn.levels import Level, Levels
from arcspan.nn.networks import predicting
from arcspan.nn.recursive import Composer
from arcspan.parsing.binary_trees import Binary
from arcspan.parsing.candidates import Constituents
from arcspan.parsing.word_features import FEATURES, UNKNOWN, Featuriser
from arcspan.system.threads import in_threads

PLACEHOLDER = "X"  # the label of every phrase, in the variants without a classifier
INIT_STD = 0.05  # the standard deviation of new embeddings
BATCH_WORDS = 4096
_TAG_REACH = 2  # words on each side that the tagger sees

T = TypeVar("T")


class Leaves(NamedTuple):
    """A row for each word of a batch. Sentence s starts at row `offsets[s]`."""

    offsets: Ints
    vectors: Tensor
    before: Tensor  # the left context's term in equation 3, for a parent that starts here
    after: Tensor  # the right context's term, for a parent that ends here
    window: Tensor  # the embeddings around the word, which the tagger reads


class TreeBatch(NamedTuple):
    """Trees over the words of a batch, as one list of pairs. Tree t's start at `offsets[t]`."""

    pairs: Ints
    offsets: Ints

    @classmethod
    def of(cls, words: Ints, trees: Sequence[Ints], owners: Ints | None = None) -> TreeBatch:
        """`words` has the sentences' offsets. Tree t is of sentence `owners[t]`, by default t."""
        owners = np.arange(len(trees)) if owners is None else owners
        offsets = offsets_of([len(tree) for tree in trees])
        tree = np.repeat(np.arange(len(trees)), np.diff(offsets))[:, None]
        pairs, lengths = np.concatenate(trees), np.diff(words)[owners[tree]]
        shifts = np.where(pairs < lengths, words[owners[tree]], words[-1] + offsets[tree] - lengths)
        return cls(pairs + shifts, offsets)


class Network(nn.Module):
    def __init__(
        self,
        shape: Shape,
        featuriser: Featuriser,
        labels: Labels,
        dropout: float = 0.0,
        word_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.featuriser, self.labels, self.word_dropout = featuriser, labels, word_dropout
        self.is_global = shape.variant == "global"
        self.has_classifier = shape.variant in ("classifier", "global")
        self.context = 0 if shape.variant == "greedy" else shape.window
        embedding, size = shape.embedding, shape.hidden
        categories = len(labels.chains) if self.has_classifier else 0
        self.embedding = nn.EmbeddingBag(featuriser.size, embedding, mode="sum")
        nn.init.normal_(self.embedding.weight, std=INIT_STD)
        self.norm = nn.LayerNorm(embedding)
        self.outside = nn.Parameter(torch.zeros(1, embedding))  # beyond the sentence's ends
        self.dropout = Dropout(dropout)
        self.leaf = nn.Linear(embedding, size)
        if self.context:
            self.before = nn.Linear(self.context * embedding, size, bias=False)
            self.after = nn.Linear(self.context * embedding, size, bias=False)
        self.composer = Composer(size, categories)
        self.window = nn.Linear((2 * _TAG_REACH + 1) * embedding, size)
        self.tagger = nn.Linear(size, len(labels.tags) + categories)

    def tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, device=self.outside.device)

    def leaves(self, features: Ints, offsets: Ints, context: bool = True) -> Leaves:
        """`features` has the featuriser's rows for each word; `offsets` divides the sentences."""
        rows = self.tensor(features)
        if self.training:
            probabilities = self.tensor(np.array([1] + [0.5] * (FEATURES - 1))) * self.word_dropout
            rows = rows.masked_fill(
                torch.rand(rows.shape, device=rows.device) < probabilities, UNKNOWN
            )
        embedded = self.dropout(self.norm(self.embedding(rows)))
        padded, lengths = torch.cat([embedded, self.outside]), np.diff(offsets)
        starts, ends = (np.repeat(edge, lengths)[:, None] for edge in (offsets[:-1], offsets[1:]))

        def around(first: int, last: int) -> Tensor:
            places = np.arange(len(rows))[:, None] + np.arange(first, last + 1)
            places[(places < starts) | (places >= ends)] = len(rows)
            return padded.index_select(0, self.tensor(places.ravel())).view(len(rows), -1)

        vectors = self.leaf(embedded).tanh().to(embedded.dtype)
        before = after = torch.zeros_like(vectors)
        if self.context and context:
            before = self.before(around(-self.context, -1))
            after = self.after(around(1, self.context))
        return Leaves(offsets, vectors, before, after, around(-_TAG_REACH, _TAG_REACH))

    def read(self, sentences: Sequence[Sequence[str]], context: bool = True) -> Leaves:
        words = Sequences.of(sentences)
        return self.leaves(self.featuriser(words.spellings)[words.ids], words.offsets, context)

    def tag(self, leaves: Leaves) -> tuple[Tensor, Tensor]:
        """Each word's logits for tags, and for the chain above it if there is a classifier."""
        logits = self.tagger(self.dropout(self.window(leaves.window).relu()))
        return logits[:, : len(self.labels.tags)], logits[:, len(self.labels.tags) :]

    def compose(self, leaves: Leaves, pairs: Ints) -> Tensor:
        """The vector of each of the `pairs` of a `TreeBatch`."""
        words = len(leaves.vectors)
        levels = Levels.binary(words, pairs)
        nodes = [level.nodes for level in levels.levels]
        spans = self.tensor(spans_of(words, pairs)[np.concatenate([levels.leaves[:0], *nodes])])
        context = leaves.before.index_select(0, spans[:, 0])
        context = context + leaves.after.index_select(0, spans[:, 1] - 1)
        terms = iter(context.split([len(level) for level in nodes]))

        def combine(level: Level, children: Tensor) -> Tensor:
            return self.composer(children, next(terms))

        return levels.compose(leaves.vectors, combine)[words:]

    def search_each(
        self, leaves: Leaves, search: Callable[[Scorer, LeafArrays, int], T], threads: int
    ) -> list[T]:
        """Call `search` with the scorer, the leaves and the number of each sentence."""

        def array(values: Tensor) -> Array:
            return values.detach().float().cpu().numpy()

        join = self.composer.join
        scorer = Scorer.of(array(join.weight), array(self.composer.scorer))
        words = LeafArrays(*map(array, (leaves.vectors, leaves.before + join.bias, leaves.after)))
        parts = [words.part(*ends) for ends in pairwise(leaves.offsets.tolist())]

        def run(numbers: Ints) -> list[T]:
            return [search(scorer, parts[number], number) for number in numbers.tolist()]

        shares = np.array_split(np.arange(len(parts)), 4 * threads)
        return list(chain.from_iterable(in_threads(run, shares, threads)))

    def parse(
        self, sentences: Sequence[Sequence[str]], beam: int, count: int = 1, threads: int = 1
    ) -> Iterator[list[tuple[float, Binary]]]:
        """Up to `count` trees for each sentence with their scores, the best first."""

        def search(scorer: Scorer, words: LeafArrays, _: int) -> list[tuple[float, Ints]]:
            if not self.is_global:
                return [greedy_search(scorer, words, NO_TREE, 0.0)[:2]]
            scores, trees = chart_search(scorer, words, max(beam, count), NO_TREE, 0.0)
            return list(zip(scores[:count].tolist(), trees, strict=False))

        for run in runs(np.array([count * len(words) for words in sentences]), BATCH_WORDS):
            with predicting(self):
                leaves = self.read(sentences[run])
                found = self.search_each(leaves, search, threads)
                trees = iter(self._label(leaves, [[tree for _, tree in own] for own in found]))
            yield from ([(score, next(trees)) for score, _ in own] for own in found)

    def search(
        self, sentences: Sequence[Sequence[str]], count: int, beam: int, threads: int
    ) -> list[list[Constituents]]:
        """The family's `Search`. Binary trees that differ only in added nodes count as one."""
        ranked = []
        for found in self.parse(sentences, beam, count, threads):
            distinct: dict[tuple[object, ...], Constituents] = {}
            for score, binary in found:
                tree = binary.brackets()
                key = (*tree.labels, *tree.starts, *tree.ends)
                distinct.setdefault(key, Constituents(score, tree))
            ranked.append(list(distinct.values()))
        return ranked

    def _label(self, leaves: Leaves, found: list[list[Ints]]) -> list[Binary]:
        owners = np.repeat(np.arange(len(found)), [len(own) for own in found])
        trees = list(chain.from_iterable(found))
        joined = TreeBatch.of(leaves.offsets, trees, owners)

        def best(names: Sequence[T], logits: Tensor) -> list[T]:
            return [names[index] for index in logits.argmax(1).tolist()]

        tag_logits, chain_logits = self.tag(leaves)
        tags = best(self.labels.tags, tag_logits)
        over_words: list[tuple[str, ...]] = [()] * len(tags)
        over_pairs: list[tuple[str, ...]] = [(PLACEHOLDER,)] * len(joined.pairs)
        if self.has_classifier:
            over_words = best(self.labels.chains, chain_logits)
            logits = self.composer.classify(self.compose(leaves, joined.pairs))
            over_pairs = best(self.labels.chains, logits)
        labelled = []
        for tree, owner, (first, last) in zip(trees, owners, pairwise(joined.offsets), strict=True):
            words = slice(leaves.offsets[owner], leaves.offsets[owner + 1])
            pairs = [(left, right) for left, right in tree.tolist()]
            labelled.append(Binary(pairs, over_words[words] + over_pairs[first:last], tags[words]))
        return labelled


def pairs_of(tree: Binary) -> Ints:
    return np.array(tree.pairs, np.int64).reshape(-1, 2)
