"""The errors that arcspan raises on purpose. Each has one message that a user can act on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Self, TypeVar

T = TypeVar("T")


class ArcspanError(Exception):
    """Base class of every error that bad input, a bad model or bad usage causes."""


class DataError(ArcspanError):
    """A fault in the user's data, with its place where that is known.

    `cause` is the `problem` and then the `remedy`: a clause that names an option of the command
    line. A caller that lacks the option can word its own.
    """

    def __init__(
        self, problem: str, source: str | None = None, line: int | None = None, remedy: str = ""
    ) -> None:
        super().__init__(problem, source, line, remedy)
        self.problem = problem
        self.source = source
        self.line = line
        self.remedy = remedy

    @property
    def cause(self) -> str:
        return self.problem + self.remedy

    def at(self, source: str | None, line: int | None = None) -> Self:
        """The same fault, of the same class, at this place."""
        return type(self)(self.problem, source, line, self.remedy)

    def __str__(self) -> str:
        place = [self.source] if self.source else []
        if self.line is not None:
            place.append(f"line {self.line}")
        return f"{', '.join(place)}: {self.cause}" if place else self.cause


class ModelError(ArcspanError):
    """A model that is missing, damaged, too new, or unable to do what was asked."""


class UsageError(ArcspanError):
    """Arguments or configuration that make no sense, whatever the data."""


def listing(values: Sequence[str], most: int) -> str:
    """The first values between commas, and how many more there are."""
    return ", ".join(values[:most]) + f" and {len(values) - most} more" * (len(values) > most)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def excerpt(text: str) -> str:
    """The start of a piece of input, quoted for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def strictly(items: Iterable[T | DataError]) -> Iterator[T]:
    """The items of a scanner that yields its faults too. The first fault is raised."""
    for item in items:
        if isinstance(item, DataError):
            raise item
        yield item
