"""Verbs with two objects, and other pairs of noun phrases that follow a verb."""

# ruff: noqa: SIM905

from __future__ import annotations

from random import Random

from rewriting.material import Material
from rewriting.phrases import (
    Phrase,
    Word,
    agreement,
    attach,
    child,
    copy,
    finite,
    stop,
    subtree,
    top,
    without,
)

_TO = """give hand lend loan pass sell send mail post ship fax email text show offer owe pay
    promise grant award assign allot bring throw toss slip feed serve teach tell read write sing
    leave issue deal wire forward lease rent quote kick fling bequeath""".split()
_FOR = """buy get find fetch order book reserve save earn win make build bake cook fix pour mix
    brew boil fry grill roast toast cut slice peel draw paint sketch sew weave craft design print
    pick pack prepare choose catch dig play compose forge fold hire secure""".split()
_NAMING = "call name make consider elect appoint declare label crown deem".split()
_TIMES = "week month year night summer winter spring weekend morning evening".split()
_PRONOUNS = [
    ("he", "Case=Nom|Gender=Masc|Number=Sing|Person=3|PronType=Prs"),
    ("she", "Case=Nom|Gender=Fem|Number=Sing|Person=3|PronType=Prs"),
    ("they", "Case=Nom|Number=Plur|Person=3|PronType=Prs"),
    ("I", "Case=Nom|Number=Sing|Person=1|PronType=Prs"),
    ("we", "Case=Nom|Number=Plur|Person=1|PronType=Prs"),
]


def ditransitive(material: Material, rng: Random) -> Phrase | None:
    """A listed verb, or now and then any transitive one: English allows that for a beneficiary."""
    lemma = rng.choice(rng.choices([_TO, _FOR, material.lexicon.transitive], [4, 5, 2])[0])
    things = material.objects_of.get(lemma) or material.objects_of.get(rng.choice(_FOR))
    if not things or lemma in _NAMING[:2] + _NAMING[3:]:
        return None
    thing = rng.choice(things)
    indefinite = thing[0].lemma in ("a", "some", "another") or thing[0].deprel == "nummod"
    if not indefinite and (thing[0].lemma != "the" or lemma not in _TO):
        return None
    if not (opening := _opening(lemma, material, rng)):
        return None
    verb = opening[-1]
    phrase = opening + attach(_person(material, rng), verb, "iobj") + attach(thing, verb, "obj")
    if rng.random() < 0.15:
        phrase += attach(time_phrase(verb.xpos == "VBD", rng), verb, "obl:unmarked")
    return stop(phrase)


def dative_shift(material: Material, rng: Random) -> Phrase | None:
    clause = copy(rng.choice(material.datives))
    verb = top(clause)
    if found := child(clause, verb, "iobj"):
        if verb.lemma not in _TO + _FOR:
            return None
        old, new = subtree(clause, found), _person(material, rng)
    else:
        found, thing = child(clause, verb, "obl"), child(clause, verb, "obj")
        if not found or not thing or thing.upos != "NOUN":
            return None
        old = subtree(clause, found)
        if verb.lemma not in {"to": _TO, "for": _FOR}.get(old[0].lemma, ()) or old[0] is found:
            return None
        person = found.lemma in material.person_nouns or found.ner in ("B-PER", "B-ORG")
        if not (person or found.xpos == "PRP") or len(old) > 5 or child(clause, found, "cop"):
            return None
        new = _person(material, rng) if found.xpos == "PRP" else without(old, [old[0]])
    if child(clause, verb, "compound:prt"):
        return None
    clause = without(clause, [found])
    place = clause.index(verb) + 1
    return stop(clause[:place] + attach(new, verb, "iobj") + clause[place:])


def object_and_other(material: Material, rng: Random) -> Phrase | None:
    """An object before a predicate or a time."""
    way = rng.random()
    if way < 0.25:
        return stop(copy(rng.choice(material.predicating)))
    lemma = rng.choice(_NAMING if way < 0.5 else material.lexicon.transitive)
    if not (opening := _opening(lemma, material, rng)):
        return None
    verb = opening[-1]
    if way < 0.5:
        person, role = _person(material, rng), rng.choice(material.people)
        if role[0].lemma != "a" or top(person).xpos == "NNS":
            return None
        return stop(opening + attach(person, verb, "obj") + attach(role, verb, "xcomp"))
    thing = rng.choice(material.objects_of.get(lemma) or material.people)
    time = time_phrase(verb.xpos == "VBD", rng)
    return stop(opening + attach(thing, verb, "obj") + attach(time, verb, "obl:unmarked"))


def time_phrase(past: bool, rng: Random) -> Phrase:
    lemma = rng.choice(_TIMES)
    noun = Word(lemma, lemma, "NOUN", "NN", "Number=Sing")
    if past and lemma not in ("morning", "evening") and (lemma == "night" or rng.random() < 0.6):
        return [Word("last", "last", "ADJ", "JJ", "Degree=Pos", "amod", noun), noun]
    if past:
        form = rng.choice(["this", "that"])
        return [Word(form, form, "DET", "DT", "Number=Sing|PronType=Dem", "det", noun), noun]
    form = rng.choice(["every", "each"])
    return [Word(form, form, "DET", "DT", "PronType=Tot", "det", noun), noun]


def _person(material: Material, rng: Random) -> Phrase:
    return rng.choice(material.names if material.names and rng.random() < 0.15 else material.people)


def _opening(lemma: str, material: Material, rng: Random) -> Phrase | None:
    """A human subject and the verb."""
    form, feats = rng.choice(_PRONOUNS)
    pronoun = [Word(form, form, "PRON", "PRP", feats)]
    subject = pronoun if rng.random() < 0.5 else _person(material, rng)
    tense = "Past" if rng.random() < 0.75 else "Pres"
    xpos, feats = finite(tense, *agreement(subject, top(subject)))
    verb = Word(material.lexicon.form(lemma, xpos) or "", lemma, "VERB", xpos, feats)
    return [*attach(subject, verb, "nsubj"), verb] if verb.form else None
