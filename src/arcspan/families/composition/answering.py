"""Two ways to score a sentence's answers: the dependency-tree network, and a bag of words."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from arcspan.families.composition.dependency_tree import DependencyTree, ranking_loss
from arcspan.families.composition.model import BATCH_WORDS
from arcspan.families.composition.questions import DependencyForest, ParsedQuestions
from arcspan.families.composition.words import WordEmbedding, WordLookup
from arcspan.kernels.arrays import Array, Floats, Ints, by_length, owners
from arcspan.nn.dropout import Dropout
from arcspan.nn.networks import predicting

_COMMON = 100  # the rank by frequency at which a word counts half
_UNKNOWN = 0.5  # the weight, in a sentence's mean, of a word that training never saw
_ANSWER_RATE = 0.1  # times the words' learning rate, since every update moves every answer
_ANSWER_LENGTH = 4.0  # of a new answer vector, where the ranking loss has a margin of 1
_NOISE = 0.3  # tells apart the answers whose names have the same vector, or none
_LARGEST_BAG = 20_000_000  # weights; with very many answers, the rarest words are left out


def _sentence_ids(trees: DependencyForest) -> Ints:
    """The number of each word's sentence."""
    return owners(trees.offsets)


class AnswerScorer(nn.Module, ABC):
    """Gives each sentence a score for each answer."""

    answers: nn.Parameter

    @abstractmethod
    def forward(self, trees: DependencyForest) -> Tensor:
        """Scores `[sentences, answers]`."""

    def _tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, device=self.answers.device)

    def cumulative_scores(self, questions: ParsedQuestions) -> Floats:
        """The scores after each sentence of each question."""
        with predicting(self):
            batches = list(by_length(questions.offsets, BATCH_WORDS))
            scores = torch.cat([self(questions.trees(batch.members)) for batch in batches])
            order = np.argsort(np.concatenate([batch.members for batch in batches]))
            return questions.accumulate(scores.cpu().numpy()[order])


class TreeScorer(AnswerScorer):
    """`DependencyTree` gives every node a vector `h`, and its ranking loss pulls each towards
    the vector `x[c]` of the question's answer. A sentence's scores are

        sharpness * cosine(mean of its h, x[z])

    Departures: the paper fits a logistic regression to the mean of `h` once the network is trained.
    Here the scores above take its place, and their cross-entropy is added to the ranking loss.
    Common words are scaled down, as inputs and in the mean. Answers are not words of the
    vocabulary, but start from the words of their names. Words are lemmas, start from an encoder's
    table, and have dropout. The optimiser is AdamW.
    """

    def __init__(
        self,
        lookup: WordLookup,
        answers: Sequence[str],
        relations: int,
        sharpness: float,
        dropout: float,
        word_dropout: float,
    ) -> None:
        super().__init__()
        self._sharpness = sharpness
        self.words = WordEmbedding(lookup, word_dropout)
        self.dropout = Dropout(dropout)
        self.tree = DependencyTree(lookup.size, relations)
        titles = [lookup(re.findall(r"[^\W_]+", name) or ["?"]).fixed for name in answers]
        named = torch.tensor(np.array([each.sum(axis=0) / len(each) ** 0.5 for each in titles]))
        self.answers = nn.Parameter((named + _NOISE * torch.randn(named.shape)) / _ANSWER_RATE)
        self._scale = lookup.size**-0.5  # gives a word's vector a length near 1, as a phrase's has

    def _encode(self, trees: DependencyForest) -> tuple[Tensor, Tensor]:
        """The vector of each node, and the scores of each sentence."""
        rows, sentences = trees.words.rows, self._tensor(_sentence_ids(trees))
        rarity = self._tensor(np.where(rows > 0, rows / (rows + _COMMON), 1).astype(np.float32))
        words = self.dropout(self.words(trees.words)) * (self._scale * rarity[:, None])
        nodes = self.tree(words, trees.heads, trees.relations)
        weighted = nodes * torch.where(self._tensor(rows > 0), rarity, _UNKNOWN)[:, None]
        sums = weighted.new_zeros(len(trees.offsets) - 1, nodes.shape[1])
        unit = nn.functional.normalize
        cosines = unit(sums.index_add(0, sentences, weighted)) @ unit(self.answers).T
        return nodes, self._sharpness * cosines

    def forward(self, trees: DependencyForest) -> Tensor:
        return self._encode(trees)[1]

    def loss(self, trees: DependencyForest, answers: Ints, ranking_weight: float) -> Tensor:
        """`answers` holds the right one for each sentence."""
        (nodes, scores), lengths = self._encode(trees), np.diff(trees.offsets)
        vectors = self.answers * (_ANSWER_RATE * _ANSWER_LENGTH * self._scale)
        products = (nodes @ vectors.T).to(vectors.dtype)
        ranking = ranking_loss(products, self._tensor(np.repeat(answers, lengths))).mean()
        sentences = nn.functional.cross_entropy(scores, self._tensor(answers))
        return sentences + ranking_weight * ranking


class BagOfWords(AnswerScorer):
    """Logistic regression on the lemmas of a sentence, weighted by tf-idf and of length 1."""

    idf: Tensor

    def __init__(self, lookup: WordLookup, answers: int) -> None:
        super().__init__()
        words = min(len(lookup.learnt) + 1, max(_LARGEST_BAG // answers, 2))
        self.answers = nn.Parameter(torch.zeros(words, answers))
        self.register_buffer("idf", torch.zeros(words))

    def _counts(self, trees: DependencyForest) -> tuple[Ints, Ints, Ints]:
        """Each sentence with each of its distinct words, and how often it has that word."""
        size, rows = len(self.idf), trees.words.rows
        keys = _sentence_ids(trees) * size + np.where(rows < size, rows, 0)
        keys, counts = np.unique(keys, return_counts=True)
        return keys // size, keys % size, counts

    def fit_idf(self, questions: ParsedQuestions) -> None:
        """Set the inverse document frequencies. An unknown word gets the weight 0."""
        found = np.zeros(len(self.idf))
        for batch in by_length(questions.offsets, BATCH_WORDS):
            found += np.bincount(self._counts(questions.trees(batch.members))[1], None, len(found))
        idf = np.log(len(questions.offsets) / (1 + found[1:])) + 1
        self.idf[1:] = self._tensor(idf.astype(np.float32))

    def forward(self, trees: DependencyForest) -> Tensor:
        sentences, words, counts = map(self._tensor, self._counts(trees))
        weights = (1 + counts.log()) * self.idf[words]
        norms = weights.new_zeros(len(trees.offsets) - 1).index_add(0, sentences, weights**2).sqrt()
        weights = weights / norms.clamp(min=1e-9)[sentences]
        terms = nn.functional.embedding(words, self.answers) * weights[:, None]
        return terms.new_zeros(len(norms), terms.shape[1]).index_add(0, sentences, terms)

    def loss(self, trees: DependencyForest, answers: Ints) -> Tensor:
        return nn.functional.cross_entropy(self(trees), self._tensor(answers))
