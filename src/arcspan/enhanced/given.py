"""Enhancing trees that come from a user, and so may be missing or faulty."""

from __future__ import annotations

from arcspan.document import DataError, Sentence
from arcspan.enhanced.graph import enhance
from arcspan.formats.validation import tree_faults


def enhance_given(sentence: Sentence, source: str | None) -> None:
    """As `enhance`, but refuse a sentence that has no whole tree."""
    for parse in sentence, *sentence.alternatives:
        if None in parse.columns.head:
            word = parse.columns.head.index(None) + 1
            cause = f"word {word} has no head, and only a whole dependency tree can be enhanced"
            raise DataError(f"{cause}; parse the sentence first", source, parse.line)
        if faults := tree_faults(parse, source):
            raise DataError(f"cannot enhance the tree: {faults[0].cause}", source, faults[0].line)
    enhance(sentence)
