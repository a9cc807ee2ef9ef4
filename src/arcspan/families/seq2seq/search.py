"""Beam search over an encoder-decoder's outputs, for many inputs at once."""

from __future__ import annotations

from bisect import insort
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch

from arcspan.document import ModelError
from arcspan.families.seq2seq.network import END, EncoderDecoder
from arcspan.kernels.arrays import Array, Ints, runs
from arcspan.nn.networks import predicting

PLACE = 0  # the column of a search state that holds the decoder's place in the input
_OUTPUTS = 768  # the most partial outputs that are extended in one step
_BATCH_WORDS = 12_000


class OutputRules(Protocol):
    """Which symbols may come next. A state is a row of numbers, and always has a way to `END`."""

    def start(self, lengths: Ints) -> Ints:
        """The first state for inputs of these lengths."""

    def allowed(self, states: Ints) -> Array:
        """A mask `[states, symbols]`."""

    def advance(self, states: Ints, symbols: Ints) -> None:
        """Update the states in place. `END` is safe in any state."""


class Output(NamedTuple):
    score: float
    symbols: list[int]  # without `END`


class BeamSearch(NamedTuple):
    """An output's score is its log probability over `length ** length_penalty`.

    Each step keeps the `width` likeliest continuations, of which those that end leave the beam.
    An input is done when no output in its beam outscores the `best` outputs that have ended.
    """

    width: int
    best: int = 1
    length_penalty: float = 0.0


def search(
    network: EncoderDecoder, rules: OutputRules, inputs: Sequence[Ints], beam: BeamSearch
) -> list[list[Output]]:
    """The best outputs for each input, best first."""
    lengths = np.array([len(words) for words in inputs], np.int64)
    order = np.argsort(-lengths, kind="stable")
    costs = np.maximum(lengths[order], _BATCH_WORDS * beam.width // _OUTPUTS)
    found: dict[int, list[Output]] = {}
    with predicting(network):
        for run in runs(costs, _BATCH_WORDS):
            members = order[run].tolist()
            outputs = _search_batch(network, rules, [inputs[i] for i in members], beam)
            found.update(zip(members, outputs, strict=True))
    return [found[index] for index in range(len(inputs))]


def _search_batch(
    network: EncoderDecoder, rules: OutputRules, inputs: list[Ints], beam: BeamSearch
) -> list[list[Output]]:
    """The arrays have a row for each output in the beam of each input that is still `active`."""
    memory, hidden = network.encode(inputs)
    states = rules.start(np.array([len(words) for words in inputs]))
    ended: list[list[Output]] = [[] for _ in inputs]
    to_beat = np.full(len(inputs), -np.inf)
    active = np.arange(len(inputs))
    scores = np.zeros((len(inputs), 1), np.float32)
    written = np.full((len(inputs), 1), END)
    while len(active):
        last, places = (
            network.tensor(x.reshape(scores.shape)) for x in (written[:, -1], states[:, PLACE])
        )
        logits, hidden = network(memory, hidden, last, places, step=True)
        totals = logits.log_softmax(-1).add_(network.tensor(scores)[..., None])
        totals.masked_fill_(network.tensor(~rules.allowed(states)).view_as(totals), -torch.inf)
        best = totals.flatten(1).topk(min(beam.width, totals[0].numel()))
        parents, symbols = np.divmod(best.indices.cpu().numpy(), totals.shape[-1])
        parents += np.arange(len(active))[:, None] * scores.shape[1]
        scores, divisor = best.values.cpu().numpy(), written.shape[1] ** beam.length_penalty
        for row, slot in np.argwhere((symbols == END) & (scores > -np.inf)).tolist():
            own, whole = ended[active[row]], written[parents[row, slot], 1:].tolist()
            insort(own, Output(float(scores[row, slot] / divisor), whole), key=lambda x: -x.score)
            del own[beam.best :]
            if len(own) == beam.best:
                to_beat[active[row]] = own[-1].score
        scores[symbols == END] = -np.inf
        symbols[scores == -np.inf] = END
        going = scores.max(axis=1) / divisor > to_beat[active]
        if not going.all():
            active, scores, memory = active[going], scores[going], memory.of(network.tensor(going))
        parents, symbols = parents[going].ravel(), symbols[going].ravel()
        rows = network.tensor(parents)
        hidden = [part.index_select(0, rows) for part in hidden]
        states, written = states[parents], np.column_stack([written[parents], symbols])
        rules.advance(states, symbols)
    if not all(ended):
        raise ModelError("the model's scores are not finite: train it with a lower learning_rate")
    return ended
