"""Batches spread over threads, which the compiled kernels allow by releasing the GIL."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from arcspan.system.quotas import core_quota

T = TypeVar("T")
R = TypeVar("R")
MAX_THREADS = 4  # by default; with more, the Python code between the kernels limits the speed


def in_threads(work: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """Like `map`: the results are in the order of the items."""
    if threads > 1 and len(items) > 1:
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, items))
    return list(map(work, items))


def usable_cores() -> int:
    """The cores that this process may use, which can be fewer than the machine has."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, core_quota()))


def default_threads() -> int:
    return min(usable_cores(), MAX_THREADS)
