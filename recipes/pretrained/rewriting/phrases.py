"""Words that point to their heads, and the edits that keep a list of them a tree."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise


@dataclass(slots=True, eq=False)
class Word:
    form: str
    lemma: str
    upos: str
    xpos: str
    feats: str = "_"
    deprel: str = "root"
    head: Word | None = None
    ner: str = "O"
    glued: bool = False  # no space before it
    clitic: bool = False  # in one multiword token with the word before it
    sure: bool = True

    @property
    def named(self) -> bool:
        return self.upos == "PROPN" or self.ner != "O"


Phrase = list[Word]


def copy(words: Iterable[Word]) -> Phrase:
    """New words. The one whose head is left behind becomes the top."""
    new: dict[Word | None, Word] = {
        w: Word(
            w.form, w.lemma, w.upos, w.xpos, w.feats, w.deprel, w.head, w.ner, w.glued, w.clitic
        )
        for w in words
    }
    phrase = list(new.values())
    for word in phrase:
        word.head = new.get(word.head)
    detach(phrase[0])
    return phrase


def detach(word: Word) -> None:
    word.glued = word.clitic = False


def top(phrase: Phrase) -> Word:
    return next(word for word in phrase if word.head is None)


def children(phrase: Phrase, head: Word, *deprels: str) -> Phrase:
    return [w for w in phrase if w.head is head and (not deprels or w.deprel in deprels)]


def child(phrase: Phrase, head: Word, *deprels: str) -> Word | None:
    return next((w for w in phrase if w.head is head and w.deprel in deprels), None)


def subtree(phrase: Phrase, head: Word) -> Phrase:
    found = []
    for word in phrase:
        above: Word | None = word
        while above is not None and above is not head:
            above = above.head
        if above is head:
            found.append(word)
    return found


def without(phrase: Phrase, heads: Iterable[Word]) -> Phrase:
    """The phrase less these words and all that depends on them."""
    gone = {word for head in heads for word in subtree(phrase, head)}
    for before, word in pairwise(phrase):
        if before in gone and word.form not in ".,?!":
            detach(word)
    return [word for word in phrase if word not in gone]


def attach(phrase: Phrase, head: Word, deprel: str) -> Phrase:
    """A copy of the phrase, as a dependent of `head`."""
    phrase = copy(phrase)
    word = top(phrase)
    word.head, word.deprel = head, deprel
    return phrase


def stop(phrase: Phrase, form: str = ".") -> Phrase:
    """The phrase as a sentence: with a capital and, unless `form` is empty, a final mark."""
    capitalise(phrase[0])
    if not form or phrase[-1].form.endswith("."):
        return phrase
    return [*phrase, Word(form, form, "PUNCT", ".", "_", "punct", top(phrase), glued=True)]


def capitalise(word: Word) -> None:
    if word.form.islower():
        word.form = word.form[0].upper() + word.form[1:]


def drop_articles(phrase: Phrase) -> Phrase:
    quantified = {w.head for w in phrase if w.lemma in ("few", "little", "same")}
    articles = [
        w
        for w in phrase
        if w.deprel == "det"
        and w.lemma in ("a", "the")
        and not w.named
        and w.head not in quantified
        and w.head is not None
        and w.head.upos in ("NOUN", "PROPN")
        and w.head.lemma not in ("lot", "bit", "couple", "number")
    ]
    return without(phrase, articles)


def agreement(phrase: Phrase, subject: Word) -> tuple[str, str]:
    """The number and person that a verb takes from this subject."""
    plural = "Number=Plur" in subject.feats or child(phrase, subject, "conj")
    person = "1" if "Person=1" in subject.feats else "2" if "Person=2" in subject.feats else "3"
    return "Plur" if plural else "Sing", person


def finite(tense: str, number: str, person: str) -> tuple[str, str]:
    """The XPOS and features of an indicative verb."""
    xpos = "VBD" if tense == "Past" else "VBZ" if (number, person) == ("Sing", "3") else "VBP"
    return xpos, f"Mood=Ind|Number={number}|Person={person}|Tense={tense}|VerbForm=Fin"


def add_feature(word: Word, feature: str) -> None:
    word.feats = "|".join(sorted({*word.feats.split("|"), feature} - {"_"}, key=str.lower))


def text_of(phrase: Phrase) -> str:
    return "".join(w.form if w.glued else f" {w.form}" for w in phrase).strip()
