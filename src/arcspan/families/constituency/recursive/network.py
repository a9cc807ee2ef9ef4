"""The network, and its way from words to labelled binary trees."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from arcspan.families.constituency.recursive.settings import Config
from arcspan.families.networks import predicting
from arcspan.nn.dropout import Dropout
from arcspan.nn.levels import Level, Levels
from arcspan.nn.recursive import Composer
from arcspan.runtime.arrays import Array, Ints, Sequences, bounds_of, runs
from arcspan.runtime.candidates import Constituents
from arcspan.runtime.constituency.binary import Binary
from arcspan.runtime.constituency.merging import (
    NO_TREE,
    Scorer,
    Words,
    chart_search,
    greedy_search,
    spans_of,
)
from arcspan.runtime.spelling import FEATURES, UNKNOWN, Speller
from arcspan.runtime.threads import in_threads

PLACEHOLDER = "X"  # the label of every phrase, in the variants without a classifier
SPREAD = 0.05  # of new embeddings
BATCH_WORDS = 4096
_TAG_REACH = 2  # words on each side that the tagger sees

T = TypeVar("T")


class Inventory(NamedTuple):
    """What the network predicts. The first of `chains` is the empty one."""

    tags: list[str | None]
    chains: list[tuple[str, ...]]


class Leaves(NamedTuple):
    """A row for each word of some sentences, which `bounds` divides."""

    bounds: Ints
    vectors: Tensor
    before: Tensor  # the context's term in a parent that starts with the word
    after: Tensor  # and in one that ends with it
    window: Tensor  # what the tagger sees


class Forest(NamedTuple):
    """Trees over the words of a batch, as one list of pairs. Tree t's start at `bounds[t]`."""

    pairs: Ints
    bounds: Ints

    @classmethod
    def of(cls, words: Ints, trees: Sequence[Ints], owners: Ints | None = None) -> Forest:
        """`words` bounds the sentences. `owners` names each tree's; by default each has one."""
        owners = np.arange(len(trees)) if owners is None else owners
        bounds = bounds_of([len(tree) for tree in trees])
        tree = np.repeat(np.arange(len(trees)), np.diff(bounds))[:, None]
        pairs, lengths = np.concatenate(trees), np.diff(words)[owners[tree]]
        shifts = np.where(pairs < lengths, words[owners[tree]], words[-1] + bounds[tree] - lengths)
        return cls(pairs + shifts, bounds)


class Network(nn.Module):
    def __init__(self, config: Config, speller: Speller, inventory: Inventory) -> None:
        super().__init__()
        self.speller, self.inventory, self.word_dropout = speller, inventory, config.word_dropout
        self.is_global = config.variant == "global"
        self.has_labels = config.variant in ("classifier", "global")
        self.context = 0 if config.variant == "greedy" else config.window
        embedding, size = config.embedding, config.hidden
        categories = len(inventory.chains) if self.has_labels else 0
        self.embedding = nn.EmbeddingBag(speller.size, embedding, mode="sum")
        nn.init.normal_(self.embedding.weight, std=SPREAD)
        self.norm = nn.LayerNorm(embedding)
        self.outside = nn.Parameter(torch.zeros(1, embedding))  # beyond the sentence's ends
        self.dropout = Dropout(config.dropout)
        self.leaf = nn.Linear(embedding, size)
        if self.context:
            self.before = nn.Linear(self.context * embedding, size, bias=False)
            self.after = nn.Linear(self.context * embedding, size, bias=False)
        self.composer = Composer(size, categories)
        self.window = nn.Linear((2 * _TAG_REACH + 1) * embedding, size)
        self.tagger = nn.Linear(size, len(inventory.tags) + categories)

    def tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, device=self.outside.device)

    def leaves(self, features: Ints, bounds: Ints, context: bool = True) -> Leaves:
        """`features` are the speller's, for each word."""
        rows = self.tensor(features)
        if self.training:
            chances = self.tensor(np.array([1] + [0.5] * (FEATURES - 1))) * self.word_dropout
            rows = rows.masked_fill(torch.rand(rows.shape, device=rows.device) < chances, UNKNOWN)
        embedded = self.dropout(self.norm(self.embedding(rows)))
        padded, lengths = torch.cat([embedded, self.outside]), np.diff(bounds)
        starts, ends = (np.repeat(edge, lengths)[:, None] for edge in (bounds[:-1], bounds[1:]))

        def around(first: int, last: int) -> Tensor:
            places = np.arange(len(rows))[:, None] + np.arange(first, last + 1)
            places[(places < starts) | (places >= ends)] = len(rows)
            return padded.index_select(0, self.tensor(places.ravel())).view(len(rows), -1)

        vectors = self.leaf(embedded).tanh().to(embedded.dtype)
        before = after = torch.zeros_like(vectors)
        if self.context and context:
            before = self.before(around(-self.context, -1))
            after = self.after(around(1, self.context))
        return Leaves(bounds, vectors, before, after, around(-_TAG_REACH, _TAG_REACH))

    def read(self, sentences: Sequence[Sequence[str]], context: bool = True) -> Leaves:
        words = Sequences.of(sentences)
        return self.leaves(self.speller(words.spellings)[words.ids], words.bounds, context)

    def tag(self, leaves: Leaves) -> tuple[Tensor, Tensor]:
        """Each word's logits for tags, and for the chain above it if there are labels."""
        logits = self.tagger(self.dropout(self.window(leaves.window).relu()))
        return logits[:, : len(self.inventory.tags)], logits[:, len(self.inventory.tags) :]

    def compose(self, leaves: Leaves, pairs: Ints) -> Tensor:
        """The vector of each pair of a forest."""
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

    def for_each(
        self, leaves: Leaves, search: Callable[[Scorer, Words, int], T], threads: int
    ) -> list[T]:
        """Run a compiled search on each sentence, whose number it is also given."""

        def array(values: Tensor) -> Array:
            return values.detach().float().cpu().numpy()

        join = self.composer.join
        scorer = Scorer.of(array(join.weight), array(self.composer.scorer))
        words = Words(*map(array, (leaves.vectors, leaves.before + join.bias, leaves.after)))
        parts = [words.part(*ends) for ends in pairwise(leaves.bounds.tolist())]

        def run(numbers: Ints) -> list[T]:
            return [search(scorer, parts[number], number) for number in numbers.tolist()]

        shares = np.array_split(np.arange(len(parts)), 4 * threads)
        return list(chain.from_iterable(in_threads(run, shares, threads)))

    def parse(
        self, sentences: Sequence[Sequence[str]], beam: int, count: int = 1, threads: int = 1
    ) -> Iterator[list[tuple[float, Binary]]]:
        """Up to `count` trees for each sentence with their scores, the best first."""

        def search(scorer: Scorer, words: Words, _: int) -> list[tuple[float, Ints]]:
            if not self.is_global:
                return [greedy_search(scorer, words, NO_TREE, 0.0)[:2]]
            scores, trees = chart_search(scorer, words, max(beam, count), NO_TREE, 0.0)
            return list(zip(scores[:count].tolist(), trees, strict=False))

        for run in runs(np.array([count * len(words) for words in sentences]), BATCH_WORDS):
            with predicting(self):
                leaves = self.read(sentences[run])
                found = self.for_each(leaves, search, threads)
                trees = iter(self._label(leaves, [[tree for _, tree in own] for own in found]))
            yield from ([(score, next(trees)) for score, _ in own] for own in found)

    def search(
        self, sentences: Sequence[Sequence[str]], count: int, beam: int, threads: int
    ) -> list[list[Constituents]]:
        """Binary trees that differ only in their added nodes count as one."""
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
        forest = Forest.of(leaves.bounds, trees, owners)

        def best(names: Sequence[T], logits: Tensor) -> list[T]:
            return [names[index] for index in logits.argmax(1).tolist()]

        tag_logits, chain_logits = self.tag(leaves)
        tags = best(self.inventory.tags, tag_logits)
        over_words: list[tuple[str, ...]] = [()] * len(tags)
        over_pairs: list[tuple[str, ...]] = [(PLACEHOLDER,)] * len(forest.pairs)
        if self.has_labels:
            over_words = best(self.inventory.chains, chain_logits)
            logits = self.composer.classify(self.compose(leaves, forest.pairs))
            over_pairs = best(self.inventory.chains, logits)
        labelled = []
        for tree, owner, (first, last) in zip(trees, owners, pairwise(forest.bounds), strict=True):
            words = slice(leaves.bounds[owner], leaves.bounds[owner + 1])
            pairs = [(left, right) for left, right in tree.tolist()]
            labelled.append(Binary(pairs, over_words[words] + over_pairs[first:last], tags[words]))
        return labelled


def pairs_of(tree: Binary) -> Ints:
    return np.array(tree.pairs, np.int64).reshape(-1, 2)
