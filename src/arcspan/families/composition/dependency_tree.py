"""The dependency-tree network of Iyyer and others (2014), "A Neural Network for Factoid Question
Answering over Paragraphs", and its ranking loss. Equations 8 and 9 of the survey give each word n,
with its vector `x` and its dependents k, a vector for the phrase that it heads:

    h[n] = f(W_v x[n] + b + sum over k of W_R(n, k) h[k]),    f(v) = tanh(v) / |tanh(v)|
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from arcspan.kernels.arrays import Ints
from arcspan.nn.levels import Level, Levels

_DEPENDENT = 0.25  # each W_R starts as this times the identity, and W_v as the identity
_BIAS = 0.1  # its first length; `f` has no gradient at 0, where a word without a vector would be


def _activation(values: Tensor) -> Tensor:
    return nn.functional.normalize(values.tanh(), dim=1)


class DependencyTree(nn.Module):
    def __init__(self, size: int, relations: int) -> None:
        super().__init__()
        self.word = nn.Parameter(torch.eye(size))
        self.bias = nn.Parameter(_BIAS * size**-0.5 * torch.randn(size))
        self.relations = nn.Parameter(_DEPENDENT * torch.eye(size).repeat(relations, 1))

    def forward(self, words: Tensor, heads: Ints, relations: Ints) -> Tensor:
        """`h [n, size]` from `words [n, size]`, each word's head (-1 for none) and its relation."""

        def rows(table: Tensor, indices: Ints) -> Tensor:
            return table.index_select(0, torch.as_tensor(indices, device=table.device))

        dependents = np.flatnonzero(heads >= 0)
        dependents = dependents[np.argsort(relations[dependents], kind="stable")]
        levels = Levels(len(words), dependents, heads[dependents])
        groups = [levels.leaves, *(level.nodes for level in levels.levels)]
        own = rows(words @ self.word.T + self.bias, np.concatenate(groups))
        parts = iter(own.split(list(map(len, groups))))
        matrices = self.relations.split(words.shape[1])

        def combine(level: Level, below: Tensor) -> Tensor:
            kinds, sizes = np.unique(relations[dependents[level.edges]], return_counts=True)
            runs = zip(kinds, below.split(sizes.tolist()), strict=True)
            sent = torch.cat([nn.functional.linear(run, matrices[kind]) for kind, run in runs])
            owners = torch.as_tensor(level.owners, device=below.device)
            return _activation(next(parts).index_add(0, owners, sent.to(own.dtype)))

        return levels.compose(_activation(next(parts)), combine)


def ranking_loss(scores: Tensor, answers: Tensor) -> Tensor:
    """WARP (Weston and others, 2011) for each node, from its `scores [n, answers]`, `x[z] . h`.

    With the right answer c, a wrong answer z costs `max(0, 1 - x[c] . h + x[z] . h)`. If r of them
    cost anything, the loss is their mean cost times `1 + 1/2 + ... + 1/r`. The paper estimates r by
    drawing wrong answers until one has a cost; this is what that estimate stands for, exactly.
    """
    right = answers[:, None]
    costs = (scores - (scores.gather(1, right) - 1)).scatter(1, right, 0).relu()
    counts = torch.arange(1, scores.shape[1] + 1, device=scores.device, dtype=scores.dtype)
    weights = counts.reciprocal().cumsum(0) / counts
    return costs.sum(1) * weights[(costs.detach().count_nonzero(1) - 1).clamp(min=0)]
