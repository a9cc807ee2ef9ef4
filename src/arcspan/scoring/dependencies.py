"""The basic metrics of Universal Dependencies.

They are defined in Zeman and others (2018), "CoNLL 2018 Shared Task: Multilingual Parsing from Raw
Text to Universal Dependencies", section 3. The official scorer refuses words without a head; here
such a gold word is left out of the attachment scores, and such a system word is wrong.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from arcspan.document import Sentence
from arcspan.scoring.alignment import NAMES, Names, Segmentation, Span, align, different_texts
from arcspan.scoring.graphs import has_graphs, score_graphs
from arcspan.scoring.report import LENGTH_BANDS, Counts, Report, Table, length_band, tabulate

# fmt: off
CONTENT_RELATIONS = frozenset({
    "acl", "advcl", "advmod", "amod", "appos", "ccomp", "compound", "conj", "csubj", "dep",
    "discourse", "dislocated", "expl", "fixed", "flat", "goeswith", "iobj", "list", "nmod", "nsubj",
    "nummod", "obj", "obl", "orphan", "parataxis", "reparandum", "root", "vocative", "xcomp",
})
FUNCTION_RELATIONS = frozenset({"aux", "case", "cc", "clf", "cop", "det", "mark"})
UNIVERSAL_FEATURES = frozenset({
    "Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender",
    "Mood", "NumType", "Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex",
    "Tense", "VerbForm", "Voice",
})
# fmt: on
_ROOT, _NO_HEAD = -1, -2

Pair = tuple[int, int]  # the numbers of a gold word and of its system word


@lru_cache(maxsize=4096)
def _universal_features(feats: str | None) -> tuple[str, ...]:
    features = (feats or "").split("|")
    return tuple(sorted(f for f in features if f.partition("=")[0] in UNIVERSAL_FEATURES))


class _FlatColumns:
    """The columns of all sentences of one side, concatenated and normalised for comparison."""

    def __init__(self, segmentation: Segmentation) -> None:
        columns = [sentence.columns for sentence in segmentation.sentences]
        self.lemma = [lemma for each in columns for lemma in each.lemma]
        self.upos = [upos for each in columns for upos in each.upos]
        self.xpos = [xpos for each in columns for xpos in each.xpos]
        self.feats = [_universal_features(feats) for each in columns for feats in each.feats]
        self.relation = [(d or "_").partition(":")[0] for each in columns for d in each.deprel]
        self.head = [
            _ROOT
            if head == 0
            else first + head - 1
            if head and head <= len(each.head)
            else _NO_HEAD
            for each, first in zip(columns, segmentation.firsts, strict=False)
            for head in each.head
        ]
        self.function_words: defaultdict[int, list[int]] = defaultdict(list)
        for word, relation in enumerate(self.relation):
            if relation in FUNCTION_RELATIONS:
                self.function_words[self.head[word]].append(word)

    def morphology(self, word: int) -> tuple[object, ...]:
        return self.relation[word], self.upos[word], self.feats[word]


def _empty_columns(gold: Sequence[Sentence], system: Sequence[Sentence]) -> list[str]:
    """The scored columns that only the system fills. As officially, they are scored even so."""

    def fills(side: Sequence[Sentence], name: str) -> bool:
        return any(any(getattr(sentence.columns, name)) for sentence in side)

    names = ("upos", "xpos", "feats", "lemma")
    return [name.upper() for name in names if not fills(gold, name) and fills(system, name)]


def score_dependencies(
    gold: Iterable[Sentence], system: Iterable[Sentence], *, names: Names = NAMES
) -> Report:
    """Score segmentation, tags, lemmas and arcs, and enhanced graphs if both sides have any.

    The two sides must spell the same text. `names` stands for them in the `DataError` that
    differing texts cause.
    """
    gold_text = Segmentation.of_tokens([sentence for sentence in gold if len(sentence)])
    system_text = Segmentation.of_tokens([sentence for sentence in system if len(sentence)])
    if gold_text.text != system_text.text:
        raise different_texts(gold_text, system_text, names)
    gold_of = align(gold_text, system_text)
    gold_words, system_words = _FlatColumns(gold_text), _FlatColumns(system_text)
    arcs = _Arcs(gold_words, system_words, gold_of)
    counts = {
        "Tokens": _count_spans(gold_text.spans, system_text.spans),
        "Sentences": _count_spans(gold_text.sentence_spans(), system_text.sentence_spans()),
        **_count_tags(gold_words, system_words, gold_of),
        **arcs.count(),
    }
    same = all(counts[unit].f1 == 100 for unit in ("Sentences", "Words"))
    conditions = [
        f"Dependencies: {len(gold_text.sentences):,} gold sentences, "
        f"{len(gold_text.spans):,} words; "
        + ("the system has the same." if same else "the system's are aligned by their characters."),
        "Punctuation is scored; relation subtypes and language-specific features are not.",
    ]
    if empty := _empty_columns(gold_text.sentences, system_text.sentences):
        conditions.append(f"The gold has no {', '.join(empty)}, so scores with these say nothing.")
    if headless := gold_words.head.count(_NO_HEAD):
        conditions.append(f"Gold words without a head, left out of UAS to BLEX: {headless:,}.")
    if headless := sum(system_words.head[word] == _NO_HEAD for word in arcs.system_scored):
        conditions.append(f"System words without a head, counted as wrong: {headless:,}.")
    report = Report(
        {name: each.f1 for name, each in counts.items()},
        conditions,
        counts=counts,
        by_label={"LAS": arcs.by_label()},
        by_length={"LAS": arcs.by_length(gold_text, system_text)},
    )
    if has_graphs(system_text.sentences) and has_graphs(gold_text.sentences):
        report |= score_graphs(gold_text, system_text, gold_of)
    return report


def _count_spans(gold: Iterable[Span], system: Iterable[Span]) -> Counts:
    gold, system = set(gold), set(system)
    return Counts(len(gold), len(system), len(gold & system))


def _count_tags(gold: _FlatColumns, system: _FlatColumns, gold_of: dict[int, int]) -> Table:
    def agree(gold_column: Sequence[object], system_column: Sequence[object]) -> set[int]:
        return {pred for pred, word in gold_of.items() if gold_column[word] == system_column[pred]}

    upos, xpos = agree(gold.upos, system.upos), agree(gold.xpos, system.xpos)
    feats = agree(gold.feats, system.feats)
    lemmas = [
        pred for pred, word in gold_of.items() if gold.lemma[word] in (None, system.lemma[pred])
    ]
    right = {
        "Words": len(gold_of),
        "UPOS": len(upos),
        "XPOS": len(xpos),
        "UFeats": len(feats),
        "AllTags": len(upos & xpos & feats),
        "Lemmas": len(lemmas),
    }
    return {name: Counts(len(gold.head), len(system.head), count) for name, count in right.items()}


class _Arcs:
    """The words whose arcs are scored, and the aligned pairs with the same head, or label too."""

    def __init__(self, gold: _FlatColumns, system: _FlatColumns, gold_of: dict[int, int]) -> None:
        self.gold, self.system, self.gold_of = gold, system, gold_of
        self.gold_scored = [word for word, head in enumerate(gold.head) if head != _NO_HEAD]
        self.system_scored = [
            pred
            for pred in range(len(system.head))
            if pred not in gold_of or gold.head[gold_of[pred]] != _NO_HEAD
        ]
        gold_head = gold_of | {_ROOT: _ROOT}
        self.attached = [
            (word, pred)
            for pred, word in gold_of.items()
            if gold_head.get(system.head[pred]) == gold.head[word]
        ]
        self.labelled = [
            (word, pred)
            for word, pred in self.attached
            if gold.relation[word] == system.relation[pred]
        ]

    def count(self) -> Table:
        gold, system = self.gold, self.system
        totals = len(self.gold_scored), len(self.system_scored)
        content_totals = (
            sum(gold.relation[word] in CONTENT_RELATIONS for word in self.gold_scored),
            sum(system.relation[pred] in CONTENT_RELATIONS for pred in self.system_scored),
        )
        content = [pair for pair in self.labelled if gold.relation[pair[0]] in CONTENT_RELATIONS]
        lexical = sum(gold.lemma[word] in (None, system.lemma[pred]) for word, pred in content)
        return {
            "UAS": Counts(*totals, len(self.attached)),
            "LAS": Counts(*totals, len(self.labelled)),
            "CLAS": Counts(*content_totals, len(content)),
            "MLAS": Counts(*content_totals, sum(map(self._same_morphology, content))),
            "BLEX": Counts(*content_totals, lexical),
        }

    def _same_morphology(self, pair: Pair) -> bool:
        """Whether a content word and all the function words attached to it agree."""
        expected = [pair[0], *self.gold.function_words.get(pair[0], ())]
        found = [pair[1], *self.system.function_words.get(pair[1], ())]
        return expected == [self.gold_of.get(pred) for pred in found] and all(
            self.gold.morphology(word) == self.system.morphology(pred)
            for word, pred in zip(expected, found, strict=True)
        )

    def by_label(self) -> Table:
        return tabulate(
            (self.gold.relation[word] for word in self.gold_scored),
            (self.system.relation[pred] for pred in self.system_scored),
            (self.gold.relation[word] for word, _ in self.labelled),
        )

    def by_length(self, gold: Segmentation, system: Segmentation) -> Table:
        """An unaligned system word counts for the gold sentence in which it starts."""
        bands = [band for s in gold.sentences for band in [length_band(len(s))] * len(s)]
        ends = [end for _, end in gold.spans]
        nearest = (
            self.gold_of[pred]
            if pred in self.gold_of
            else bisect_right(ends, system.spans[pred][0])
            for pred in self.system_scored
        )
        return tabulate(
            (bands[word] for word in self.gold_scored),
            (bands[word] for word in nearest),
            (bands[word] for word, _ in self.labelled),
            LENGTH_BANDS,
        )
