"""The form in which bracketed trees are trained on and scored."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import accumulate

from arcspan.document.sentence import Columns, Sentence
from arcspan.document.tree import Brackets

ROOT = "ROOT"
WRAPPERS = frozenset({"", ROOT, "TOP", "S1", "VROOT"})
NOT_WORDS = frozenset({"-NONE-", "CODE", "SU"})
_FUNCTION_TAGS = re.compile(r"(?<=.)[-=].*")
_HAS_FUNCTION_TAGS = re.compile(r"^[^-\n][^-=\n]*[-=]", re.MULTILINE)


def base_label(label: str) -> str:
    """A label without function tags and indices: NP-SBJ-1 is NP, but -LRB- stays whole."""
    return label if label.startswith("-") else _FUNCTION_TAGS.sub("", label)


def _is_normal(tree: Brackets) -> bool:
    """A quick test that passes what the parser makes, which is written far more often than read."""
    labels, tags = tree.labels, set(tree.tags)
    return (
        labels[:1] == [ROOT]
        and all(labels)
        and WRAPPERS.isdisjoint(labels[1:2])
        and NOT_WORDS.isdisjoint(tags)
        and not _HAS_FUNCTION_TAGS.search("\n".join(filter(None, tags.union(labels))))
    )


def normalise(sentence: Sentence) -> Sentence:
    """Drop traces, markup leaves, emptied nodes and function tags, and put one ROOT on top.

    The result may have no words. A sentence that needs no change may be returned itself.
    """
    old = sentence.brackets
    if old is None or _is_normal(old):
        return sentence
    kept = [tag not in NOT_WORDS for tag in old.tags]
    position = list(accumulate(kept, initial=0))
    tags = [tag and base_label(tag) for tag, keep in zip(old.tags, kept, strict=True) if keep]
    new = Brackets([ROOT], [0], [len(tags)], tags)
    confidences = [1.0]
    for index, label in enumerate(old.labels):
        start, end = position[old.starts[index]], position[old.ends[index]]
        wraps = label in WRAPPERS and len(new.labels) == 1 and end - start == len(tags)
        if start < end and label and not wraps:
            new.labels.append(base_label(label))
            new.starts.append(start)
            new.ends.append(end)
            confidences.append(old.confidences[index] if old.confidences else 1.0)
    if old.confidences:
        new.confidences = confidences
    if all(kept):
        return replace(sentence, brackets=new)
    columns = Columns.of([f for f, keep in zip(sentence.columns.form, kept, strict=True) if keep])
    columns.xpos = list(tags)
    return Sentence(
        columns,
        list(sentence.comments),
        brackets=new,
        line=sentence.line,
        verbatim=sentence.verbatim,
    )
