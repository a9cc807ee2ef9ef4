"""Where the words and arcs of a diagram go, so that no label touches a line or another label.

An arc rises from a port (its point of attachment) above one word, runs along its level, and comes
down to a port above the other. Arcs that pass over the same gap have different levels. A label
stands on a stretch of its arc that no taller arc crosses, and the words move apart until it fits.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

PORT_STEP = 7
WORD_GAP = 14
LABEL_ROOM = 12

Anchor = tuple[int, float]  # a word, counted from 0, and a distance from its centre


@dataclass(slots=True)
class Arc:
    """`head` is None for a root, whose arrow comes straight down. Levels count from 1."""

    dependent: int
    head: int | None
    label_width: float
    level: int = 0
    ports: dict[int, float] = field(default_factory=dict)
    label_between: tuple[Anchor, Anchor] = ((0, 0), (0, 0))

    @property
    def ends(self) -> tuple[int, int]:
        other = self.dependent if self.head is None else self.head
        return min(self.dependent, other), max(self.dependent, other)


def lay_out(widths: Sequence[float], sides: Iterable[Sequence[Arc]]) -> tuple[list[float], float]:
    """Route the arcs on each side of the words; return the words' centres and the whole width."""
    halves = [width / 2 for width in widths]
    stretches: list[list[Arc]] = [[] for _ in widths]
    for arcs in sides:
        _set_levels(arcs, len(widths))
        reaches, peaks = _set_ports(arcs, len(widths))
        halves = [max(half, reach) for half, reach in zip(halves, reaches, strict=True)]
        for arc in arcs:
            if arc.head is None:
                word, port = arc.dependent, arc.ports[arc.dependent]
                arc.label_between = (word, port), (word, port)
                halves[word] = max(halves[word], abs(port) + arc.label_width / 2)
            else:
                arc.label_between = _clear_stretch(arc, reaches, peaks)
                stretches[arc.label_between[1][0]].append(arc)
    centres: list[float] = []
    edge = 0.0
    for half, ending in zip(halves, stretches, strict=True):
        centre = edge + half
        for arc in ending:
            (word, left), (_, right) = arc.label_between
            centre = max(centre, centres[word] + left + arc.label_width + LABEL_ROOM - right)
        centres.append(centre)
        edge = centre + half + WORD_GAP
    return centres, max(edge - WORD_GAP, 0)


def _set_levels(arcs: Sequence[Arc], count: int) -> None:
    """Short arcs lie lowest, and a root's arrow starts above its neighbours."""
    taken = [0] * (count + 1)  # the top level over the gap before each word
    for arc in sorted(arcs, key=lambda arc: (arc.head is None, arc.ends[1] - arc.ends[0])):
        left, right = arc.ends
        if arc.head is None:
            arc.level = max(taken[left : left + 2]) + 1
        else:
            arc.level = max(taken[left + 1 : right + 1]) + 1
            taken[left + 1 : right + 1] = [arc.level] * (right - left)


def _set_ports(arcs: Sequence[Arc], count: int) -> tuple[list[float], list[int]]:
    """Order each word's ports with the tallest in the middle, so that its arcs do not cross.

    Returns how far each word's ports reach from its centre, and the level of its tallest.
    """
    meeting: list[list[tuple[int, int, Arc]]] = [[] for _ in range(count)]
    for arc in arcs:
        left, right = arc.ends
        if arc.head is None:
            meeting[left].append((0, 0, arc))
        else:
            meeting[right].append((-1, arc.level, arc))
            meeting[left].append((1, -arc.level, arc))
    reaches, peaks = [], []
    for word, ports in enumerate(meeting):
        reach = max(len(ports) - 1, 0) * PORT_STEP / 2
        for place, (_, _, arc) in enumerate(sorted(ports, key=lambda port: port[:2])):
            arc.ports[word] = place * PORT_STEP - reach
        reaches.append(reach)
        peaks.append(max((arc.level for _, _, arc in ports), default=0))
    return reaches, peaks


def _clear_stretch(
    arc: Arc, reaches: Sequence[float], peaks: Sequence[int]
) -> tuple[Anchor, Anchor]:
    """The longest part of an arc that no other rises through."""
    left, right = arc.ends
    stops = [left, right]
    if max(peaks[left + 1 : right], default=0) > arc.level:
        stops[1:1] = [word for word in range(left + 1, right) if peaks[word] > arc.level]
    start, end = max(pairwise(stops), key=lambda pair: pair[1] - pair[0])
    return (start, arc.ports.get(start, reaches[start])), (end, arc.ports.get(end, -reaches[end]))
