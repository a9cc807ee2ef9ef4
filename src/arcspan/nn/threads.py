"""Setting PyTorch's process-wide thread count for a block, and restoring it afterwards."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_lock = threading.Lock()
_open: list[tuple[int, int]] = []  # for each open block, its thread and the count to go back to


@contextmanager
def torch_threads(count: int | None) -> Iterator[None]:
    """Compute on `count` threads within the block; `None` leaves the count as it is."""
    if count is None:
        yield
        return
    thread = threading.get_ident()
    with _lock:
        before = torch.get_num_threads()
        # A new thread starts from the count that was set last, which may be another block's.
        if _open and all(owner != thread for owner, _ in _open):
            before = _open[0][1]
        _open.append((thread, before))
        torch.set_num_threads(count)
    try:
        yield
    finally:
        with _lock:
            del _open[max(at for at, (owner, _) in enumerate(_open) if owner == thread)]
            torch.set_num_threads(before)
