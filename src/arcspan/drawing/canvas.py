"""SVG that any converter understands: paths, rectangles and text, with no ids, CSS or markers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import ceil, inf
from typing import NamedTuple

from arcspan.drawing.lettering import FONTS, broken, escape, is_right_to_left, shorten, text_width

MARGIN = 10
WORD_SIZE, TAG_SIZE = 15, 11
CAPTION_SIZE, CAPTION_ROW = 12, 17
INK, GREY, HIGHLIGHT, BAND = "#1a1a1a", "#595959", "#ffe58a", "#eef1f5"


class Pen(NamedTuple):
    """The style of a line or a text. So that nothing relies on colour, a difference is bold too.

    An `unsure` pen makes italic text and dotted lines.
    """

    colour: str = INK
    bold: bool = False
    dashed: bool = False
    unsure: bool = False


PLAIN, FAINT = Pen(), Pen(GREY)
WRONG, GOLD = Pen("#c62814", bold=True), Pen("#0b5cad", bold=True)
ENHANCED = Pen("#0a7040", bold=True)
UNCOMPARED = Pen("#737373", unsure=True)


class Figure(NamedTuple):
    """SVG elements, with the size of their bounding box."""

    width: int
    height: int
    body: str

    def lowered(self, top: int, left: int = 0) -> str:
        return f'<g transform="translate({left} {top})">\n{self.body}</g>\n'

    def svg(self, description: str) -> str:
        return f"{svg_opening(self.width, self.height, description)}{self.body}</svg>\n"


def svg_opening(width: int, height: int, description: str) -> str:
    """The opening tag and a white background, which keeps the picture readable on a dark page."""
    size = f'width="{width}" height="{height}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}" '
        f'role="img" aria-label="{escape(shorten(description))}" font-family="{FONTS}" '
        f'text-anchor="middle" direction="ltr">\n<rect {size} rx="4" fill="#fff"/>\n'
    )


def stack(figures: Iterable[Figure]) -> Figure:
    """The figures one below the other."""
    width, height, parts = 2 * MARGIN, 0, []
    for figure in figures:
        parts.append(figure.lowered(height) if height else figure.body)
        width, height = max(width, figure.width), height + figure.height
    return Figure(width, max(height, 2 * MARGIN), "".join(parts))


def caption(text: str, pen: Pen = FAINT, width: float | None = None) -> Figure:
    """Text from the left margin, broken at spaces into lines that fit a figure of that width."""
    lines = broken(text, CAPTION_SIZE, pen.bold, inf if width is None else width - 2 * MARGIN)
    widest = max(text_width(line, CAPTION_SIZE, pen.bold) for line in lines)
    canvas = Canvas(widest, 4 + CAPTION_ROW * (len(lines) - 1))
    for row, line in enumerate(lines):
        canvas.text(0, 10 + CAPTION_ROW * row, line, CAPTION_SIZE, pen, "start")
    return canvas.figure()


class Canvas:
    """Collects one figure. A mirrored canvas measures x from the right."""

    def __init__(self, width: float, height: float, mirrored: bool = False) -> None:
        self._width, self._height, self._mirrored = width, height, mirrored
        self._parts: list[str] = []

    def figure(self) -> Figure:
        width, height = (ceil(size) + 2 * MARGIN for size in (self._width, self._height))
        return Figure(width, height, "".join(self._parts))

    def _x(self, x: float) -> str:
        return _number(MARGIN + (self._width - x if self._mirrored else x))

    def point(self, x: float, y: float) -> str:
        """A point's coordinates, as they are written in a path."""
        return f"{self._x(x)} {_number(MARGIN + y)}"

    @contextmanager
    def group(self, tip: Iterable[str | None], **data: object) -> Iterator[None]:
        """Put what the block draws in a group, with a tool tip and `data-` attributes."""
        attributes = "".join(
            f' data-{name}="{escape(str(value))}"'
            for name, value in data.items()
            if value is not None and value != ""
        )
        lines = "&#10;".join(escape(shorten(line)) for line in tip if line)
        self._parts.append(f"<g{attributes}><title>{lines}</title>")
        yield
        self._parts.append("</g>\n")

    def text(
        self, x: float, baseline: float, text: str, size: int, pen: Pen = PLAIN, anchor: str = ""
    ) -> None:
        """Text centred on x, or with its "start" or its "end" there."""
        if not text:
            return
        style = ' font-weight="bold"' * pen.bold + ' font-style="italic"' * pen.unsure
        if anchor:
            style += f' text-anchor="{anchor}"'
        elif is_right_to_left([text]):
            style += ' direction="rtl"'
        self._parts.append(
            f'<text x="{self._x(x)}" y="{_number(MARGIN + baseline)}" font-size="{size}" '
            f'fill="{pen.colour}"{style}>{escape(shorten(text))}</text>'
        )

    def patch(
        self, x: float, top: float, width: float, height: float, colour: str, dashed: bool = False
    ) -> None:
        """A coloured background, centred on x. Its outline still shows in black and white."""
        left = self._x(x + width / 2 if self._mirrored else x - width / 2)
        outline = 'stroke-width="1" stroke-dasharray="4 3"' if dashed else 'stroke-width="0.6"'
        self._parts.append(
            f'<rect x="{left}" y="{_number(MARGIN + top)}" width="{_number(width)}" '
            f'height="{_number(height)}" rx="3" fill="{escape(colour)}" stroke="{GREY}" '
            f"{outline}/>"
        )

    def line(self, path: str, pen: Pen = PLAIN) -> None:
        style = ' stroke-width="2"' * pen.bold
        if pen.dashed or pen.unsure:
            style += f' stroke-dasharray="{"4 3" if pen.dashed else "1 2"}"'
        self._parts.append(f'<path d="{path}" fill="none" stroke="{pen.colour}"{style}/>')

    def arrowhead(self, x: float, tip: float, base: float, pen: Pen) -> None:
        corners = self.point(x, tip), self.point(x - 3, base), self.point(x + 3, base)
        self._parts.append(f'<path d="M{"L".join(corners)}Z" fill="{pen.colour}"/>')


def _number(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")
