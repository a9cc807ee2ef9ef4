"""The `recurrent-lm` family: recurrent layers that predict each word from all those before it."""

from __future__ import annotations

from typing import Annotated

import numpy as np
import torch
from msgspec import Meta
from torch import Tensor, nn

from arcspan.document import UsageError
from arcspan.families.contract import Fit, Trained
from arcspan.families.language import neural
from arcspan.families.language.corpus import Corpus
from arcspan.families.language.gradients import gradient_sizes
from arcspan.families.settings import Count
from arcspan.formats.arpa import END
from arcspan.nn.cells import Cell, Connection, Link, recurrent_layer
from arcspan.nn.dropout import Dropout
from arcspan.nn.softmax import AdaptiveSoftmax
from arcspan.nn.threads import torch_threads
from arcspan.runtime.arrays import Ints, ranges

INHERITED = (*neural.SHARED_KEYS, "cell", "layers", "connection")
_PASSAGE = 32  # truncations, about, for which a state is carried before it starts afresh


class Config(neural.NeuralConfig):
    cell: Cell = "lstm"
    layers: Annotated[int, Meta(ge=1, le=64)] = 1
    connection: Link = "residual"  # around each layer above the first
    truncation: Count = 32  # the steps through which a gradient flows back


class RecurrentNetwork(neural.Network):
    """The recurrent language model of Mikolov and others (2010).

    `h(t) = cell(h(t - 1), E x(t))` and `P(x(t + 1)) = softmax(U h(t) + b)`, where `h(0)` is learnt.
    `arcspan.nn.cells` has the equations of the cells, and of the connections between layers.

    Departures: the softmax is adaptive; with `tied`, `U` is `E` times a projection; embeddings pass
    through layer normalisation; and there is dropout between layers, but not between steps
    (Zaremba and others, 2014).
    """

    def __init__(self, config: Config, words: int) -> None:
        super().__init__(config, words)
        self.norm = nn.LayerNorm(config.embedding)
        self.dropout = Dropout(config.dropout or 0.0)
        self.layers, self.connections = nn.ModuleList(), nn.ModuleList()
        size = config.embedding
        for depth in range(config.layers):
            kind = config.connection if depth else "plain"
            self.layers.append(layer := recurrent_layer(config.cell, size, config.hidden))
            self.connections.append(link := Connection(kind, size, config.hidden))
            size = link.size
        self.state_sizes = layer.state_sizes
        self.initial = nn.Parameter(torch.zeros(config.layers * sum(self.state_sizes)))
        self.softmax = AdaptiveSoftmax(words, config.embedding, size, config.cutoffs, config.tied)

    def forward(self, ids: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """Features `[rows, steps, size]` after `ids [rows, steps]`, and the last states.

        `states [rows, n]` holds the state of every layer, side by side.
        """
        values = self.dropout(self.norm(self.softmax.embed(ids)))
        after = []
        before = states[None].chunk(len(self.layers), dim=2)
        for layer, connection, state in zip(self.layers, self.connections, before, strict=True):
            parts = tuple(part.contiguous() for part in state.split(self.state_sizes, dim=2))
            outputs, parts = layer(values, parts)
            values = connection(values, self.dropout(outputs))
            after += parts
        return values, torch.cat(after, dim=2)[0]

    def read(
        self, ids: Tensor, state: tuple[Tensor, Tensor] | None, carry: bool
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """The state is the last token, which is not yet read, and the layers' states before it."""
        last, states = state or (ids.new_tensor([END]), self.initial[None])
        inputs = torch.cat([last, ids[:-1]])
        starts = [] if carry else ((inputs[1:] == END).nonzero()[:, 0] + 1).tolist()
        features = []
        for line in inputs.tensor_split(starts):
            if not carry and line[0] == END:
                states = self.initial[None]
            outputs, states = self(line[None], states)
            features.append(outputs[0])
        return torch.cat(features), (ids[-1:], states)


class RecurrentModel(neural.NeuralModel):
    kinds = Config, RecurrentNetwork
    network: RecurrentNetwork

    def gradients(self, distance: int = 50, *, seed: int = 0) -> list[float]:
        """The mean norm of a word's loss's gradient at the states 1 to `distance` steps before."""
        if distance < 1:
            raise UsageError("the distance must be 1 or more")
        with torch_threads(self._threads):
            return gradient_sizes(self.network, distance, seed)


class _Carrier(nn.Module):
    """The network and the states between two batches, which a checkpoint must hold too."""

    states: Tensor

    def __init__(self, network: RecurrentNetwork, rows: int) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("states", torch.zeros(rows, len(network.initial)))


class _Task(neural.LanguageTask):
    """Truncated back-propagation through time (Williams and Peng, 1990).

    The text is cut at line ends into passages, which are shuffled and laid end to end in rows. A
    batch takes the next `truncation` tokens of each row; a passage starts from the initial state.
    """

    network: RecurrentNetwork

    def __init__(self, network: RecurrentNetwork, config: Config, corpus: Corpus) -> None:
        super().__init__(network, config, corpus)
        self.steps = min(config.truncation, len(corpus.train) - 1)
        rows = min(config.training.batch_words, len(corpus.train)) // self.steps
        self.carrier = _Carrier(network, max(rows, 1))

    @property
    def model(self) -> nn.Module:
        return self.carrier

    def batches(self, random: np.random.Generator) -> list[Ints]:
        """A batch has three numbers for each row: its start, its length and whether it is fresh."""
        text, steps, rows = self.corpus.train, self.steps, len(self.carrier.states)
        ends, passage = np.flatnonzero(text == END), _PASSAGE * steps
        marks = np.arange(random.integers(passage), len(text), passage)
        cuts = np.unique([0, *ends[np.searchsorted(ends, marks)], len(text) - 1])
        order = random.permutation(len(cuts) - 1)
        counts = -(-np.diff(cuts)[order] // steps)
        offsets = steps * ranges(np.zeros_like(counts), counts)
        starts = np.repeat(cuts[order], counts) + offsets
        lengths = np.minimum(np.repeat(cuts[order + 1], counts) - starts, steps)
        pieces = np.stack([starts, lengths, offsets == 0], axis=1)
        # The last row is filled with pieces of no length.
        grid = np.pad(pieces, [(0, -len(pieces) % rows), (0, 0)]).reshape(rows, -1, 3)
        grid[:, 0, 2] = True
        return list(grid.transpose(1, 2, 0))

    def loss(self, batch: Ints) -> Tensor:
        places = batch[0][:, None] + np.arange(self.steps + 1)
        tokens = self.tokens(places.clip(max=len(self.corpus.train) - 1))
        _, lengths, fresh = torch.tensor(batch, device=tokens.device)[:, :, None]
        states = torch.where(fresh > 0, self.network.initial, self.carrier.states)
        features, states = self.network(tokens[:, :-1], states)
        self.carrier.states = states.detach().to(self.carrier.states.dtype)
        kept = (torch.arange(self.steps, device=tokens.device) < lengths).flatten().nonzero()[:, 0]
        features = features.flatten(0, 1).index_select(0, kept)
        return -self.network.softmax(features, tokens[:, 1:].flatten()[kept]).mean()


load, read, ADAPTING = RecurrentModel, neural.read, neural.ADAPTING


def train(config: Config, corpus: Corpus, fit: Fit) -> Trained:
    task = _Task(RecurrentNetwork(config, len(corpus.words)), config, corpus)
    return neural.fit_and_export(task, INHERITED, fit)
