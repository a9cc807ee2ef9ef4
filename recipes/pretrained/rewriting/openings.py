"""Sentences in which no comma parts the subject from what comes before it."""

# ruff: noqa: SIM905

from __future__ import annotations

from random import Random

from rewriting.material import Material
from rewriting.objects import time_phrase
from rewriting.phrases import Phrase, Word, attach, child, copy, stop, subtree, top, without

_ADDRESSES = "mom dad man dude sir honey buddy mate boss doctor grandma son".split()
_GROUPS = "guy boy girl lady friend child student folk gentleman neighbor".split()
_TIMES = "day night morning evening week month year summer winter moment minute instant".split()
_MARKS = "after before because once since although as until while".split()


def vocative(material: Material, rng: Random) -> Phrase | None:
    clause = copy(rng.choice(material.commands if rng.random() < 0.1 else material.clauses))
    head = top(clause)
    if len(clause) > 9 or clause[0].upos not in ("DET", "PRON", "VERB"):
        return None
    way = rng.random()
    if way < 0.35 and material.names:
        address = rng.choice(material.names)
    elif way < 0.55:
        lemma = rng.choice(_ADDRESSES)
        address = [Word(lemma, lemma, "NOUN", "NN", "Number=Sing")]
    else:
        lemma = rng.choice(_GROUPS) if way < 0.8 else top(rng.choice(material.people)).lemma
        if lemma not in material.plurals:
            return None
        address = [Word(material.plurals[lemma], lemma, "NOUN", "NNS", "Number=Plur")]
    address = attach(address, head, "vocative")
    if rng.random() < 0.15:
        form = rng.choice(["hey", "ok", "sorry", "well", "oh"])
        address.insert(0, Word(form, form, "INTJ", "UH", "_", "discourse", head))
    elif clause[0].upos == "PRON" and clause[0].deprel == "nsubj" and rng.random() < 0.6:
        return None
    return stop(address + clause, rng.choice("....!"))


def fronted_time(material: Material, rng: Random) -> Phrase | None:
    clause, first = copy(rng.choice(material.past)), rng.choice(material.past)
    head = top(clause)
    if clause[0].xpos == "PRP" and rng.random() < 0.7:
        return None
    if any(word.deprel == "obl:unmarked" for word in clause + first):
        return None
    if rng.random() < 0.4 and top(first).lemma in material.lexicon.intransitive:
        first = first[: first.index(top(first)) + 1]
    way = rng.random()
    if way < 0.15:
        return stop(attach(time_phrase(True, rng), head, "obl:unmarked") + clause)
    if way < 0.35:
        first, form = attach(first, head, "advcl"), rng.choice(_MARKS)
        verb = next(word for word in first if word.head is head)
        return stop([Word(form, form, "SCONJ", "IN", "_", "mark", verb), *first, *clause])
    lemma = "time" if way < 0.45 else rng.choice(_TIMES)
    noun = Word(lemma, lemma, "NOUN", "NN", "Number=Sing", "obl:unmarked", head)
    article = Word("the", "the", "DET", "DT", "Definite=Def|PronType=Art", "det", noun)
    if lemma == "time":
        article.form = article.lemma = rng.choice(["every", "each"])
        article.feats = "PronType=Tot"
    return stop([article, noun, *attach(first, noun, "acl:relcl"), *clause])


def comma_removed(material: Material, rng: Random) -> Phrase | None:
    sentence = rng.choice(material.sentences)
    subject = child(sentence, top(sentence), "nsubj", "nsubj:pass")
    fronted = child(sentence, top(sentence), "advcl", "obl", "obl:unmarked")
    if not subject or not fronted or len(sentence) > 22:
        return None
    place = sentence.index(subtree(sentence, subject)[0]) - 1
    if place < 2 or sentence[place].form != "," or sentence[place - 1].upos == "PUNCT":
        return None
    if not set(sentence[:place]) <= set(subtree(sentence, fronted)):
        return None
    sentence = copy(sentence)
    return stop(without(sentence, [sentence[place]]), "")
