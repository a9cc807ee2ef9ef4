"""`cvg`, after Socher, Bauer, Manning and Ng (2013), "Parsing with Compositional Vector Grammars".

A node A with the children B and C has a vector and a score (equation 7 of the survey):

    p = tanh(W[B, C] [b; c] + e[A])
    s = (v[B, C] + u[A]) p + log P(A -> B C)

A tree's score is the sum over its nodes, and the parser takes the best of a PCFG's K best trees.
Training minimises, by backpropagation through structure,

    max over the K trees y of (s(y) + margin * errors(y)) - s(target)

Departures: the target is the one of the K with the fewest errors, which count missing phrases and
wrong tags too. Each training sentence is parsed by a grammar that was counted without it. Each W is
a shared matrix plus the pair's own, which a rare pair lacks. A node sees its own category, through
e and u. A tag's vector is tanh(word + e[tag]), with the word's affixes and shape. The optimiser is
AdamW, with dropout.
"""

from __future__ import annotations

from collections.abc import Sequence

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from arcspan.families.grammar.chart import NONE
from arcspan.families.grammar.derivations import (
    CATEGORY,
    LEFT,
    RIGHT,
    START,
    subtree_sums,
)
from arcspan.families.grammar.grammar import Forest, Grammar
from arcspan.families.grammar.pcfg import GrammarParser
from arcspan.families.grammar.stored import Labels, Shape
from arcspan.kernels.arrays import Array, Floats, Ints, Sequences, offsets_of, runs
from arcspan.nn.dropout import Dropout
from arcspan.nn.levels import Level, Levels
from arcspan.nn.networks import load_network, predicting
from arcspan.parsing.candidates import Constituents
from arcspan.parsing.vocabulary import read_featuriser
from arcspan.parsing.word_features import UNKNOWN, Featuriser
from arcspan.store.folder import ModelFolder
from arcspan.store.model import LoadOptions

INIT_STD = 0.1  # the standard deviation of new embeddings
_BATCH_NODES = 30_000  # the most nodes that are scored at once
_GROUP_WORDS = 8000  # the most words whose forests are held at once


def join_sentences(
    sentences: Sequence[Sequence[str]], forests: Sequence[Forest]
) -> tuple[Sequences, Forest]:
    """The words of all the sentences, and one forest whose nodes' starts index those words."""
    words, forest = Sequences.of(sentences), Forest.join(forests)
    forest.nodes[:, START] += np.repeat(words.offsets[:-1], [len(own.nodes) for own in forests])
    return words, forest


class Network(nn.Module):
    """W is `shared + untied`, e is `bias`, v is `pair_scorer` and u is `own_scorer`.

    `untied` and `pair_scorer` have a row for each of `pairs`, and row 0 for all other pairs.
    """

    def __init__(
        self,
        featuriser: Featuriser,
        categories: int,
        pairs: Sequence[Sequence[int]],
        size: int,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.featuriser = featuriser
        self._slots = np.zeros((categories, categories + 1), np.int64)
        for slot, (left, right) in enumerate(pairs, 1):
            self._slots[left, right] = slot
        self.embedding = nn.Parameter(INIT_STD * torch.randn(featuriser.size, size))
        halves = 0.5 * torch.eye(size).repeat(2, 1)  # at first, the mean of the children
        self.shared = nn.Parameter(halves + 0.01 * torch.randn_like(halves))
        self.untied = nn.Parameter(torch.zeros(len(pairs) + 1, 2 * size, size))
        self.bias = nn.Parameter(INIT_STD * torch.randn(categories, size))
        self.pair_scorer = nn.Parameter(torch.zeros(len(pairs) + 1, size))
        self.own_scorer = nn.Parameter(torch.zeros(categories, size))
        self.dropout = Dropout(dropout)

    def _tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, dtype=torch.int64, device=self.bias.device)

    def _rows(self, table: Tensor, rows: Array) -> Tensor:
        return table.index_select(0, self._tensor(rows))

    def embed(self, words: Sequences) -> Tensor:
        """[words, size]. In training a word may be left with only its affixes and its shape."""
        features = self._tensor(self.featuriser(words.spellings)[words.ids])
        if self.training:
            dropped = torch.rand(len(features), device=features.device) < self.dropout.p
            features[:, 0].masked_fill_(dropped, UNKNOWN)
        parts = self.embedding.index_select(0, features.ravel())
        return self.dropout(parts.view(*features.shape, -1).sum(dim=1))

    def _matrices(self, levels: Levels, slots: Ints) -> Sequence[Tensor]:
        """The matrices of each level, gathered in one step so that W gets a single gradient."""
        order, table = [slots[level.nodes] for level in levels.levels], self.shared + self.untied
        return self._rows(table, np.concatenate(order)).split([len(own) for own in order])

    def forward(self, words: Tensor, nodes: Array) -> Tensor:
        """Each node's score without its rule's. `words` is what `embed` gave."""
        # One more node comes last, which is the zero vector that NONE picks as a missing child.
        categories = np.append(nodes[:, CATEGORY], NONE)
        inner = np.flatnonzero(nodes[:, LEFT] != NONE)
        children = nodes[inner, LEFT:].astype(np.int64) % len(categories)
        slots = np.zeros(len(nodes), np.int64)
        slots[inner] = self._slots[categories[nodes[inner, LEFT]], categories[nodes[inner, RIGHT]]]
        levels = Levels(len(categories), children.ravel(), np.repeat(inner, 2))
        tags, size = levels.leaves[:-1], words.shape[1]
        leaves = self._rows(words, nodes[tags, START]) + self._rows(self.bias, categories[tags])
        if learning := torch.is_grad_enabled():
            matrices = iter(self._matrices(levels, slots))
        else:
            table = (self.shared + self.untied).view(-1, size)
            rows = torch.arange(len(table)).view(-1, 2 * size).to(table.device, torch.int32)

        def combine(level: Level, below: Tensor) -> Tensor:
            both = below.view(-1, 2 * size)
            if learning:
                product = torch.bmm(both[:, None], next(matrices))[:, 0]
            else:  # a weighted sum of rows, which spares copying a matrix for every node
                own = self._rows(rows, slots[level.nodes])
                product = embedding_bag(own, table, mode="sum", per_sample_weights=both)
            return (product + self._rows(self.bias, categories[level.nodes])).tanh()

        states = levels.compose(torch.cat([leaves.tanh(), words.new_zeros(1, size)]), combine)[:-1]
        scorers = self._rows(self.pair_scorer, slots) + self._rows(self.own_scorer, categories[:-1])
        return (states * scorers).sum(dim=1)

    @torch.no_grad()
    def tree_scores(self, words: Tensor, forest: Forest) -> Floats:
        own = self(words, forest.nodes).cpu().numpy()
        return subtree_sums(forest.nodes, own)[forest.roots] + forest.scores


def rerank(
    network: Network,
    grammar: Grammar,
    sentences: Sequence[Sequence[str]],
    forests: Sequence[Forest],
    count: int,
) -> list[list[Constituents]]:
    """Each forest's best trees, with the log of their share of exp(score) in that forest."""
    ranked = []
    for run in runs(np.array([len(forest.nodes) for forest in forests]), _BATCH_NODES):
        words, joined = join_sentences(sentences[run], forests[run])
        with predicting(network):
            scores = network.tree_scores(network.embed(words), joined)
        offsets = offsets_of([len(forest.roots) for forest in forests[run]])
        for forest, own in zip(forests[run], np.split(scores, offsets[1:-1]), strict=True):
            shares = (own - np.logaddexp.reduce(own.astype(float))).tolist()
            best = np.argsort(-own, kind="stable")[:count].tolist()
            ranked.append([Constituents(shares[x], grammar.tree(forest, x)) for x in best])
    return ranked


class VectorGrammarParser(GrammarParser):
    def __init__(self, folder: ModelFolder, options: LoadOptions) -> None:
        super().__init__(folder, options)
        shape = Shape.read(folder)
        pairs = msgspec.convert(folder.manifest.labels, Labels).pairs
        featuriser, categories = (
            read_featuriser(folder, shape.buckets),
            self.grammar.names.categories,
        )
        self._top_k = shape.top_k
        self.network = load_network(
            folder,
            options.threads,
            lambda: Network(featuriser, len(categories), pairs, shape.embedding),
        )

    def _search(self, pieces: Sequence[Sequence[str]], count: int) -> list[list[Constituents]]:
        ranked = []
        for run in runs(np.fromiter(map(len, pieces), np.int64), _GROUP_WORDS):
            forests = self.grammar.parse(pieces[run], self._top_k, self._threads)
            ranked += rerank(self.network, self.grammar, pieces[run], forests, count)
        return ranked
