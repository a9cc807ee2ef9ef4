"""The enhanced graph for code that only reads a sentence."""

from __future__ import annotations

from dataclasses import replace

from arcspan.document import Sentence
from arcspan.enhanced import enhance


def with_graph(sentence: Sentence) -> Sentence:
    """The sentence if it has DEPS, and otherwise a copy in which the rules have filled it."""
    if not any(sentence.columns.deps):
        enhance(sentence := replace(sentence, columns=sentence.columns.copy()))
    return sentence
