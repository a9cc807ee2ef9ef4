"""The input and output layers of a neural language model: embeddings and an adaptive softmax."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

SPREAD = 0.05  # the standard deviation of new embeddings
_ROW_MULTIPLE = 32


def _linear(states: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A CPU builds and keeps a bfloat16 kernel for each shape; padding makes shapes repeat."""
    spare = -len(states) % _ROW_MULTIPLE if torch.is_autocast_enabled("cpu") else 0
    if not spare:
        return functional.linear(states, weight, bias)
    return functional.linear(functional.pad(states, (0, 0, 0, spare)), weight, bias)[:-spare]


class AdaptiveSoftmax(nn.Module):
    """The adaptive softmax of Grave and others (2017), over words in order of frequency.

    The head chooses among the words below the first cutoff and the clusters between the others;
    `P(word) = P(cluster) P(word | cluster)`. Without cutoffs it is the whole softmax. With `tied`,
    the output weights are the input embeddings (Press and Wolf, 2017), after a projection.

    Departure: rare clusters keep the full width, which is what lets them be tied. PyTorch's own
    module narrows them, and has no way to share their weights.
    """

    def __init__(
        self, words: int, embedding: int, inputs: int, cutoffs: Sequence[int], tied: bool
    ) -> None:
        super().__init__()
        self.offsets = [0, *(cutoff for cutoff in cutoffs if cutoff < words), words]
        self.sizes = [end - start for start, end in pairwise(self.offsets)]
        width = embedding if tied else inputs
        self.embedding = nn.Parameter(SPREAD * torch.randn(words, embedding))
        self.untied = None if tied else nn.Parameter(SPREAD * torch.randn(words, width))
        self.projection = nn.Linear(inputs, width, bias=False) if tied else nn.Identity()
        self.bias = nn.Parameter(torch.zeros(words))
        self.clusters = nn.Parameter(torch.zeros(len(self.sizes) - 1, width))
        self.cluster_bias = nn.Parameter(torch.zeros(len(self.sizes) - 1))

    @torch.no_grad()
    def start_from(self, counts: Tensor) -> None:
        """Set the biases so that the untrained model is about the unigram model."""
        shares = (counts + 1) / (counts + 1).sum()
        self.bias.copy_(shares.log())
        self.cluster_bias.copy_(torch.stack([x.sum() for x in shares.split(self.sizes)])[1:].log())

    def embed(self, ids: Tensor) -> Tensor:
        # A tied table has a dense gradient already, to which a sparse one is added in place.
        return functional.embedding(ids, self.embedding, sparse=self.untied is None)

    def _layers(self) -> list[tuple[Tensor, Tensor]]:
        """The weights and biases of the head, and then of each cluster."""
        table = self.embedding if self.untied is None else self.untied
        (head, bias), *tails = zip(
            table.split(self.sizes), self.bias.split(self.sizes), strict=True
        )
        return [(torch.cat([head, self.clusters]), torch.cat([bias, self.cluster_bias])), *tails]

    def forward(self, states: Tensor, targets: Tensor) -> Tensor:
        """The log probabilities `[n]` of `targets [n]` after `states [n, inputs]`."""
        if isinstance(self.projection, nn.Linear):
            states = _linear(states, self.projection.weight)
        head, *tails = self._layers()
        cluster = torch.bucketize(targets, targets.new_tensor(self.offsets[1:]), right=True)
        first = torch.where(cluster == 0, targets, self.sizes[0] + cluster - 1)
        losses = functional.cross_entropy(_linear(states, *head), first, reduction="none")
        for number, tail in enumerate(tails, 1):
            rows = (cluster == number).nonzero()[:, 0]
            scores = _linear(states.index_select(0, rows), *tail)
            within = targets[rows] - self.offsets[number]
            losses = losses.index_add(
                0, rows, functional.cross_entropy(scores, within, reduction="none")
            )
        return -losses

    def distribution(self, states: Tensor) -> Tensor:
        """The log probabilities `[n, words]` after `states [n, inputs]`."""
        states, size = self.projection(states), self.sizes[0]
        head, *tails = (functional.linear(states, *x).log_softmax(1) for x in self._layers())
        tails = [tail + head[:, size + number, None] for number, tail in enumerate(tails)]
        return torch.cat([head[:, :size], *tails], dim=1)
