"""Changing a sentence's annotation, so that all that depends on a value follows it.

A change that is refused leaves the sentence as it was.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from copy import deepcopy
from numbers import Integral
from typing import Any

from arcspan.document.columns import (
    CONFIDENCE_KEY,
    ENTITY_CONFIDENCE_KEY,
    MISC_COLUMNS,
    misc_value,
    stated_value,
    with_misc_value,
    with_stated_value,
)
from arcspan.document.comments import (
    DEPENDENCY_CONFIDENCE_KEY,
    TREE_CONFIDENCE_KEY,
    TREE_KEY,
    with_comment,
)
from arcspan.document.entity_tags import entity_spans
from arcspan.document.errors import UsageError, excerpt
from arcspan.document.head_faults import head_faults, word_list
from arcspan.document.normalise import NOT_WORDS
from arcspan.document.sentence import Sentence, space_follows
from arcspan.document.tree import Brackets
from arcspan.document.values import column_value, is_root
from arcspan.document.words import Word

_ENHANCED_ARC = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?):(.+)")


def set_value(word: Word, name: str, value: object) -> None:
    """Set one column of a word."""
    sentence, index = word.sentence, word.index
    if name == "head":
        if (head := _head(sentence, value)) != word.head:
            _set_head(word, head)
        return
    if isinstance(value, str) and value == getattr(word, name):  # a file's own, however odd
        return
    text = "_" if name == "lemma" and value == word.text == "_" else column_value(name, value)
    if name == "deprel":
        _check_relation(word.id, word.head, text)
        _change_arcs(sentence, {index: (word.head, text)})
        return
    if name == "misc":
        text = _with_spacing(word, text)
    if name == "deps":
        text = _enhanced_arcs(word, text)
    # The alternatives differ only in their trees, and the first has the sentence's own.
    parses = [sentence, *sentence.alternatives[: 1 if name == "deps" else None]]
    for parse in map(_unshared, reversed(parses)):
        _change_value(parse, index, name, text)


def set_arcs(
    sentence: Sentence, heads: Iterable[object], relations: Iterable[object] | None
) -> None:
    """Set all heads at once, and all relations if they are given."""
    numbers = [_head(sentence, head) for head in listed(sentence, "head", heads)]
    for _, cause in head_faults(numbers):
        raise UsageError(f"these heads make no tree: {cause}")
    if relations is None:
        labels = list(map(_relation_under, numbers, sentence.columns.deprel))
    else:
        labels = [column_value("deprel", each) for each in listed(sentence, "deprel", relations)]
    arcs = dict(enumerate(zip(numbers, labels, strict=True)))
    for index, arc in arcs.items():
        _check_relation(index + 1, *arc)
    _change_arcs(sentence, arcs)


def set_tree(sentence: Sentence, tree: Brackets | None) -> None:
    """Set or remove the constituency tree, which has a leaf for each word.

    The comment states the tree too, so that CoNLL-U keeps its function tags. It states no tree
    with traces, which would then be written as words.
    """
    sentence.brackets = tree
    comments = with_comment(sentence.comments, TREE_CONFIDENCE_KEY, None)
    stated = tree and NOT_WORDS.isdisjoint(tree.tags)
    spelled = tree.spelled(sentence.columns.form) if tree and stated else None
    sentence.comments = with_comment(comments, TREE_KEY, spelled)
    sentence.alternatives = []


def listed(sentence: Sentence, name: str, values: Iterable[object]) -> list[Any]:
    """The values as a list, if there is one for each word."""
    if isinstance(values, str | dict) or not isinstance(values, Iterable):
        raise UsageError(f"{name} needs a list of values, not {type(values).__name__}")
    found = list(values)
    if len(found) != len(sentence):
        raise UsageError(f"{name} has {len(found)} values for {len(sentence)} words")
    return found


def _unshared(sentence: Sentence) -> Sentence:
    """An alternative shares its columns or its tree with other parses until it is changed."""
    if sentence.rank is not None:
        sentence.columns, sentence.brackets = sentence.columns.copy(), deepcopy(sentence.brackets)
    return sentence


def _change_value(sentence: Sentence, index: int, name: str, value: str | None) -> None:
    columns = sentence.columns
    old, misc, tags = getattr(columns, name)[index], columns.misc[index], columns.ner[:]
    getattr(columns, name)[index] = value
    for column in MISC_COLUMNS:  # MISC may state these too, so a change is made in both
        stated = misc_value(misc, column.misc_key)
        if name == column.name and stated is not None:
            columns.misc[index] = with_stated_value(misc, column, value)
        elif name == "misc" and misc_value(value, column.misc_key) not in (stated, None):
            getattr(columns, column.name)[index] = stated_value(value, column)
    if columns.ner != tags:
        _forget_changed_entities(sentence, tags)
    tree = sentence.brackets
    shown = name == "xpos" or (name == "upos" and columns.xpos[index] is None)
    if tree and shown and value and old and tree.tags[index] == old != value:
        tree.tags[index] = value
        if sentence.comment(TREE_KEY):
            spelled = tree.spelled(columns.form)
            sentence.comments = with_comment(sentence.comments, TREE_KEY, spelled)


def _forget_changed_entities(sentence: Sentence, old_tags: Sequence[str | None]) -> None:
    miscs, confidences = sentence.columns.misc, dict(sentence.entity_confidences or {})
    for start, _, _ in set(entity_spans(old_tags)) - set(entity_spans(sentence.columns.ner)):
        confidences.pop(start, None)
        miscs[start] = with_misc_value(miscs[start], ENTITY_CONFIDENCE_KEY, None)
    sentence.entity_confidences = confidences or None


def _with_spacing(word: Word, misc: str | None) -> str | None:
    """The new MISC with the old one's `SpaceAfter=No`, where the sentence's text bears that out."""
    sentence, spaced = word.sentence, space_follows(word.misc)
    if space_follows(misc) == spaced or sentence.text != sentence.spell(0, len(sentence)):
        return misc
    if not spaced:
        return with_misc_value(misc, "SpaceAfter", "No")
    if word.id < len(sentence) and sentence.comment("text"):
        raise UsageError(f"misc cannot say SpaceAfter=No: a space follows {excerpt(word.text)}")
    return misc


def _joined(arcs: Iterable[str]) -> str | None:
    """A DEPS field in the order that Universal Dependencies asks for: by head, then by relation."""

    def order(arc: str) -> tuple[list[int], str]:
        node, _, label = arc.partition(":")
        return list(map(int, re.findall("[0-9]{1,9}", node))), label

    return "|".join(sorted(set(arcs), key=order)) or None


def _enhanced_arcs(word: Word, deps: str | None) -> str | None:
    """The DEPS field in order, if the sentence has each of its heads."""
    empty = {node.row.partition("\t")[0] for node in word.sentence.empty_nodes}
    arcs = deps.split("|") if deps else []
    for arc in arcs:
        match = _ENHANCED_ARC.fullmatch(arc)
        head = match[1] if match else ""
        known = head in empty or (head.isdigit() and word.id != int(head) <= len(word.sentence))
        if not known:
            cause = "an arc is another word's id, a colon and a relation"
            raise UsageError(f"deps cannot hold {excerpt(arc)}: {cause}")
    return _joined(arcs)


def _head(sentence: Sentence, value: object) -> int | None:
    if isinstance(value, Word):
        if value.sentence is not sentence:
            raise UsageError(f"the head {excerpt(value.text)} is a word of another sentence")
        return value.id
    if value is None:
        return None
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise UsageError(f"a head is a word, its id, 0 or None, not {type(value).__name__}")
    if not 0 <= int(value) <= len(sentence):
        raise UsageError(f"the head cannot be {value}: the sentence has {len(sentence)} words")
    return int(value)


def _relation_under(head: int | None, relation: str | None) -> str | None:
    """What becomes of a word's relation under a new head. Only the root's is `root`."""
    if head is None or (head == 0) == is_root(relation or ""):
        return relation
    return "dep" if head else "root"


def _check_relation(id: int, head: int | None, relation: str | None) -> None:
    if relation and _relation_under(head, relation) != relation:
        remedy = "give it the head 0" if head else "make another word the root first"
        raise UsageError(
            f"word {id} cannot have the head {head} and the relation {excerpt(relation)}: {remedy}"
        )


def _set_head(word: Word, head: int | None) -> None:
    """A new root takes the old one as its dependent, so that there are never two."""
    columns = word.sentence.columns
    path, above = {word.id: None}, head  # a dictionary keeps the order
    while above and above <= len(columns.head) and above not in path:
        path[above], above = None, columns.head[above - 1]
    if above == word.id:
        cause = f"words {word_list(path)} would form a cycle; change the head of word {head} first"
        if head == word.id:
            cause = "a word that is its own head is a cycle"
        raise UsageError(f"word {word.id} cannot have the head {head}: {cause}")
    roots = [index for index, each in enumerate(columns.head) if each == 0 == head]
    heads = {**dict.fromkeys(roots, word.id), word.index: head}
    arcs = {at: (new, _relation_under(new, columns.deprel[at])) for at, new in heads.items()}
    _change_arcs(word.sentence, arcs)


def _change_arcs(sentence: Sentence, arcs: dict[int, tuple[int | None, str | None]]) -> None:
    """Put in checked arcs. Confidences and alternatives speak of the old tree, so they go."""
    columns = sentence.columns
    changed = {at: arc for at, arc in arcs.items() if arc != (columns.head[at], columns.deprel[at])}
    if not changed:
        return
    for parse in sentence, *sentence.alternatives[:1]:
        _unshared(parse)
    columns, enhanced = sentence.columns, any(columns.deps)
    for index, (head, relation) in changed.items():
        if enhanced:
            columns.deps[index] = _moved(Word(sentence, index), head, relation)
        columns.head[index], columns.deprel[index] = head, relation
        columns.misc[index] = with_misc_value(columns.misc[index], CONFIDENCE_KEY, None)
    kept = [None if at in changed else x for at, x in enumerate(sentence.confidences or ())]
    sentence.confidences = None if kept.count(None) == len(kept) else kept
    sentence.confidence, sentence.alternatives = None, []
    sentence.comments = with_comment(sentence.comments, DEPENDENCY_CONFIDENCE_KEY, None)


def _moved(word: Word, head: int | None, relation: str | None) -> str | None:
    """The word's DEPS, with its new basic arc in the place of the copy of its old one.

    A word without such a copy, as a relative pronoun is, gains the arc from a new head, so that the
    graph stays connected.
    """
    arcs = word.deps.split("|") if word.deps else []
    old = f"{word.head}:{word.deprel}"
    copies = [arc for arc in arcs if f"{arc}:".startswith(f"{old}:")]
    if copies or not arcs or head != word.head or word.deprel is None:
        arcs = [arc for arc in arcs if arc not in copies]
        case = copies[0].removeprefix(old) if copies and relation == word.deprel else ""
        arcs += [f"{head}:{relation}{case}"] if head is not None and relation else []
    return _joined(arcs)
