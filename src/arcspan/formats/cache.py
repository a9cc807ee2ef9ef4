"""A cache of bounded size."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class BoundedCache(dict[str, T]):
    """The results of `convert`, by argument. Equal values of a big file then share one object."""

    MOST_ENTRIES = 100_000
    LONGEST_KEY = 120

    def __init__(self, convert: Callable[[str], T]) -> None:
        self._convert = convert

    def __missing__(self, key: str) -> T:
        value = self._convert(key)
        if len(key) <= self.LONGEST_KEY:
            if len(self) >= self.MOST_ENTRIES:
                self.clear()
            self[key] = value
        return value
