"""Decoding tags, arcs and spans together, so that they obey the model's rules and agree.

Tags and arcs are first decoded separately, and only a sentence that breaks a rule is searched.
Spans that are dependency subtrees then get a bonus. Where a bracket still crosses an argument, the
arcs are searched again in its favour; if the argument stays as it was, the bracket is penalised.
Other heads take no part in this.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from arcspan.algorithms.rule_search import (
    FREE,
    OPTION,
    RELATION,
    STEPS,
    Labelling,
    Tagging,
    best_analysis,
)
from arcspan.algorithms.tree_rules import exposed
from arcspan.families.pipeline import agreement
from arcspan.families.pipeline.confidence import Decoding
from arcspan.families.pipeline.heads.arcs import ArcHead, Arcs, head_probabilities
from arcspan.families.pipeline.heads.base import (
    EncodedBatch,
    Group,
    Head,
    find_head,
)
from arcspan.families.pipeline.heads.spans import Phrases, SpanHead, Spans
from arcspan.families.pipeline.heads.tags import COMBINED, TagConstraints, Tagger
from arcspan.kernels.arrays import Array, Ints
from arcspan.kernels.matmul import Rows
from arcspan.kernels.softmax import argmax_and_softmax
from arcspan.parsing.constraints import Constraints
from arcspan.parsing.rules import Rules, spaced, universal

_ROLES = {
    "punct": agreement.PUNCTUATION,
    **dict.fromkeys(("nsubj", "csubj", "obj", "iobj", "obl"), agreement.ARGUMENT),
    **dict.fromkeys(("nmod", "appos", "acl", "advcl", "ccomp", "xcomp"), agreement.MODIFIER),
}


class SearchConstraints(NamedTuple):
    """What the search must respect in the words and pieces of a group."""

    tags: TagConstraints
    applicable: Ints  # for each word, the rules that can apply to it
    later: Array  # for each piece, whether it hangs from an earlier one
    arcs: Mapping[int, tuple[Constraints, int]]  # by piece with given arcs: those, and its start

    @classmethod
    def of(cls, group: Group, tags: TagConstraints) -> SearchConstraints:
        firsts, constraints, arcs = group.pieces.offsets[:-1], group.constraints, {}
        owners = group.offsets[1:].searchsorted(firsts, "right")
        starts = firsts - group.offsets[owners]
        if bound := {index for index, each in enumerate(constraints) if each.has_arcs}:
            places = enumerate(zip(owners.tolist(), starts.tolist(), strict=True))
            arcs = {piece: (constraints[x], start) for piece, (x, start) in places if x in bound}
        return cls(tags, spaced([each.columns for each in group.sentences]), starts > 0, arcs)


class JointDecoder:
    @classmethod
    def of(
        cls, tagger: Tagger, heads: Mapping[str, Head[Any]], decoding: Decoding | None
    ) -> JointDecoder | None:
        """None for a model without dependencies or without `decoding`."""
        arcs, spans = find_head(heads, ArcHead), find_head(heads, SpanHead)
        return cls(tagger, arcs, spans, decoding) if arcs and decoding else None

    def __init__(
        self, tagger: Tagger, arcs: ArcHead, spans: SpanHead | None, decoding: Decoding
    ) -> None:
        self.tagger, self.arcs, self.spans, self.decoding = tagger, arcs, spans, decoding
        self.rules = Rules(decoding.rules)
        self.relations = [*arcs.labels, "root", "dep"]  # the last is that of a later piece's root
        self.table = self.rules.table(self.relations)
        self.roles = roles(self.relations)
        self.upos: Sequence[str | None] = tagger.labels["upos"] or (None,)
        self.feats = tagger.labels["feats"] or [None]
        pairs = ((upos, feats) for upos in self.upos for feats in self.feats)
        self.tag_rules = self.rules.of_tags(pairs).reshape(len(self.upos), -1)
        self.options = tagger.combinations(decoding.tags)
        self.option_rules = self.tag_rules[self.options[0], self.options[2]]

    def given_relations(
        self, constraints: Constraints, start: int, end: int
    ) -> tuple[list[str], Ints]:
        """The relations, with any new ones that a piece is given, and each word's id or FREE."""
        names = [None if name == "root" else name for name in constraints.columns.deprel[start:end]]
        relations = self.relations + sorted({x for x in names if x} - set(self.relations))
        return relations, np.array([relations.index(x) if x else FREE for x in names], np.int64)

    def __call__(self, encoded: EncodedBatch, given: SearchConstraints) -> dict[str, Any]:
        """The results of the arc and span heads, by name. Tags change in `encoded.tagged`."""
        analysis = _BatchAnalysis(self, encoded, given)
        results: dict[str, Any] = {}
        for sentence in analysis.to_search():
            analysis.search(sentence)
        if self.spans:
            results[self.spans.name] = analysis.phrases(self.spans, encoded.states)
        analysis.retag()
        results[self.arcs.name] = analysis.arcs()
        return results

    def finish(self, group: Group) -> None:
        """Apply the one rule on lemmas, once the heads have filled their columns."""
        if "lemma" in group.columns:
            self.rules.drop_lemmas(group.columns["lemma"], group.columns["deprel"])


def roles(relations: list[str]) -> Ints:
    """Each relation's role in `agreement`."""
    return np.array([_ROLES.get(universal(name), agreement.OTHER) for name in relations], np.int64)


class _BatchAnalysis:
    """The analysis of one batch, which changes as its sentences are searched.

    `_first` has the arcs as they were decoded alone, and `_roots` the relation of each piece's
    root. `_options` has each word's new tags as an index into `JointDecoder.options`, or FREE.
    """

    def __init__(
        self, joint: JointDecoder, encoded: EncodedBatch, given: SearchConstraints
    ) -> None:
        batch, states = encoded.batch, encoded.states
        self._joint, self._batch, self._tagged, self._given = joint, batch, encoded.tagged, given
        self._offsets, self._vectors = batch.offsets.tolist(), joint.arcs.vectors(states)
        self._first = joint.arcs.choose(
            self._vectors, batch.offsets, joint.decoding.crossing_margin
        )
        self._roots = len(joint.relations) - 2 + given.later[batch.members]
        self._heads, self._relations = self._first.heads.copy(), self._first.labels.copy()
        self._relations[self._heads == 0] = self._roots
        self._roles = joint.roles[self._relations]
        self._options: Ints | None = None  # until a sentence is searched
        self._tag_rules = self._rules_naming_tags()

    def _best_tags(self) -> Ints:
        """`[3, words]`: the best value in each of the `COMBINED` columns."""
        best = np.zeros((3, len(self._heads)), np.int64)
        for column, name in enumerate(COMBINED):
            best[column] = self._tagged.ids.get(name, 0)
        return best

    def _rules_naming_tags(self) -> Ints:
        """For each word, the rules that name its best tag and can apply to it."""
        joint, rows, unknown = self._joint, self._batch.rows, self._given.tags.unknown
        upos, _, feats = self._best_tags()
        rules: Ints = joint.tag_rules[upos, feats]
        for word, row in enumerate(rows.tolist() if unknown else ()):
            if row in unknown:
                own_upos, own_feats = unknown[row]
                own_feats = joint.feats[feats[word]] if own_feats is None else own_feats
                (rules[word],) = joint.rules.of_tags(
                    [(own_upos or joint.upos[upos[word]], own_feats)]
                )
        return rules & self._given.applicable[rows]

    @cached_property
    def _choices(self) -> tuple[Labelling, Tagging]:
        """The words' relations and tags, as the search takes them."""
        joint, given, rows = self._joint, self._given, self._batch.rows
        logits, (values, unknown) = self._tagged.logits, given.tags
        own, fixed = self._best_tags(), np.zeros((3, len(rows)), bool)
        for column, name in enumerate(COMBINED):
            if name in values:
                fixed[column] = values[name][rows] >= 0
        for word, row in enumerate(rows.tolist() if unknown else ()):
            if row in unknown:
                own[:, word], fixed[:, word] = -1, True  # so that no option fits the word
        none = np.zeros((len(rows), 1), np.float32)
        scores = logits.get("upos", none), logits.get("xpos", none), logits.get("feats", none)
        options = joint.options, joint.option_rules, joint.decoding.tag_weight
        labelling = joint.arcs.labelling(self._vectors, joint.table, np.full(len(rows), FREE))
        return labelling, Tagging(*options, scores, own, fixed, given.applicable[rows])

    def to_search(self) -> list[int]:
        """The sentences that break a rule or have given arcs."""
        offsets, members, tags = self._batch.offsets, self._batch.members, self._tag_rules
        broken = exposed(self._heads, self._relations, tags, offsets, self._joint.table) & tags
        found = {bisect_right(self._offsets, word) - 1 for word in broken.nonzero()[0].tolist()}
        if self._given.arcs:
            found |= {x for x, piece in enumerate(members.tolist()) if piece in self._given.arcs}
        return sorted(found)

    def search(self, sentence: int, brackets: Sequence[tuple[int, int, float]] = ()) -> None:
        """Find a sentence's best analysis, in favour of some brackets with their gains."""
        joint, (first, end) = self._joint, self._offsets[sentence : sentence + 2]
        words, vectors = slice(first, end), self._vectors.of(first, end)
        (labelling, tagging), word_roles = self._choices, joint.roles
        if self._options is None:
            self._options = np.full(len(self._heads), FREE)
        if constraints := self._given.arcs.get(self._batch.members.item(sentence)):
            scores = joint.arcs.constrained(vectors, *constraints)
            own, start = constraints
            names, labelling.given[words] = joint.given_relations(own, start, start + end - first)
            labelling, word_roles = labelling._replace(table=joint.rules.table(names)), roles(names)
        else:
            scores = joint.arcs.scores(vectors)
        favoured, weight = scores.copy() if brackets else scores, joint.decoding.bracket_weight
        for bracket in brackets:
            agreement.favour_bracket(favoured, self._heads[words], *bracket, weight)
        heads, analysis, _ = best_analysis(
            favoured,
            joint.decoding.crossing_margin,
            labelling,
            tagging,
            (first, self._roots.item(sentence)),
            (self._first.heads, self._first.labels, self._tag_rules),
            not (constraints or brackets),
            STEPS,
        )
        head_probabilities(scores, heads, self._first.head_probabilities[words])
        self._heads[words], self._relations[words] = heads, analysis[RELATION]
        self._options[words], self._roles[words] = analysis[OPTION], word_roles[analysis[RELATION]]

    def phrases(self, decoder: SpanHead, states: Rows) -> Phrases:
        """The batch's phrases. Choosing them can change arcs and tags."""
        decoding, offsets = self._joint.decoding, self._batch.offsets
        edges, trees = decoder.edges(states), agreement.subtrees(self._heads, self._roles, offsets)
        spans = decoder.choose(edges, offsets, trees, decoding.subtree_bonus)
        crossing: dict[int, list[tuple[int, int, float]]] = {}
        for row in spans.crossing.nonzero()[0].tolist():
            sentence, start, end, _ = spans.places[row].tolist()
            crossing.setdefault(sentence, []).append((start, end, spans.gains.item(row)))
        if crossing:
            for sentence, brackets in crossing.items():
                self.search(sentence, brackets)
            trees = agreement.subtrees(self._heads, self._roles, offsets)
            weights = decoding.subtree_bonus, decoding.argument_penalty
            again = decoder.choose(edges, offsets, trees, *weights, list(crossing))
            others = spans.without(list(crossing), len(offsets))
            spans = Spans(
                np.vstack([others.places, again.places]), np.r_[others.gains, again.gains]
            )
        return decoder.phrases(edges, spans, offsets, self._batch.members)

    def retag(self) -> None:
        """Apply the tags that the search has chosen."""
        if self._options is None:
            return
        joint, (words,) = self._joint, (self._options != FREE).nonzero()
        if len(words):
            joint.tagger.change(self._tagged, words, joint.options[:, self._options[words]])

    def arcs(self) -> Arcs:
        """The final arcs. A label is arbitrary at a root, or if the model lacks the relation."""
        if self._options is None:
            return self._first
        decoder, heads, relations = self._joint.arcs, self._heads, self._relations
        old_heads, labels, head_probabilities, label_probabilities = self._first
        known = relations < len(decoder.labels)
        (words,) = (known & ((heads != old_heads) | (relations != labels))).nonzero()
        if len(words):
            origins = self._batch.offsets[self._batch.offsets.searchsorted(words, "right") - 1]
            below = self._vectors.below[words]
            above = self._vectors.above[origins + heads[words] - 1]
            _, probabilities = argmax_and_softmax(decoder.label_scores(below, above))
            labels[words] = relations[words]
            label_probabilities[words] = probabilities[np.arange(len(words)), relations[words]]
        label_probabilities[~known] = 1
        return Arcs(heads, labels, head_probabilities, label_probabilities)
