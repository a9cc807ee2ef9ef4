"""The enhanced graph for code that only reads a sentence."""

from __future__ import annotations

from dataclasses import replace

from arcspan.document import Sentence
from arcspan.enhanced.given import enhance_given
from arcspan.enhanced.graph import enhance


def with_graph(sentence: Sentence, source: str | None) -> Sentence:
    """The sentence if it has DEPS, and otherwise a copy in which the rules have filled it.

    A sentence without any head is returned as it is, and a faulty tree is refused.
    """
    columns = sentence.columns
    if any(columns.deps) or columns.head.count(None) == len(sentence):
        return sentence
    copy = replace(sentence, columns=columns.copy(), alternatives=[])
    enhance(copy)
    if not any(copy.columns.deps):
        enhance_given(copy, source)  # names the fault
    return copy
