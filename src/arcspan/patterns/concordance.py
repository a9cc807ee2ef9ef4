"""A concordance: the matches one below the other, each in its context (KWIC)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import accumulate, takewhile

import regex

from arcspan.drawing.cells import neutralise, width
from arcspan.patterns.matches import Match
from arcspan.patterns.reports import MATCH_STYLE, PLACE_STYLE, in_context, place, styled

_GAP = "  "  # around the match; within the text, white space is single spaces
_CLUSTER = regex.compile(r"\X")
_CHARACTERS_PER_CELL = 8  # bounds the work on a very long word


def concordance(
    matches: Iterable[Match], cells: int, *, files: bool, colour: bool
) -> Iterator[str]:
    """Each line has `cells` of left context, as many of match and right context, and the place.

    The place comes last because its width varies, so no line has to wait for another.
    """
    for match in matches:
        before, own, after = in_context(match.sentence, *match.span)
        before, own = _cut(before, cells, keep_end=True), _cut(own, cells)
        room = cells - width(own)
        after = _cut(after, room) if room else ""
        left, right = " " * (cells - width(before)), " " * (room - width(after))
        yield (
            f"{left}{before}{_GAP}{styled(own, MATCH_STYLE, colour)}{_GAP}{after}{right}{_GAP}"
            f"{styled(place(match, files), PLACE_STYLE, colour)}\n"
        )


def _cut(text: str, cells: int, *, keep_end: bool = False) -> str:
    """The text on one line of at most `cells`. An ellipsis replaces whole grapheme clusters."""
    text = " ".join(text.split())
    most, step = cells * _CHARACTERS_PER_CELL, -1 if keep_end else 1
    shown = neutralise(text[-most:] if keep_end else text[:most])
    if len(text) <= most and width(shown) <= cells:
        return shown
    if shown.isascii():
        kept = shown[::step][: cells - 1][::step]
    else:
        clusters = _CLUSTER.findall(shown)[::step]
        fitting = takewhile(lambda used: used < cells, accumulate(map(width, clusters)))
        kept = "".join(clusters[: len(list(fitting))][::step])
    return f"…{kept}" if keep_end else f"{kept}…"
