"""An LSTM that reads one sequence, and another that starts from its state to write a second."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from arcspan.families.seq2seq.stored import Shape
from arcspan.kernels.arrays import Array, Ints
from arcspan.nn.cells import Connection
from arcspan.nn.dropout import Dropout
from arcspan.parsing.word_features import UNKNOWN

END = 0  # the symbol that ends an output, and that the decoder reads before the first
_MAX_DISTANCE = 12  # all words that are further away share one attention bias
_MEMORY_STEPS = 16
_INIT_STD = 0.02  # of new source embeddings; small, so that an untrained one has little effect


class Memory(NamedTuple):
    """What the decoder can see of a batch of inputs, whose columns are in the order of reading."""

    positions: Tensor  # [inputs, columns]: the index of each word in its input; -1 for padding
    words: Tensor  # [inputs, columns, n]: embeddings, or every layer's keys and values

    def of(self, rows: Tensor) -> Memory:
        return Memory(self.positions[rows], self.words[rows])


def _without_candidate(biases: Tensor) -> Tensor:
    """Zero the candidate's part. PyTorch's order is input gate, forget gate, candidate, output."""
    return (biases.view(4, -1) * biases.new_tensor([[1], [1], [0], [1]])).flatten()


def _layer(inputs: int, hidden: int) -> nn.LSTM:
    """An LSTM whose cells start out remembering for 1 to `_MEMORY_STEPS` steps.

    This initialisation is from Tallec and Ollivier (2018).
    """
    layer = nn.LSTM(inputs, hidden, batch_first=True)
    _, _, *biases = layer.parameters()
    for bias in biases:
        nn.init.zeros_(bias).register_hook(_without_candidate)
    forget = torch.linspace(1, _MEMORY_STEPS, hidden).log()
    biases[0].detach()[: 2 * hidden] = torch.cat([-forget, forget])
    return layer


class EncoderDecoder(nn.Module):
    """Sutskever and others (2014): `P(y | x) = prod P(y(t) | v, y(1) .. y(t - 1))`.

    `v` is the encoder's last state `(h, c)` in every layer, from which the decoder's layers start.
    With `reverse` the encoder reads `x` backwards. At each step the decoder has a *place*: the
    index of a word of `x`, which follows from the symbols written so far.

    - `stack` (Vinyals and others, 2014): the decoder also reads the word at its place.
    - `attention` (Bahdanau and others, 2015; Vinyals and others, 2015): a decoder layer's output
      `d` gains `sum a(i) V e(i)`, over the encoder's outputs `e`, with `a = softmax(u)` and
      `u(i) = d . K e(i) / sqrt(hidden) + b(i - place)`.

    Departures: attention follows each layer and feeds the one above, not the next step, so that a
    layer still runs over a whole sequence in one call; `u` is a product (Luong and others, 2015),
    with a learnt bias `b` for each distance. There are residual connections and layer
    normalisation, and the softmax shares the decoder's embeddings. Candidate cell values have no
    bias, so the encoder's padding, which is zeros that come first, leaves its state at zero.
    """

    def __init__(
        self,
        shape: Shape,
        features: int,
        symbols: int,
        dropout: float = 0.0,
        word_dropout: float = 0.0,
    ) -> None:
        """A word sums a few of the `features` input embeddings. There are `symbols` outputs."""
        super().__init__()
        self.variant, self.reverse, self.word_dropout = shape.variant, shape.reverse, word_dropout
        embedding, hidden = shape.embedding, shape.hidden
        self.source = nn.EmbeddingBag(features + 1, embedding, mode="sum")  # the last: an end mark
        self.target = nn.Embedding(symbols, embedding)
        nn.init.normal_(self.source.weight, std=_INIT_STD)
        nn.init.normal_(self.target.weight, std=embedding**-0.5)
        self.source_norm, self.target_norm = nn.LayerNorm(embedding), nn.LayerNorm(embedding)
        self.dropout = Dropout(dropout)
        above = [hidden] * (shape.layers - 1)
        self.encoder = nn.ModuleList(_layer(n, hidden) for n in [embedding, *above])
        self.links = nn.ModuleList(Connection("residual", n, hidden) for n in [embedding, *above])
        first = 2 * embedding if shape.variant == "stack" else embedding
        self.decoder = nn.ModuleList(_layer(n, hidden) for n in [first, *above])
        if shape.variant == "attention":
            self.memory_norm = nn.LayerNorm(hidden)
            self.keys_and_values = nn.Linear(hidden, 2 * shape.layers * hidden)
            nearness = -torch.arange(-_MAX_DISTANCE, _MAX_DISTANCE + 1).abs().log1p()
            self.distance_bias = nn.Parameter(nearness.repeat(shape.layers))
        self.output_norm = nn.LayerNorm(hidden)
        self.output = nn.Linear(hidden, embedding)
        self.bias = nn.Parameter(torch.zeros(symbols))

    def tensor(self, values: Array) -> Tensor:
        return torch.from_numpy(values).to(self.bias.device)

    def encode(self, inputs: Sequence[Ints], columns: int = 0) -> tuple[Memory, list[Tensor]]:
        """Read inputs `[words, features]` and an end mark, padded to at least so many columns.

        The state is `h` and `c`, each `[inputs, hidden]`, of one layer after another.
        """
        lengths = np.array([len(words) for words in inputs])[:, None]
        left = np.arange(max(columns, lengths.max() + 1))[::-1]
        order = np.where(left > lengths, -1, left if self.reverse else lengths - left)
        is_word = (order >= 0) & (order < lengths)
        words = np.concatenate(inputs)
        features = np.full((*order.shape, words.shape[1]), self.source.num_embeddings - 1)
        if self.training and self.word_dropout:
            words[torch.rand(words.shape).numpy() < self.word_dropout] = UNKNOWN
        features[is_word] = words[(lengths.cumsum(axis=0) - lengths + order)[is_word]]
        positions = self.tensor(order)
        embedded = self.source(self.tensor(features).flatten(0, 1)).unflatten(0, order.shape)
        values = embedded = _autocast(self.source_norm(embedded)) * (positions >= 0)[..., None]
        state = []
        for layer, link in zip(self.encoder, self.links, strict=True):
            outputs, (h, c) = layer(self.dropout(values))
            values = link(values, outputs)
            state += [h[0], c[0]]
        if self.variant == "attention":
            embedded = self.keys_and_values(self.dropout(self.memory_norm(values)))
        return Memory(positions, embedded), state

    def forward(
        self,
        memory: Memory,
        state: list[Tensor],
        before: Tensor,
        places: Tensor,
        step: bool = False,
    ) -> tuple[Tensor, list[Tensor]]:
        """Logits `[inputs, n, symbols]` after the symbols `before [inputs, n]`, and the new state.

        The `n` are the steps of one output. With `step` they are the last symbols of `n` outputs
        for each input, and the state has a row for each of those.
        """
        values = _autocast(self.target_norm(self.target(before)))
        distances = memory.positions[:, None] - places[..., None]
        if self.variant == "stack":
            values = torch.cat([values, (distances == 0).to(values.dtype) @ memory.words], dim=-1)
        after: list[Tensor] = []
        for depth, layer in enumerate(self.decoder):
            inputs, (h, c) = self.dropout(values), state[2 * depth : 2 * depth + 2]
            if step:  # the fused layer would lay its weights out anew at each call
                h, c = torch.lstm_cell(inputs.flatten(0, 1), (h, c), *layer.parameters())
                outputs = h.unflatten(0, before.shape)
                after += [h, c]
            else:
                outputs, _ = layer(inputs, (h[None], c[None]))
            values = values + outputs if depth else outputs
            if self.variant == "attention":
                values = values + self._attend(memory, values, distances, depth)
        features = self.output(self.dropout(self.output_norm(values))).tanh()
        return nn.functional.linear(features, self.target.weight, self.bias), after

    def _attend(self, memory: Memory, queries: Tensor, distances: Tensor, depth: int) -> Tensor:
        size = queries.shape[-1]
        keys, values = memory.words.split(size, dim=-1)[2 * depth : 2 * depth + 2]
        rows = (
            distances.clamp(-_MAX_DISTANCE, _MAX_DISTANCE)
            + _MAX_DISTANCE
            + depth * (2 * _MAX_DISTANCE + 1)
        )
        bias = self.distance_bias.index_select(0, rows.flatten()).view_as(rows)
        scores = bias.add(queries @ keys.mT, alpha=size**-0.5)
        return scores.masked_fill(memory.positions[:, None] < 0, -torch.inf).softmax(-1) @ values


def _autocast(values: Tensor) -> Tensor:
    """Convert to autocast's type, so that mixed precision converts once and not at each layer."""
    device = values.device.type
    mixed = torch.is_autocast_enabled(device)
    return values.to(torch.get_autocast_dtype(device)) if mixed else values
