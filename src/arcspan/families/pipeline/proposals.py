"""The K best trees of a sentence, and trees that have the arcs which the user gives.

Trees differ in their structure, and each arc or phrase takes its likeliest label that breaks no
rule. A tree's score is the log of its share of `exp(sum of its parts' scores)` among all the trees
that have the given arcs, less the margin for crossing arcs and what its labels lose by the rules.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from arcspan.algorithms import kbest_arcs, kbest_spans
from arcspan.algorithms.joining import best_choices, graft
from arcspan.algorithms.rule_search import FREE, RELATION, STEPS, Tagging, best_analysis
from arcspan.algorithms.tree_rules import exposed, has_crossing
from arcspan.document import ROOT, Brackets
from arcspan.families.pipeline.agreement import favour_subtrees, subtrees
from arcspan.families.pipeline.confidence import confidence_features, confidences
from arcspan.families.pipeline.heads.arcs import ArcHead, Arcs, ArcVectors
from arcspan.families.pipeline.heads.base import Group, Head, find_head
from arcspan.families.pipeline.heads.spans import SpanHead, Spans
from arcspan.families.pipeline.joint import JointDecoder
from arcspan.kernels.arrays import Array, Floats, Ints, objects
from arcspan.kernels.matmul import Rows
from arcspan.kernels.softmax import argmax_and_softmax
from arcspan.parsing.candidates import Candidates, Constituents, Dependencies
from arcspan.parsing.constraints import Constraints
from arcspan.parsing.long_sentences import join_constituents
from arcspan.parsing.rules import spaced

_TRIES, _SPARE_TRIES = 4, 40  # trees tried for each one wanted, and in addition; some break rules


class _JointParse(NamedTuple):
    """A sentence's analysis as the joint decoder found it. Heads count from their piece's start."""

    joint: JointDecoder
    heads: Array
    labels: Ints
    tags: Ints  # the rules that name each word's tag


class _Tree(NamedTuple):
    """A tree of one piece. The label FREE stands for the arc's likeliest one."""

    score: float
    heads: Array
    labels: Ints


def candidates(
    heads: Mapping[str, Head[Any]],
    joint: JointDecoder | None,
    group: Group,
    results: Mapping[str, Sequence[Any]],
    states: Floats,
    count: int,
) -> Iterator[Candidates]:
    """Up to `count` trees of each kind for each sentence of a group that has been annotated.

    `results` holds what each head decoded, and `states` the encoder's output, batch by batch.
    """
    arc_head, span_head = find_head(heads, ArcHead), find_head(heads, SpanHead)
    arcs = Arcs.join(group, results[ArcHead.name]) if joint else None
    applicable = spaced([sentence.columns for sentence in group.sentences])
    pieces = pairwise(np.searchsorted(group.pieces.offsets, group.offsets).tolist())
    for sentence, own, (first, last) in zip(
        group.sentences, group.constraints, pieces, strict=True
    ):
        cuts = group.pieces.offsets[first : last + 1]
        rows, parse, found = slice(cuts[0], cuts[-1]), None, Candidates()
        words = states[group.order[rows]], (cuts - cuts[0]).tolist()
        if arc_head and (count > 1 or own.has_arcs):
            if joint and arcs:
                tags = zip(sentence.columns.upos, sentence.columns.feats, strict=True)
                rules = joint.rules.of_tags(tags) & applicable[rows]
                parse = _JointParse(joint, arcs.heads[rows], arcs.labels[rows], rules)
            trees = _dependency_trees(arc_head, *words, own, count, parse)
            if not own.has_arcs:  # the best tree is the plain parse, so it has those confidences
                trees[0] = trees[0]._replace(confidences=sentence.confidences)
            found = Candidates(trees)
        if span_head and sentence.brackets and count > 1 and not own.brackets:
            phrases = _constituency_trees(span_head, *words, sentence.brackets, count, parse)
            found = Candidates(found.dependencies, phrases)
        yield found


def _valid_trees(
    parse: _JointParse,
    vectors: ArcVectors,
    scores: Floats,
    constraints: Constraints,
    start: int,
    count: int,
) -> list[_Tree]:
    """A piece's best tree, and the next best that break no further rule with the same tags."""
    joint, length = parse.joint, len(scores) - 1
    own, words, offsets = slice(start, start + length), np.arange(length), np.array([0, length])
    first = parse.heads[own]
    if count == 1:
        return [_Tree(0.0, first, parse.labels[own])]
    names, given = joint.given_relations(constraints, start, start + length)
    table, tags = joint.rules.table(names), parse.tags[own]
    root, margin = len(joint.relations) - 2 + (start > 0), joint.decoding.crossing_margin
    labelling, tagging = joint.arcs.labelling(vectors, table, given), Tagging.fixed(length)

    def broken(heads: Array, relations: Ints) -> Ints:
        rules: Ints = exposed(heads, relations, tags, offsets, table) & tags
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

    relations = np.where(first, np.where(given == FREE, parse.labels[own], given), root)
    found, allowed = [scored(first, label_scores(first), relations)], broken(first, relations)
    for total, heads in islice(kbest_arcs.ranked_trees(scores), _TRIES * count + _SPARE_TRIES):
        if len(found) == count and found[-1].score >= total:
            break
        if np.array_equal(heads, first):
            continue
        only, logits = np.full_like(scores, -np.inf), label_scores(heads)
        only[words + 1, heads] = 0
        likeliest = heads, logits.argmax(axis=1), tags & ~allowed
        _, analysis, _ = best_analysis(
            only, 0.0, labelling, tagging, (0, root), likeliest, True, STEPS
        )
        if not (broken(heads, analysis[RELATION]) & ~allowed).any():
            others = [*found[1:], scored(heads, logits, analysis[RELATION])]
            found[1:] = sorted(others, key=lambda tree: -tree.score)[: count - 1]
    return [tree._replace(score=min(tree.score, found[0].score)) for tree in found]


def _dependency_trees(
    decoder: ArcHead,
    states: Floats,
    cuts: Sequence[int],
    constraints: Constraints,
    count: int,
    parse: _JointParse | None,
) -> list[Dependencies]:
    """The best trees of a sentence whose pieces have the offsets `cuts`."""
    vectors, words = decoder.vectors(Rows.of(states)), np.arange(len(states))
    totals: list[list[float]] = []
    options: list[list[tuple[Array, Floats, Ints]]] = []  # heads, their probabilities, and labels
    for start, end in pairwise(cuts):
        piece, own = vectors.of(start, end), np.arange(end - start)
        scores = decoder.constrained(piece, constraints, start)
        if parse:
            trees = _valid_trees(parse, piece, scores, constraints, start, count)
        else:
            ranked = islice(kbest_arcs.ranked_trees(scores), count)
            trees = [_Tree(*tree, np.full(end - start, FREE)) for tree in ranked]
        whole = kbest_arcs.log_total(scores) if count > 1 else 0.0
        probabilities = argmax_and_softmax(scores[1:])[1]
        totals.append([min(tree.score - whole, 0.0) for tree in trees])
        options.append([(np.where(x, x + start, 0), probabilities[own, x], y) for _, x, y in trees])

    choices = best_choices(totals, count)
    heads, labels = np.empty((2, len(choices), len(words)), np.int64)
    head_probabilities, guessed = np.empty(heads.shape, np.float32), np.zeros(heads.shape, bool)
    given = np.array([head is not None for head in constraints.columns.head])
    for rank, (_, places) in enumerate(choices):
        parts = zip(*map(list.__getitem__, options, places), strict=True)
        found, head_probabilities[rank], labels[rank] = map(np.concatenate, parts)
        heads[rank] = found
        if len(options) > 1:
            first, *later = np.flatnonzero(found == 0)
            heads[rank, later] = first + 1
            heads[rank] = graft(
                heads[rank].tolist(), constraints.columns.head, constraints.rootable
            )
            guessed[rank] = (heads[rank] != found) & ~given
            labels[rank, heads[rank] != found] = FREE
    head_probabilities[guessed], head_probabilities[:, given] = 0, 1

    relations, label_probabilities = _label(decoder, vectors, heads, labels)
    relations[guessed] = "dep"
    relations[heads == 0] = "root"
    label_probabilities[(heads == 0) | objects(constraints.columns.deprel).astype(bool)] = 1
    pieces, trees_found = np.array(cuts), []
    for rank, (score, _) in enumerate(choices):
        above = np.where(heads[rank], heads[rank] - 1, words)
        rows = confidence_features(
            head_probabilities[rank], label_probabilities[rank], pieces, above
        )
        values = confidences(rows, decoder.confidence_weights)
        trees_found.append(
            Dependencies(score, heads[rank].tolist(), relations[rank].tolist(), values)
        )
    return trees_found


def _label(
    decoder: ArcHead, vectors: ArcVectors, heads: Ints, labels: Ints
) -> tuple[Array, Floats]:
    """The label of each arc of `heads` [trees, words], and its probability. Trees share arcs."""
    size = heads.shape[1]
    keys = np.arange(size) * size + np.maximum(heads - 1, 0)
    arcs, places = np.unique(keys.ravel(), return_inverse=True)
    below, above = vectors.below[arcs // size], vectors.above[arcs % size]
    likeliest, probabilities = argmax_and_softmax(decoder.label_scores(below, above))
    places = places.reshape(heads.shape)
    labels = np.where(labels == FREE, likeliest[places], labels)
    return objects(decoder.labels)[labels], probabilities[places, labels]


def _constituency_trees(
    decoder: SpanHead,
    states: Floats,
    cuts: Sequence[int],
    first: Brackets,
    count: int,
    parse: _JointParse | None,
) -> list[Constituents]:
    """The best trees of a sentence whose pieces have the offsets `cuts`."""
    pieces = []
    for start, end in pairwise(cuts):
        edges = decoder.edges(Rows.of(states[start:end]))
        gains = decoder.gains(edges)
        if parse:
            heads, decoding = parse.heads[start:end], parse.joint.decoding
            roles = parse.joint.roles[np.where(heads, parse.labels[start:end], -1)]
            below = subtrees(heads, roles, np.array([0, end - start]))
            favour_subtrees(gains, below, decoding.subtree_bonus, decoding.argument_penalty, -1e9)
        trees, whole = kbest_spans.best_bracketings(gains, count), kbest_spans.log_total(gains)
        rows = [(rank, *span, 0) for rank, (_, spans) in enumerate(trees) for span in spans]
        places, ranks = np.array(rows, np.int64).reshape(-1, 4), np.arange(len(trees))
        chosen = Spans(places, gains[places[:, 1], places[:, 2]])
        phrases = decoder.phrases(edges, chosen, np.zeros_like(ranks), ranks)
        _, firsts, lasts, categories = phrases.nodes.T.tolist()
        labels, offsets = decoder.categories[categories].tolist(), phrases.offsets(len(trees))
        values = confidences(phrases.confidence_features(offsets), decoder.confidence_weights)
        ranked = []
        for (total, _), (a, b) in zip(trees, pairwise(offsets.tolist()), strict=True):
            nodes = [ROOT, *labels[a:b]], [0, *firsts[a:b]], [end - start, *lasts[a:b]]
            tree = Brackets(*nodes, first.tags[start:end], [1.0, *values[a:b]])
            ranked.append(Constituents(min(total - whole, 0.0), tree))
        pieces.append(ranked)
    found = join_constituents(pieces, count)
    others = [each for each in found if each.brackets != first]  # `first` may have won a tie
    return [Constituents(found[0].score, first), *others][:count]
