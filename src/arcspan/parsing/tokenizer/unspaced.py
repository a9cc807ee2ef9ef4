"""Hints for the tokenizer in scripts without spaces, where an atom is one character.

A character alone says little about where a word ends. So the network also gets the bigram that it
forms with the next one, and dictionary features: the lengths of the longest known words that end
with it, start after it, and run across the place between the two.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import regex

from arcspan.kernels.arrays import Array, Ints, number
from arcspan.parsing.plain import plain_word
from arcspan.parsing.tokenizer.atoms import GLUED, UNSPACED, Atoms
from arcspan.parsing.word_features import FEATURES, Featuriser

_LETTER = regex.compile(rf"(?=\p{{L}})[{UNSPACED}]")
_LONGEST = 16  # characters of a known word
_LENGTHS = "abcdef"  # as letters, since a featuriser reads every digit as 0
SEPARATOR = "\x1f"  # before each hint in a spelling; it is white space, so no atom holds it
_COLUMNS = [2, 4, 5, 6]  # the featuriser's affixes that are of no use for a single character


def unspaced_words(forms: Iterable[str]) -> list[str]:
    """Those forms that are worth knowing: of several characters, in a script without spaces."""
    return [form for form in forms if 1 < len(form) <= _LONGEST and _LETTER.match(form)]


class DictionaryHints:
    """Matches a text against the known words of scripts without spaces."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = frozenset(words)
        self._prefixes = frozenset(w[:end] for w in self._words for end in range(1, len(w)))

    def __call__(self, atoms: Atoms) -> Atoms:
        """The same atoms, with their hints in their spellings."""
        if not self._words:
            return atoms
        letters = [not form.isascii() and bool(_LETTER.match(form)) for form in atoms.forms]
        if not any(letters):
            return atoms
        places = np.flatnonzero(np.array(letters)[atoms.ids]).tolist()
        ids, glued = atoms.ids.tolist(), (atoms.gaps == GLUED).tolist()
        composed = list(map(plain_word, atoms.forms))
        forms = [composed[id] for id in ids]
        ending, starting, across = ([0] * (len(ids) + 1) for _ in range(3))
        for first in places:
            word, last = forms[first], first
            while glued[last] and word in self._prefixes:
                last += 1
                word += forms[last]
                if word in self._words:
                    starting[first] = size = min(last + 1 - first, len(_LENGTHS) - 1)
                    ending[last] = max(ending[last], size)
                    across[first:last] = [max(other, size) for other in across[first:last]]
        spellings = [atoms.spellings[id] for id in ids]
        for at in places:
            if glued[at]:
                ends, starts, spans = (
                    _LENGTHS[size] for size in (ending[at], starting[at + 1], across[at])
                )
                pair = forms[at] + forms[at + 1][0]
                hints = f"+ {pair}", f"< {ends}{spans}", f"> {starts}{spans}", f"= {ends}{starts}"
                spellings[at] = SEPARATOR.join((forms[at], *hints))
        distinct, numbered = number(spellings)
        plain = [spelling.partition(SEPARATOR)[0].rstrip() for spelling in distinct]
        return atoms._replace(forms=plain, spellings=distinct, ids=numbered)


class HintFeaturiser(Featuriser):
    """A featuriser in whose vocabulary hints are entries like words.

    Hints follow a spelling, each after `SEPARATOR`, and replace some of its features. A line break
    has an empty spelling, and a hint for every feature.
    """

    @classmethod
    def count(cls, spellings: Sequence[str], counts: Array, words: int, buckets: int) -> Featuriser:
        parts = [spelling.split(SEPARATOR) for spelling in spellings]
        counts = np.repeat(counts, list(map(len, parts)))
        return super().count([part for each in parts for part in each], counts, words, buckets)

    def __call__(self, spellings: Sequence[str]) -> Ints:
        if SEPARATOR not in "".join(spellings):
            return super().__call__(spellings)
        parts = {
            row: each.split(SEPARATOR) for row, each in enumerate(spellings) if SEPARATOR in each
        }
        bare = list(spellings)
        for row, each in parts.items():
            bare[row] = each[0]
        features = super().__call__(bare)
        for columns in (_COLUMNS, range(FEATURES)):
            if hinted := [row for row, each in parts.items() if len(each) == 1 + len(columns)]:
                rows = self.rows([hint for row in hinted for hint in parts[row][1:]])
                features[np.ix_(hinted, columns)] = rows.reshape(len(hinted), -1)
        return features
