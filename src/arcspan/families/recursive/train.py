"""Training `recursive`; `network.py` gives the objectives.

A search without gradients finds the rivals of each gold tree. Only those and the gold tree are then
composed in PyTorch.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from msgspec import field
from torch import Tensor
from torch.nn.functional import cross_entropy

from arcspan.families.recursive.network import INIT_STD, Leaves, Network, TreeBatch, pairs_of
from arcspan.families.recursive.search import (
    LeafArrays,
    Scorer,
    chart_search,
    greedy_search,
    spans_of,
)
from arcspan.families.recursive.stored import Labels, PhraseSize, Shape, Variant, Window
from arcspan.kernels.arrays import Batch, Ints, Sequences, offsets_of, ranges
from arcspan.nn.networks import weights_file
from arcspan.parsing.binary_trees import Binary, binarised
from arcspan.parsing.vocabulary import vocabulary_file
from arcspan.store.finding import DEFAULT_MODEL
from arcspan.training.contract import Data, Fit, Learner, Stage, Trained, shape_of
from arcspan.training.data import read_parser_data
from arcspan.training.embeddings import Vocabulary
from arcspan.training.phrase_data import PhraseData
from arcspan.training.settings import (
    Beam,
    Buckets,
    Count,
    Optimisation,
    Optimiser,
    Positive,
    Probability,
    Size,
    TeacherConfig,
    Weight,
)
from arcspan.training.stages import shuffled_batches


class Training(Optimisation):
    optimiser: Optimiser = "muon"
    learning_rate: Positive = 1.2e-2
    weight_decay: Weight = 0.05
    epochs: Count = 12
    evaluations: Count = 8


class Config(TeacherConfig):
    variant: Variant = "global"
    embedding: Size = 96
    hidden: PhraseSize = 128  # the size of a phrase's vector
    window: Window = 1  # words on each side of a phrase
    beam: Beam = 1  # trees for each span
    margin: Positive = 1.0  # the penalty for each wrong span
    words: Count = 20_000
    buckets: Buckets = 8000
    dropout: Probability = 0.2
    word_dropout: Probability = 0.2
    tokenizer: str = DEFAULT_MODEL
    max_words: Count = 40
    dev_words: Count = 15_000
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        if self.beam > 1 and self.variant != "global":
            raise ValueError(f"the {self.variant} variant searches greedily, so it has no beam")


def binary_f1(gold: Iterable[Binary], found: Iterable[Binary]) -> float:
    """Unlabelled F1 without one-word and whole-sentence spans. Precision and recall are equal."""
    right = total = 0
    for trees in zip(gold, found, strict=True):
        expected, given = (set(tree.spans()[len(tree.tags) : -1]) for tree in trees)
        right, total = right + len(expected & given), total + len(expected)
    return 100 * right / total if total else 100.0


class Rivals(NamedTuple):
    """The wrong pairs whose scores a sentence's gold pairs must beat.

    There is one hinge loss for each contest: the whole tree, or one step of a greedy search.
    """

    pairs: Ints  # the gold pairs, and then the rivals
    against: Ints  # for each rival, the gold pair that it is compared with
    contests: Ints  # for each rival, a gold pair whose number identifies its contest


def _step_rivals(scorer: Scorer, words: LeafArrays, gold: Ints, penalty: float) -> Rivals:
    rivals = greedy_search(scorer, words, gold, penalty)[2]
    steps = np.flatnonzero(rivals[:, 0] >= 0)
    return Rivals(np.concatenate([gold, rivals[steps]]), steps, steps)


def _tree_rivals(
    scorer: Scorer, words: LeafArrays, gold: Ints, penalty: float, beam: int
) -> Rivals:
    best = chart_search(scorer, words, beam, gold, penalty)[1][0]
    best[best > len(gold)] += len(gold)
    return Rivals(np.concatenate([gold, best]), np.arange(len(gold)), np.zeros(len(gold), np.int64))


class RecursiveTask:
    def __init__(
        self,
        model: Network,
        config: Config,
        phrases: PhraseData,
        words: Sequences,
        trees: list[Binary],
    ) -> None:
        self.model, self._config, self._phrases = model, config, phrases
        self._words, self._features = words, model.featuriser(words.spellings)
        self._gold = list(map(pairs_of, trees))
        self._pair_offsets = offsets_of([len(pairs) for pairs in self._gold])
        tags = {tag: row for row, tag in enumerate(model.labels.tags)}
        chains = {labels: row for row, labels in enumerate(model.labels.chains)}
        self._tags = np.array([tags[tag] for tree in trees for tag in tree.tags])
        over_words = (chains[x] for tree in trees for x in tree.chains[: len(tree.tags)])
        over_pairs = (chains[x] for tree in trees for x in tree.chains[len(tree.tags) :])
        self._word_chains = np.fromiter(over_words, np.int64)
        self._pair_chains = np.fromiter(over_pairs, np.int64)

    def batches(self, random: np.random.Generator) -> Sequence[Ints]:
        lengths = np.diff(self._words.offsets)
        return shuffled_batches(lengths, self._config.training.batch_words, random)

    def _rivals(self, leaves: Leaves, members: Ints) -> list[Rivals]:
        def search(scorer: Scorer, words: LeafArrays, number: int) -> Rivals:
            gold, config = self._gold[members[number]], self._config
            if self.model.is_global:
                return _tree_rivals(scorer, words, gold, config.margin, config.beam)
            return _step_rivals(scorer, words, gold, config.margin)

        return self.model.search_each(leaves, search, torch.get_num_threads())

    def margins(self, leaves: Leaves, members: Ints) -> tuple[Tensor, Tensor]:
        """The summed hinge losses, and the vectors of the gold pairs."""
        model, words, found = self.model, len(leaves.vectors), self._rivals(leaves, members)
        joined = TreeBatch.of(leaves.offsets, [own.pairs for own in found])
        firsts, golds = joined.offsets[:-1], np.diff(leaves.offsets) - 1
        counts = np.diff(joined.offsets) - golds
        gold, rivals = ranges(firsts, golds), ranges(firsts + golds, counts)
        against = np.concatenate([own.against for own in found]) + np.repeat(firsts, counts)
        contests = np.concatenate([own.contests for own in found]) + np.repeat(firsts, counts)
        spans = spans_of(words, joined.pairs)[words:] @ np.array([words + 1, 1])
        penalties = self._config.margin * model.tensor(~np.isin(spans[rivals], spans[gold]))

        vectors = model.compose(leaves, joined.pairs)
        scores = model.composer.score(vectors)
        gains = scores[model.tensor(rivals)] + penalties - scores[model.tensor(against)]
        hinges = torch.zeros_like(scores).index_add(0, model.tensor(contests), gains).relu()
        return hinges.sum(), vectors.index_select(0, model.tensor(gold))

    def loss(self, members: Ints) -> Tensor:
        model, batch = self.model, Batch.of(self._words.offsets, members)
        leaves = model.leaves(self._features[self._words.ids[batch.rows]], batch.offsets)
        loss, vectors = self.margins(leaves, members)
        tags, chains = model.tag(leaves)
        predictions = [(tags, self._tags[batch.rows])]
        if model.has_classifier:
            pairs = Batch.of(self._pair_offsets, members).rows
            predictions.append((chains, self._word_chains[batch.rows]))
            predictions.append((model.composer.classify(vectors), self._pair_chains[pairs]))
        for logits, targets in predictions:
            loss = loss + cross_entropy(logits, model.tensor(targets), reduction="sum")
        return loss / len(batch.rows)

    def scores(self) -> dict[str, float]:
        model, beam, threads = self.model, self._config.beam, torch.get_num_threads()
        if model.has_classifier:
            return self._phrases.scores(partial(model.search, beam=beam, threads=threads))
        scores = {}
        for bank in self._phrases.dev:
            ranked = model.parse([s.columns.form for s in bank.sentences], beam, threads=threads)
            found = (trees[0][1] for trees in ranked)
            scores[f"{bank.name} binary F1"] = binary_f1(binarised(bank.sentences), found)
        return scores


def prepare(config: Config, phrases: PhraseData) -> RecursiveTask:
    sentences = phrases.gold + phrases.silver
    words, trees = Sequences.of([s.columns.form for s in sentences]), binarised(sentences)
    tags = dict.fromkeys(chain.from_iterable(tree.tags for tree in trees))
    chains = dict.fromkeys(chain([()], *(tree.chains for tree in trees)))
    vocabulary = Vocabulary.of_words(config, words)
    shape, labels = shape_of(Shape, config), Labels(list(tags), list(chains))
    model = Network(shape, vocabulary.featuriser, labels, config.dropout, config.word_dropout)
    vocabulary.start(model.embedding.weight, 2 * INIT_STD)
    return RecursiveTask(model.to(config.device), config, phrases, words, trees)


def train(config: Config, data: Data, fit: Fit) -> Trained:
    phrases = PhraseData(config, data)
    task = prepare(config, phrases)
    fit(Stage("training", task, config.training))
    files = phrases.tokenizer_files | weights_file(task.model)
    files |= vocabulary_file(task.model.featuriser)
    return Trained(files, shape_of(Shape, config), task.model.labels)


LEARNER = Learner(Config, read_parser_data, train)
