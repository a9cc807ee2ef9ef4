"""Questions made from statements."""

from __future__ import annotations

from random import Random

from rewriting.material import Material
from rewriting.phrases import (
    Phrase,
    Word,
    agreement,
    child,
    children,
    copy,
    finite,
    stop,
    subtree,
    top,
    without,
)


def question(material: Material, rng: Random) -> Phrase | None:
    clause = copy(rng.choice(material.active if rng.random() < 0.5 else material.clauses))
    head = top(clause)
    subject = child(clause, head, "nsubj", "nsubj:pass")
    if not subject or len(clause) > 11 or head.lemma == "be":
        return None
    if any(word.lemma in ("not", "never", "no") for word in clause):
        return None
    verb = child(clause, head, "aux", "aux:pass", "cop") or head
    if verb.glued or verb.form[0] in "'’" or not verb.form.islower():
        return None
    way = rng.choices(["whether", "adverb", "object", "oblique", "subject"], [6, 4, 8, 3, 2])[0]
    front: Phrase = []
    if way == "subject":
        if verb.xpos not in ("VBZ", "MD") and "Number=Sing|Person=3" not in verb.feats:
            return None
        return stop([_pronoun(subject, material), *without(clause, [subject])], "?")
    if way == "adverb":
        form = rng.choice(["why", "when", "where", "how"]) if head.upos == "VERB" else "why"
        front = [Word(form, form, "ADV", "WRB", "PronType=Int", "advmod", head)]
    elif way != "whether":
        asked = child(clause, head, "obj" if way == "object" else "obl")
        if not asked or asked.upos not in ("NOUN", "PROPN", "PRON") or head.upos != "VERB":
            return None
        words, cases = subtree(clause, asked), children(clause, asked, "case")
        if way == "oblique":
            if len(cases) != 1 or words[-1] is not clause[-1] or child(clause, head, "obj"):
                return None
            if cases[0].lemma not in ("to", "for", "with", "about", "from", "at", "on", "into"):
                return None
        clause = without(clause, [asked])
        front = _asking(asked, material, rng)
        if way == "oblique":
            cases[0].head = front[-1]
            clause.append(cases[0])
    if verb is head:
        tense = "Past" if head.xpos == "VBD" else "Pres"
        xpos, feats = finite(tense, *agreement(clause, subject))
        form = {"VBD": "did", "VBZ": "does", "VBP": "do"}[xpos]
        verb = Word(form, "do", "AUX", xpos, feats, "aux", head)
        head.form, head.xpos, head.feats = head.lemma, "VB", "VerbForm=Inf"
    rest = [word for word in clause if word is not verb]
    return stop([*front, verb, *rest], "?" if rng.random() < 0.95 else "")


def _pronoun(asked: Word, material: Material) -> Word:
    personal = asked.xpos == "PRP" and asked.lemma != "it"
    human = personal or asked.ner == "B-PER" or asked.lemma in material.person_nouns
    form = "who" if human else "what"
    return Word(form, form, "PRON", "WP", "PronType=Int", asked.deprel, asked.head)


def _asking(asked: Word, material: Material, rng: Random) -> Phrase:
    """The wh-phrase that stands for `asked`, with its head last."""
    if asked.upos != "NOUN" or asked.named or rng.random() < 0.5:
        return [_pronoun(asked, material)]
    asked.glued = False
    if asked.xpos == "NNS" and rng.random() < 0.5:
        many = Word("many", "many", "ADJ", "JJ", "Degree=Pos", "amod", asked)
        return [Word("how", "how", "ADV", "WRB", "PronType=Int", "advmod", many), many, asked]
    form = rng.choice(["which", "what"])
    return [Word(form, form, "DET", "WDT", "PronType=Int", "det", asked), asked]
