"""Four ways to build the vector of a node of a binary tree from those of its two children.

Each maps the words' vectors `[words, embedding]` to a vector for every node `[nodes, size]`. The
words are the first nodes, and node `words + k` joins `pairs[k]`. Below, `x` is a word's vector, and
`l` and `r` are a node's children.
"""

from __future__ import annotations

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from arcspan.kernels.arrays import Ints
from arcspan.nn.levels import Level, Levels
from arcspan.nn.recursive import Composer


class Plain(nn.Module):
    """The recursive network of Socher and others (2013), "Recursive Deep Models for Semantic
    Compositionality Over a Sentiment Treebank", and equation 3 of the survey:

        h = tanh(W [h_l; h_r] + b)

    Departure: a word's node is `tanh(L x + c)`, not `x`, so that `x` may have any size.
    """

    def __init__(self, embedding: int, size: int) -> None:
        super().__init__()
        self.leaf = nn.Linear(embedding, size)
        self.composer = Composer(size)

    def combine(self, level: Level, below: Tensor) -> Tensor:
        return self.composer(below)

    def forward(self, words: Tensor, pairs: Ints) -> Tensor:
        return Levels.binary(len(words), pairs).compose(self.leaf(words).tanh(), self.combine)


class NeuralTensor(Plain):
    """The recursive neural tensor network (RNTN) of the same paper. With `c = [h_l; h_r]`,

        h[k] = tanh(c' V[k] c + W[k] c + b[k])

    Departures: words enter as in `Plain`. `V` is `scale` times the weights of `slices`, or a step
    of the optimiser would move the many terms of the tensor far more than those of `W`.
    """

    def __init__(self, embedding: int, size: int) -> None:
        super().__init__(embedding, size)
        self.slices = nn.Linear(2 * size, size * 2 * size, bias=False)
        self.scale = (2 * size) ** -0.5

    def combine(self, level: Level, below: Tensor) -> Tensor:
        both = below.reshape(len(level.nodes), -1)
        products = self.slices(both).view(len(both), -1, both.shape[1])
        quadratic = torch.bmm(both[:, None], products.mT)[:, 0]
        return torch.add(self.composer.join(both), quadratic, alpha=self.scale).tanh()


class Deep(nn.Module):
    """Irsoy and Cardie (2014), "Deep Recursive Neural Networks for Compositionality in Language".

    Layer i of a node reads the same layer of its children, and the layer below of itself:

        h(i) = relu(W(i) [h_l(i); h_r(i)] + V(i) h(i - 1) + b(i))

    The first layer has no `V`, and a word has no children. Words are untied from phrases: a word's
    `h(1)` is `x`, and is read through matrices of its own, in the place of `W(1)` and `V(2)`. The
    result is the last layer, of which there are at least two.
    """

    def __init__(self, embedding: int, size: int, layers: int) -> None:
        super().__init__()
        self.size = size
        self.from_words = nn.Linear(embedding, 3 * size, bias=False)  # as left, as right, upwards
        self.joins = nn.ModuleList(nn.Linear(2 * size, size, bias=False) for _ in range(layers))
        self.lifts = nn.ModuleList(nn.Linear(size, size, bias=False) for _ in range(layers - 1))
        self.biases = nn.Parameter(torch.zeros(layers, size))

    def forward(self, words: Tensor, pairs: Ints) -> Tensor:
        count, levels = len(words), Levels.binary(len(words), pairs)
        as_left, as_right, upwards = self.from_words(words).chunk(3, dim=1)
        padded = partial(nn.functional.pad, pad=(0, 0, 0, len(pairs)))
        left, right = torch.as_tensor(pairs, device=words.device).T
        sent = padded(as_left).index_select(0, left) + padded(as_right).index_select(0, right)
        states = self._layer(0, levels, torch.zeros_like(upwards), sent + self.biases[0])
        for layer, lift in enumerate(self.lifts, 1):
            inputs = lift(states) + self.biases[layer]
            if layer == 1:
                inputs = inputs + padded(upwards)
            states = self._layer(layer, levels, inputs[:count].relu(), inputs[count:])
        return states

    def _layer(self, layer: int, levels: Levels, leaves: Tensor, inputs: Tensor) -> Tensor:
        """`inputs` is all that reaches each phrase from outside this layer."""
        groups = [level.nodes - len(leaves) for level in levels.levels]
        order = torch.as_tensor(np.concatenate([np.zeros(0, np.int64), *groups]))
        parts = iter(inputs.index_select(0, order.to(inputs.device)).split(list(map(len, groups))))

        def combine(level: Level, below: Tensor) -> Tensor:
            return (self.joins[layer](below.reshape(-1, 2 * self.size)) + next(parts)).relu()

        return levels.compose(leaves, combine)


class TreeLSTM(nn.Module):
    """The binary Tree-LSTM of Tai, Socher and Manning (2015), "Improved Semantic Representations
    From Tree-Structured Long Short-Term Memory Networks". Only words have an `x`:

        i, o, f_l, f_r = sigmoid(W x + U [h_l; h_r] + b),  each with its own W, U and b
        u = tanh(W x + U [h_l; h_r] + b)
        c = i u + f_l c_l + f_r c_r
        h = o tanh(c)

    Departure: the two forget gates do not share their bias.
    """

    def __init__(self, embedding: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.leaf = nn.Linear(embedding, 3 * size, bias=False)  # u, i, o
        self.join = nn.Linear(2 * size, 5 * size)  # u, i, o, f_l, f_r
        nn.init.ones_(self.join.bias[3 * size :].detach())

    def _combine(self, level: Level, below: Tensor) -> Tensor:
        """A state is `[h; c]`."""
        outputs, cells = below.view(-1, 2, 2, self.size).unbind(2)
        update, gates = self.join(outputs.flatten(1)).split([self.size, 4 * self.size], dim=1)
        into, out, keep_left, keep_right = gates.sigmoid().chunk(4, dim=1)
        left, right = cells.unbind(1)
        cell = into * update.tanh() + keep_left * left + keep_right * right
        return torch.cat([out * cell.tanh(), cell], dim=1)

    def forward(self, words: Tensor, pairs: Ints) -> Tensor:
        update, into, out = (self.leaf(words) + self.join.bias[: 3 * self.size]).chunk(3, dim=1)
        cell = into.sigmoid() * update.tanh()
        leaves = torch.cat([out.sigmoid() * cell.tanh(), cell], dim=1)
        return Levels.binary(len(words), pairs).compose(leaves, self._combine)[:, : self.size]
