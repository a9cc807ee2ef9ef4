"""What the antecedent of a relative clause is inside that clause."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from arcspan.enhanced.english import (
    ADVERBIAL_NOUNS,
    FREE_PRONOUNS,
    RELATIVE_ADVERBS,
    RELATIVE_PRONOUNS,
)
from arcspan.enhanced.labels import marked, with_case
from arcspan.enhanced.tree import BasicTree

SUBJECTS = ("nsubj", "csubj")
_NEVER_PRONOUNS = frozenset({"case", "cc", "fixed", "goeswith", "mark", "punct"})
_DEEPEST_GAP = 8  # complements below the clause's own predicate


class Role(NamedTuple):
    """The antecedent depends on `head`, in the place of `pronoun`, which is 0 if there is none.

    `head` is 0 if the pronoun is itself the clause's predicate.
    """

    antecedent: int
    pronoun: int
    head: int
    relation: str


def _is_pronoun(tree: BasicTree, word: int, clause: int, antecedent: int) -> bool:
    if tree.kinds[word] in _NEVER_PRONOUNS:
        return False
    if not tree.english:
        return tree.has_feature(word, "PronType", "Rel")
    form = tree.forms[word]
    if not antecedent < word <= clause or tree.forms[antecedent] in ("what", "whatever"):
        return False
    if form == "that":  # a demonstrative, unless it opens the clause
        opens = word == tree.starts[clause] or tree.has_feature(word, "PronType", "Rel")
        return opens and tree.kinds[word] != "det"
    if form in RELATIVE_ADVERBS and tree.kinds[tree.heads[word]] == "advcl":
        return tree.heads[word] == clause
    relative = form in RELATIVE_PRONOUNS or form in RELATIVE_ADVERBS
    return relative or tree.has_feature(word, "PronType", "Rel")


def _pronoun_role(tree: BasicTree, clause: int, antecedent: int, pronoun: int) -> Role:
    if pronoun == clause:
        return Role(antecedent, pronoun, 0, "")
    relation = tree.relations[pronoun]
    if relation == "advmod" and tree.upos[antecedent] != "ADV":
        relation = "obl"
    elif tree.kinds[clause] == "advcl" and tree.forms[pronoun] == "which":  # it stands for a clause
        relation = relation.replace("nsubj", "csubj")
    return Role(antecedent, pronoun, tree.heads[pronoun], with_case(tree, relation, pronoun))


def _stranded(tree: BasicTree, predicate: int) -> int:
    """A preposition without a noun, as in "the house we live in"; 0 for none."""
    for word in tree.children[predicate]:
        if tree.kinds[word] == "obl" and tree.upos[word] == "ADP" and word > predicate:
            return word
    return 0


def _gap(tree: BasicTree, clause: int, antecedent: int) -> tuple[int, str] | None:
    """The head and the relation of what an English clause without a relative pronoun lacks."""
    if not tree.english:
        return None
    form = tree.forms[antecedent]
    if tree.kinds[clause] == "advcl":
        return (clause, "advmod") if tree.upos[antecedent] == "ADV" else None
    if not tree.child(clause, (*SUBJECTS, "expl")):
        return clause, "nsubj:pass" if tree.is_passive(clause) else "nsubj"
    predicate = clause
    for _ in range(_DEEPEST_GAP):
        if preposition := _stranded(tree, predicate):
            return predicate, marked(tree, "obl", preposition)
        if form in ADVERBIAL_NOUNS:
            return clause, "obl"
        below = tree.child(predicate, ("xcomp", "ccomp"))
        if below and tree.kinds[below] == "ccomp" and not tree.child(below, (*SUBJECTS, "expl")):
            return below, "nsubj:pass" if tree.is_passive(below) else "nsubj"
        if not below or tree.upos[below] not in ("VERB", "AUX"):
            break
        predicate = below
    if tree.child(predicate, ("obj", "cop")) or tree.is_passive(predicate):
        return None if form in FREE_PRONOUNS else (clause, "obl")
    return predicate, "obj"


def relative_roles(tree: BasicTree) -> Iterator[Role]:
    """A role for each relative clause, and for each conjunct of one that has its own pronoun."""
    antecedents: dict[int, int] = {}  # by clause
    pronouns: dict[int, int] = {}
    clauses = [0] * len(tree.heads)  # the innermost one around each word
    for word in tree.order:
        head, relation = tree.heads[word], tree.relations[word]
        if relation.endswith(":relcl") and head:
            antecedents[word] = head
        elif relation == "conj" and head in antecedents:
            antecedents[word] = antecedents[head]
        clause = clauses[word] = word if word in antecedents else clauses[head]
        if clause and _is_pronoun(tree, word, clause, antecedents[clause]):
            pronouns[clause] = min(word, pronouns.get(clause, word))
    for clause, antecedent in antecedents.items():
        if clause in pronouns:
            yield _pronoun_role(tree, clause, antecedent, pronouns[clause])
        elif tree.kinds[clause] != "conj" and (gap := _gap(tree, clause, antecedent)):
            yield Role(antecedent, 0, *gap)
