"""How a multiword token is expanded into its words, learnt by counting."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from unicodedata import is_normalized, normalize

import msgspec

from arcspan.parsing.plain import APOSTROPHES

_TO_APOSTROPHE = str.maketrans(dict.fromkeys(APOSTROPHES, "'"))
_MARKED = 0.75  # if this share of multiword tokens has an apostrophe, the others are suspect
_MIN_COUNT, _NEARLY_ALWAYS = 3, 0.9


def _key(text: str) -> str:
    """The text in lower case with plain apostrophes, and of the same length."""
    lower = text.lower()
    return (lower if len(lower) == len(text) else text).translate(_TO_APOSTROPHE)


def _infixed(usual: Mapping[str, list[str]]) -> tuple[list[str], dict[str, str]]:
    """The tails and the stems' ends of tokens with a clitic inside, as "fá-lo-ei" is "farei lo"."""
    tails, stems = set(), {}
    for token, words in usual.items():
        if token.count("-") == 2 and len(words) == 2:
            stem, clitic, tail = token.split("-")
            host = words[0]
            if stem and clitic == words[1] and host.startswith(stem[:-1]) and host.endswith(tail):
                tails.add(tail)
                stems[stem[-1]] = host[len(stem) - 1 : len(host) - len(tail)]
    return sorted(tails), stems


class Expansions(msgspec.Struct):
    """The usual words of each known token, and the usual words for each ending after a stem."""

    tokens: dict[str, list[str]] = {}
    endings: dict[str, list[str]] = {}
    certain: list[str] = []  # the endings with an apostrophe that are nearly always cut
    tails: list[str] = []  # what can follow a clitic inside its host
    stems: dict[str, str] = {}  # how the last letter before such a clitic is spelt in the host

    @classmethod
    def count(
        cls, examples: Iterable[tuple[str, Sequence[str]]], whole: Mapping[str, int]
    ) -> Expansions:
        """Learn from pairs of a token and its words.

        `whole` says how often each form, in lower case, is a token of one word.

        Where multiword tokens are written with an apostrophe, one that lacks it is mostly a typing
        error for an ordinary word ("its", "doctors"). It counts only if it is nearly always cut,
        and says nothing about endings.
        """
        tokens: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        for token, words in examples:
            composed = [_key(normalize("NFC", each)) for each in (token, *words)]
            tokens[composed[0]][tuple(composed[1:])] += 1
        cut = Counter({token: counts.total() for token, counts in tokens.items()})
        bare = {token for token in cut if "'" not in token}
        if sum(cut[token] for token in bare) > (1 - _MARKED) * cut.total():
            bare.clear()
        for token in bare:
            if cut[token] < max(_MIN_COUNT, _NEARLY_ALWAYS * (cut[token] + whole.get(token, 0))):
                del tokens[token]
        usual = {token: list(counts.most_common(1)[0][0]) for token, counts in tokens.items()}
        endings: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        for token, (stem, *rest) in usual.items():
            if token.startswith(stem) and token != stem and rest and token not in bare:
                endings[token[len(stem) :]][tuple(rest)] += 1
        productive = {  # an ending counts when it follows two stems or more
            ending: list(counts.most_common(1)[0][0])
            for ending, counts in endings.items()
            if counts.total() > 1
        }

        # As in Turkish, an apostrophe may stand between a name and any ending.
        if sum(f"'{ending}" in productive for ending in productive) > 2:
            productive = {f"'{x}": [f"'{x}"] for x in productive if x.isalpha()} | productive

        def uses(counts: Mapping[str, int], ending: str) -> int:
            return sum(count for token, count in counts.items() if token.endswith(ending))

        uncut = {_key(form): count for form, count in whole.items() if not form.isalnum()}
        marked = (ending for ending in productive if "'" in ending[:-1])
        certain = [x for x in marked if uses(uncut, x) < (1 - _NEARLY_ALWAYS) * uses(cut, x)]
        return cls(usual, productive, certain, *_infixed(usual))

    def __or__(self, other: Expansions) -> Expansions:
        certain = sorted({*self.certain, *other.certain})
        tokens, endings = self.tokens | other.tokens, self.endings | other.endings
        tails = sorted({*self.tails, *other.tails})
        return Expansions(tokens, endings, certain, tails, self.stems | other.stems)

    @classmethod
    def listed(cls, tokens: dict[str, list[str]]) -> Expansions:
        """From tokens in lower case, and their words."""
        return cls(tokens, {}, [], *_infixed(tokens))

    def _by_infix(self, key: str) -> list[str]:
        if self.tails and key.count("-") == 2:
            stem, clitic, tail = key.split("-")
            if tail in self.tails and stem[-1:] in self.stems and f"-{clitic}" in self.endings:
                return [stem[:-1] + self.stems[stem[-1]] + tail, clitic]
        return []

    def is_certain(self, token: str) -> bool:
        """Whether a token is cut in any context. After a digit, as in "the 80's", it is not."""
        key = _key(normalize("NFC", token))
        if self._by_infix(key):
            return True
        return any(key.endswith(x) and not key[: -len(x)][-1:].isdigit() for x in self.certain)

    def _by_ending(self, key: str) -> list[str]:
        for cut in range(max(1, len(key) - 16), len(key)):
            stem = key[:cut]
            if key[cut:] in self.endings and any(map(str.isalnum, stem)):
                stacked = None if stem.isalnum() else self.tokens.get(stem)  # as in you'd've
                return [*(stacked or [stem]), *self.endings[key[cut:]]]
        return []

    def __call__(self, token: str) -> list[str]:
        """The words of a token, in its letter case; the token alone when nothing fits."""
        if not is_normalized("NFC", token):
            words = self(normalize("NFC", token))
            return [normalize("NFD", word) for word in words] if len(words) > 1 else [token]
        key = _key(token)
        words = self.tokens.get(key) or self._by_infix(key) or self._by_ending(key)
        if not words:
            return [token]
        spelt: list[str] = []
        position = 0
        for word in words:
            found = key.find(word, position)
            if found >= 0 and (found == position or spelt):
                position = found + len(word)
                spelt.append(token[found:position])
            elif len(token) > 1 and token.isupper():
                spelt.append(word.upper())
            else:
                spelt.append(word.capitalize() if token[0].isupper() and not spelt else word)
        return spelt
