"""A pause in Python's search for reference cycles."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For a bounded piece of work that makes many objects, which would be searched again and again.

    Of threads that overlap, the first to pause the collector resumes it, so it is never starved.
    """
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()
