"""PyTorch's devices, and short messages for one that cannot be used."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from arcspan.document import ArcspanError, UsageError


def check_device(device: str) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):  # they repeat the error, at length
            torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0]
        raise UsageError(f"cannot use the device {device}: {cause}") from None


@contextmanager
def using(device: str | torch.device) -> Iterator[None]:
    """Report a device that runs out of memory within the block."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise ArcspanError(f"the device {device} is out of memory") from None
