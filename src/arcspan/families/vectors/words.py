"""Cutting text into words by rule, much as the English models' trained tokenizer cuts it.

The rules see one run of characters between white space at a time, so each distinct run is cut once.
They start from the tokenizer's atoms, and join those that a treebank would keep together.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

import regex

from arcspan.kernels.arrays import objects
from arcspan.parsing.tokenizer.atoms import GLUED, Atoms
from arcspan.parsing.word_features import normalised

_JOINED = regex.compile(  # in atoms with a space between them, one run a line
    r"""
      \b\d++ (?: [ ][.,:][ ]\d++\b )++                   # 1,000.5 and 10:30
    | \b\d++ [ ] (?: s|st|nd|rd|th ) \b                  # 1990s and 21st
    | \b\p{L} [ ]\. (?: [ ]\p{L}[ ]\. )++                # U.S.
    | \b (?: mrs?|ms|dr|prof|st|jr|vs ) [ ]\.
    | \b\p{L}++ (?: [ ]'[ ]\p{L}++ )++                   # O'Brien, and clitics until they are split
    | '[ ] (?: s|re|ve|ll|d|m ) \b
    | ([.\-!?*=_]) (?: [ ]\1 )++
    | ^ <[ ]\p{L}++[ ]> $ | ^ @[ ][.,\-][ ]@ $           # the marks of prepared corpora: <unk>, @-@
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.MULTILINE,
)
_CLITIC = regex.compile(r"(?<=\w)(?:n't|'(?:s|re|ve|ll|d|m))\b|(?<=\bcan)not\b", regex.IGNORECASE)


def fold(words: Sequence[str], lowercase: bool) -> list[str]:
    """Words as the vocabulary holds them. Unlike a parser's vocabulary, it keeps digits."""
    return normalised([word.lower() for word in words] if lowercase else words)


def _cut(runs: Sequence[str]) -> list[str]:
    atoms = Atoms.of(["\n".join(runs)])
    forms = objects(atoms.forms)[atoms.ids]
    gaps = objects(["\n", " "])[(atoms.gaps == GLUED).astype(int)]
    text = "".join(chain.from_iterable(zip(forms, gaps, strict=True)))
    text = _JOINED.sub(lambda found: found[0].replace(" ", ""), text)
    return _CLITIC.sub(r" \g<0>", text).split("\n")[:-1]


def cut_runs(runs: Sequence[str], lowercase: bool) -> list[list[str]]:
    """The folded words of each run."""
    lines = normalised(runs)
    mixed = [
        index
        for index, run in enumerate(lines)
        if run and not (run.isascii() and run.isalpha() and run.lower() != "cannot")
    ]
    for index, line in zip(mixed, _cut([lines[index] for index in mixed]), strict=True):
        lines[index] = line
    return [line.split() for line in fold(lines, lowercase)]
