"""Text for a terminal: its width in cells, and the escaping of control characters."""

from __future__ import annotations

import re

# Control characters, line separators, direction overrides and lone surrogates.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def neutralise(text: str) -> str:
    """Replace characters that move the cursor or reorder the line by their Python escapes."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def width(text: str) -> int:
    """The cells that neutralised text takes: 2 for a wide character, 0 for a combining mark."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def pad(text: str, cells: int) -> str:
    return text + " " * (cells - width(text))


def fit(text: str, cells: int) -> str:
    """Neutralise text, and end it with an ellipsis if it would take more than `cells`."""
    shown = neutralise(text[: cells * 4])
    if len(text) <= cells * 4 and width(shown) <= cells:
        return shown
    while shown and width(shown) >= cells:
        shown = shown[:-1]
    return shown + "…"
