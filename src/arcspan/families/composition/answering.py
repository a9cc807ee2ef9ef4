"""Two ways to score a sentence's answers: the dependency-tree network, and a bag of words."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from arcspan.families.composition.questions import Questions, Trees
from arcspan.families.composition.stored import BATCH_WORDS
from arcspan.families.composition.words import Lexicon, WordTable
from arcspan.families.networks import predicting
from arcspan.nn.dependency_tree import DependencyTree, ranking_loss
from arcspan.nn.dropout import Dropout
from arcspan.runtime.arrays import Array, Floats, Ints, by_length

_COMMON = 100  # the rank by frequency at which a word counts half
_UNKNOWN = 0.5  # what the node of a word that training never saw counts in the mean
_ANSWER_RATE = 0.1  # of the words' learning rate, since every update moves every answer
_ANSWER_LENGTH = 4.0  # at the start, beside the ranking loss's margin of 1
_NOISE = 0.3  # tells apart the answers whose names have the same vector, or none
_LARGEST_BAG = 20_000_000  # weights; with very many answers, the rarest words are left out


def _owners(lengths: Ints) -> Ints:
    return np.repeat(np.arange(len(lengths)), lengths)


class Scorer(nn.Module, ABC):
    answers: nn.Parameter

    @abstractmethod
    def forward(self, trees: Trees) -> Tensor:
        """Scores `[sentences, answers]`."""

    @abstractmethod
    def loss(self, trees: Trees, answers: Ints) -> Tensor:
        """`answers` holds the right one for each sentence."""

    def _tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, device=self.answers.device)

    def so_far(self, questions: Questions) -> Floats:
        """The scores after each sentence of each question."""
        with predicting(self):
            batches = list(by_length(questions.bounds, BATCH_WORDS))
            scores = torch.cat([self(questions.trees(batch.members)) for batch in batches])
            order = np.argsort(np.concatenate([batch.members for batch in batches]))
            return questions.so_far(scores.cpu().numpy()[order])


class ScorerKeys(Protocol):
    dropout: float
    word_dropout: float
    ranking_weight: float
    sharpness: float


class TreeScorer(Scorer):
    """`nn.dependency_tree` gives every node a vector `h`, and its ranking loss pulls each towards
    the vector `x[c]` of the question's answer. A sentence's scores are

        sharpness * cosine(mean of its h, x[z])

    Departures: the paper fits a logistic regression to the mean of `h` once the network is trained.
    Here the scores above take its place, and their cross-entropy is added to the ranking loss.
    Common words are scaled down, as inputs and in the mean. Answers are not words of the
    vocabulary, but start from the words of their names. Words are lemmas, start from an encoder's
    table, and have dropout. The optimiser is AdamW.
    """

    def __init__(
        self, config: ScorerKeys, lexicon: Lexicon, answers: Sequence[str], relations: int
    ) -> None:
        super().__init__()
        self._config = config
        self.words = WordTable(lexicon, config.word_dropout)
        self.dropout = Dropout(config.dropout)
        self.tree = DependencyTree(lexicon.size, relations)
        titles = [lexicon(re.findall(r"[^\W_]+", name) or ["?"]).fixed for name in answers]
        named = torch.tensor(np.array([each.sum(axis=0) / len(each) ** 0.5 for each in titles]))
        self.answers = nn.Parameter((named + _NOISE * torch.randn(named.shape)) / _ANSWER_RATE)
        self._scale = lexicon.size**-0.5  # which gives a word about the length of a phrase, 1

    def _read(self, trees: Trees) -> tuple[Tensor, Tensor]:
        """The vector of each node, and the scores of each sentence."""
        rows, owners = trees.words.rows, self._tensor(_owners(np.diff(trees.bounds)))
        rarity = self._tensor(np.where(rows > 0, rows / (rows + _COMMON), 1).astype(np.float32))
        words = self.dropout(self.words(trees.words)) * (self._scale * rarity[:, None])
        nodes = self.tree(words, trees.heads, trees.relations)
        weighted = nodes * torch.where(self._tensor(rows > 0), rarity, _UNKNOWN)[:, None]
        sums = weighted.new_zeros(len(trees.bounds) - 1, nodes.shape[1])
        unit = nn.functional.normalize
        cosines = unit(sums.index_add(0, owners, weighted)) @ unit(self.answers).T
        return nodes, self._config.sharpness * cosines

    def forward(self, trees: Trees) -> Tensor:
        return self._read(trees)[1]

    def loss(self, trees: Trees, answers: Ints) -> Tensor:
        (nodes, scores), lengths = self._read(trees), np.diff(trees.bounds)
        vectors = self.answers * (_ANSWER_RATE * _ANSWER_LENGTH * self._scale)
        products = (nodes @ vectors.T).to(vectors.dtype)
        ranking = ranking_loss(products, self._tensor(np.repeat(answers, lengths))).mean()
        sentences = nn.functional.cross_entropy(scores, self._tensor(answers))
        return sentences + self._config.ranking_weight * ranking


class BagOfWords(Scorer):
    """Logistic regression on the lemmas of a sentence, weighted by tf-idf and of length 1."""

    idf: Tensor

    def __init__(self, lexicon: Lexicon, answers: int) -> None:
        super().__init__()
        words = min(len(lexicon.learnt) + 1, max(_LARGEST_BAG // answers, 2))
        self.answers = nn.Parameter(torch.zeros(words, answers))
        self.register_buffer("idf", torch.zeros(words))

    def _counts(self, trees: Trees) -> tuple[Ints, Ints, Ints]:
        """Each sentence with each of its distinct words, and how often it has that word."""
        size, rows = len(self.idf), trees.words.rows
        keys = _owners(np.diff(trees.bounds)) * size + np.where(rows < size, rows, 0)
        keys, counts = np.unique(keys, return_counts=True)
        return keys // size, keys % size, counts

    def count(self, questions: Questions) -> None:
        """Set the inverse document frequencies. An unknown word weighs nothing."""
        found = np.zeros(len(self.idf))
        for batch in by_length(questions.bounds, BATCH_WORDS):
            found += np.bincount(self._counts(questions.trees(batch.members))[1], None, len(found))
        idf = np.log(len(questions.bounds) / (1 + found[1:])) + 1
        self.idf[1:] = self._tensor(idf.astype(np.float32))

    def forward(self, trees: Trees) -> Tensor:
        sentences, words, counts = map(self._tensor, self._counts(trees))
        weights = (1 + counts.log()) * self.idf[words]
        norms = weights.new_zeros(len(trees.bounds) - 1).index_add(0, sentences, weights**2).sqrt()
        weights = weights / norms.clamp(min=1e-9)[sentences]
        terms = nn.functional.embedding(words, self.answers) * weights[:, None]
        return terms.new_zeros(len(norms), terms.shape[1]).index_add(0, sentences, terms)

    def loss(self, trees: Trees, answers: Ints) -> Tensor:
        return nn.functional.cross_entropy(self(trees), self._tensor(answers))
