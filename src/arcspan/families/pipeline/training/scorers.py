"""The trainable scorers of arcs and spans. Their heads compute the same at parse time."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from arcspan.families.pipeline.heads.base import LEAK

REACH = 32  # distances and widths beyond this share one parameter


class ArcScorer(nn.Module):
    """Deep biaffine attention (Dozat and Manning, 2017): `score(d, h) = (U f(d) + u) . g(h)`.

    Departures: a learned bias for each signed distance; the root's score is read from `f(d)`, so
    the encoder needs no root token; and labels are scored from `[relu(a + b); a * b]` of the two
    words' label vectors, a low-rank form of the paper's matrix for each label.
    """

    def __init__(self, inputs: int, arc_size: int, label_size: int, labels: int) -> None:
        super().__init__()
        self.dependent = nn.Linear(inputs, arc_size)
        self.governor = nn.Linear(inputs, arc_size)
        self.bilinear = nn.Linear(arc_size, arc_size)
        self.root = nn.Linear(arc_size, 1)
        self.distances = nn.Parameter(torch.zeros(2 * REACH + 1))
        self.label_dependent = nn.Linear(inputs, label_size)
        self.label_governor = nn.Linear(inputs, label_size)
        self.labels = nn.Linear(2 * label_size, labels)

    def scores(self, states: Tensor, mask: Tensor) -> Tensor:
        """`[sentences, dependents, 1 + heads]`, from `states` `[sentences, words, inputs]`."""
        dependents = functional.leaky_relu(self.dependent(states), LEAK)
        governors = functional.leaky_relu(self.governor(states), LEAK)
        steps = torch.arange(states.shape[1], device=states.device)
        offsets = steps - steps[:, None]
        distances = self.distances.index_select(0, offsets.clamp(-REACH, REACH).flatten() + REACH)
        scores = self.bilinear(dependents) @ governors.mT * governors.shape[-1] ** -0.5
        scores = scores + distances.view_as(offsets)
        scores = scores.masked_fill(~mask[:, None] | (offsets == 0), -1e9)
        return torch.cat([self.root(dependents), scores], dim=-1)

    def label_scores(self, states: Tensor, heads: Tensor) -> Tensor:
        """`[sentences, words, labels]` for the arcs that `heads` `[sentences, words]` gives."""
        below = self.label_dependent(states)
        places = (heads - 1).clamp(min=0)[..., None].expand_as(below)
        above = self.label_governor(states).gather(1, places)
        return self.labels(torch.cat([(below + above).relu(), below * above], dim=-1))


class SpanScorer(nn.Module):
    """A chart parser's span scores (Stern, Andreas and Klein, 2017), trained span by span.

    A span's vector is `relu(A first + B last + width)`. One logit says whether it is a phrase, and
    a softmax over chains of labels says which. Departures: the first and last words stand for the
    paper's differences of states, and cross-entropy for its margin, which gives probabilities.
    """

    def __init__(self, inputs: int, size: int, labels: int) -> None:
        super().__init__()
        self.opener = nn.Linear(inputs, size)
        self.closer = nn.Linear(inputs, size)
        self.widths = nn.Embedding(REACH, size)
        nn.init.zeros_(self.widths.weight)
        self.weight = nn.Parameter(torch.randn(size) * size**-0.5)
        self.bias = nn.Parameter(torch.full((1,), -2.0))
        self.labels = nn.Linear(size, labels)

    def vectors(self, states: Tensor, first: Tensor, last: Tensor) -> Tensor:
        """`[sentences, spans, size]` for the spans from the words `first` to the words `last`."""
        sums = self.opener(states).index_select(1, first)  # the largest tensor: work in place
        sums += self.closer(states).index_select(1, last)
        sums += self.widths((last - first).clamp(max=REACH - 1))
        return sums.relu_()
