"""Muon (Jordan and others, 2024): momentum made orthogonal, for the matrices of hidden layers.

Updates are scaled to the usual size of Adam's (Liu and others, 2025), so one learning rate serves
both. Adam's first steps are up to five times that size, so a very short run needs a higher rate.
PyTorch's own Muon is always in bfloat16, which most CPUs emulate slowly, and takes only matrices.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from arcspan.training.row_updates import RowAdamW

_MOMENTUM = 0.95
_ADAM_SIZE = 0.2  # the usual root mean square of an update of Adam's, before the learning rate
_QUINTIC = (3.4445, -4.775, 2.0315)
_STEPS = 5
_OBLONG = 2  # the ratio of the sides from which it is cheaper to iterate on the Gram matrix


def _factor(gram: Tensor) -> Tensor:
    linear, cubic, quintic = _QUINTIC
    factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
    factor.diagonal().add_(linear)
    return factor


def orthogonalise(matrix: Tensor, mixed: bool = False) -> Tensor:
    """The matrix with its singular values brought near 1, by five Newton-Schulz steps."""
    tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if tall else matrix) / (matrix.norm() + 1e-12)
    if mixed:  # too coarse for the shorter way below, which squares the singular values
        wide = wide.to(torch.bfloat16, memory_format=torch.contiguous_format)
    if mixed or wide.shape[1] < _OBLONG * wide.shape[0]:
        for _ in range(_STEPS):
            wide = _factor(wide @ wide.T) @ wide
    else:  # the same steps, with the long side in only the first product and the last
        gram = wide @ wide.T
        product = factor = _factor(gram)
        for _ in range(_STEPS - 1):
            gram = factor @ gram @ factor
            factor = _factor(gram)
            product = factor @ product
        wide = product @ wide
    return wide.T if tall else wide


class Muon(RowAdamW):
    """Muon for the groups marked `hidden`, and AdamW for the others."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        groups = self.param_groups
        for group in (group for group in groups if group["hidden"]):
            for matrix in (matrix for matrix in group["params"] if matrix.grad is not None):
                state = self.state[matrix]
                if not state:
                    state.update(step=torch.zeros(()), momentum=torch.zeros_like(matrix))
                state["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
                ahead = matrix.grad.lerp(state["momentum"], _MOMENTUM)
                update = orthogonalise(ahead, group.get("mixed", False))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.add_(update, alpha=-group["lr"] * _ADAM_SIZE * max(matrix.shape) ** 0.5)
                matrix.grad = None  # AdamW passes over it
        super().step()
