"""The form in which bracketed trees are trained on and scored."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import accumulate, compress

from arcspan.document.columns import Columns
from arcspan.document.sentence import Sentence
from arcspan.document.tree import Brackets

ROOT = "ROOT"
WRAPPERS = frozenset({"", ROOT, "TOP", "S1", "VROOT"})
NOT_WORDS = frozenset({"-NONE-", "CODE", "SU"})
_FUNCTION_TAGS = re.compile(r"(?<=.)[-=].*")
_HAS_FUNCTION_TAGS = re.compile(r"^[^-\n][^-=\n]*[-=]", re.MULTILINE)


def base_label(label: str) -> str:
    """A label without function tags and indices: NP-SBJ-1 is NP, but -LRB- stays whole."""
    if label.isalpha() or label.startswith("-"):
        return label
    return _FUNCTION_TAGS.sub("", label)


def _is_normal(tree: Brackets) -> bool:
    """A quick test, so that writing a parser's trees, which are always normal, copies nothing."""
    labels, tags = tree.labels, set(tree.tags)
    return (
        labels[:1] == [ROOT]
        and all(labels)
        and WRAPPERS.isdisjoint(labels[1:2])
        and NOT_WORDS.isdisjoint(tags)
        and not _HAS_FUNCTION_TAGS.search("\n".join(filter(None, tags.union(labels))))
    )


def without_traces(tree: Brackets) -> Brackets:
    """The tree without traces, markup leaves and the nodes that this empties, under one ROOT."""
    is_word = [tag not in NOT_WORDS for tag in tree.tags]
    position = list(accumulate(is_word, initial=0))
    length = position[-1]
    new = Brackets([ROOT], [0], [length], list(compress(tree.tags, is_word)))
    confidences = [1.0]
    for index, label in enumerate(tree.labels):
        start, end = position[tree.starts[index]], position[tree.ends[index]]
        wraps = label in WRAPPERS and len(new.labels) == 1 and end - start == length
        if start < end and label and not wraps:
            new.labels.append(label)
            new.starts.append(start)
            new.ends.append(end)
            confidences.append(tree.confidences[index] if tree.confidences else 1.0)
    if tree.confidences:
        new.confidences = confidences
    return new


def without_function_tags(tree: Brackets) -> Brackets:
    """The same tree, with the `base_label` of each phrase and tag."""
    tags = [tag and base_label(tag) for tag in tree.tags]
    labels = list(map(base_label, tree.labels))
    return Brackets(labels, tree.starts, tree.ends, tags, tree.confidences)


def normalise(sentence: Sentence) -> Sentence:
    """The sentence with its tree `without_traces` and `without_function_tags`.

    If that removes words, only the forms and tags of the others remain, and there may be none.
    A sentence that needs no change may be returned itself.
    """
    old = sentence.brackets
    if old is None or _is_normal(old):
        return sentence
    new = without_function_tags(without_traces(old))
    if len(new.tags) == len(old.tags):
        return replace(sentence, brackets=new)
    leaves = zip(sentence.columns.form, old.tags, strict=True)
    columns = Columns.of([form for form, tag in leaves if tag not in NOT_WORDS])
    columns.xpos = list(new.tags)
    return replace(
        sentence,
        columns=columns,
        comments=list(sentence.comments),
        brackets=new,
        multiwords=[],
        empty_nodes=[],
        offsets=[],
        confidences=None,
        confidence=None,
        alternatives=[],
    )
