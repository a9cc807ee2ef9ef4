"""Enhanced Universal Dependencies, by rules over the basic tree."""

from arcspan.enhanced.graph import enhance

__all__ = ["enhance"]
