"""How a transition-based parser obeys its rules: costs for the search, then tags that fit the tree.

These models predict no features. The validator asks for two, which follow from the tree: `ExtPos`
on the head of a fixed expression, and `Typo` on the first part of a word that is split.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress, count
from typing import NamedTuple

import msgspec
import numpy as np

from arcspan.algorithms.rule_costs import APPLYING, COUNTS, Costs
from arcspan.algorithms.tree_rules import EXCUSE, exposed
from arcspan.runtime.arrays import Array, Floats, Ints, number
from arcspan.runtime.rules import BITS, Rules, features, universal
from arcspan.runtime.transitions.inventory import Inventory

_TYPO = "goeswith-missing-typo"


class Decoding(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, frozen=True):
    rules: list[str] = []  # those that the training data obeys
    external_tags: dict[str, str] = {}  # by relation, the usual ExtPos of a fixed expression
    tag_weight: float = 1.0  # of the tagger's logits, beside the actions' scores


class ModelRules:
    """A model's rules, for its own tags and actions."""

    def __init__(self, decoding: Decoding, inventory: Inventory) -> None:
        self.decoding, self.rules = decoding, Rules(decoding.rules)
        self.upos = [upos for upos, _ in inventory.tags]
        self.tag_rules = self.rules.of_tags((upos, None) for upos in self.upos)
        self._excuses = {"goeswith": BITS[_TYPO], "fixed": 0}  # by the features that they bring
        for relation in decoding.external_tags.keys() - {"punct", "fixed"}:
            self._excuses["fixed"] |= BITS.get(f"rel-upos-{relation}", 0)
        self.actions = self.table([*inventory.relations(), "dep", "punct"])

    def table(self, relations: Sequence[str]) -> Ints:
        table = self.rules.table(relations)
        table[:, EXCUSE] |= [self._excuses.get(universal(name), 0) for name in relations]
        return table

    def features(self, heads: Ints, relations: list[str]) -> list[str | None]:
        """Each word's features. `heads` are numbered as the words are, with NONE for a root."""
        feats: list[str | None] = [None] * len(heads)
        marking = {name for name in set(relations) if universal(name) in self._excuses}
        for word in compress(count(), map(marking.__contains__, relations)) if marking else ():
            head = heads.item(word)
            named = dict(features(feats[head])) if feats[head] else {}
            if universal(relations[word]) == "fixed":
                named["ExtPos"] = self.decoding.external_tags.get(universal(relations[head]), "")
            elif _TYPO in self.rules.names:
                named["Typo"] = "Yes"
            feats[head] = "|".join(f"{x}={y}" for x, y in sorted(named.items()) if y) or None
        return feats


class Obeying(NamedTuple):
    """The rules as they bear on some tagged words."""

    model: ModelRules
    logits: Floats  # of the tags, with minus infinity for those that a word may not have
    words: Ints  # as `rule_costs` takes them
    spaced: Ints  # as `rules.spaced` gives it

    @classmethod
    def of(cls, model: ModelRules, logits: Floats, tags: Ints, spaced: Ints) -> Obeying:
        words = np.stack([np.arange(len(tags)), tags, spaced, np.ones_like(tags)], axis=1)
        return cls(model, logits, words, spaced)

    def exempt(self, labelled: Array, attached: Array) -> None:
        """A word whose relation is kept costs nothing, nor does its head if that is kept too."""
        self.words[labelled, APPLYING] = 0
        self.words[labelled & attached, COUNTS] = 0

    def costs(self, rows: Ints, states: int) -> Costs:
        model, below = self.model, np.zeros((states, 3), np.int64)
        weight = model.decoding.tag_weight
        return Costs(model.actions, model.tag_rules, self.logits, weight, self.words[rows], below)

    def broken(
        self,
        rows: Ints,
        tags: Ints,
        heads: Ints,
        relations: Array,
        feats: list[str | None] | None = None,
    ) -> Ints:
        """The rules that one piece's words break, with given features or with its tree's own."""
        model, (names, ids) = self.model, number(relations.tolist())
        if feats is None:
            table, named = model.table(names), model.tag_rules[tags]
        else:
            pairs = zip(map(model.upos.__getitem__, tags), feats, strict=True)
            table, named = model.rules.table(names), model.rules.of_tags(pairs)
        own, bounds = (heads + 1).astype(np.int32), np.array([0, len(rows)])
        rules: Ints = exposed(own, ids, named, bounds, table) & named & self.spaced[rows]
        return rules

    def retagged(self, tags: Ints, heads: Ints, relations: Array, bounds: Ints) -> Ints:
        """The best tags for the trees of all the pieces."""
        tag_rules, (names, ids) = self.model.tag_rules, number(relations.tolist())
        own = np.maximum(heads + 1 - np.repeat(bounds[:-1], np.diff(bounds)), 0).astype(np.int32)
        rules = exposed(own, ids, tag_rules[tags], bounds, self.model.table(names)) & self.spaced
        (words,) = np.nonzero(rules & tag_rules[tags])
        # A rule that names every tag which the word may have is left out.
        logits = self.logits[words, : len(tag_rules)]
        hopeless = np.bitwise_and.reduce(np.where(np.isfinite(logits), tag_rules, -1), axis=1)
        named = (rules[words] & ~hopeless)[:, None] & tag_rules != 0
        logits = np.where(named, -np.inf, logits)
        tags = tags.copy()
        tags[words] = np.where(logits.max(axis=1) > -np.inf, logits.argmax(axis=1), tags[words])
        return tags
