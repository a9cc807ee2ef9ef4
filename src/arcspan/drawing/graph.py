"""How a sentence's enhanced graph differs from its basic tree."""

from __future__ import annotations

from typing import NamedTuple

from arcspan.document import Sentence


class Edge(NamedTuple):
    """An arc as a picture shows it. Words count from 0, and the root's head is None."""

    dependent: int
    head: int | None
    label: str


class Changes(NamedTuple):
    """A basic arc goes by its dependent. Arcs from one head to one word share an edge."""

    relabelled: dict[int, str]
    dropped: set[int]
    added: list[Edge]


def graph_changes(sentence: Sentence) -> Changes:
    """A word without DEPS is unchanged. Arcs from empty nodes are left out."""
    changes = Changes({}, set(), [])
    for word in sentence.words:
        labels: dict[int, list[str]] = {}
        for head, label in word.enhanced_heads:
            labels.setdefault(0 if head is None else head.id, []).append(label)
        if word.deps and word.head is not None:
            if word.head not in labels:
                changes.dropped.add(word.index)
            elif (label := ", ".join(labels.pop(word.head))) != word.deprel:
                changes.relabelled[word.index] = label
        for id, names in labels.items():
            changes.added.append(Edge(word.index, id - 1 if id else None, ", ".join(names)))
    return changes
