"""Symbols: how a tokenizer for a script without spaces reads each atom.

A character is the same symbol in either width, and as any of its variants, such as its traditional
and its simplified form. All numbers are one symbol, and all words of spaced scripts are two.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import regex

from arcspan.kernels.arrays import Ints
from arcspan.parsing.memo import Memo
from arcspan.parsing.plain import plain_word
from arcspan.parsing.tokenizer.atoms import UNSPACED, Atoms

# The scripts. `BLANK` is white space, and those from `HAN` on are written without any.
BLANK, MARK, DIGITS, SPACED, HAN, HIRAGANA, KATAKANA, OTHER, SCRIPTS = range(9)
_LETTER = regex.compile(  # with a group for each script from `HAN` on
    rf"(\p{{Han}})|(\p{{Hiragana}})|([\p{{Katakana}}ー])|((?=\p{{L}})[{UNSPACED}])"
)
_STAND_INS = "字あアก"


def symbol_of(form: str, variants: Mapping[str, str]) -> tuple[str, int]:
    """An atom's symbol and its script."""
    plain = normalize("NFKC", plain_word(form)).strip() or form
    if letter := _LETTER.match(plain):
        return variants.get(plain, plain), HAN + (letter.lastindex or 1) - 1
    if plain[0].isalpha():
        return "A" if plain[0].isupper() else "a", SPACED
    return ("0", DIGITS) if plain[0].isdigit() else (plain, MARK)


class Symbols(NamedTuple):
    """The symbol and the script of each atom."""

    ids: Ints  # 0 for an unknown symbol
    scripts: Ints
    atoms: Atoms  # in which all the letters of a script without spaces are spelt alike


class Alphabet:
    def __init__(self, symbols: Sequence[str], variants: Mapping[str, str]) -> None:
        ids = {symbol: id for id, symbol in enumerate(symbols, 1)}

        def describe(form: str) -> tuple[int, int]:
            symbol, script = symbol_of(form, variants)
            return ids.get(symbol, 0), script

        self._descriptions = Memo(describe)

    def __call__(self, atoms: Atoms) -> Symbols:
        described = list(map(self._descriptions.__getitem__, atoms.forms))
        spellings = [
            _STAND_INS[script - HAN] if script >= HAN else spelling
            for spelling, (_, script) in zip(atoms.spellings, described, strict=True)
        ]
        ids, scripts = np.array(described, np.int64).reshape(-1, 2).T.take(atoms.ids, axis=1)
        return Symbols(ids, scripts, atoms._replace(spellings=spellings))
