"""The errors that arcspan raises on purpose. Each carries one message that a user can act on."""

from __future__ import annotations

from typing import Self


class ArcspanError(Exception):
    """Base class of every error that bad input, a bad model or bad usage causes."""


class DataError(ArcspanError):
    """A fault in the user's data, with its place where that is known."""

    def __init__(self, cause: str, source: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, source, line)
        self.cause = cause
        self.source = source
        self.line = line

    def at(self, source: str | None, line: int | None = None) -> Self:
        """The same fault, of the same class, at this place."""
        return type(self)(self.cause, source, line)

    def __str__(self) -> str:
        place = [self.source] if self.source else []
        if self.line is not None:
            place.append(f"line {self.line}")
        return f"{', '.join(place)}: {self.cause}" if place else self.cause


class ModelError(ArcspanError):
    """A model that is missing, damaged, too new, or unable to do what was asked."""


class UsageError(ArcspanError):
    """Arguments or configuration that make no sense, whatever the data."""
