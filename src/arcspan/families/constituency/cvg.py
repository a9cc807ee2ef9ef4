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

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

import numpy as np
import torch
from msgspec import Meta, field
from torch import Tensor

from arcspan.algorithms.derivations import LEFT, hand_down
from arcspan.algorithms.grammar_chart import NONE
from arcspan.document import DataError
from arcspan.families.constituency.annotation import AnnotatedTrees, Annotation
from arcspan.families.constituency.corpus import Corpus
from arcspan.families.constituency.reranking import Ranking, Rankings
from arcspan.families.constituency.untied import SPREAD, Network, frequent_pairs, join
from arcspan.families.contract import Data, Fit, Stage, Trained, share_leaving
from arcspan.families.embeddings import Vocabulary, read_speller, speller_file
from arcspan.families.networks import load_network, predicting, weights_file
from arcspan.families.settings import (
    Buckets,
    Chance,
    Count,
    NeuralRun,
    Optimisation,
    Positive,
    Weight,
)
from arcspan.runtime.arrays import Ints, Sequences, bounds_of, runs
from arcspan.runtime.candidates import Constituents
from arcspan.runtime.constituency.grammar import LONGEST, Forest, Grammar
from arcspan.runtime.constituency.pcfg import GrammarParser
from arcspan.runtime.folder import DEFAULT_MODEL, ModelFolder
from arcspan.runtime.pieces import MAX_WORDS
from arcspan.runtime.pipeline import default_threads

_BATCH_NODES = 30_000  # scored at once
_GROUP_WORDS = 8000  # whose forests are held at once


class Training(Optimisation):
    learning_rate: Positive = 5e-3
    weight_decay: Weight = 0.1
    epochs: Count = 6
    batch_words: Count = 800
    evaluations: Count = 6


class Config(NeuralRun):
    tokenizer: str = DEFAULT_MODEL
    max_words: Count = MAX_WORDS
    dev_words: Count = 10_000
    grammar: Annotation = field(default_factory=Annotation)
    top_k: Annotated[int, Meta(ge=2, le=500)] = 50  # trees of the grammar that are rescored
    folds: Annotated[int, Meta(ge=1, le=100)] = 10
    ranked_words: Annotated[int, Meta(ge=1, le=LONGEST)] = 40  # longer sentences are only counted
    embedding: Annotated[int, Meta(ge=1, le=256)] = 32  # of words and phrases alike
    pairs: Annotated[int, Meta(ge=0)] = 300  # of categories that have their own weights
    words: Count = 10_000
    buckets: Buckets = 4000
    vectors: str | None = None
    vector_words: Annotated[int, Meta(ge=0)] = 0
    dropout: Chance = 0.2
    margin: Positive = 0.5
    training: Training = field(default_factory=Training)


def rerank(
    network: Network,
    grammar: Grammar,
    pieces: Sequence[Sequence[str]],
    forests: Sequence[Forest],
    count: int,
) -> list[list[Constituents]]:
    """Each forest's best trees, with the log of their share of exp(score) in that forest."""
    ranked = []
    for run in runs(np.array([len(forest.nodes) for forest in forests]), _BATCH_NODES):
        words, joined = join(pieces[run], forests[run])
        with predicting(network):
            scores = network.tree_scores(network.embed(words), joined)
        bounds = bounds_of([len(forest.roots) for forest in forests[run]])
        for forest, own in zip(forests[run], np.split(scores, bounds[1:-1]), strict=True):
            shares = (own - np.logaddexp.reduce(own.astype(float))).tolist()
            best = np.argsort(-own, kind="stable")[:count].tolist()
            ranked.append([Constituents(shares[x], grammar.tree(forest, x)) for x in best])
    return ranked


def margin_loss(network: Network, rankings: Sequence[Ranking], margin: float) -> Tensor:
    """The mean over the sentences. Only the two trees that decide each are composed again."""
    words, forest = join([x.words for x in rankings], [x.forest for x in rankings])
    vectors = network.embed(words)
    scores = network.tree_scores(vectors, forest)
    errors = np.concatenate([ranking.errors for ranking in rankings])
    signs, raised = np.zeros(len(scores), np.float32), margin * errors
    for first, last in pairwise(bounds_of([len(x.errors) for x in rankings]).tolist()):
        own, wrong = scores[first:last], errors[first:last]
        signs[first + np.argmax(own + raised[first:last])] += 1
        signs[first + np.argmax(np.where(wrong == wrong.min(), own, -np.inf))] -= 1
    weights = np.zeros(len(forest.nodes), np.float32)
    weights[forest.roots] = signs
    needed = hand_down(forest.nodes, np.abs(weights)) > 0
    if not needed.any():  # every margin is met
        return vectors.sum() * 0
    nodes, places = forest.nodes[needed], np.append(np.cumsum(needed) - 1, NONE)
    nodes[:, LEFT:] = places[nodes[:, LEFT:]]
    signed = torch.from_numpy(hand_down(nodes, weights[needed])).to(vectors.device)
    fixed = float(signs @ (forest.scores + raised).astype(float))
    return ((network(vectors, nodes) * signed).sum() + fixed) / len(rankings)


class RerankingTask:
    def __init__(self, config: Config, corpus: Corpus) -> None:
        self._config, self._corpus, self._threads = config, corpus, default_threads()
        treebank = AnnotatedTrees(corpus.gold, config.grammar)
        self.grammar = treebank.grammar()
        self.rankings = Rankings(corpus.gold, treebank, config.folds, config.top_k, self._threads)
        if self.rankings.lengths.min() > config.ranked_words:
            raise DataError(f"no tree has at most {config.ranked_words} words: raise ranked_words")
        text = Sequences.of([sentence.columns.form for sentence in corpus.gold])
        vocabulary = Vocabulary.of_words(config, text)
        self.pairs = frequent_pairs(self.grammar, config.pairs)
        sizes = len(self.grammar.names.categories), self.pairs, config.embedding
        self.model = Network(vocabulary.speller, *sizes, config.dropout)
        vocabulary.start(self.model.embedding, 3 * SPREAD)
        self.model.to(config.device)
        self._dev: dict[tuple[tuple[str, ...], ...], list[Forest]] = {}

    def batches(self, random: np.random.Generator) -> list[Ints]:
        config = self._config
        return self.rankings.batches(config.ranked_words, config.training.batch_words, random)

    def loss(self, batch: Ints) -> Tensor:
        return margin_loss(self.model, self.rankings[batch], self._config.margin)

    def _search(self, pieces: Sequence[Sequence[str]], count: int) -> list[list[Constituents]]:
        if (key := tuple(map(tuple, pieces))) not in self._dev:
            self._dev[key] = self.grammar.parse(pieces, self._config.top_k, self._threads)
        return rerank(self.model, self.grammar, pieces, self._dev[key], count)

    def scores(self) -> dict[str, float]:
        return self._corpus.scores(self._search, LONGEST)


def train(config: Config, data: Data, fit: Fit) -> Trained:
    corpus = Corpus(config, data)
    task, share = RerankingTask(config, corpus), 1.0
    if math.isfinite(began := fit.seconds_left()):
        task.scores()
        share = share_leaving(began - fit.seconds_left(), fit)
    fit(Stage("training", task, config.training, share))
    files = task.grammar.files() | weights_file(task.model) | speller_file(task.model.speller)
    shape = {key: getattr(config, key) for key in ("top_k", "embedding", "buckets")}
    return Trained(corpus.files | files, shape, {"pairs": task.pairs})


class VectorGrammarParser(GrammarParser):
    def __init__(
        self, folder: ModelFolder, threads: int | None = None, beam: int | None = None
    ) -> None:
        super().__init__(folder, threads, beam)
        shape, pairs = folder.manifest.network, folder.manifest.labels["pairs"]
        speller, self._top_k = read_speller(folder, shape["buckets"]), shape["top_k"]
        sizes = len(self.grammar.names.categories), pairs, shape["embedding"]
        self.network = load_network(folder, threads, lambda: Network(speller, *sizes))

    def _search(self, pieces: Sequence[Sequence[str]], count: int) -> list[list[Constituents]]:
        ranked = []
        for run in runs(np.fromiter(map(len, pieces), np.int64), _GROUP_WORDS):
            forests = self.grammar.parse(pieces[run], self._top_k, self._threads)
            ranked += rerank(self.network, self.grammar, pieces[run], forests, count)
        return ranked


load = VectorGrammarParser
