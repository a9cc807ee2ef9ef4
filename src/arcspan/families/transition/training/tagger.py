"""Training the tagger that `arcspan.families.transition.tagger` runs, and jackknifing its tags.

A parser that learns from gold tags trusts the tagger too much. So the gold sentences are cut into
folds, and each is tagged by a tagger that learnt from the others.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from arcspan.families.transition.tagger import Tagger, windows
from arcspan.families.transition.training.settings import TaggerSettings, TransitionConfig
from arcspan.kernels.arrays import Array, Batch, Ints, runs
from arcspan.nn.dropout import Dropout
from arcspan.nn.export import stored_weights
from arcspan.parsing.word_features import UNKNOWN, Featuriser
from arcspan.store.weights import Weights
from arcspan.training.contract import Fit, Stage
from arcspan.training.examples import MISSING
from arcspan.training.stages import NewRows, fit_new_rows

_GROUP_WORDS = 200_000
_RUN = 20  # neighbouring words that stay together in a batch, and so share their embeddings


class TaggerInput(NamedTuple):
    """Sentences as the tagger sees them, with their gold tags."""

    features: Ints  # of each distinct spelling
    ids: Array  # each word's spelling
    offsets: Ints
    tags: Ints  # MISSING where there is none


class WindowTagger(nn.Module):
    def __init__(self, featuriser: Featuriser, settings: TaggerSettings, tags: int) -> None:
        super().__init__()
        self.featuriser, self.settings = featuriser, settings
        self.embedding = nn.EmbeddingBag(featuriser.size, settings.embedding, mode="sum")
        nn.init.normal_(self.embedding.weight, std=0.05)
        self.norm = nn.LayerNorm(settings.embedding)
        self.outside = nn.Parameter(torch.zeros(settings.embedding))
        self.dropout = Dropout(settings.dropout)
        self.hidden = nn.Linear((2 * settings.window + 1) * settings.embedding, settings.hidden)
        self.output = nn.Linear(settings.hidden, tags)

    def forward(self, features: Tensor, around: Tensor) -> Tensor:
        """Logits `[words, tags]`. `around` names rows of `features` from 1, and 0 is outside."""
        if self.training:
            dropped = torch.rand(len(features), device=features.device) < self.settings.word_dropout
            features[:, 0].masked_fill_(dropped, UNKNOWN)
        vectors = torch.cat([self.outside[None], self.dropout(self.norm(self.embedding(features)))])
        inputs = vectors.index_select(0, around.flatten()).view(len(around), -1)
        return self.output(self.hidden(inputs).relu())

    def tag(self, text: TaggerInput, sentences: Ints) -> tuple[Ints, Ints]:
        """The words of some sentences, and the tags that the exported tagger gives them."""
        tagger = Tagger(self.featuriser, stored_weights(self), self.output.out_features)
        rows, tags = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for run in runs(np.diff(text.offsets)[sentences], _GROUP_WORDS):
            batch = Batch.of(text.offsets, sentences[run])
            used, ids = np.unique(text.ids[batch.rows], return_inverse=True)
            rows.append(batch.rows)
            tags.append(tagger(text.features[used], ids, batch.offsets))
        return np.concatenate(rows), np.concatenate(tags)

    def tag_all(self, text: TaggerInput) -> Ints:
        return self.tag(text, np.arange(len(text.offsets) - 1))[1]


class _Task:
    """Trains several taggers side by side, each on its own sentences. The first one is scored."""

    def __init__(
        self,
        taggers: Sequence[WindowTagger],
        sentences: Sequence[Ints],
        text: TaggerInput,
        dev: dict[str, TaggerInput],
        batch_words: int,
    ) -> None:
        self.model = nn.ModuleList(taggers)
        self._taggers, self._text, self._dev, self._batch_words = taggers, text, dev, batch_words
        words = (Batch.of(text.offsets, chosen).rows for chosen in sentences)
        self._words = [rows[text.tags[rows] != MISSING] for rows in words]
        reach = taggers[0].settings.window
        self._spaced, self._starts = windows(np.arange(len(text.ids)), text.offsets, reach, -1)
        self._window = np.arange(2 * reach + 1)

    def batches(self, random: np.random.Generator) -> list[tuple[int, Ints]]:
        batches = []
        for tagger, words in enumerate(self._words):
            order = random.permutation(len(words) // _RUN + 1)[:, None] * _RUN + np.arange(_RUN)
            shuffled, size = words[order[order < len(words)]], self._batch_words
            batches += [(tagger, shuffled[at : at + size]) for at in range(0, len(words), size)]
        return [batches[index] for index in random.permutation(len(batches))]

    def loss(self, batch: tuple[int, Ints]) -> Tensor:
        tagger, words, text = self._taggers[batch[0]], batch[1], self._text
        seen, around = np.unique(
            np.append(self._spaced[self._starts[words, None] + self._window], -1),
            return_inverse=True,
        )
        features, places, targets = (
            torch.from_numpy(x).to(tagger.outside.device)
            for x in (text.features[text.ids[seen[1:]]], around[:-1], text.tags[words])
        )
        return nn.functional.cross_entropy(tagger(features, places.view(len(words), -1)), targets)

    def scores(self) -> dict[str, float]:
        return {
            f"{name} tags": 100 * float(np.mean(self._taggers[0].tag_all(text) == text.tags))
            for name, text in self._dev.items()
        }


def train_tagger(
    config: TransitionConfig,
    fit: Fit,
    tagger: WindowTagger,
    text: TaggerInput,
    dev: dict[str, TaggerInput],
    gold: Ints,
    silver: Ints,
    new_rows: NewRows | None,
) -> tuple[Weights, Ints]:
    """Train on the sentences `silver`, then `gold`; return the tags that a parser learns from.

    `new_rows` is None unless the tagger starts from a stored model.
    """
    settings, fresh = config.tagger, new_rows is None
    if tagger.output.out_features == 1:  # there is nothing to tell apart
        return stored_weights(tagger), np.zeros_like(text.tags)
    if len(silver):
        task = _Task([tagger], [silver], text, dev, settings.distillation.batch_words)
        fit(Stage("tagger-distillation", task, settings.distillation, share=0.15, fresh=fresh))
    # A fold is a run of sentences, so that it has as many unseen words as new documents do.
    fold = gold * settings.folds // (gold.max() + 1)
    folds = range(settings.folds if settings.folds > 1 else 0)
    taggers = [tagger, *(copy.deepcopy(tagger) for _ in folds)]
    sentences = [gold, *(gold[fold != held] for held in folds)]
    task = _Task(taggers, sentences, text, dev, settings.training.batch_words)
    stage = Stage("tagger", task, settings.training, share=0.3, fresh=fresh and not len(silver))
    fit_new_rows(fit, stage, new_rows or {})
    fit(stage)

    tags = tagger.tag_all(text)
    for held in folds:
        words, found = taggers[1 + held].tag(text, np.unique(gold[fold == held]))
        tags[words] = found
    if not folds:
        tags = np.where(text.tags == MISSING, tags, text.tags)
    return stored_weights(tagger), tags
