"""The rules of Universal Dependencies for a basic tree, and which of them a treebank obeys.

They are those that the official validator reports as errors at level 3, mostly under its names.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from itertools import chain, compress, count
from typing import NamedTuple

import numpy as np

from arcspan.algorithms import tree_rules
from arcspan.algorithms.tree_rules import APART, BEFORE, CROSSING, WITH_ONE, WITH_TWO
from arcspan.document import Columns, Sentence
from arcspan.kernels.arrays import Array, Ints, number, offsets_of

# A treebank obeys a rule if it breaks it at most once plus this often for each sentence, and in at
# most this share of the words that the rule is about.
_ERRORS_PER_SENTENCE, _ERRORS_PER_USE = 0.002, 0.01


class Traits(NamedTuple):
    """What the rules ask about a word's UPOS and features."""

    upos: str | None
    external: str | None  # ExtPos, or else UPOS
    negative: bool
    possessive: bool
    typo: bool
    featureless: bool

    @classmethod
    def of(cls, upos: str | None, feats: str | None) -> Traits:
        named = features(feats)
        negative = upos in ("PART", "ADV") and named.get("Polarity") == "Neg"
        marks = named.get("Poss") == "Yes", named.get("Typo") == "Yes"
        return cls(upos, named.get("ExtPos") or upos, negative, *marks, not feats)


@lru_cache(maxsize=4096)
def features(feats: str | None) -> dict[str, str]:
    """The names and values in FEATS. The result is cached, so it must not be changed."""
    return dict(pair.partition("=")[::2] for pair in (feats or "").split("|"))


def universal(relation: str) -> str:
    """The relation without its subtype."""
    return relation.partition(":")[0]


def arc_labels(sentence: Sentence) -> list[str | None]:
    """Each word's relation as a parser learns it: None at the root, where there is no choice."""
    arcs = zip(sentence.columns.head, sentence.columns.deprel, strict=True)
    return [label if head and label != "root" else None for head, label in arcs]


class Among(NamedTuple):
    """Some relations or tags, or all `but` those."""

    names: frozenset[str]
    but: bool

    def __call__(self, name: str | None) -> bool:
        return (name in self.names) != self.but


def _only(names: str) -> Among:
    return Among(frozenset(names.split()), False)


def _but(names: str) -> Among:
    return Among(frozenset(names.split()), True)


class Rule(NamedTuple):
    """A word breaks it if it has one of these relations and tags, `when` the circumstance holds."""

    name: str
    relations: Among
    tags: Callable[[Traits], bool] = lambda word: True
    when: int = tree_rules.ALWAYS
    dependents: Among = _only("")  # those that `WITH_ONE` and `WITH_TWO` count
    excuses: Among = _only("")  # dependents with which the word does not break it
    negations: bool = False  # whether a negating adverb is allowed among the dependents


def _acting_as(tags: Among) -> Callable[[Traits], bool]:
    return lambda word: tags(word.external)


def _tagged(relation: str, wrong: Among, excuses: str = "") -> Rule:
    """A word with this relation may not have the `wrong` UPOS."""
    return Rule(f"rel-upos-{relation}", _only(relation), _acting_as(wrong), excuses=_only(excuses))


def _leaf(relations: str, allowed: str, negations: bool = True) -> Rule:
    """A word with one of these relations may have only the `allowed` dependents."""
    name = "-".join(["leaf", *relations.split()])
    return Rule(
        name, _only(relations), when=WITH_ONE, dependents=_but(allowed), negations=negations
    )


_ANY = _but("")
_OUTER = "nsubj:outer csubj:outer"  # the only subtypes that the rules tell apart
_ANY_LEAF = "goeswith reparandum conj punct"
_PROPER = _acting_as(_only("PROPN"))
_NOMINAL = "NOUN PROPN ADJ PRON DET NUM AUX INTJ"

RULES = (
    _tagged("det", _but("DET PRON")),
    _tagged("nummod", _but("NUM NOUN SYM")),
    _tagged("advmod", _but("ADV ADJ CCONJ DET PART SYM"), excuses="goeswith"),
    _tagged("expl", _but("PRON DET PART")),
    _tagged("aux", _but("AUX")),
    _tagged("cop", _but("AUX PRON DET SYM")),
    _tagged("case", _only("PROPN ADJ PRON DET NUM AUX")),
    _tagged("mark", _only(_NOMINAL)),
    _tagged("cc", _only(f"{_NOMINAL} VERB")),
    _tagged("punct", _but("PUNCT")),
    _tagged("fixed", _only("PROPN")),
    Rule("rel-upos-fixed-head", _ANY, _PROPER, WITH_ONE, _only("fixed")),
    Rule("upos-rel-punct", _but("punct root"), _acting_as(_only("PUNCT"))),
    *(
        Rule(f"right-to-left-{relation}", _only(relation), when=BEFORE)
        for relation in ("conj", "fixed", "flat", "goeswith", "appos")
    ),
    Rule("too-many-subjects", _ANY, when=WITH_TWO, dependents=_only("nsubj csubj")),
    Rule("too-many-objects", _ANY, when=WITH_TWO, dependents=_only("obj")),
    Rule(
        "obl-should-be-nmod",
        _only("nsubj nsubj:outer obj iobj obl vocative dislocated expl nmod"),
        lambda word: word.upos in ("NOUN", "PROPN", "PRON"),
        WITH_ONE,
        _only("obl"),
        _only(f"cop nsubj csubj {_OUTER}"),
    ),
    _leaf("mark case", f"{_ANY_LEAF} fixed cc advmod obl"),
    _leaf("aux cop", f"{_ANY_LEAF} fixed cc"),
    _leaf(
        "det",
        f"{_ANY_LEAF} fixed cc advmod obl det case clf flat compound discourse parataxis "
        "appos acl nmod",
    ),
    Rule(
        "leaf-det-not-possessive",
        _only("det"),
        lambda word: not word.possessive,
        WITH_ONE,
        _only("appos acl nmod"),
    ),
    _leaf("clf", f"{_ANY_LEAF} fixed cc advmod obl"),
    _leaf("cc", f"{_ANY_LEAF} fixed"),
    _leaf("fixed", _ANY_LEAF),
    _leaf("goeswith", ""),
    _leaf("punct", "punct", negations=False),
    Rule("goeswith-gap", _only("goeswith"), when=APART),
    Rule("goeswith-nospace", _only("goeswith")),  # `spaced` turns it off after a space
    Rule("goeswith-upos", _only("goeswith"), lambda word: word.upos != "X"),
    Rule("goeswith-feats", _only("goeswith"), lambda word: not word.featureless),
    Rule("goeswith-missing-typo", _ANY, lambda word: not word.typo, WITH_ONE, _only("goeswith")),
    Rule("punct-crosses", _only("punct"), when=CROSSING),
)
BITS = {rule.name: 1 << index for index, rule in enumerate(RULES)}
NO_LEMMA = "goeswith-lemma"  # needs no search: the later parts of a split word have no lemma
RULE_NAMES = (*BITS, NO_LEMMA)


class Rules:
    """Some of the `RULES`, in the form that `algorithms.tree_rules` takes."""

    def __init__(self, names: Collection[str]) -> None:
        if unknown := set(names).difference(RULE_NAMES):
            raise ValueError(f"this version of arcspan lacks its rule {min(unknown)!r}")
        self.names = frozenset(names)
        self._rules = [(BITS[rule.name], rule) for rule in RULES if rule.name in names]
        self._of_traits = lru_cache(maxsize=1024)(self._rules_naming)
        self._row = lru_cache(maxsize=1024)(self._row_of)

    def _rules_naming(self, word: Traits) -> int:
        named = sum(bit for bit, rule in self._rules if rule.tags(word))
        return named | tree_rules.NEGATION * word.negative

    def of_tags(self, tags: Iterable[tuple[str | None, str | None]]) -> Ints:
        """The rules that name each pair of UPOS and features."""
        return np.array([self._of_traits(Traits.of(*tag)) for tag in tags], np.int64)

    def _row_of(self, relation: str) -> list[int]:
        kind = relation if relation in _OUTER.split() else universal(relation)
        row = [0] * tree_rules.COLUMNS
        for bit, rule in self._rules:
            row[rule.when] |= bit * rule.relations(kind)
            row[tree_rules.DEPENDENT] |= bit * rule.dependents(kind)
            if not (rule.negations and kind == "advmod"):
                row[tree_rules.NEGATED] |= bit * rule.dependents(kind)
            row[tree_rules.EXCUSE] |= bit * rule.excuses(kind)
        return row

    def table(self, relations: Iterable[str]) -> Ints:
        """A row for each relation, with the columns of `tree_rules`."""
        return np.array(list(map(self._row, relations)), np.int64)

    def broken(self, sentences: Sequence[Columns]) -> Ints:
        """The rules that each word of some whole trees breaks."""
        relations, ids = number([name or "dep" for each in sentences for name in each.deprel])
        heads = np.array([head for each in sentences for head in each.head], np.int32)
        tags = self.of_tags(
            x for each in sentences for x in zip(each.upos, each.feats, strict=True)
        )
        tags &= spaced(sentences)
        offsets = offsets_of([len(each.form) for each in sentences])
        rules: Ints = tags & tree_rules.exposed(heads, ids, tags, offsets, self.table(relations))
        return rules

    def drop_lemmas(self, lemmas: list[str | None], relations: Sequence[str | None]) -> None:
        """Take the lemma from each later part of a split word, if that is among the rules."""
        if NO_LEMMA in self.names and "goeswith" in relations:
            for word, relation in enumerate(relations):
                if relation == "goeswith":
                    lemmas[word] = None


def spaced(sentences: Sequence[Columns]) -> Ints:
    """For each word, the rules that can apply to it: all, but `goeswith-nospace` after a space."""
    misc = list(chain.from_iterable(each.misc for each in sentences))
    rules = np.full(len(misc) + 1, ~BITS["goeswith-nospace"], np.int64)
    rules[[x + 1 for x in compress(count(), misc) if "SpaceAfter=No" in (misc[x] or "")]] = -1
    return rules[:-1]


def obeyed(sentences: Iterable[Sentence]) -> list[str]:
    """The names of the rules that a treebank's whole trees obey, but for a few errors."""
    trees = [s.columns for s in sentences if None not in s.columns.head]
    if not trees:
        return []
    rules = Rules(BITS)
    broken = rules.broken(trees)
    relations, ids = number([name or "dep" for each in trees for name in each.deprel])
    table, counts = rules.table(relations), np.bincount(ids)

    def uses(rows: Array, bit: int) -> int:
        return int(counts[rows & bit != 0].sum())

    def rare(errors: int, words: int) -> bool:
        return errors <= min(1 + _ERRORS_PER_SENTENCE * len(trees), _ERRORS_PER_USE * words)

    names = []
    for rule, bit in zip(RULES, BITS.values(), strict=True):
        words = uses(table[:, rule.when], bit)
        if rule.when in (WITH_ONE, WITH_TWO):
            words = min(words, uses(table[:, tree_rules.DEPENDENT], bit))
        if rare(int(np.count_nonzero(broken & bit)), words):
            names.append(rule.name)
    pairs = (pair for each in trees for pair in zip(each.lemma, each.deprel, strict=True))
    lemmas = [lemma for lemma, relation in pairs if relation == "goeswith"]
    return names + [NO_LEMMA] * rare(sum(map(bool, lemmas)), len(lemmas))
