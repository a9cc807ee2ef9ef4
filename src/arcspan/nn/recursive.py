"""The recursive network of Socher, Manning and Ng (2010), for any two vectors of one size:

    p = tanh(W [c1; c2] + b + context)     the parent of two children
    s = w . p                              how good it is to join them
    y = softmax(L p + l)                   the parent's category

`context` is the product of W's other columns with what lies around the children. The caller
computes it, since many parents share it.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn


class Composer(nn.Module):
    """With no `categories` there is no classifier."""

    def __init__(self, size: int, categories: int = 0) -> None:
        super().__init__()
        self.size = size
        self.join = nn.Linear(2 * size, size)
        self.scorer = nn.Parameter(torch.randn(size) / size**0.5)
        self.classifier = nn.Linear(size, categories) if categories else None

    def forward(self, pairs: Tensor, context: Tensor | None = None) -> Tensor:
        """Parents `[n, size]`, from children `[n, 2, size]` or `[2n, size]` and `[n, size]`."""
        joined = self.join(pairs.reshape(-1, 2 * self.size))
        return (joined if context is None else joined + context).tanh().to(pairs.dtype)

    def score(self, parents: Tensor) -> Tensor:
        """`[n]`, in float32 or better even under autocast, since trees differ by small sums."""
        return (parents * self.scorer).sum(-1)

    def classify(self, vectors: Tensor) -> Tensor:
        """Logits `[n, categories]`."""
        if self.classifier is None:
            raise TypeError("this composer has no classifier")
        return self.classifier(vectors)
