"""The treebank's own lemmas and an inflection lexicon, as a check on the network's rules.

A network is good at letter case and at regular endings, but poor at remembering that "sold" is
"sell" or that "closed" keeps its "e".
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

from arcspan.document import Sentence
from arcspan.parsing.lemmas.inflections import Inflections
from arcspan.parsing.lemmas.rules import CASES, LemmaRule
from arcspan.parsing.plain import plain_word

Entries = dict[str, dict[str, str]]  # by "UPOS XPOS" and form, the lemma; "" if that is the form
_PRODUCTIVE = 3  # forms that a rule must fit with one tag, to be tried on others
_AGREEMENT = 0.95  # the share of a form's uses that one lemma needs, to be listed


def lexicon_key(form: str) -> str:
    return form.lower().replace("’", "'")


def tag_name(upos: str | None, xpos: str | None) -> str:
    return f"{upos or '_'} {xpos or '_'}"


def count_lemmas(sentences: Iterable[Sentence]) -> dict[tuple[str, str], Counter[str]]:
    """How often each tag and form has each lemma, in lower case. Typos are left out."""
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for columns in (sentence.columns for sentence in sentences):
        tags = map(tag_name, columns.upos, columns.xpos)
        rows = zip(columns.form, columns.lemma, tags, columns.feats, strict=True)
        for form, lemma, tag, feats in rows:
            if lemma and "Typo=Yes" not in (feats or ""):
                counts[tag, lexicon_key(plain_word(form))][plain_word(lemma).lower()] += 1
    return counts


def count_entries(sentences: Iterable[Sentence]) -> Entries:
    """Each form's lemma with each tag, unless the treebank gives it several."""
    entries: Entries = defaultdict(dict)
    for (tag, form), lemmas in count_lemmas(sentences).items():
        ((lemma, count),) = lemmas.most_common(1)
        if count >= _AGREEMENT * lemmas.total():
            entries[tag][form] = "" if lemma == form else lemma
    return dict(entries)


def productive_rules(table: dict[str, str]) -> list[LemmaRule]:
    """The common rules among one tag's entries; none if most of its forms are their own lemmas."""
    changed = [pair for pair in table.items() if pair[1]]
    if 2 * len(changed) < len(table):
        return []
    counts = Counter(LemmaRule.between(*pair) for pair in changed)
    return [rule for rule, count in counts.most_common(40) if count >= _PRODUCTIVE]


class Lexicon:
    """Corrects the lemma that a predicted rule gives."""

    def __init__(self, entries: Entries, inflections: Inflections | None = None) -> None:
        self._entries = entries
        self._inflections = inflections if inflections and inflections.lines else None
        self._known = cache(self._lemmas_of)  # both are bounded by the model's tags
        self._rules = cache(lambda tag: productive_rules(entries.get(tag, {})))

    def _lemmas_of(self, upos: str | None) -> frozenset[str]:
        tables = (t for tag, t in self._entries.items() if tag.startswith(f"{upos or '_'} "))
        return frozenset(lemma or form for table in tables for form, lemma in table.items())

    def _unlisted(self, key: str, tag: str, upos: str | None, guess: str) -> str | None:
        """The lemma of a form that the treebank lacks, where it is better than the rule's guess."""
        if self._inflections:
            return self._inflections.unlisted(key, tag, guess)
        if rules := self._rules(tag):
            known = self._known(upos)
            if guess not in known or guess == key:
                others = (other.apply(key) for other in rules)
                return next((lemma for lemma in others if lemma != key and lemma in known), None)
        return None

    def lemma(self, form: str, rule: LemmaRule, upos: str | None, xpos: str | None) -> str:
        """The listed lemma, or else the rule's, unless another rule leads to a known lemma."""
        form = plain_word(form)
        guess, tag, key = rule.apply(form), tag_name(upos, xpos), lexicon_key(form)
        found = self._inflections and self._inflections.listed(key, tag)
        found = found or self._entries.get(tag, {}).get(key)
        if found is None:
            found = self._unlisted(key, tag, upos, guess.lower())
        if found is None or (found := found or key) == guess.lower():
            return guess
        if rule.case != "keep":
            return CASES[rule.case](found)
        if guess.isupper():
            return found.upper()
        return found.capitalize() if guess.istitle() else found
