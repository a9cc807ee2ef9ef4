"""How a treebank writes its lemmas: its letter case, and whether it joins morphemes."""

from __future__ import annotations

from unicodedata import normalize

import msgspec

from arcspan.parsing.lemmas.rules import Case, shared_start

JOINER = "+"


class Spelling(msgspec.Struct, frozen=True):
    dotless: bool = False  # whether I is the capital of a dotless i, as in Turkish
    joined: bool = False  # whether a lemma is all of a word's morphemes, as Korean's 즐기+ㄹ

    def lower(self, word: str) -> str:
        """A plain form in lower case. `str.lower` alone would leave the dot of İ as a mark."""
        if self.dotless:
            word = word.replace("I", "ı")
        return word.replace("İ", "i").lower().replace("’", "'")

    def upper(self, word: str) -> str:
        return (word.replace("i", "İ") if self.dotless else word).upper()

    def decomposed(self, word: str) -> str:
        """Morphemes can meet inside a Hangul syllable, so they are matched letter by letter."""
        return normalize("NFD", word) if self.joined else word

    def composed(self, word: str) -> str:
        return normalize("NFC", word) if self.joined else word

    def cased(self, lemma: str, form: str, case: Case) -> str:
        """A lower-case lemma in a rule's case. With `keep`, its letters follow the form's."""
        if case == "lower":
            return lemma
        if case == "upper":
            return self.upper(lemma)
        if case == "capitalise":
            return self.upper(lemma[:1]).title() + lemma[1:]
        form, pieces = form.replace("’", "'"), []
        for piece in lemma.split(JOINER) if self.joined and JOINER not in form else [lemma]:
            size = shared_start(self.lower(form), piece)
            rest = self.upper(piece[size:]) if form[1:].isupper() else piece[size:]
            pieces.append(form[:size] + rest)
            form = form[size:]
        return JOINER.join(pieces)
