"""Lemmas as edit rules: change the letter case, then replace a prefix and a suffix."""

from __future__ import annotations

from collections.abc import Callable
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import takewhile
from operator import eq
from typing import Literal, NamedTuple

from arcspan.document import Sentence

Case = Literal["lower", "keep", "capitalise", "upper"]
CASES: dict[Case, Callable[[str], str]] = {
    "lower": str.lower,
    "keep": str,
    "capitalise": str.capitalize,
    "upper": str.upper,
}


def shared_start(first: str, second: str) -> int:
    """The length of the common prefix."""
    return sum(takewhile(bool, map(eq, first, second)))


class LemmaRule(NamedTuple):
    case: Case
    old_prefix: str = ""
    new_prefix: str = ""
    old_suffix: str = ""
    new_suffix: str = ""

    @classmethod
    def between(cls, form: str, lemma: str) -> LemmaRule:
        """The shortest rule that turns `form` into `lemma`."""
        if lemma == lemma.lower():
            return cls._edit("lower", form, lemma)
        rules = (cls._edit(case, form, lemma) for case in ("keep", "capitalise", "upper"))
        return min(rules, key=lambda rule: sum(map(len, rule[1:])))

    @classmethod
    def _edit(cls, case: Case, form: str, lemma: str) -> LemmaRule:
        """The stem is the common prefix or, if that is very short, the longest common substring."""
        form = CASES[case](form).replace("’", "'")
        old = new = 0
        size = shared_start(form, lemma)
        if size < 3 <= min(len(form), len(lemma)):
            match = SequenceMatcher(None, form, lemma).find_longest_match()
            if match.size >= 3:
                old, new, size = match
        return cls(case, form[:old], lemma[:new], form[old + size :], lemma[new + size :])

    def apply(self, form: str) -> str:
        """The lemma; only the case changes when the rule's affixes do not fit the form."""
        case, old_prefix, new_prefix, old_suffix, new_suffix = self
        form = CASES[case](form).replace("’", "'")
        if not (old_suffix or old_prefix):
            return new_prefix + form + new_suffix
        end = len(form) - len(old_suffix)
        if end >= len(old_prefix) and form.endswith(old_suffix) and form.startswith(old_prefix):
            return new_prefix + form[len(old_prefix) : end] + new_suffix or form
        return form


_rule = lru_cache(1 << 16)(LemmaRule.between)


def lemma_rules(sentence: Sentence) -> list[LemmaRule | None]:
    """Each word's rule, or None if it has no lemma."""
    pairs = zip(sentence.columns.form, sentence.columns.lemma, strict=True)
    return [_rule(form, lemma) if lemma else None for form, lemma in pairs]
