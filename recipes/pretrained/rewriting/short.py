"""Short sentences with rare verbs, and noun phrases that end in a word that could be a verb."""

from __future__ import annotations

from random import Random

from rewriting.material import Material
from rewriting.phrases import Phrase, Word, agreement, attach, child, copy, finite, stop, top


def short_sentence(material: Material, rng: Random) -> Phrase | None:
    lexicon = material.lexicon
    pool = material.people if rng.random() < 0.25 else material.subjects
    subject = rng.choice(material.names if material.names and rng.random() < 0.08 else pool)
    tense = "Past" if rng.random() < 0.25 else "Pres"
    xpos, feats = finite(tense, *agreement(subject, top(subject)))

    def predicate(transitive: bool) -> Phrase:
        lemma = rng.choice(lexicon.transitive if transitive else lexicon.intransitive)
        verb = Word(lexicon.form(lemma, xpos) or "", lemma, "VERB", xpos, feats)
        if not transitive:
            return [verb]
        objects = material.objects_of.get(lemma) or material.objects
        return [verb, *attach(rng.choice(objects), verb, "obj")]

    rest = predicate(rng.random() < 0.25)
    verb = last = rest[0]
    if (top(subject).lemma, verb.lemma) in material.compounds:
        return None
    if rng.random() < 0.25:
        second = attach(predicate(rng.random() < 0.25), verb, "conj")
        last = second[0]
        rest += [Word("and", "and", "CCONJ", "CC", "_", "cc", last), *second]
    if rest[-1] is last and rng.random() < 0.45:
        rest += attach(rng.choice(material.places), last, "obl")
    return stop(attach(subject, verb, "nsubj") + rest) if verb.form and last.form else None


def plural_fragment(material: Material, rng: Random) -> Phrase | None:
    phrase = copy(rng.choice(material.compounded))
    head = top(phrase)
    if head.xpos != "NNS" or not material.lexicon.form(head.lemma, "VBZ"):
        return None
    if child(phrase, head, "det", "nmod:poss") and head.lemma in material.lexicon.intransitive:
        return None  # it reads as a sentence too
    return stop(phrase, rng.choice([".", ""]))
