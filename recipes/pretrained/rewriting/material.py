"""The clauses and phrases of the input, sorted by what they can be used for."""

from __future__ import annotations

from collections import Counter, defaultdict
from random import Random

from rewriting.lexicon import Lexicon
from rewriting.phrases import Phrase, Word, child, children, copy, subtree, top
from rewriting.trimming import trim

_PLACES = {"in", "on", "at", "near", "under", "over", "through", "behind", "during", "across"}
_VAGUE = {"lot", "bit", "couple", "number", "kind", "sort", "one", "other", "way", "fact", "part"}
_TIMES = {"time", "day", "week", "month", "year", "hour", "minute", "night", "moment", "today"}
_POSSESSIVES = {
    "my": "Number=Sing|Person=1",
    "our": "Number=Plur|Person=1",
    "his": "Gender=Masc|Number=Sing|Person=3",
    "her": "Gender=Fem|Number=Sing|Person=3",
    "their": "Number=Plur|Person=3",
}


class Material:
    def __init__(self, sentences: list[Phrase], lexicon: Lexicon, rng: Random) -> None:
        self.lexicon = lexicon
        self.sentences = [s for s in sentences if all(word.sure for word in s)]
        self.clauses: list[Phrase] = []  # statements, with the subject first
        self.commands: list[Phrase] = []
        self.noun_phrases: list[Phrase] = []
        self.subjects: list[Phrase] = []
        self.objects: list[Phrase] = []
        self.places: list[Phrase] = []  # prepositional phrases
        self.people: list[Phrase] = []
        self.names: list[Phrase] = []
        self.objects_of: dict[str, list[Phrase]] = defaultdict(list)
        self.plurals: dict[str, str] = {}
        self.compounds: set[tuple[str, str]] = set()
        self.person_nouns = set(lexicon.person_nouns) - _VAGUE
        # AGID's first past tense is not always the usual one: "leaved".
        pasts = Counter((w.lemma, w.form) for s in sentences for w in s if w.xpos == "VBD")
        for (lemma, form), count in reversed(pasts.most_common()):
            if count > 2 and form.islower():
                lexicon.forms[lemma, "VBD"] = form
        for sentence in sentences:
            below: dict[Word | None, Phrase] = {}
            for word in sentence:
                below.setdefault(word.head, []).append(word)
            asks = any("?" in word.form for word in sentence)
            for word in sentence:
                deprels = {w.deprel for w in below.get(word, ())}
                if word.upos == "VERB" or "cop" in deprels:
                    free = word.deprel in ("root", "ccomp", "parataxis", "conj", "advcl")
                    if free and not asks and (core := trim(sentence, below, word, rng)):
                        self._add_clause(core)
                elif word.upos == "NOUN" and word.head and word.sure:
                    if word.deprel == "compound":
                        self.compounds.add((word.lemma, word.head.lemma))
                    elif word.deprel in ("nsubj", "obj", "obl") and (
                        core := trim(sentence, below, word, rng)
                    ):
                        self._add_noun_phrase(core, word.head)
                elif _first_name(word) and deprels <= {"flat", "punct"}:
                    self.names.append(copy([word]))
        repeats = 1 + len(self.people) // max(1, len(self.person_nouns))
        self.people += [_person(noun, rng) for noun in sorted(self.person_nouns) * repeats]
        self.active = [c for c in self.clauses if top(c).xpos in ("VBD", "VBZ", "VBP")]
        self.past = [c for c in self.active if top(c).xpos == "VBD" and len(c) <= 8]
        self.transitive = [c for c in self.clauses if child(c, top(c), "obj")]
        self.datives = [c for c in self.transitive if child(c, top(c), "obl", "iobj")]
        self.predicating = [
            c for c in self.transitive if (w := child(c, top(c), "xcomp")) and w.upos != "VERB"
        ]
        self.compounded = [p for p in self.noun_phrases if child(p, top(p), "compound")]
        self.chatty = [
            s
            for s in self.sentences
            if len(s) <= 20 and any(w.xpos == "PRP" and w.lemma != "it" for w in s)
        ]

    def _add_clause(self, clause: Phrase) -> None:
        head = top(clause)
        subjects = children(clause, head, "nsubj", "nsubj:pass")
        if len(clause) > 14 or len(children(clause, head, "obj")) > 1:
            return
        if "Mood=Imp" in head.feats and clause[0] is head and len(clause) > 1:
            self.commands.append(clause)
        elif len(subjects) == 1 and subjects[0].upos in ("NOUN", "PROPN", "PRON"):
            subject = subtree(clause, subjects[0])
            verb = child(clause, head, "aux", "aux:pass", "cop") or head
            tensed = "Mood=Ind" in verb.feats or verb.xpos == "MD"
            before = clause[: clause.index(head)]
            fronted = any(w.head is head and w.deprel in ("obj", "xcomp") for w in before)
            bare = head.upos == "VERB" and clause[-1] is head
            opens = clause[: len(subject) + 1] == [*subject, verb]
            if tensed and opens and not fronted and not bare:
                self.clauses.append(clause)

    def _add_noun_phrase(self, phrase: Phrase, governor: Word) -> None:
        head = top(phrase)
        if head.lemma in _VAGUE or len(phrase) > 9 or not head.form.isalpha():
            return
        if head.xpos == "NNS" and head.form.islower():
            self.plurals[head.lemma] = head.form
        case = child(phrase, head, "case")
        if not case and len(phrase) > 1:
            self.noun_phrases.append(phrase)
        if len(phrase) > 4 or head.lemma in _TIMES or child(phrase, head, "conj", "nmod"):
            return
        if any(w.named or not w.form.islower() for w in phrase):
            return
        for word in phrase:
            word.ner = "O"
        if case:
            if case is phrase[0] and case.lemma in _PLACES and len(phrase) > 2:
                self.places.append(phrase)
        elif head.deprel != "obl" and phrase[-1] is head:
            determined = phrase[0].deprel in ("det", "nmod:poss") and phrase[0].lemma != "any"
            if head.lemma in self.person_nouns and determined:
                self.people.append(phrase)
            if head.deprel == "obj":
                self.objects.append(phrase)
                if head.lemma not in self.person_nouns:
                    self.objects_of[governor.lemma].append(phrase)
            if determined and (head.deprel == "nsubj" or len(phrase) == 2):
                self.subjects.append(phrase)


def _first_name(word: Word) -> bool:
    plain = word.form.istitle() and word.form.isalpha()
    return word.ner == "B-PER" and word.xpos == "NNP" and plain


def _person(lemma: str, rng: Random) -> Phrase:
    noun = Word(lemma, lemma, "NOUN", "NN", "Number=Sing")
    if rng.random() < 0.4:
        return [Word("the", "the", "DET", "DT", "Definite=Def|PronType=Art", "det", noun), noun]
    form, feats = rng.choice(list(_POSSESSIVES.items()))
    feats = f"Case=Gen|{feats}|Poss=Yes|PronType=Prs"
    return [Word(form, form, "PRON", "PRP$", feats, "nmod:poss", noun), noun]
