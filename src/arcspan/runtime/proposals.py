"""The pipeline's search in one sentence: around kept arcs, and for several trees.

Trees differ in their structure, and each arc or phrase takes its likeliest label that breaks no
rule. A tree's score is the log of its share of `exp(sum of its parts' scores)` among all the trees
that have the kept arcs, less the margin for crossing arcs and what its labels lose by the rules.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from arcspan.algorithms import kbest_arcs, kbest_spans
from arcspan.algorithms.agreement import favour_subtrees, subtrees
from arcspan.algorithms.joining import best_choices, graft
from arcspan.algorithms.rule_search import FREE, RELATION, STEPS, Tagging, best_analysis
from arcspan.algorithms.tree_rules import exposed, has_crossing
from arcspan.document import ROOT, Brackets
from arcspan.runtime.arrays import Array, Floats, Ints, objects
from arcspan.runtime.candidates import Constituents, Dependencies
from arcspan.runtime.confidence import confidences, evidence
from arcspan.runtime.decoding import ArcDecoder, ArcVectors, SpanDecoder, best_of
from arcspan.runtime.joint import JointDecoder
from arcspan.runtime.kept import Kept
from arcspan.runtime.products import Rows

_TRIES, _SPARE_TRIES = 4, 40  # trees tried for each one wanted, and besides, since some break rules


class Best(NamedTuple):
    """A sentence's analysis as the joint decoder found it. Heads count from their piece's start."""

    joint: JointDecoder
    heads: Array
    labels: Ints
    tags: Ints  # the rules that name each word's tag


class _Tree(NamedTuple):
    """Of one piece. A label that is FREE is the likeliest."""

    score: float
    heads: Array
    labels: Ints


def _valid_trees(
    best: Best, vectors: ArcVectors, scores: Floats, kept: Kept, start: int, count: int
) -> list[_Tree]:
    """A piece's best tree, and those next that, with its tags, break no rule that it obeys."""
    joint, length = best.joint, len(scores) - 1
    own, words, bounds = slice(start, start + length), np.arange(length), np.array([0, length])
    first = best.heads[own]
    if count == 1:
        return [_Tree(0.0, first, best.labels[own])]
    names, given = joint.with_kept(kept, start, start + length)
    table, tags = joint.rules.table(names), best.tags[own]
    root, margin = len(joint.relations) - 2 + (start > 0), joint.decoding.crossing_margin
    labelling, tagging = joint.arcs.labelling(vectors, table, given), Tagging.fixed(length)

    def broken(heads: Array, relations: Ints) -> Ints:
        rules: Ints = exposed(heads, relations, tags, bounds, table) & tags
        return rules

    def label_scores(heads: Array) -> Floats:
        return joint.arcs.label_scores(vectors.below, vectors.above[np.maximum(heads - 1, 0)])

    def scored(heads: Array, logits: Floats, relations: Ints) -> _Tree:
        free = (given == FREE) & (heads > 0)
        losses = logits[free].max(axis=1) - logits[free, relations[free]]
        total = scores[words + 1, heads].sum(dtype=np.float64) - losses.sum(dtype=np.float64)
        return _Tree(
            float(total) - margin * has_crossing(heads), heads, np.where(free, relations, FREE)
        )

    relations = np.where(first, np.where(given == FREE, best.labels[own], given), root)
    found, allowed = [scored(first, label_scores(first), relations)], broken(first, relations)
    for total, heads in islice(kbest_arcs.ranked_trees(scores), _TRIES * count + _SPARE_TRIES):
        if len(found) == count and found[-1].score >= total:
            break
        if np.array_equal(heads, first):
            continue
        only, logits = np.full_like(scores, -np.inf), label_scores(heads)
        only[words + 1, heads] = 0
        likeliest = heads, logits.argmax(axis=1), tags & ~allowed
        analysis = best_analysis(only, 0.0, labelling, tagging, (0, root), likeliest, True, STEPS)[
            1
        ]
        if not (broken(heads, analysis[RELATION]) & ~allowed).any():
            others = [*found[1:], scored(heads, logits, analysis[RELATION])]
            found[1:] = sorted(others, key=lambda tree: -tree.score)[: count - 1]
    return [tree._replace(score=min(tree.score, found[0].score)) for tree in found]


def dependency_trees(
    decoder: ArcDecoder,
    weights: list[float],
    states: Floats,
    cuts: Sequence[int],
    kept: Kept,
    count: int,
    best: Best | None,
) -> list[Dependencies]:
    """The best trees of a sentence whose pieces `cuts` bounds. `weights` calibrate confidence."""
    vectors, words = decoder.vectors(Rows.of(states)), np.arange(len(states))
    totals: list[list[float]] = []
    options: list[list[tuple[Array, Floats, Ints]]] = []  # heads, their probabilities, and labels
    for start, end in pairwise(cuts):
        piece, own = vectors.of(start, end), np.arange(end - start)
        scores = decoder.constrained(piece, kept, start)
        if best:
            trees = _valid_trees(best, piece, scores, kept, start, count)
        else:
            ranked = islice(kbest_arcs.ranked_trees(scores), count)
            trees = [_Tree(*tree, np.full(end - start, FREE)) for tree in ranked]
        whole = kbest_arcs.log_total(scores) if count > 1 else 0.0
        chances = best_of(scores[1:])[1]
        totals.append([min(tree.score - whole, 0.0) for tree in trees])
        options.append([(np.where(x, x + start, 0), chances[own, x], y) for _, x, y in trees])

    choices = best_choices(totals, count)
    heads, labels = np.empty((2, len(choices), len(words)), np.int64)
    head_chances, guessed = np.empty(heads.shape, np.float32), np.zeros(heads.shape, bool)
    given = np.array([head is not None for head in kept.columns.head])
    for rank, (_, places) in enumerate(choices):
        parts = zip(*map(list.__getitem__, options, places), strict=True)
        found, head_chances[rank], labels[rank] = map(np.concatenate, parts)
        heads[rank] = found
        if len(options) > 1:
            first, *later = np.flatnonzero(found == 0)
            heads[rank, later] = first + 1
            heads[rank] = graft(heads[rank].tolist(), kept.columns.head, kept.rootable)
            guessed[rank] = (heads[rank] != found) & ~given
            labels[rank, heads[rank] != found] = FREE
    head_chances[guessed], head_chances[:, given] = 0, 1

    relations, label_chances = _label(decoder, vectors, heads, labels)
    relations[guessed] = "dep"
    relations[heads == 0] = "root"
    label_chances[(heads == 0) | objects(kept.columns.deprel).astype(bool)] = 1
    pieces, trees_found = np.repeat(np.arange(len(options)), np.diff(cuts)), []
    for rank, (score, _) in enumerate(choices):
        above = np.where(heads[rank], heads[rank] - 1, words)
        sure = confidences(
            evidence(head_chances[rank], label_chances[rank], pieces, above), weights
        )
        trees_found.append(
            Dependencies(score, heads[rank].tolist(), relations[rank].tolist(), sure)
        )
    return trees_found


def _label(
    decoder: ArcDecoder, vectors: ArcVectors, heads: Ints, labels: Ints
) -> tuple[Array, Floats]:
    """The label of each arc of `heads` [trees, words], and its probability. Trees share arcs."""
    size = heads.shape[1]
    keys = np.arange(size) * size + np.maximum(heads - 1, 0)
    arcs, places = np.unique(keys.ravel(), return_inverse=True)
    below, above = vectors.below[arcs // size], vectors.above[arcs % size]
    likeliest, chances = best_of(decoder.label_scores(below, above))
    places = places.reshape(heads.shape)
    labels = np.where(labels == FREE, likeliest[places], labels)
    return objects(decoder.relations)[labels], chances[places, labels]


def constituency_trees(
    decoder: SpanDecoder,
    weights: list[float],
    states: Floats,
    cuts: Sequence[int],
    ordinary: Brackets,
    count: int,
    best: Best | None,
) -> list[Constituents]:
    """The best trees of a sentence whose pieces `cuts` bounds. `weights` calibrate confidence."""
    totals: list[list[float]] = []
    options: list[list[tuple[list[str], list[int], list[int], list[float]]]] = []
    for start, end in pairwise(cuts):
        edges = decoder.edges(Rows.of(states[start:end]))
        gains = decoder.gains(*edges)
        if best:
            heads, decoding = best.heads[start:end], best.joint.decoding
            roles = best.joint.roles[np.where(heads, best.labels[start:end], -1)]
            below = subtrees(heads, roles, np.array([0, end - start]))
            favour_subtrees(gains, below, decoding.subtree_bonus, decoding.argument_penalty, -1e9)
        trees, whole = kbest_spans.best_bracketings(gains, count), kbest_spans.log_total(gains)
        totals.append([min(total - whole, 0.0) for total, _ in trees])
        rows = [(rank, *span) for rank, (_, spans) in enumerate(trees) for span in spans]
        ranks, starts, ends = np.array(rows, np.int64).reshape(-1, 3).T
        phrases = decoder.label(*edges, ranks, starts, ends, gains[starts, ends], 0)
        labels = objects(decoder.categories)[phrases.categories].tolist()
        firsts, lasts = (phrases.starts + start).tolist(), (phrases.ends + start).tolist()
        sure = confidences(phrases.evidence(), weights)
        bounds = np.searchsorted(phrases.sequences, np.arange(len(trees) + 1)).tolist()
        options.append(
            [(labels[a:b], firsts[a:b], lasts[a:b], sure[a:b]) for a, b in pairwise(bounds)]
        )
    found, tags = [], ordinary.tags
    for score, places in best_choices(totals, count):
        tree, chances = Brackets([ROOT], [0], [len(tags)], list(tags)), [1.0]
        for labels, firsts, lasts, sure in map(list.__getitem__, options, places):
            tree.labels += labels
            tree.starts += firsts
            tree.ends += lasts
            chances += sure
        tree.confidences = chances
        found.append(Constituents(score, tree))
    others = [each for each in found if each.brackets != ordinary]  # it may have won a tie
    return [Constituents(found[0].score, ordinary), *others][:count]
