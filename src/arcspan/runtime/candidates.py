"""From the trees that a model proposes to a sentence that keeps what it must, with alternatives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from arcspan.algorithms.joining import graft
from arcspan.document import Brackets, Columns, Sentence
from arcspan.document.ranking import ranked_comments
from arcspan.runtime.kept import Kept


class Dependencies(NamedTuple):
    score: float
    heads: list[int]
    relations: list[str]
    confidences: list[float] | None = None


class Constituents(NamedTuple):
    score: float
    brackets: Brackets


class Candidates(NamedTuple):
    """One sentence's trees of each kind, best first. An empty list stands for its present tree."""

    dependencies: Sequence[Dependencies] = ()
    constituents: Sequence[Constituents] = ()


# Annotates blank sentences in place, and proposes up to so many trees around what is kept.
Propose = Callable[[list[Sentence], list[Kept], int], list[Candidates]]


def around(tree: Dependencies, kept: Kept) -> Dependencies:
    """The tree with all the kept arcs, which are certain. An arc that had to move is a `dep`."""
    if not kept.has_arcs:
        return tree
    heads = graft(tree.heads, kept.columns.head, kept.rootable)
    relations, confidences = list(tree.relations), copy(tree.confidences)
    for word in range(len(heads)):
        head, relation = kept.columns.head[word], kept.columns.deprel[word]
        moved = heads[word] != tree.heads[word]
        if moved and (head is None or not tree.heads[word]):
            relations[word] = "dep"
        relations[word] = relation or (relations[word] if heads[word] else "root")
        if confidences and (head == 0 or (head and relation)):
            confidences[word] = 1.0
        elif confidences and moved:
            confidences[word] = 0.0
    return Dependencies(tree.score, heads, relations, confidences)


def _dependencies(
    sentence: Sentence, kept: Kept, trees: Sequence[Dependencies]
) -> Sequence[Dependencies]:
    if not trees:
        heads = [head for head in sentence.columns.head if head is not None]
        if not heads:  # the model has no arcs
            sentence.columns.head, sentence.columns.deprel = kept.columns.head, kept.columns.deprel
            return []
        relations = [relation or "dep" for relation in sentence.columns.deprel]
        trees = [Dependencies(0.0, heads, relations, sentence.confidences)]
    distinct: dict[tuple[int | str, ...], Dependencies] = {}
    for tree in (around(tree, kept) for tree in trees):
        distinct.setdefault((*tree.heads, *tree.relations), tree)
    return list(distinct.values())


def _wear(sentence: Sentence, arcs: Dependencies | None, phrases: Constituents | None) -> None:
    if arcs:
        sentence.columns.head, sentence.columns.deprel = list(arcs.heads), list(arcs.relations)
        sentence.confidences = copy(arcs.confidences)
    if phrases:
        sentence.brackets = phrases.brackets


def _falling(trees: Sequence[Dependencies | Constituents], count: int) -> list[float | None]:
    """The scores of `count` alternatives, none above the one before; a lone tree is repeated."""
    scores = list(accumulate((tree.score for tree in trees), min))
    return [scores[index % len(scores)] if scores else None for index in range(count)]


def settle(sentence: Sentence, kept: Kept, found: Candidates, best: int) -> None:
    """Give an annotated sentence what is kept, its best trees and, if asked, its alternatives."""
    kept.restore(sentence)
    arcs = _dependencies(sentence, kept, found.dependencies)
    phrases = [Constituents(0.0, kept.brackets)] if kept.brackets else found.constituents
    _wear(sentence, arcs[0] if arcs else None, phrases[0] if phrases else None)
    if best == 1:
        return
    # A tree that is kept whole goes with every tree of the other kind.
    whole = len(arcs) == 1 and kept.has_arcs, kept.brackets is not None
    sizes = [len(x) for x, fixed in zip((arcs, phrases), whole, strict=True) if x and not fixed]
    count = min(best, *sizes) if sizes else 1
    for index, scores in enumerate(
        zip(_falling(arcs, count), _falling(phrases, count), strict=True)
    ):
        comments = ranked_comments(sentence.comments, index + 1, *scores)
        other = replace(sentence, comments=comments, alternatives=[])
        if index:  # the first shares the sentence's columns, so that an edit reaches the file
            other.columns = Columns(*(list(getattr(other.columns, x)) for x in Columns.__slots__))
            _wear(
                other,
                arcs[index % len(arcs)] if arcs else None,
                phrases[index % len(phrases)] if phrases else None,
            )
        sentence.alternatives.append(other)
