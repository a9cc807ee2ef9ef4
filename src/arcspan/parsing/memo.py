"""A bounded cache of work on spellings, which lasts from one batch to the next."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

_SIZE, _LONGEST = 32768, 40  # entries, and characters in the spelling of one


class Memo(dict[K, V]):
    """`memo[key]` is `compute(key)`. A key is a spelling, or a tuple that starts with one.

    A hit costs only a dictionary's look-up, a third of what `lru_cache` takes. A full memo starts
    again: the common words are back within a few sentences. Threads can share it.
    """

    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute = compute

    def __missing__(self, key: K) -> V:
        value = self._compute(key)
        if len(key[0] if isinstance(key, tuple) else key) <= _LONGEST:  # type: ignore[arg-type]
            if len(self) >= _SIZE:
                self.clear()
            self[key] = value
        return value
