"""A word's lemma from a treebank's `Stems`: the listed one, or the best of all that endings give.

The network knows only the commonest rules, and not which words exist. So its rule is one vote
among the candidates, beside how often the tag has the ending and whether the result is a known
base. A base is a lemma, less any endings that are joined to it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from math import inf, log
from typing import NamedTuple

from arcspan.parsing.lemmas.compounds import CompoundSplitter
from arcspan.parsing.lemmas.inflections import Inflections
from arcspan.parsing.lemmas.lexicon import tag_name
from arcspan.parsing.lemmas.rules import LemmaRule
from arcspan.parsing.lemmas.spelling import JOINER
from arcspan.parsing.lemmas.stems import Stems, case_context
from arcspan.parsing.plain import plain_word

# The terms of a candidate's score. They were fitted once, on the dev data of seven treebanks.
_PREDICTED = 1.8  # the network's rule gives it
_ENDING = 0.42  # times the log probability of the ending with the tag
_NEW_ENDING = -3.6  # for an ending that the treebank lacks, beside its letters
_SECOND_ENDING = -0.9  # the ending follows a listed form, not a stem
_LETTER = -0.55  # for each letter of a new ending or of an unknown base
_FINAL = 0.3  # times the log probability that a base of the UPOS ends in those two letters
_KNOWN, _KNOWN_LETTER = -2.6, 0.55  # for a known base, and for each of its first four letters
_FORMS, _FORMS_OF_UPOS = 0.6, 0.55  # times the log of how many forms it has, and with the UPOS

_SMOOTHING = 30  # forms that are added to each tag's, with the endings of all tags
_OPEN = 0.01  # the share of a tag's forms that must have a rare ending, for new ones to be tried
_CHOICES, _GENERAL_CHOICES = 4, 1  # lemmas' endings to try for a form's: the tag's, or else any

_Edit = tuple[str, str]  # the ending of a form, and that of its lemma
# By a form's ending: a score, the part of the lemma's ending that completes the base, the rest, and
# whether more than one form has had it. Without that, it is tried only with known bases.
_Endings = dict[str, list[tuple[float, str, str, bool]]]


class _Tag(NamedTuple):
    """Scores of endings. They are of counts, since a tag's total would be the same in all."""

    endings: _Endings
    new_ending: float | None  # where one is likely at all
    apostrophe: float | None  # of any ending that starts with one, where such are dropped
    predicted: float  # of the network's ending, if it is new
    uninflected: bool = False  # whether a form without any known ending is its own lemma


class _Bases(NamedTuple):
    """Scores for one UPOS."""

    known: dict[str, float]  # what it adds to the score of a known base
    finals: dict[str, float]  # of an unknown base's last two letters
    other_final: float

    @classmethod
    def of(cls, counts: Counter[str]) -> _Bases:
        finals, total = Counter([base[-2:] for base in counts]), len(counts) + 50
        return cls(
            {base: _FORMS_OF_UPOS * log(1 + count) for base, count in counts.items() if base},
            {final: _FINAL * log((count + 0.5) / total) for final, count in finals.items()},
            _FINAL * log(0.5 / total),
        )


class Analyser:
    """Its tables hold lower-case words that are decomposed as the `Spelling` says."""

    def __init__(self, stems: Stems, inflections: Inflections | None = None) -> None:
        self._spelling = spelling = stems.spelling
        self._others = stems.others
        self._inflections = inflections if inflections and inflections.lines else None
        self._capitals: dict[str, dict[str, str]] = {}  # by lower-case lemma and `case_context`
        for context, lemmas in stems.capitals.items():
            for lemma in lemmas:
                self._capitals.setdefault(spelling.lower(lemma), {})[context] = lemma
        self._listed: dict[str, dict[str, str]] = {tag: {} for tag in stems.groups}
        self._compounds: dict[str, str] = {}  # the known ones, with their joiners
        edits: dict[str, dict[_Edit, int]] = {tag: {} for tag in stems.groups}
        bases: dict[str, list[str]] = defaultdict(list)
        for tag, old, new, in_forms, in_lemmas in stems.entries():
            listed, own = self._listed[tag], bases[tag.partition(" ")[0]]
            in_base, _ = self._divided(new)
            edits[tag][old, new] = len(in_forms)
            for bare, stem in zip(in_forms, in_lemmas, strict=True):
                listed[bare + old] = stem + new
                own.append(bare + in_base)
                if bare != stem:
                    self._compounds[bare + in_base] = stem + in_base
        self._lemmas: dict[str, str] = {}  # of each form, with the commonest tag that it has
        for listed in sorted(self._listed.values(), key=len):
            self._lemmas |= listed
        self._count_endings(edits)
        self._count_bases(bases)
        known = [self._compounds.get(x, x) for x in self._known] if spelling.joined else []
        morphemes = frozenset(spelling.composed(JOINER.join(known)).split(JOINER))
        self._split = CompoundSplitter(stems.boundaries, morphemes)

    def _divided(self, lemma: str) -> tuple[str, str]:
        """The base, and what is joined to it."""
        base = lemma.partition(JOINER)[0] if self._spelling.joined else lemma
        return base, lemma[len(base) :]

    def _count_endings(self, edits: dict[str, dict[_Edit, int]]) -> None:
        overall: dict[_Edit, int] = defaultdict(int)
        for counts in edits.values():
            for edit, count in counts.items():
                overall[edit] += count
        share = _SMOOTHING / max(sum(overall.values()), 1)

        def scored(counts: dict[_Edit, int], choices: int) -> _Endings:
            endings: _Endings = {}
            for edit in sorted(counts, key=lambda x: -counts[x] - share * overall[x]):
                if len(found := endings.setdefault(edit[0], [])) < choices:
                    score = _ENDING * log(counts[edit] + share * overall[edit])
                    found.append((score, *self._divided(edit[1]), overall[edit] > 1))
            return endings

        self._endings = scored(dict.fromkeys(overall, 0), _GENERAL_CHOICES)
        self._longest = max(map(len, self._endings), default=0)
        for old in list(self._endings):  # so that a search can stop at the first that is missing
            while (old := old[1:]) not in self._endings:
                self._endings[old] = []
        self._no_tag = _Tag({}, None, None, _NEW_ENDING + _ENDING * log(_SMOOTHING))
        self._tags = {}
        for tag, counts in edits.items():
            total, dropped = sum(counts.values()) + _SMOOTHING, [x for x in counts if not x[1]]
            once = sum(overall[edit] == 1 for edit in dropped)  # as many are new, by Good-Turing
            apostrophes = sum(counts[edit] for edit in dropped if edit[0][:1] == "'")
            found = _Tag(
                scored(counts, _CHOICES),
                _NEW_ENDING + _ENDING * log(once) if once >= _OPEN * total else None,
                _ENDING * log(apostrophes) if apostrophes >= _OPEN * total else None,
                _NEW_ENDING + _ENDING * log(total),
            )
            added = (x[1] or x[2] for x in found.endings.get("") or self._endings.get("", []))
            closed = found.new_ending is None and found.apostrophe is None and not any(added)
            self._tags[tag] = found._replace(uninflected=closed and not self._spelling.joined)

    def _count_bases(self, bases: dict[str, list[str]]) -> None:
        self._bases = {upos: _Bases.of(Counter(each)) for upos, each in bases.items()}
        self._no_bases = _Bases.of(Counter())
        self._known = {
            base: _KNOWN + _FORMS * log(count) + _KNOWN_LETTER * min(len(base), 4)
            for base, count in Counter([x for each in bases.values() for x in each]).items()
        }

    def lemma(self, form: str, rule: LemmaRule, upos: str | None, xpos: str | None) -> str:
        """`rule` is the network's."""
        form, spelling, tag = plain_word(form), self._spelling, tag_name(upos, xpos)
        lower = spelling.lower(form)
        # An ending may be all that follows a space, as in "vitamin s".
        lemma = self._lower_lemma(form, lower, rule, tag).strip() or lower
        if (cased := self._capitals.get(lemma)) and (found := cased.get(case_context(upos, form))):
            return found
        if rule.case == "lower":
            return lemma
        if rule.case == "keep" and spelling.lower(guess := rule.apply(form)) == lemma:
            return guess
        return spelling.cased(lemma, form, rule.case)

    def _predicted(self, form: str, lower: str, rule: LemmaRule) -> str | None:
        """The rule's lemma in lower case, if the rule fits."""
        if rule.case == "lower":
            guess = rule.apply(lower)
        else:
            guess = self._spelling.lower(rule.apply(form))
        return guess if guess != lower or not (rule.old_suffix or rule.old_prefix) else None

    def _lower_lemma(self, form: str, lower: str, rule: LemmaRule, tag: str) -> str:
        spelling, inflections = self._spelling, self._inflections
        if inflections and (found := inflections.listed(lower, tag)):
            return found.replace("i\u0307", "i")  # a treebank's İ, as `str.lower` left it
        key = spelling.decomposed(lower)
        if tag in self._listed and (found := self._listed[tag].get(key)):
            if tag in self._others and (others := self._others[tag].get(lower)):
                guess = self._predicted(form, lower, rule)
                if guess and guess in others:
                    return guess
            return lower if found == key else spelling.composed(found)
        guess = self._predicted(form, lower, rule)
        if inflections and (found := inflections.unlisted(lower, tag, guess or lower)):
            return found
        if guess and (
            rule.old_prefix  # endings cannot judge a prefix
            or rule.new_prefix
            or rule.old_suffix == lower  # the rule is this word's own
            or (inflections and guess in inflections)
        ):
            return guess
        plain = guess == lower and key[-1:] not in self._endings and key not in self._lemmas
        if plain and self._tags.get(tag, self._no_tag).uninflected:  # as most Chinese words are
            return lower
        return self._best(key, tag, guess and spelling.decomposed(guess)) or lower

    def _candidates(self, key: str, tag: _Tag) -> list[tuple[float, str, str]]:
        """The score of an ending, the base that it leaves, and what is joined to that."""
        own, new_ending, apostrophe, _, _ = tag
        general, known, found = self._endings, self._known, []
        for cut in range(len(key), max(len(key) - self._longest, 0) - 1, -1):
            old, dropped = key[cut:], None
            if endings := own.get(old) or general.get(old):
                for score, in_base, joined, productive in endings:
                    if (base := key[:cut] + in_base) and (productive or base in known):
                        found.append((score, base, joined))
                        dropped = dropped if in_base or joined else score
            if new_ending is None:
                if endings is None:
                    break
            elif old and cut > 1:
                stem = key[:cut]
                if dropped is None:
                    dropped = new_ending + _LETTER * len(old)
                    if stem in known:
                        found.append((dropped, stem, ""))
                if (lemma := self._lemmas.get(stem, stem)) != stem:
                    found.append((dropped + _SECOND_ENDING, lemma, ""))
        if apostrophe is not None and (base := key.rpartition("'")[0]):
            found.append((apostrophe, base, ""))
        return found

    def _best(self, key: str, tag: str, guess: str | None) -> str:
        """The lemma of an unlisted form, or "" if there is no candidate."""
        upos, _, xpos = tag.partition(" ")
        own, finals, other_final = self._bases.get(upos, self._no_bases)
        known, composed = self._known, self._spelling.composed
        guess_base, guess_joined = self._divided(guess or "")
        if guess_base in own:  # a search would seldom find better
            return composed(self._compounds.get(guess_base, guess_base) + guess_joined)
        if (attested := self._lemmas.get(key)) and self._divided(attested)[0] in own:
            return composed(attested)
        endings = self._tags.get(tag, self._no_tag)
        candidates = self._candidates(key, endings)
        if guess_base:
            candidates.append((endings.predicted, guess_base, guess_joined))
        best, best_base, best_joined = -inf, "", ""
        for score, base, joined in candidates:
            if base in known:
                score += known[base] + own.get(base, 0)
            else:
                score += _LETTER * len(base) + finals.get(base[-2:], other_final)
            if base == guess_base and joined == guess_joined:
                score += _PREDICTED
            if score > best:
                best, best_base, best_joined = score, base, joined
        if self._spelling.joined and best_base not in known:
            return self._split(composed(best_base), xpos) + composed(best_joined)
        return composed(self._compounds.get(best_base, best_base) + best_joined)
