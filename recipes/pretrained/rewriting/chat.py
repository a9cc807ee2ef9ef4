"""Lower-case chat, emoji and emoticons, labelled as EWT labels them."""

from __future__ import annotations

from itertools import pairwise
from random import Random

from rewriting.material import Material
from rewriting.phrases import Phrase, Word, add_feature, copy, stop, top, without

_CONTRACTED = {"am": "'m", "is": "'s", "are": "'re", "have": "'ve", "will": "'ll", "would": "'d"}
_HOSTS = {"i", "you", "he", "she", "it", "we", "they", "that", "there", "what"}
_NEGATED = {"do", "does", "did", "is", "are", "was", "were", "have", "has", "would", "could"}
_OTHER_WORDS = {"well", "were", "hell", "shell", "wed", "shed", "itd"}  # without the apostrophe
_SHORT = {
    **{"you": "u", "your": "ur", "are": "r", "please": "pls", "people": "ppl", "about": "abt"},
    **{"because": "cuz", "though": "tho", "really": "rly", "tomorrow": "tmrw", "and": "n"},
}
_EMOTICONS = [":)", ":)", ":-)", ":(", ":-(", ";)", ";-)", ":D", ":P", "<3", ":/", "=)", "^_^"]
_FACES = [*map(chr, range(0x1F600, 0x1F650)), *"👍👏🔥💯✨🤔🤣🥰🥺💕💔👀", "❤️", "👍🏽"]
_THINGS = [
    *map(chr, [*range(0x1F330, 0x1F394), *range(0x1F400, 0x1F43F), *range(0x1F680, 0x1F6A5)])
]


def chat(material: Material, rng: Random) -> Phrase | None:
    sentence = copy(rng.choice(material.chatty))
    if any(w.upos in ("X", "SYM") or w.xpos in ("-LRB-", "-RRB-", ":", "NFP") for w in sentence):
        return None
    for word in sentence:
        word.form = word.form.lower().replace("’", "'")
    for before, word in pairwise(sentence):
        if not word.glued and not before.clitic and rng.random() < 0.75:
            _contract(before, word, sentence)
    abbreviates, bare = rng.random() < 0.35, rng.random() < 0.85
    if not abbreviates and not any(word.clitic for word in sentence) and rng.random() < 0.7:
        return None
    for before, word in pairwise(sentence):
        form = word.form.replace("'", "")
        loses = bare and word.clitic and form not in ("", word.form) and word.xpos != "POS"
        if loses and before.form + form not in _OTHER_WORDS:
            word.form = form
            add_feature(word, "Typo=Yes")
    hosts = {before for before, word in pairwise(sentence) if word.clitic}
    for word in sentence:
        shortens = abbreviates and word.form in _SHORT and word not in hosts and not word.named
        if shortens and (word.form != "and" or rng.random() < 0.2):
            word.form = _SHORT[word.form]
            add_feature(word, "Abbr=Yes")
    kept = ("?", "!", ",") if rng.random() < 0.25 else ()
    marks = [w for w in sentence if w.upos == "PUNCT" and w.xpos != "HYPH" and w.form not in kept]
    sentence = without(sentence, marks)
    if len(sentence) < 2:
        return None
    if rng.random() < 0.1:
        form = rng.choice(["lol", "haha", "omg", "lmao", "yeah", "ugh"])
        aside = Word(form, form, "INTJ", "UH", "_", "discourse", top(sentence))
        sentence.insert(len(sentence) if form[0] in "lh" else 0, aside)
    return sentence


def _contract(before: Word, word: Word, sentence: Phrase) -> None:
    if word.form == "not" and before.upos == "AUX" and before.form in _NEGATED:
        word.form = "n't"
    elif word.form in _CONTRACTED and word.upos == "AUX" and before.form in _HOSTS:
        rest = sentence[sentence.index(word) + 1 :]
        if before.head is not word.head or word.head not in rest or rest[0].clitic:
            return
        if before.upos != "PRON" or (word.form != "is" and before.xpos != "PRP"):
            return
        word.form = _CONTRACTED[word.form]
    else:
        return
    word.glued = word.clitic = True


def emoji(material: Material, rng: Random) -> Phrase | None:
    way = rng.random()
    if way < 0.4:
        sentence = chat(material, rng)
    elif way < 0.55:
        sentence = copy(rng.choice(material.objects))
    else:
        sentence = stop(copy(rng.choice(material.clauses)), rng.choice(["", "", "!", "."]))
    if not sentence or len(sentence) > 12:
        return None
    pool = rng.choices([_EMOTICONS, _FACES, _THINGS], [2, 5, 3])[0]
    head, where = top(sentence), rng.random()
    place = len(sentence) if where < 0.7 else 0
    if where > 0.82:
        joints = [n for n, w in enumerate(sentence) if n and w.deprel in ("cc", "case", "mark")]
        if not joints:
            return None
        place = rng.choice(joints)
        if sentence[place].glued or sentence[place].named:
            return None
        head = _spanning(sentence, place)
    pictures = pool is not _EMOTICONS
    forms = rng.choices(pool, k=rng.choice([1, 1, 1, 2, 3]) if pictures else 1)
    signs = [Word(form, form, "SYM", "NFP", "_", "discourse", head, glued=True) for form in forms]
    signs[0].glued = pictures and place > 0 and rng.random() < 0.15
    return sentence[:place] + signs + sentence[place:]


def _spanning(sentence: Phrase, place: int) -> Word:
    """The head of the shortest arc over this gap: a dependent in the gap crosses no arc."""
    arcs = [(n, sentence.index(word.head)) for n, word in enumerate(sentence) if word.head]
    over = [arc for arc in arcs if min(arc) < place <= max(arc)]
    return sentence[min(over, key=lambda arc: abs(arc[0] - arc[1]))[1]]
