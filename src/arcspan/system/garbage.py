"""Garbage collection in a process that arcspan owns. The library leaves a user's settings alone."""

from __future__ import annotations

import atexit
import gc

# Python's default is 700 or 2,000. Parses hold no cycles, so scanning them often finds nothing.
# A unit of work allocates about this many objects, so what cycles there are still go soon.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def collect_rarely() -> None:
    """Collect less often, and not at exit, where it takes a tenth of a short run."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
