"""Dropout that draws one random byte for each value.

On a CPU, PyTorch's own dropout takes a third of the time of a training step.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """On a CPU the probability is rounded down to 256ths."""

    def forward(self, values: Tensor) -> Tensor:
        dropped = int(256 * self.p)
        if not self.training or not dropped or values.device.type != "cpu":
            return super().forward(values)
        size = values.numel()
        bits = values.new_empty(size // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        kept = bits.view(torch.uint8)[:size].view_as(values).to(values.dtype).ge_(dropped)
        return values * kept.mul_(256 / (256 - dropped))
