"""Cutting a clause or a noun phrase down to a short core."""

from __future__ import annotations

from random import Random

from rewriting.phrases import Phrase, Word, copy

_KEPT = {
    *("nsubj", "nsubj:pass", "obj", "iobj", "xcomp", "obl:agent", "aux", "aux:pass", "cop"),
    *("det", "det:predet", "amod", "nummod", "compound", "compound:prt", "flat", "fixed"),
    *("nmod:poss", "nmod:desc", "nmod:unmarked", "case"),
}
_UNCUTTABLE = {
    *("ccomp", "csubj", "csubj:pass", "csubj:outer", "nsubj:outer", "expl", "cc:preconj"),
    *("goeswith", "reparandum", "orphan", "dep", "list"),
}
_ODD_TAGS = {"WP", "WDT", "WRB", "WP$", "FW", "ADD", "GW", "AFX", "NFP", "LS", "SYM", "XX"}
_NOUNS = ("NOUN", "PROPN")


def trim(
    sentence: Phrase, below: dict[Word | None, Phrase], head: Word, rng: Random
) -> Phrase | None:
    """A copy of the core of `head`'s phrase, or None if it has no clean and confident core."""
    kept, stack = {head}, [head]
    while stack:
        word = stack.pop()
        if word.xpos in _ODD_TAGS or "Typo" in word.feats or not (word.sure or word is head):
            return None
        after = sentence[sentence.index(word) + 1 :]
        phrases = 0
        for dependent in below.get(word, ()):
            deprel, follows = dependent.deprel, dependent in after
            if deprel in _UNCUTTABLE or (deprel == "acl" and dependent.xpos == "VB"):
                return None
            if dependent.upos == "ADP" and follows and deprel in ("case", "obl", "nmod"):
                return None  # stranded
            if deprel in ("obl", "nmod"):
                of = any(w.lemma == "of" for w in below.get(dependent, ()))
                chance = 0.3 if phrases else 1 if deprel == "obl" else 0.6
                keep = follows and (of or rng.random() < chance)
                phrases += keep
            elif deprel == "advmod":
                negates = dependent.lemma in ("not", "never")
                keep = negates or follows or word.upos in ("ADJ", "ADV", "NUM")
                keep = keep and dependent.lemma not in ("however", "though", "also", "too")
            elif deprel == "punct":
                listed = dependent.form == "," and word.deprel in ("conj", "amod")
                keep = dependent.xpos == "HYPH" or (listed and word is not head and not follows)
            elif deprel == "conj":
                if word is head and word.upos == "VERB" and not _complete(below, word):
                    return None
                keep = word is not head or (word.upos in _NOUNS and dependent.upos in _NOUNS)
            elif deprel in ("mark", "cc"):
                keep = word is not head
            else:
                keep = deprel in _KEPT or (deprel == "obl:unmarked" and follows)
            if keep:
                kept.add(dependent)
                stack.append(dependent)
    words = [word for word in sentence if word in kept]
    phrase = copy(words)
    for before, old, new in zip(words, words[1:], phrase[1:], strict=False):
        if old.glued and old.form != "," and sentence[sentence.index(old) - 1] is not before:
            if old.clitic:
                return None
            new.glued = False
    return None if "PUNCT" in (phrase[0].upos, phrase[-1].upos) else phrase


def _complete(below: dict[Word | None, Phrase], verb: Word) -> bool:
    """Whether a verb is complete without its conjuncts, with which it may share an object."""
    return any(w.deprel in ("obj", "obl", "xcomp", "aux:pass") for w in below[verb])
