"""Where to cut an unknown compound, for a treebank whose lemmas join morphemes.

A logistic regression decides at each gap between two characters, from left to right.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from itertools import accumulate, repeat

import numpy as np

from arcspan.parsing.lemmas.spelling import JOINER

_LONGEST = 30  # characters of a word that is cut
_SWEEPS = 12  # of Newton steps over the kinds of feature
_SCALE, _SMALLEST = 10, 2  # weights are stored in tenths, and smaller ones than this are dropped

Boundaries = list[dict[int, str]]  # for each kind of feature, those of each weight between tabs


def _kind(char: str) -> str:
    return "0" if char.isdigit() else char if not char.isalpha() else "ax"[not char.isascii()]


def _features(word: str, start: int, gap: int, tag: str, known: Container[str]) -> tuple[str, ...]:
    """Those of the gap before `word[gap]`, where the last cut was before `word[start]`.

    Two are characters whose bits hold the lengths of the parts, and which parts are morphemes.
    """
    before, after, pair = word[start:gap], word[gap:], word[gap - 1 : gap + 1]
    left = 64 + 32 * (before in known) + (gap - start if gap - start < 4 else 0)
    right = len(after) if len(after) < 4 else 0
    return (
        pair[0],
        pair[1],
        pair,
        before[-2:],
        after[:2],
        chr(left + 4 * right + 16 * (after in known) + 64 * (pair in known)),
        chr(left + 4 * (after[:2] in known) + 8 * (before + pair[1] in known)),
        "" if pair[0] > "z" < pair[1] and pair.isalpha() else _kind(pair[0]) + _kind(pair[1]),
        tag,
    )


def _may_be_cut(word: str) -> bool:
    return len(word) <= _LONGEST and not word.isascii() and JOINER not in word


def fit_boundaries(words: Mapping[str, str]) -> Boundaries:
    """The weights, from words with joiners and their XPOS."""
    uses = Counter(piece for word in words for piece in set(word.split(JOINER)))
    known = set(uses)
    ids: dict[tuple[int, str], int] = {}
    rows, cuts = [], []
    for word, xpos in words.items():
        pieces, start = word.split(JOINER), 0
        if not _may_be_cut(bare := "".join(pieces)):
            continue
        ends, own = set(accumulate(map(len, pieces))), {x for x in pieces if uses[x] == 1}
        known -= own  # as they would be unknown in a new word
        for gap in range(1, len(bare)):
            features = enumerate(_features(bare, start, gap, xpos.partition(JOINER)[0], known))
            rows.append([ids.setdefault(feature, len(ids)) for feature in features])
            cuts.append(gap in ends)
            start = gap if gap in ends else start
        known |= own
    columns, targets = np.array(rows, np.int64).T, np.array(cuts)
    weights, logits = np.zeros(len(ids)), np.zeros(len(rows))
    for column in [*columns] * _SWEEPS:  # a gap has one feature of a kind, so these are independent
        probabilities = 0.5 + 0.5 * np.tanh(logits / 2)
        gradient = np.bincount(column, targets - probabilities, len(ids)) - weights
        curvature = np.bincount(column, probabilities * (1 - probabilities), len(ids)) + 1
        step = np.clip(gradient / curvature, -1, 1)[column]
        weights[column] += step
        logits += step
    kinds: list[dict[int, list[str]]] = [defaultdict(list) for _ in columns]
    for (kind, feature), index in sorted(ids.items()):
        if abs(weight := round(_SCALE * weights.item(index))) >= _SMALLEST:
            kinds[kind][weight].append(feature)
    return [{weight: "\t".join(kind[weight]) for weight in sorted(kind)} for kind in kinds]


class CompoundSplitter:
    def __init__(self, boundaries: Boundaries, morphemes: Container[str]) -> None:
        self._weights = [
            {feature: weight for weight, text in kind.items() for feature in text.split("\t")}
            for kind in boundaries
        ]
        self._morphemes = morphemes

    def __call__(self, word: str, xpos: str) -> str:
        """The word with a joiner at each cut."""
        pieces, start, tag = [], 0, xpos.partition(JOINER)[0]
        for gap in range(1, len(word)) if _may_be_cut(word) else ():
            features = _features(word, start, gap, tag, self._morphemes)
            if sum(map(dict.get, self._weights, features, repeat(0))) > 0:
                pieces.append(word[start:gap])
                start = gap
        return JOINER.join([*pieces, word[start:]])
