"""Training `cvg` to rank the K best trees of each sentence; `cvg.py` gives the objective.

A grammar is too good on the sentences that it was counted from, so each fold of the treebank is
parsed by the grammar of the others. A sentence is parsed when a batch first needs it, so that a run
with little time does not spend all of it on parsing.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, NamedTuple

import numpy as np
import torch
from msgspec import Meta, field
from torch import Tensor

from arcspan.document import Brackets, DataError, Sentence
from arcspan.families.grammar.annotation import AnnotatedTrees, AnnotationSettings
from arcspan.families.grammar.chart import NONE
from arcspan.families.grammar.cvg import INIT_STD, Network, join_sentences, rerank
from arcspan.families.grammar.derivations import (
    CATEGORY,
    END,
    LEFT,
    RIGHT,
    START,
    ancestor_sums,
    subtree_sums,
)
from arcspan.families.grammar.grammar import LONGEST, Category, Forest, Grammar, Role
from arcspan.families.grammar.stored import Labels, Shape
from arcspan.kernels.arrays import Floats, Ints, Sequences, offsets_of
from arcspan.nn.networks import weights_file
from arcspan.parsing.candidates import Constituents
from arcspan.parsing.long_sentences import MAX_WORDS
from arcspan.parsing.vocabulary import vocabulary_file
from arcspan.store.finding import DEFAULT_MODEL
from arcspan.system.threads import default_threads
from arcspan.training.contract import Data, Fit, Learner, Stage, Trained, shape_of, share_leaving
from arcspan.training.data import read_parser_data
from arcspan.training.embeddings import Vocabulary
from arcspan.training.phrase_data import PhraseData
from arcspan.training.settings import (
    Buckets,
    Count,
    EmbeddingConfig,
    Optimisation,
    Positive,
    Probability,
    Weight,
)
from arcspan.training.stages import shuffled_batches


class Training(Optimisation):
    learning_rate: Positive = 5e-3
    weight_decay: Weight = 0.1
    epochs: Count = 6
    batch_words: Count = 800
    evaluations: Count = 6


class Config(EmbeddingConfig):
    tokenizer: str = DEFAULT_MODEL
    max_words: Count = MAX_WORDS
    dev_words: Count = 10_000
    grammar: AnnotationSettings = field(default_factory=AnnotationSettings)
    top_k: Annotated[int, Meta(ge=2, le=500)] = 50  # how many of the grammar's trees are rescored
    folds: Annotated[int, Meta(ge=1, le=100)] = 10
    ranked_words: Annotated[int, Meta(ge=1, le=LONGEST)] = 40  # longer ones train only the PCFG
    embedding: Annotated[int, Meta(ge=1, le=256)] = 32  # the size of word and phrase vectors
    pairs: Annotated[int, Meta(ge=0)] = 300  # how many pairs of categories get their own weights
    words: Count = 10_000
    buckets: Buckets = 4000
    dropout: Probability = 0.2
    margin: Positive = 0.5
    training: Training = field(default_factory=Training)


def frequent_pairs(grammar: Grammar, most: int) -> list[tuple[int, int]]:
    """The commonest pairs of categories among sisters. An only child's sister is NONE."""
    categories, (parents, lefts, rights, counts) = grammar.counts.categories, grammar.counts.rules.T
    roles = np.array([role for role, _ in grammar.names.categories])[categories]
    # An added symbol with one child leaves no node, and that child stands in its place.
    skipped = (roles[parents] == Role.ADDED) & (rights == NONE)
    stands_for = np.zeros((len(categories) + 1, len(grammar.names.categories) + 1), np.float32)
    np.add.at(stands_for, (parents, categories[np.where(skipped, lefts, parents)]), counts)
    stands_for[NONE, NONE] = 1
    stands_for /= np.maximum(stands_for.sum(axis=1, keepdims=True), 1)
    times = np.zeros((stands_for.shape[1] - 1, stands_for.shape[1]))
    for left, right, count in zip(categories[lefts], rights, counts * ~skipped, strict=True):
        times[left] += stands_for[right].astype(float) * count
    best = np.argsort(-times, axis=None, kind="stable")[: min(most, np.count_nonzero(times))]
    pairs = (divmod(place, times.shape[1]) for place in best.tolist())
    return [(left, right if right < len(times) else NONE) for left, right in pairs]


def count_errors(forest: Forest, gold: Brackets, categories: Sequence[Category]) -> Floats:
    """For each tree, the number of wrong tags, wrong phrases and missing gold phrases."""
    numbers: dict[object, int] = {category: number for number, category in enumerate(categories)}
    nodes, size = forest.nodes, len(gold.tags) + 1
    phrases = list(zip(gold.labels, gold.starts, gold.ends, strict=True))
    # A phrase directly above one with the same label and span counts separately.
    wanted = [
        (numbers.get((Role.PHRASE, own[0]), NONE), *own[1:], own == following)
        for own, following in zip(phrases, [*phrases[1:], None], strict=True)
    ]
    wanted += [
        (numbers.get((Role.TAG, tag), NONE), word, word + 1, False)
        for word, tag in enumerate(gold.tags)
    ]
    is_tag = nodes[:, LEFT] == NONE
    doubled = (nodes[nodes[:, LEFT], CATEGORY] == nodes[:, CATEGORY]) & (nodes[:, RIGHT] == NONE)
    found = np.column_stack([nodes[:, [CATEGORY, START, END]], doubled & ~is_tag])
    places = np.array([2 * size * size, 2 * size, 2, 1])
    right = np.isin(found @ places, np.array(wanted) @ places, kind="table")
    is_phrase = np.array([role == Role.PHRASE for role, _ in categories])[nodes[:, CATEGORY]]
    costs = np.where(is_tag, ~right, is_phrase * np.where(right, -1, 1)).astype(np.float32)
    return subtree_sums(nodes, costs)[forest.roots] + np.float32(len(phrases))


class Ranking(NamedTuple):
    """A sentence's K best trees, and the number of errors in each."""

    words: list[str]
    forest: Forest
    errors: Floats


class Rankings:
    """The `Ranking` of each training sentence.

    A fold is a run of consecutive sentences, so its documents are new to the others' grammar.
    """

    def __init__(
        self,
        sentences: list[Sentence],
        treebank: AnnotatedTrees,
        folds: int,
        count: int,
        threads: int,
    ) -> None:
        self._sentences, self._treebank = sentences, treebank
        self._count, self._threads = count, threads
        firsts: dict[int, int] = {}  # a repeated sentence stays in one fold
        self._owners = np.array([firsts.setdefault(id(s), len(firsts)) for s in sentences])
        self._folds = self._owners * folds // len(firsts)
        self.lengths = np.fromiter(map(len, sentences), np.int64)
        self._grammars: dict[int, Grammar] = {}
        self._known: dict[int, Ranking] = {}

    def batches(self, longest: int, words: int, random: np.random.Generator) -> list[Ints]:
        """An epoch of the sentences of at most `longest` words. A batch lies within one fold."""
        batches = []
        for fold in np.unique(self._folds):
            members = np.flatnonzero((self._folds == fold) & (self.lengths <= longest))
            batches += [members[x] for x in shuffled_batches(self.lengths[members], words, random)]
        return [batches[index] for index in random.permutation(len(batches))]

    def grammar(self, fold: int) -> Grammar:
        """The grammar of the other folds, or of the whole treebank if there is only one."""
        if fold not in self._grammars:
            others = self._folds != fold
            self._grammars[fold] = self._treebank.grammar(others if others.any() else None)
        return self._grammars[fold]

    def __getitem__(self, batch: Ints) -> list[Ranking]:
        owners = self._owners[batch].tolist()
        new = {x: self._sentences[at] for x, at in zip(owners, batch, strict=True)}
        new = {owner: sentence for owner, sentence in new.items() if owner not in self._known}
        grammar, words = self.grammar(self._folds[batch[0]]), [s.columns.form for s in new.values()]
        forests = grammar.parse(words, self._count, self._threads)
        for (owner, sentence), forest in zip(new.items(), forests, strict=True):
            assert sentence.brackets
            errors = count_errors(forest, sentence.brackets, grammar.names.categories)
            self._known[owner] = Ranking(sentence.columns.form, forest, errors)
        return [self._known[owner] for owner in owners]


def margin_loss(network: Network, rankings: Sequence[Ranking], margin: float) -> Tensor:
    """The mean loss. Only each sentence's target and worst rival are composed with gradients."""
    words, forest = join_sentences([x.words for x in rankings], [x.forest for x in rankings])
    vectors = network.embed(words)
    scores = network.tree_scores(vectors, forest)
    errors = np.concatenate([ranking.errors for ranking in rankings])
    signs, raised = np.zeros(len(scores), np.float32), margin * errors
    for first, last in pairwise(offsets_of([len(x.errors) for x in rankings]).tolist()):
        own, wrong = scores[first:last], errors[first:last]
        signs[first + np.argmax(own + raised[first:last])] += 1
        signs[first + np.argmax(np.where(wrong == wrong.min(), own, -np.inf))] -= 1
    weights = np.zeros(len(forest.nodes), np.float32)
    weights[forest.roots] = signs
    needed = ancestor_sums(forest.nodes, np.abs(weights)) > 0
    if not needed.any():  # every margin is met
        return vectors.sum() * 0
    nodes, places = forest.nodes[needed], np.append(np.cumsum(needed) - 1, NONE)
    nodes[:, LEFT:] = places[nodes[:, LEFT:]]
    signed = torch.from_numpy(ancestor_sums(nodes, weights[needed])).to(vectors.device)
    fixed = float(signs @ (forest.scores + raised).astype(float))
    return ((network(vectors, nodes) * signed).sum() + fixed) / len(rankings)


class RerankingTask:
    def __init__(self, config: Config, phrases: PhraseData) -> None:
        self._config, self._phrases, self._threads = config, phrases, default_threads()
        treebank = AnnotatedTrees(phrases.gold, config.grammar)
        self.grammar = treebank.grammar()
        self.rankings = Rankings(phrases.gold, treebank, config.folds, config.top_k, self._threads)
        if self.rankings.lengths.min() > config.ranked_words:
            raise DataError(f"no tree has at most {config.ranked_words} words: raise ranked_words")
        text = Sequences.of([sentence.columns.form for sentence in phrases.gold])
        vocabulary = Vocabulary.of_words(config, text)
        self.pairs = frequent_pairs(self.grammar, config.pairs)
        sizes = len(self.grammar.names.categories), self.pairs, config.embedding
        self.model = Network(vocabulary.featuriser, *sizes, config.dropout)
        vocabulary.start(self.model.embedding, 3 * INIT_STD)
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
        return self._phrases.scores(self._search, LONGEST)


def train(config: Config, data: Data, fit: Fit) -> Trained:
    phrases = PhraseData(config, data)
    task, share = RerankingTask(config, phrases), 1.0
    if math.isfinite(began := fit.seconds_left()):  # leave time for the saved model's dev scores
        task.scores()
        share = share_leaving(began - fit.seconds_left(), fit)
    fit(Stage("training", task, config.training, share))
    files = task.grammar.files() | weights_file(task.model) | vocabulary_file(task.model.featuriser)
    return Trained(phrases.tokenizer_files | files, shape_of(Shape, config), Labels(task.pairs))


LEARNER = Learner(Config, read_parser_data, train)
