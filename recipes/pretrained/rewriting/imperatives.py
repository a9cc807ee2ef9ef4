"""Instructions, and noun phrases that begin with a word that could be a verb."""

from __future__ import annotations

from random import Random

from rewriting.lexicon import STATIVE
from rewriting.material import Material
from rewriting.phrases import (
    Phrase,
    Word,
    attach,
    child,
    children,
    copy,
    drop_articles,
    stop,
    top,
    without,
)

_IMPERATIVE = "Mood=Imp|VerbForm=Fin"


def imperative(material: Material, rng: Random) -> Phrase | None:
    phrase = _command(material, rng)
    if not phrase:
        return None
    if rng.random() < 0.2 and (second := _command(material, rng)):
        second = attach(second, phrase[0], "conj")
        phrase += [Word("and", "and", "CCONJ", "CC", "_", "cc", second[0]), *second]
    if rng.random() < 0.65:
        phrase = drop_articles(phrase)
    return stop(phrase, rng.choices([".", "", "!"], [16, 3, 1])[0])


def noun_fragment(material: Material, rng: Random) -> Phrase | None:
    phrase = drop_articles(copy(rng.choice(material.compounded)))
    first = phrase[0]
    if first.xpos != "NN" or first.deprel != "compound":
        return None
    return stop(phrase, rng.choice([".", ""])) if material.lexicon.form(first.lemma, "VB") else None


def _command(material: Material, rng: Random) -> Phrase | None:
    """An imperative clause with its verb first."""
    way = rng.random()
    if way < 0.5:
        lemma = rng.choice(
            material.lexicon.instructing if way < 0.35 else material.lexicon.transitive
        )
        verb = Word(lemma, lemma, "VERB", "VB", _IMPERATIVE)
        attested = material.objects_of.get(lemma)
        objects = attested if attested and rng.random() < 0.8 else material.objects
        phrase = [verb, *attach(rng.choice(objects), verb, "obj")]
        if (lemma, phrase[-1].lemma) in material.compounds:
            return None
        if rng.random() < 0.35:
            phrase += attach(rng.choice(material.places), verb, "obl")
        return phrase
    phrase = copy(rng.choice(material.commands if way < 0.75 else material.transitive))
    verb = top(phrase)
    if verb.lemma in STATIVE or child(phrase, verb, "nsubj:pass") or verb.upos != "VERB":
        return None
    if verb is not phrase[0]:
        if any(word.upos == "PRON" and word.deprel != "nsubj" for word in phrase):
            return None
        phrase = without(phrase, children(phrase, verb, "nsubj", "aux", "obl:unmarked"))
    verb.form, verb.xpos, verb.feats = verb.lemma, "VB", _IMPERATIVE
    return phrase if phrase[0] is verb and material.lexicon.form(verb.lemma, "VB") else None
