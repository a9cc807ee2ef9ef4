"""From ragged arrays to padded tensors on a device."""

from __future__ import annotations

import numpy as np
import torch

from arcspan.kernels.arrays import Array, Ints

IGNORED = -1  # the target of padding, and of a word that lacks this annotation


class Padding:
    """The shape of one batch: `[sequences, longest]`, filled from the left."""

    def __init__(self, offsets: Ints, device: torch.device) -> None:
        self.offsets = offsets
        self.device = device
        self.lengths = np.diff(offsets)
        self.filled = np.arange(self.lengths.max()) < self.lengths[:, None]
        self.mask = self.tensor(self.filled)

    def tensor(self, values: Array) -> torch.Tensor:
        return torch.from_numpy(values).to(self.device, non_blocking=True)

    def __call__(self, values: Array, fill: int = IGNORED) -> torch.Tensor:
        """Pad integers `[items, ...]` to `[sequences, longest, ...]`."""
        padded = np.full(self.filled.shape + values.shape[1:], fill, np.int64)
        padded[self.filled] = values
        return self.tensor(padded)
