"""Text for SVG: escaping it, and estimating its width without opening a font."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from arcspan.drawing.cells import neutralise

FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"  # the three have the same widths
MOST_CHARACTERS = 200
_SLACK = 1.06  # a margin for viewers that have none of these fonts
_BOLD = 1.1
_NONCHARACTERS = {0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"}
_XML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}) | _NONCHARACTERS
# Widths in ems, rounded up.
_EMS = {
    character: ems
    for ems, characters in {
        0.25: "ijl'’‘",
        0.3: " !,./:;I[\\]ft|ı",
        0.36: '"()-`r{}“”',
        0.5: "*Jcksvxyz^",
        0.56: "#$0123456789?L_abdeghnopqu",
        0.67: "&+<=>ABEFKPSTVXYZ~",
        0.78: "CDGHNOQRUw",
        0.9: "%Mmæжмфшщыюωφψ",
        1.05: "@W—…œÆŒЖШЩЮЉЊљњ",
        3.0: "⸺⸻ﷺﷻ﷼",
        12.0: "﷽",
    }.items()
    for character in characters
}
# The widths of other characters, by the code point at which their blocks end.
_BLOCK_EMS = (
    (0x058F, 0.66),  # Latin, Greek, Cyrillic, Armenian
    (0x05FF, 0.7),  # Hebrew
    (0x0B7F, 0.85),  # Arabic, northern Indic scripts
    (0x0DFF, 1.2),  # southern Indic scripts
    (0x0FFF, 0.75),  # Thai, Lao, Tibetan
    (0x2E7F, 1.25),  # symbols, some of them emoji
    (0xFFFF, 1.0),  # Chinese, Japanese, Korean
    (0x11FFF, 1.3),
    (0x1254F, 3.0),  # cuneiform
    (0x10FFFF, 1.3),  # emoji
)


def escape(text: str) -> str:
    """Text for an element or an attribute. Characters that XML forbids become Python escapes."""
    return neutralise(text).translate(_XML)


def shorten(text: str, most: int = MOST_CHARACTERS) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def broken(text: str, size: float, bold: bool, width: float) -> list[str]:
    """The text as lines of at most that width, unless a single word is wider."""
    first, *others = text.split(" ")
    lines = [first]
    for word in others:
        longer = f"{lines[-1]} {word}"
        if len(longer) <= MOST_CHARACTERS and text_width(longer, size, bold) <= width:
            lines[-1] = longer
        else:
            lines.append(word)
    return lines


def text_width(text: str, size: float, bold: bool = False) -> float:
    """An upper bound on the width of the shortened text, in the units of `size`."""
    return _text_ems(shorten(text)) * size * _SLACK * (_BOLD if bold else 1)


@lru_cache(maxsize=8192)
def _text_ems(text: str) -> float:
    shown = neutralise(text).translate(_NONCHARACTERS)
    return sum(map(_character_ems, unicodedata.normalize("NFC", shown)))


def _character_ems(character: str) -> float:
    if known := _EMS.get(character) or _EMS.get(unicodedata.normalize("NFD", character)[0]):
        return known
    category = unicodedata.category(character)
    if character == "\ufe0f":  # it turns a narrow symbol into an emoji
        return 0.75
    if category in ("Mn", "Me", "Cf"):
        return 0.0
    ems = next(ems for end, ems in _BLOCK_EMS if ord(character) <= end)
    return max(ems, 0.82) if category == "Lu" else ems


def is_right_to_left(words: Iterable[str]) -> bool:
    """Whether right-to-left letters outnumber left-to-right ones."""
    text = "".join(words)
    if text.isascii():
        return False
    classes = list(map(unicodedata.bidirectional, text))
    return classes.count("R") + classes.count("AL") > classes.count("L")
