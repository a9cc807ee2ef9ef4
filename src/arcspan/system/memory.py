"""Settings for a process that does nothing but train. They hold for the rest of its life."""

from __future__ import annotations

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # the numbers of two of glibc's options


def limit_kernel_caches() -> None:
    """Bound the code that PyTorch keeps for each shape of batch. Call it before the first product.

    Batches seldom have the same shape twice, and the default of 1,024 shapes takes gigabytes.
    """
    for name in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")


def reuse_large_blocks() -> None:
    """Keep freed memory, where the C library is glibc.

    It otherwise returns each large block to the system, and the page faults of taking the same
    blocks again at every update are up to a third of the time of training.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_MAX, 0)
        mallopt(_TRIM_THRESHOLD, 2**31 - 1)
