"""How the C library hands out memory."""

from __future__ import annotations

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # the numbers of two of glibc's options


def reuse_large_blocks() -> None:
    """Keep freed memory for the rest of the process's life, where the C library is glibc.

    It otherwise returns each large block to the system, and the page faults of taking the same
    blocks again at every update are up to a third of the time of training.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_MAX, 0)
        mallopt(_TRIM_THRESHOLD, 2**31 - 1)
