"""The options that readers and writers share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class WriteOptions:
    """What to add or leave out, a drawing's width, and whether a terminal shows it."""

    confidence: bool = False
    offsets: bool = False
    width: int = 100
    terminal: bool = False
    enhanced: bool = False  # whether a drawing lists the enhanced graph
    spaces: bool = False
    without: frozenset[str] = frozenset()


class ReadOptions(NamedTuple):
    """How a file is made into documents."""

    text_field: str = "text"
    id_prefix: str = ""  # precedes the number of a record that has no id
    shrink: int = 1  # divides the size of a long document's parts
