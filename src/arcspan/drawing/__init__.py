"""Drawing sentences and their trees, in a terminal and as SVG."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from arcspan.drawing.cells import neutralise
from arcspan.drawing.terminal import draw_sentence

if TYPE_CHECKING:
    from arcspan.drawing.pictures import (
        constituency_svg,
        dependency_svg,
        notebook_html,
        sentence_svg,
    )

__all__ = [
    "constituency_svg",
    "dependency_svg",
    "draw_sentence",
    "neutralise",
    "notebook_html",
    "sentence_svg",
]


def __getattr__(name: str) -> Any:
    """The SVG code is imported at first use, since every command loads this package."""
    if name not in __all__:
        raise AttributeError(f"module 'arcspan.drawing' has no attribute {name!r}")
    return getattr(import_module("arcspan.drawing.pictures"), name)
