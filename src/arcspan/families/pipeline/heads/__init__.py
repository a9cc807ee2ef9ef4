"""The pipeline's outputs, one module each. See docs/development/adding-an-output.md."""

from __future__ import annotations

from typing import Any

from arcspan.families.pipeline.heads.arcs import ArcHead
from arcspan.families.pipeline.heads.base import Head, Labels
from arcspan.families.pipeline.heads.entities import EntityHead
from arcspan.families.pipeline.heads.lemmas import LemmaHead
from arcspan.families.pipeline.heads.sentence_ends import SentenceEndHead
from arcspan.families.pipeline.heads.spans import SpanHead
from arcspan.families.pipeline.heads.tags import FeatsHead, UposHead, XposHead

# A new head goes last. Layers are created in this order, which checkpoints and seeded runs rely
# on, and a head can read the columns that earlier ones have filled.
HEADS: dict[str, type[Head[Any]]] = {
    head.name: head
    for head in (
        *(UposHead, XposHead, FeatsHead, LemmaHead, SentenceEndHead),
        *(ArcHead, SpanHead, EntityHead),
    )
}


def heads_for(labels: Labels) -> list[type[Head[Any]]]:
    """The heads of a model that has these labels."""
    return [head for name, head in HEADS.items() if name in labels or not head.optional]
