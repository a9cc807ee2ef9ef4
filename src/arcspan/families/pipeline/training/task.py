"""The pipeline's loss and dev scores. A head learns from the sentences that are labelled for it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from arcspan.families.pipeline.heads import heads_for
from arcspan.families.pipeline.heads.base import TrainingBatch
from arcspan.families.pipeline.training.network import PipelineNetwork
from arcspan.families.pipeline.training.recombination import Recombination, Words
from arcspan.kernels.arrays import Array, Ints, number, offsets_of, ranges
from arcspan.nn.padding import Padding
from arcspan.parsing.parser import blank
from arcspan.training.contract import Treebank
from arcspan.training.examples import Examples
from arcspan.training.stages import shuffled_batches

_PAIRS = 0.08  # the share of sentences also shown joined to the next, to learn where they end
_UNMARKED_PAIRS = 0.7  # the same for sentences without final punctuation, whose ends are harder
_BARE = 0.4  # the share of joined sentences that lose their final punctuation
_PAIR_WORDS = 32  # on each side of the end
_LOWERED = 0.04  # the share of sentences shown in lower case, as people often type


class _Batch(NamedTuple):
    """Sentences. A `joined` one runs on into the next, without its final punctuation if `bare`."""

    sentences: Ints
    joined: Array
    bare: Array
    lowered: Array
    seed: tuple[int, int]  # of its recombination


class PipelineTask:
    """`repeats` and `conventions` hold a number for each sentence of `examples`."""

    def __init__(
        self,
        model: PipelineNetwork,
        examples: Examples,
        repeats: Ints,
        conventions: Ints,
        dev: Sequence[Treebank],
        batch_words: int,
        recombination: Recombination | None,
    ) -> None:
        self.model = model
        self._examples, self._conventions, self._dev = examples, conventions, dev
        self._batch_words, self._recombination = batch_words, recombination
        self._epoch = np.repeat(np.arange(len(repeats)), repeats)
        self._offsets = offsets_of(examples.lengths)
        forms = examples.columns["form"]
        spellings, ids = number([*forms.values, *map(str.lower, forms.values)])
        self._words, self._lower = forms.ids, ids[len(forms.values) :]
        self._prepared = model.encoder.prepare(spellings)
        self._targets = {
            head: head.targets(examples, model.labels.get(head.name, []))
            for head in heads_for(model.labels)
        }
        marks = np.array([not any(map(str.isalnum, form)) for form in forms.values])
        self._marked = marks[forms.ids[self._offsets[1:] - 1]] & (examples.lengths > 1)

    def batches(self, random: np.random.Generator) -> list[_Batch]:
        lengths, epoch = self._examples.lengths, self._epoch
        followed = np.append(self._examples.follows[1:], False)[epoch]
        probabilities = np.where(self._marked[epoch], _PAIRS, _UNMARKED_PAIRS)
        pairs = epoch[followed & (random.random(len(epoch)) < probabilities)]
        sentences = np.concatenate([epoch, pairs])
        joined = np.arange(len(sentences)) >= len(epoch)
        bare = joined & self._marked[sentences] & (random.random(len(sentences)) < _BARE)
        lowered = random.random(len(sentences)) < _LOWERED
        capped = np.minimum(lengths, _PAIR_WORDS)
        sizes = np.concatenate([lengths[epoch], capped[pairs] + capped[pairs + 1]])
        batches = shuffled_batches(sizes, self._batch_words, random)
        seed = int(random.integers(2**32))
        return [
            _Batch(sentences[rows], joined[rows], bare[rows], lowered[rows], (seed, index))
            for index, rows in enumerate(batches)
        ]

    def loss(self, batch: _Batch) -> Tensor:
        sentences, joined, bare, lowered, seed = batch
        model, lengths = self.model, self._examples.lengths
        ends = self._offsets[sentences + 1]
        own = np.where(joined, np.minimum(lengths[sentences], _PAIR_WORDS), lengths[sentences])
        following = np.minimum(lengths[sentences + joined], _PAIR_WORDS) * joined
        sizes = np.stack([own - bare, following], axis=1)
        rows = ranges(np.stack([ends - own, ends], axis=1).ravel(), sizes.ravel())
        found = Words(rows, self._examples.heads[rows], sizes.sum(axis=1))
        if self._recombination:
            whole = np.where(joined, -1, sentences)
            found = self._recombination(found, whole, np.random.default_rng(seed))
        rows, padding = found.rows, Padding(offsets_of(found.lengths), model.device)
        shift = model.conventions(padding.tensor(self._conventions[sentences]))
        words = self._words[rows]
        shown = np.where(np.repeat(lowered, padding.lengths), self._lower[words], words)
        states = model.encoder(self._prepared, shown, padding, shift)

        tag_states = model.heads.tag_states(states)
        firsts, changed = np.where(joined, sizes[:, 0], found.lengths), shown != words
        encoded = TrainingBatch(
            states, tag_states, padding, sentences, joined, firsts, rows, found.heads, changed
        )
        losses = (head.loss(model.heads, encoded, gold) for head, gold in self._targets.items())
        first, *others = (loss for loss in losses if loss is not None)
        return sum(others, first) / len(rows)

    def scores(self) -> dict[str, float]:
        annotator, scores = self.model.annotator(), {}
        for bank in self._dev:
            parsed = [blank(sentence) for sentence in bank.sentences]
            annotator(parsed)
            for head in annotator.heads.values():
                for name, value in head.dev_scores(bank, parsed).items():
                    scores[f"{bank.name} {name}"] = value
        return scores
