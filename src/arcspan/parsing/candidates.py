"""Giving a sentence the trees that a model proposes, under its constraints, as alternatives."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from itertools import accumulate
from typing import NamedTuple

from arcspan.algorithms.joining import graft
from arcspan.document import Brackets, Sentence
from arcspan.document.ranking import alternative
from arcspan.parsing.constraints import Constraints


class Dependencies(NamedTuple):
    score: float
    heads: list[int]
    relations: list[str]
    confidences: Sequence[float | None] | None = None


class Constituents(NamedTuple):
    score: float
    brackets: Brackets


class Candidates(NamedTuple):
    """One sentence's trees of each kind, best first. With none, it keeps the tree that it has."""

    dependencies: Sequence[Dependencies] = ()
    constituents: Sequence[Constituents] = ()


def with_kept_arcs(tree: Dependencies, constraints: Constraints) -> Dependencies:
    """The tree, changed to hold every arc of the constraints.

    Those arcs get the confidence 1. Another arc that had to move becomes a `dep`, of confidence 0.
    """
    if not constraints.has_arcs:
        return tree
    heads = graft(tree.heads, constraints.columns.head, constraints.rootable)
    relations, confidences = list(tree.relations), list(tree.confidences or ())
    for word in range(len(heads)):
        head, relation = constraints.columns.head[word], constraints.columns.deprel[word]
        moved = heads[word] != tree.heads[word]
        if moved and (head is None or not tree.heads[word]):
            relations[word] = "dep"
        relations[word] = relation or (relations[word] if heads[word] else "root")
        if confidences and (head == 0 or (head and relation)):
            confidences[word] = 1.0
        elif confidences and moved:
            confidences[word] = 0.0
    return Dependencies(tree.score, heads, relations, confidences or None)


def _dependencies(
    sentence: Sentence, constraints: Constraints, trees: Sequence[Dependencies]
) -> Sequence[Dependencies]:
    """The distinct trees that remain once the constraints are enforced."""
    if not trees:
        heads = [head for head in sentence.columns.head if head is not None]
        if not heads:  # the model has no arcs
            sentence.columns.head, sentence.columns.deprel = (
                constraints.columns.head,
                constraints.columns.deprel,
            )
            return []
        relations = [relation or "dep" for relation in sentence.columns.deprel]
        trees = [Dependencies(0.0, heads, relations, sentence.confidences)]
    distinct: dict[tuple[int | str, ...], Dependencies] = {}
    for tree in (with_kept_arcs(tree, constraints) for tree in trees):
        distinct.setdefault((*tree.heads, *tree.relations), tree)
    return list(distinct.values())


def _set_trees(sentence: Sentence, arcs: Dependencies | None, phrases: Constituents | None) -> None:
    if arcs:
        sentence.columns.head, sentence.columns.deprel = list(arcs.heads), list(arcs.relations)
        sentence.confidences = copy(arcs.confidences)
    if phrases:
        sentence.brackets = phrases.brackets


def _ranked_scores(trees: Sequence[Dependencies | Constituents], count: int) -> list[float | None]:
    """The scores of `count` alternatives, capped so that they never rise. A lone tree repeats."""
    scores = list(accumulate((tree.score for tree in trees), min))
    return [scores[index % len(scores)] if scores else None for index in range(count)]


def apply_candidates(
    sentence: Sentence, constraints: Constraints, found: Candidates, best: int
) -> None:
    """Give an annotated sentence its constraints' values, its best trees and its alternatives."""
    constraints.restore(sentence)
    arcs = _dependencies(sentence, constraints, found.dependencies)
    phrases = (
        [Constituents(0.0, constraints.brackets)] if constraints.brackets else found.constituents
    )
    _set_trees(sentence, arcs[0] if arcs else None, phrases[0] if phrases else None)
    if best == 1:
        return
    # A tree that the constraints fix is paired with every tree of the other kind.
    is_fixed = len(arcs) == 1 and constraints.has_arcs, constraints.brackets is not None
    sizes = [len(x) for x, fixed in zip((arcs, phrases), is_fixed, strict=True) if x and not fixed]
    count = min(best, *sizes) if sizes else 1
    for index, scores in enumerate(
        zip(_ranked_scores(arcs, count), _ranked_scores(phrases, count), strict=True)
    ):
        other = alternative(sentence, index + 1, *scores)
        if index:  # the first shares the sentence's columns until one of them is edited
            other.columns = sentence.columns.copy()
            other.entity_confidences = copy(sentence.entity_confidences)
            _set_trees(
                other,
                arcs[index % len(arcs)] if arcs else None,
                phrases[index % len(phrases)] if phrases else None,
            )
        sentence.alternatives.append(other)
