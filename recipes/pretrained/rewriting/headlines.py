"""Headlines and headings. Their capitals change no lemma, tag or entity."""

from __future__ import annotations

from random import Random

from rewriting.material import Material
from rewriting.phrases import (
    Phrase,
    Word,
    agreement,
    capitalise,
    child,
    children,
    copy,
    drop_articles,
    finite,
    top,
    without,
)

_MINOR = ("ADP", "DET", "CCONJ", "PART", "SCONJ")


def headline(material: Material, rng: Random) -> Phrase | None:
    clause = copy(rng.choice(material.transitive if rng.random() < 0.5 else material.clauses))
    head = top(clause)
    clause = _terse(clause)
    subject = child(clause, head, "nsubj", "nsubj:pass")
    if not subject or head.lemma in ("be", "have", "do", "include") or child(clause, head, "case"):
        return None
    if head.upos != "VERB" and (head.upos != "ADJ" or rng.random() < 0.6):
        return None
    auxiliaries = children(clause, head, "aux", "aux:pass", "cop")
    lemmas = [word.lemma for word in auxiliaries]
    if lemmas == ["will"] and rng.random() < 0.6:
        clause[clause.index(auxiliaries[0])] = Word("to", "to", "PART", "TO", "_", "mark", head)
    elif not any(word.xpos == "MD" for word in auxiliaries):
        clause = without(clause, auxiliaries)
        active = head.upos == "VERB" and subject.deprel == "nsubj"
        if active and not _put_in_present(clause, subject, material, rng):
            return None
    elif rng.random() < 0.7:
        return None
    return _titled(clause, rng) if 3 <= len(clause) <= 10 else None


def heading(material: Material, rng: Random) -> Phrase | None:
    phrase = _terse(copy(rng.choice(rng.choice([material.noun_phrases, material.compounded]))))
    return _titled(phrase, rng) if len(phrase) > rng.choice([1, 2, 2]) else None


def _terse(phrase: Phrase) -> Phrase:
    """Without articles and possessive pronouns; empty if it has a word that headlines avoid."""
    phrase = drop_articles(without(phrase, [w for w in phrase if w.xpos == "PRP$"]))
    avoided = any(w.upos in ("PRON", "DET") or w.lemma in ("not", "such", ",") for w in phrase)
    return [] if avoided else phrase


def _put_in_present(clause: Phrase, subject: Word, material: Material, rng: Random) -> bool:
    verb = top(clause)
    countable = subject.xpos == "NN" and subject.lemma in material.plurals
    if countable and not subject.named and rng.random() < 0.3:
        if child(clause, subject, "nummod", "conj"):
            return False
        subject.form = material.plurals[subject.lemma]
        subject.xpos, subject.feats = "NNS", "Number=Plur"
    plain = {w.deprel for w in children(clause, verb)} - {"obl"} == {"nsubj", "obj"}
    if plain and rng.random() < 0.3:
        verb.lemma = rng.choice(material.lexicon.transitive)
    verb.xpos, verb.feats = finite("Pres", *agreement(clause, subject))
    verb.form = material.lexicon.form(verb.lemma, verb.xpos) or ""
    return bool(verb.form)


def _titled(phrase: Phrase, rng: Random) -> Phrase:
    style = rng.choices(["every word", "major words", "first word"], [4, 4, 2])[0]
    for word in phrase[:1] if style == "first word" else phrase:
        minor = word.upos in _MINOR and len(word.form) < 5 and word.deprel != "compound:prt"
        if not word.clitic and (word is phrase[0] or style == "every word" or not minor):
            capitalise(word)
    return phrase
