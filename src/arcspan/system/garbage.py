"""When Python searches for reference cycles. Parses hold none, but consist of many objects."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

_MOST_NEW_OBJECTS = 300_000  # several times what the parses of one unit of work hold
_STEPS_BETWEEN_COLLECTIONS = 50
_LARGE_BLOCK_BYTES = 30 << 20  # glibc adapts to blocks of up to 32 MiB


@contextmanager
def collector_paused() -> Iterator[None]:
    """For a bounded piece of work that makes many objects, which would be searched again and again.

    Only a thread that finds it running pauses it, and then resumes it, so it is never left off.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def rare_collections() -> Iterator[Callable[[], None]]:
    """For a command, which owns its process: collect only every so many steps.

    Yields the function to call after each step.
    """
    thresholds, steps = gc.get_threshold(), count(1)

    def step() -> None:
        if next(steps) % _STEPS_BETWEEN_COLLECTIONS == 0:
            gc.collect()

    # Once glibc has freed a block this large, it keeps that much free memory for the next step,
    # which then has no page faults. The block itself is never touched.
    bytes(_LARGE_BLOCK_BYTES)
    gc.freeze()
    gc.set_threshold(_MOST_NEW_OBJECTS)
    try:
        yield step
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
