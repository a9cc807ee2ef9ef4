"""Where a tokenizer's lists of forms overrule its network. Accents may be composed or not."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from unicodedata import normalize

import numpy as np

from arcspan.kernels.arrays import Floats, Ints
from arcspan.parsing.tokenizer.atoms import (
    GLUED,
    MULTIWORD_END,
    SENTENCE_END,
    SPACE,
    TOKEN_END,
    Atoms,
)

_LONGEST_ABBREVIATION = 20  # characters before the last full stop but one


def _spellings(forms: Iterable[str]) -> frozenset[str]:
    return frozenset(y for x in forms for y in (x, normalize("NFC", x), normalize("NFD", x)))


def _between_digits(atoms: Atoms, place: int) -> bool:
    glued = atoms.gaps[place - 1] == atoms.gaps[place] == GLUED
    return glued and atoms.form(place - 1).isdecimal() and atoms.form(place + 1).isdecimal()


class RecipeLists:
    """An abbreviation keeps its full stop, and no sentence ends there.

    A unit is cut from its number, and a contraction into its words. A number is not cut at a mark
    between its digits.
    """

    def __init__(
        self,
        abbreviations: Sequence[str],
        units: Sequence[str],
        contractions: Sequence[str],
        number_marks: Sequence[str],
    ) -> None:
        self._abbreviations, self._units = _spellings(abbreviations), _spellings(units)
        self._stems = frozenset(each.partition(".")[0] for each in self._abbreviations)
        self._contractions = _spellings([*contractions, *map(str.capitalize, contractions)])
        self._marks = frozenset(number_marks)
        self._listed = self._stems | self._units | self._contractions | self._marks

    def _abbreviation_end(self, atoms: Atoms, place: int) -> int:
        """The last full stop of the longest listed abbreviation that starts at an atom, or 0."""
        end, spelt = 0, ""
        while atoms.gaps[place] == GLUED and atoms.form(place + 1) == ".":
            spelt += f"{atoms.form(place)}."
            end = place + 1 if spelt in self._abbreviations else end
            if atoms.gaps[place + 1] != GLUED or len(spelt) > _LONGEST_ABBREVIATION:
                break
            place += 2
        return end

    def overrule(self, atoms: Atoms, scores: Floats) -> None:
        if self._listed.isdisjoint(atoms.forms):
            return
        listed = np.flatnonzero(atoms.where(self._listed.__contains__)).tolist()
        for place, form in zip(listed, map(atoms.form, listed), strict=True):
            if form in self._stems and (end := self._abbreviation_end(atoms, place)):
                scores[place:end, TOKEN_END] = scores[end, SENTENCE_END] = -np.inf
            elif form in self._contractions:
                scores[place, MULTIWORD_END] = np.inf
            elif form in self._units and atoms.form(place - 1).isdecimal():
                scores[place - 1, TOKEN_END] = np.inf
            elif form in self._marks and _between_digits(atoms, place):
                scores[place - 1 : place + 1, TOKEN_END] = -np.inf


class DottedWords:
    """Before a capital, a lower-case word keeps its full stop only as the treebank has it.

    Otherwise the network takes too many unknown words for abbreviations.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self._words = _spellings(words)

    def overrule(self, atoms: Atoms, scores: Floats) -> None:
        joined = (scores[:-2, TOKEN_END] <= 0) & (atoms.gaps[:-2] == GLUED)
        for place in (joined & (atoms.gaps[1:-1] != GLUED)).nonzero()[0].tolist():
            if atoms.form(place + 1) == "." and atoms.form(place + 2)[0].isupper():
                word = normalize("NFC", atoms.form(place))
                text_end = atoms.offsets[atoms.offsets.searchsorted(place, "right")]
                unknown = len(word) > 2 and word.islower() and word not in self._words
                if unknown and place + 2 < text_end:
                    scores[place, TOKEN_END] = np.inf
                    scores[place + 1, SENTENCE_END] = max(scores[place + 1, SENTENCE_END], 1)


class SpacedPairs:
    """A token can hold a space only between two atoms that the treebank joins, as in "t ex"."""

    def __init__(self, pairs: Sequence[str]) -> None:
        self._pairs = _spellings(pairs)

    def inner_spaces(self, texts: Sequence[str], atoms: Atoms, scores: Floats) -> Ints:
        """The atoms before a space that is inside a token."""
        (places,) = ((scores[:, TOKEN_END] <= 0) & (atoms.gaps == SPACE)).nonzero()
        owners = atoms.offsets[1:].searchsorted(places, "right")
        spans = zip(owners, atoms.starts[places], atoms.ends[places + 1], strict=True)
        return places[[texts[text][start:end].lower() in self._pairs for text, start, end in spans]]
