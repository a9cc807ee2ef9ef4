"""Enhanced Universal Dependencies, by rules over the basic tree."""

from arcspan.enhanced.rules import enhance

__all__ = ["enhance"]
