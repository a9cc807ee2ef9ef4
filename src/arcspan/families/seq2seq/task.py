"""What training `seq2seq` and `translation` share: the `training` table, batches and the loss."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from arcspan.families.seq2seq.network import END, EncoderDecoder
from arcspan.kernels.arrays import Ints
from arcspan.training.settings import Count, Optimisation, Optimiser, Positive, Weight

PRETRAINED_STD = 0.1  # the standard deviation to which pretrained vectors are scaled
_GROWTH = 1.15  # the ratio between the lengths of one bucket and those of the one before


class Training(Optimisation):
    optimiser: Optimiser = "muon"
    learning_rate: Positive = 8e-3
    weight_decay: Weight = 0.1
    clip: Weight = 1.0
    epochs: Count = 12
    mixed_precision: bool = True
    evaluations: Count = 4


class Example(NamedTuple):
    words: Ints  # [words, features]
    symbols: Ints  # the output, which ends with `END`
    places: Ints  # the decoder's place in the input at each symbol


class Batch(NamedTuple):
    members: Ints
    columns: int  # the length to which the inputs are padded
    steps: int  # the length to which the outputs are padded


def bucketed(inputs: Ints, outputs: Ints, words: int, random: np.random.Generator) -> list[Batch]:
    """Batches of about `words` padded input words, from the lengths of inputs and outputs.

    They come in few shapes, since a CPU's bfloat16 products are compiled anew for each.
    """
    ratio = outputs.sum() / inputs.sum()
    buckets = np.ceil(np.log(np.maximum(inputs * ratio, outputs)) / np.log(_GROWTH))
    order = np.lexsort((random.random(len(buckets)), -buckets))
    batches = []
    while len(order):
        steps = _GROWTH ** buckets[order[0]]
        members, order = np.split(order, [max(int(words * ratio / steps), 1)])
        longest = int(outputs[members].max())
        batches.append(Batch(members, int(steps / ratio), max(int(steps), longest)))
    return [batches[index] for index in random.permutation(len(batches))]


class SequenceTask:
    """Maximum likelihood of each output symbol, after the true ones before it."""

    def __init__(
        self,
        network: EncoderDecoder,
        examples: Sequence[Example],
        batch_words: int,
        scores: Callable[[], dict[str, float]],
    ) -> None:
        self.model, self.scores = network, scores
        self._examples, self._batch_words = examples, batch_words
        self._lengths = np.array([(len(x.words) + 1, len(x.symbols)) for x in examples]).T

    def batches(self, random: np.random.Generator) -> list[Batch]:
        return bucketed(self._lengths[0], self._lengths[1], self._batch_words, random)

    def loss(self, batch: Batch) -> Tensor:
        network = self.model
        words, symbols, places = zip(*(self._examples[i] for i in batch.members), strict=True)
        filled = np.arange(batch.steps) < self._lengths[1, batch.members, None]
        targets, padded_places = np.full(filled.shape, END), np.zeros(filled.shape, np.int64)
        targets[filled], padded_places[filled] = np.concatenate(symbols), np.concatenate(places)
        before = np.roll(targets, 1, axis=1)
        memory, state = network.encode(words, batch.columns)
        logits, _ = network(memory, state, network.tensor(before), network.tensor(padded_places))
        # `cross_entropy` would copy all the logits out of bfloat16.
        each = logits.log_softmax(-1).gather(2, network.tensor(targets)[..., None])
        return -each[network.tensor(filled)].float().mean()
