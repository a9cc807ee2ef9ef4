"""Lemmas from a word and its tag: the usual edit rule of the longest ending that is known."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise

import msgspec

from arcspan.runtime.lemmas import LemmaRule

_LONGEST = 6  # ending; after it, only the whole word counts
_SAME = LemmaRule("keep")


def _context(form: str, tag: int) -> tuple[str, str]:
    return f"{tag}{'A' if form[0].isupper() else 'a'}", form.lower().replace("’", "'")


def _keys(form: str, tag: int) -> list[str]:
    """The contexts of a word, from its whole spelling down to its tag and case alone."""
    start, word = _context(form, tag)
    cuts = range(max(len(word) - _LONGEST, 0), len(word) + 1)
    return [f"{start} {word}", *[start + word[cut:] for cut in cuts]]


class Lemmatiser(msgspec.Struct, forbid_unknown_fields=True):
    """`contexts` holds only those whose rule differs from that of the next shorter one."""

    rules: list[LemmaRule] = []
    contexts: dict[str, int] = {}

    @classmethod
    def count(cls, examples: Iterable[tuple[str, int, LemmaRule, int]]) -> Lemmatiser:
        """From distinct forms, tags and rules, with counts. A word votes once for its endings."""
        votes: dict[str, Counter[LemmaRule]] = defaultdict(Counter)
        shorter: dict[str, str] = {}
        for form, tag, rule, count in examples:
            keys = _keys(form, tag)
            shorter.update(pairwise(keys))
            for key in keys:
                votes[key][rule] += count if key is keys[0] else 1
        usual = {key: counts.most_common(1)[0][0] for key, counts in votes.items()}
        kept = {key: rule for key, rule in usual.items() if rule != usual.get(shorter.get(key, ""))}
        return cls._of(kept)

    @classmethod
    def _of(cls, kept: dict[str, LemmaRule]) -> Lemmatiser:
        rules = {rule: index for index, rule in enumerate(dict.fromkeys(kept.values()))}
        return cls(list(rules), {key: rules[rule] for key, rule in kept.items()})

    def corrected(self, other: Lemmatiser, words: Iterable[tuple[str, int]]) -> Lemmatiser:
        """This one, but as the other for some words, and for the tags that only the other knows."""
        rules = {key: self.rules[index] for key, index in self.contexts.items()}
        for form, tag in words:
            keys = _keys(form, tag)
            if keys[-1] not in self.contexts:
                rules |= {k: other.rules[other.contexts[k]] for k in keys if k in other.contexts}
            elif (rule := other._rule(form, tag)) and rule.apply(form) != self(form, tag):
                rules[keys[0]] = rule
        return self._of(rules)

    def _rule(self, form: str, tag: int) -> LemmaRule | None:
        """That of the first of `_keys` that has one. Making each key only when needed is faster."""
        start, word = _context(form, tag)
        found, ending = self.contexts.get(f"{start} {word}"), word[-_LONGEST:]
        while found is None:
            found = self.contexts.get(start + ending)
            if not ending:
                break
            ending = ending[1:]
        return None if found is None else self.rules[found]

    def rule(self, form: str, tag: int) -> LemmaRule:
        """The rule for a plain form."""
        return self._rule(form, tag) or _SAME

    def __call__(self, form: str, tag: int) -> str:
        return self.rule(form, tag).apply(form)
