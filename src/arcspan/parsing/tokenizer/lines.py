"""Single line breaks: what the layout says about each, and words that are hyphenated across one.

In wrapped prose the lines are about equally long, and the next word would not have fitted. A
heading or a list item stops short. The tokenizer's network reads these features as one more item
of its input, and weighs them against the words on both sides.
"""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from string import ascii_lowercase
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np

from arcspan.kernels.arrays import Array, Ints, number, offsets_of
from arcspan.parsing.plain import HYPHENS, plain_word
from arcspan.parsing.tokenizer.atoms import GLUED, LINE, PARAGRAPH, Atoms
from arcspan.parsing.tokenizer.unspaced import SEPARATOR

_REACH = 4  # the lines on each side that a line is compared with
_LONGEST_WORD = 20  # a longer run without spaces may be wrapped in its middle
_LONGEST_ATOM = 60  # a line that starts with a longer one, such as a URL, could not be wrapped
_SIMILAR = 0.15  # lines are about equally long if they differ by this share at most
# The edges of the bins into which the features' values fall.
_WIDTHS = (8, 14, 22, 30, 40, 50, 64, 85, 105, 135, 200)
_RATIOS = (0.01, 0.3, 0.5, 0.7, 0.82, 0.92, 1.001, 1.2, 1.8)
_FITS = (0.5, 0.82, 0.92, 1.001)
_LONGEST_LINES = (30, 55, 90, 135)
_LOWER, _UPPER, _DIGIT, _UNCASED, _MARK = range(5)
# A featuriser has eight columns, so some join several features. These are their numbers of values.
_COLUMNS = ((10,), (10,), (12,), (5, 4), (5, 4), (3, 3), (3, 2, 2), (5, 5))

# A vocabulary entry for each value of each column; in letters, as a featuriser reads digits as 0.
LINE_HINTS = [
    [f"¶ {ascii_lowercase[feature]}{value}" for value in ascii_lowercase[: prod(counts)]]
    for feature, counts in enumerate(_COLUMNS)
]


def width(form: str) -> int:
    """The columns that a form takes in a terminal."""
    if form.isascii():
        return len(form)
    return sum(1 + (east_asian_width(char) in "WF") for char in plain_word(form))


def _kind(form: str) -> int:
    first = form[0]
    if first.isalpha():
        return _LOWER if first.islower() else _UPPER if first.isupper() else _UNCASED
    return _DIGIT if first.isdigit() else _MARK


def layout_features(atoms: Atoms) -> tuple[Ints, Ints]:
    """The atoms that a single line break follows, and its features `[breaks, len(LINE_HINTS)]`."""
    # For each line: its last and first atoms, its text, its width and how it begins.
    lasts = np.flatnonzero(atoms.gaps >= LINE)
    firsts = np.concatenate([[0], lasts[:-1] + 1])
    texts = np.searchsorted(atoms.offsets, firsts, "right")
    indents = np.where(atoms.offsets[texts - 1] == firsts, 0, atoms.indents[firsts - 1])
    sizes = np.fromiter(map(width, atoms.forms), np.int64)[atoms.ids]
    columns = offsets_of(sizes + (atoms.gaps != GLUED))
    widths = indents + columns[lasts + 1] - columns[firsts] - 1
    spaces = np.flatnonzero(atoms.gaps != GLUED)
    first_words = columns[spaces[np.searchsorted(spaces, firsts)] + 1] - columns[firsts] - 1
    first_words = np.maximum(np.minimum(first_words, _LONGEST_WORD), sizes[firsts])
    opens = np.array([_kind(atoms.form(first)) for first in firsts.tolist()])
    broken = atoms.gaps[lasts] == LINE
    runs_on = broken & (np.roll(opens, -1) == _LOWER)

    # `[breaks, 2 * _REACH]`: the lines around each break's own, as far as they are in its text.
    (lines,) = np.nonzero(broken)
    around = lines[:, None] + np.delete(np.arange(-_REACH, _REACH + 1), _REACH)
    inside = (around >= 0) & (around < len(lasts))
    around = np.where(inside, around, 0)
    inside &= texts[around] == texts[lines, None]
    inside &= (sizes[firsts] < _LONGEST_ATOM)[around]
    own, others = widths[lines], widths[around] * inside
    longest_other = others.max(axis=1)
    longest = np.maximum(longest_other, own)

    def count(which: Array, most: int) -> Ints:
        return np.minimum((which & inside).sum(axis=1), most)

    def similar(to: Ints) -> Ints:
        return count(np.abs(others - to[:, None]) <= _SIMILAR * to[:, None] + 2, 3)

    blocks = np.cumsum(~broken) - ~broken  # the lines between two blank lines are a block
    longest_in_block = np.maximum(own, (others * (blocks[around] == blocks[lines, None])).max(1))
    with_next_word = own + 1 + first_words[lines + 1]
    indentation = np.sign(indents[lines + 1] - indents[lines]) + 1
    starts_block = atoms.gaps[firsts[lines] - 1] == PARAGRAPH
    features = (
        (np.digitize(with_next_word / longest, _RATIOS),),
        (np.digitize(own / np.maximum(longest_other, 1), _RATIOS),),
        (np.digitize(own, _WIDTHS),),
        (np.digitize(with_next_word / longest_in_block, _FITS), similar(own)),
        (np.digitize(longest, _LONGEST_LINES), similar(longest)),
        (count(runs_on[around], 2), count(broken[around] & ~runs_on[around], 2)),
        (indentation, starts_block, broken[lines + 1]),
        (opens[lines], opens[lines + 1]),
    )
    return lasts[lines], np.stack(list(map(np.ravel_multi_index, features, _COLUMNS)), axis=1)


class NetworkInput(NamedTuple):
    """The items that the network reads: the atoms, and the line breaks that it is to weigh."""

    spellings: list[str]
    ids: Ints
    rows: Ints  # of each atom among the items

    @classmethod
    def of(cls, atoms: Atoms, laid_out: Atoms, weighed: Array) -> NetworkInput:
        """`laid_out` is the same atoms before `mend_hyphenation`. `weighed` marks the breaks."""
        rows = np.arange(len(weighed))
        if not len(weighed.nonzero()[0]):
            return cls(atoms.spellings, atoms.ids, rows)
        rows += np.cumsum(weighed) - weighed
        places, features = layout_features(laid_out)
        distinct, ids = number(list(map(_spelling, features[weighed[places]].tolist())))
        ids = np.insert(atoms.ids, places[weighed[places]] + 1, len(atoms.spellings) + ids)
        return cls(atoms.spellings + distinct, ids, rows)

    def spread(self, values: Array, blank: object) -> Array:
        """A value for each item, from one for each atom."""
        spread = np.full((len(self.ids), *values.shape[1:]), blank, values.dtype)
        spread[self.rows] = values
        return spread


def _spelling(features: list[int]) -> str:
    return SEPARATOR + SEPARATOR.join(map(list.__getitem__, LINE_HINTS, features))


def mend_hyphenation(
    atoms: Atoms, is_known: Callable[[str], bool], wrapped: Array
) -> tuple[Atoms, Ints]:
    """Close the line breaks that follow a hyphen between two words, where lines may be `wrapped`.

    Also returns the joints: the atoms after which no token ends, because the two halves are one
    word. They stay two, as in "well-known", only if both are known words and the whole is not.
    """
    hyphens, closed, joints = (list[int]() for _ in range(3))
    for end in np.flatnonzero((atoms.gaps == LINE) & wrapped).tolist():
        last = atoms.form(end)
        if last[-1] not in HYPHENS:
            continue
        apart = len(last) == 1  # a soft hyphen is a part of its word's atom
        if apart and (end == 0 or atoms.gaps[end - 1] != GLUED):
            continue
        if not (atoms.words[end - apart] and atoms.words[end + 1]):
            continue
        left, right = (plain_word(atoms.form(place)) for place in (end - apart, end + 1))
        closed.append(end)
        hyphens += [end] * apart
        if left.isalpha() and right.isalpha() and (right.islower() or (left + right).isupper()):
            left, right = left.lower(), right.lower()
            if not apart or is_known(left + right) or not (is_known(left) and is_known(right)):
                joints += range(end - apart, end + 1)
    gaps = atoms.gaps.copy()
    gaps[closed] = GLUED
    mended = atoms._replace(gaps=gaps).respelt(np.array(hyphens, np.int64), "-")
    return mended, np.array(joints, np.int64)
