"""One analysis from a pipeline's three decoders: it obeys the model's rules, and its trees agree.

Tags and arcs are decoded apart and checked together, and only a sentence that breaks a rule is
searched. The brackets then favour the subtrees. Where one still crosses an argument, the arcs are
searched again in its favour, and it is charged if the argument stays as it was.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from arcspan.algorithms import agreement
from arcspan.algorithms.rule_search import FREE, OPTION, RELATION, STEPS, Tagging, best_analysis
from arcspan.algorithms.tree_rules import exposed
from arcspan.runtime.arrays import Array, Batch, Ints
from arcspan.runtime.confidence import Decoding
from arcspan.runtime.decoding import (
    ArcDecoder,
    Arcs,
    Phrases,
    SpanDecoder,
    Spans,
    best_of,
    head_probabilities,
)
from arcspan.runtime.kept import Kept
from arcspan.runtime.labels import Labels
from arcspan.runtime.products import Rows
from arcspan.runtime.rules import Rules, universal
from arcspan.runtime.tagging import COMBINED, Tagger

_ROLES = {
    "punct": agreement.PUNCTUATION,
    **dict.fromkeys(("nsubj", "csubj", "obj", "iobj", "obl"), agreement.ARGUMENT),
    **dict.fromkeys(("nmod", "appos", "acl", "advcl", "ccomp", "xcomp"), agreement.MODIFIER),
}


class Given(NamedTuple):
    """What is known of a group's words and pieces before they are decoded."""

    tags: Mapping[str, Ints]  # by column, each word's value as `Tagger.number` gives it
    spaced: Ints  # as `rules.spaced` gives it
    later: Array  # for each piece, whether it hangs from an earlier one
    unknown: Mapping[int, tuple[str | None, str | None]]  # UPOS and features of the words that
    # keep a value which the model lacks
    arcs: Mapping[int, tuple[Kept, int]]  # by piece: its sentence's kept arcs, and where it starts


class Decoded(NamedTuple):
    tags: dict[str, Ints]
    arcs: Arcs | None
    phrases: Phrases | None


class JointDecoder:
    def __init__(
        self,
        tagger: Tagger,
        arcs: ArcDecoder,
        spans: SpanDecoder | None,
        labels: Labels,
        decoding: Decoding,
    ) -> None:
        self.tagger, self.arcs, self.spans, self.decoding = tagger, arcs, spans, decoding
        self.rules = Rules(decoding.rules)
        self.relations = [*labels.deprel, "root", "dep"]  # the last is that of a later piece's root
        self.table = self.rules.table(self.relations)
        self.roles = roles(self.relations)
        self.upos: Sequence[str | None] = labels.upos or (None,)
        self.feats = labels.feats or [None]
        pairs = ((upos, feats) for upos in self.upos for feats in self.feats)
        self.tag_rules = self.rules.of_tags(pairs).reshape(len(self.upos), -1)
        self.options = tagger.combinations(decoding.tags)
        self.option_rules = self.tag_rules[self.options[0], self.options[2]]

    def with_kept(self, kept: Kept, start: int, end: int) -> tuple[list[str], Ints]:
        """All relations, among them those that a piece keeps, and each word's of those or FREE."""
        names = [None if name == "root" else name for name in kept.columns.deprel[start:end]]
        relations = self.relations + sorted({x for x in names if x} - set(self.relations))
        return relations, np.array([relations.index(x) if x else FREE for x in names], np.int64)

    def __call__(self, states: Rows, batch: Batch, given: Given) -> Decoded:
        work = _Work(self, states, batch, given)
        for sentence in work.doubtful():
            work.search(sentence)
        phrases = work.phrases(self.spans, states) if self.spans else None
        return Decoded(work.tags(), work.arcs(), phrases)


def roles(relations: list[str]) -> Ints:
    return np.array([_ROLES.get(universal(name), agreement.OTHER) for name in relations], np.int64)


class _Work:
    """The analysis of one batch, which changes as its sentences are searched."""

    def __init__(self, joint: JointDecoder, states: Rows, batch: Batch, given: Given) -> None:
        self._joint, self._batch, self._given = joint, batch, given
        self._bounds, self._vectors = batch.bounds.tolist(), joint.arcs.vectors(states)
        self._first = joint.arcs.choose(self._vectors, batch.bounds, joint.decoding.crossing_margin)
        self._roots = len(joint.relations) - 2 + given.later[batch.members]
        self._heads, self._relations = self._first.heads.copy(), self._first.labels.copy()
        self._relations[self._heads == 0] = self._roots
        self._roles = joint.roles[self._relations]
        self._options = np.full(states.length, FREE)
        self._labelling = joint.arcs.labelling(self._vectors, joint.table, self._options.copy())
        self._tagging, self._tag_rules = self._tag(states)

    def _tag(self, states: Rows) -> tuple[Tagging, Ints]:
        """The words' tags as the search takes them, and the rules that name the best ones."""
        joint, given, rows = self._joint, self._given, self._batch.rows
        values = {name: ids[rows] for name, ids in given.tags.items()}
        self._tagged = ids, logits, _ = joint.tagger(states, values)
        own, kept = np.zeros((3, len(rows)), np.int64), np.zeros((3, len(rows)), bool)
        for column, name in enumerate(COMBINED):
            own[column] = ids.get(name, 0)
            if name in values:
                kept[column] = values[name] >= 0
        rules = joint.tag_rules[own[0], own[2]]
        for word, row in enumerate(rows.tolist() if given.unknown else ()):
            if row in given.unknown:
                upos, feats = given.unknown[row]
                feats = joint.feats[own[2, word]] if feats is None else feats
                (rules[word],) = joint.rules.of_tags([(upos or joint.upos[own[0, word]], feats)])
                own[:, word], kept[:, word] = -1, True  # which no option has
        none, applying = np.zeros((len(rows), 1), np.float32), given.spaced[rows]
        scores = logits.get("upos", none), logits.get("xpos", none), logits.get("feats", none)
        options = joint.options, joint.option_rules, joint.decoding.tag_weight
        return Tagging(*options, scores, own, kept, applying), rules & applying

    def doubtful(self) -> list[int]:
        """The sentences that break a rule or keep arcs."""
        bounds, members, tags = self._batch.bounds, self._batch.members, self._tag_rules
        broken = exposed(self._heads, self._relations, tags, bounds, self._joint.table) & tags
        found = set((bounds.searchsorted(broken.nonzero()[0], "right") - 1).tolist())
        if self._given.arcs:
            found |= {x for x, piece in enumerate(members.tolist()) if piece in self._given.arcs}
        return sorted(found)

    def search(self, sentence: int, brackets: Sequence[tuple[int, int, float]] = ()) -> None:
        """Find a sentence's best analysis, in favour of some brackets with their gains."""
        joint, (first, end) = self._joint, self._bounds[sentence : sentence + 2]
        words, vectors = slice(first, end), self._vectors.of(first, end)
        labelling, word_roles = self._labelling, joint.roles
        if kept := self._given.arcs.get(self._batch.members.item(sentence)):
            scores = joint.arcs.constrained(vectors, *kept)
            names, labelling.given[words] = joint.with_kept(*kept, kept[1] + end - first)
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
            self._tagging,
            (first, self._roots.item(sentence)),
            (self._first.heads, self._first.labels, self._tag_rules),
            not (kept or brackets),
            STEPS,
        )
        head_probabilities(scores, heads, self._first.head_chances[words])
        self._heads[words], self._relations[words] = heads, analysis[RELATION]
        self._options[words], self._roles[words] = analysis[OPTION], word_roles[analysis[RELATION]]

    def phrases(self, decoder: SpanDecoder, states: Rows) -> Phrases:
        decoding, bounds = self._joint.decoding, self._batch.bounds
        edges, trees = decoder.edges(states), agreement.subtrees(self._heads, self._roles, bounds)
        spans = decoder.choose(edges, bounds, trees, decoding.subtree_bonus)
        crossing: dict[int, list[tuple[int, int, float]]] = {}
        for row in spans.crossing.nonzero()[0].tolist():
            sentence, start, end, _ = spans.places[row].tolist()
            crossing.setdefault(sentence, []).append((start, end, spans.gains.item(row)))
        if crossing:
            for sentence, brackets in crossing.items():
                self.search(sentence, brackets)
            trees = agreement.subtrees(self._heads, self._roles, bounds)
            weights = decoding.subtree_bonus, decoding.argument_penalty
            again = decoder.choose(edges, bounds, trees, *weights, list(crossing))
            others = spans.without(list(crossing), len(bounds))
            spans = Spans(
                np.vstack([others.places, again.places]), np.r_[others.gains, again.gains]
            )
        return decoder.phrases(edges, spans, self._batch)

    def tags(self) -> dict[str, Ints]:
        joint, (words,) = self._joint, (self._options != FREE).nonzero()
        if len(words):
            joint.tagger.change(self._tagged, words, joint.options[:, self._options[words]])
        return self._tagged.ids

    def arcs(self) -> Arcs:
        """The final arcs. One with a root's relation, or one the model lacks, has some label."""
        decoder, heads, relations = self._joint.arcs, self._heads, self._relations
        old_heads, labels, head_chances, label_chances = self._first
        known = relations < len(decoder.relations)
        (words,) = (known & ((heads != old_heads) | (relations != labels))).nonzero()
        if len(words):
            origins = self._batch.bounds[self._batch.bounds.searchsorted(words, "right") - 1]
            below, above = (
                self._vectors.below[words],
                self._vectors.above[origins + heads[words] - 1],
            )
            _, chances = best_of(decoder.label_scores(below, above))
            labels[words] = relations[words]
            label_chances[words] = chances[np.arange(len(words)), relations[words]]
        label_chances[~known] = 1
        return Arcs(heads, labels, head_chances, label_chances)
