"""Labelled bracket scores.

These are the PARSEVAL measures of Black and others (1991), under the rules of the COLLINS.prm file
of Sekine and Collins's EVALB. Departures from EVALB: the gold tags alone decide what is
punctuation, the root wrapper is never scored, and no sentence is left out.

A phrase's position is counted in characters that are not gold punctuation, so the same code scores
a system whose words and sentences differ from the gold's.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from arcspan.document import Sentence, normalise
from arcspan.scoring.alignment import NAMES, Names, Segmentation, Span, different_texts
from arcspan.scoring.report import LENGTH_BANDS, Counts, Report, length_band, percent, tabulate

PUNCTUATION = frozenset({",", ":", "``", "''", "."})
DELETED_LABELS = PUNCTUATION | {"TOP"}
EQUAL_LABELS = {"PRT": "ADVP"}


class _Phrase(NamedTuple):
    label: str
    start: int
    end: int


def with_words(sentences: Iterable[Sentence]) -> list[Sentence]:
    """The sentences normalised, without those that then have no words."""
    return [sentence for sentence in map(normalise, sentences) if len(sentence)]


def _with_same_text(
    gold: Sequence[Sentence], system: Sequence[Sentence], names: Names
) -> tuple[Segmentation, Segmentation]:
    """Segment both sides so that their texts are equal: a tree file has no multiword tokens."""
    words, leaves, tokens = Segmentation.of_words, Segmentation.of_leaves, Segmentation.of_tokens
    for segment_gold, segment_system in [
        (words, words),
        (leaves, leaves),
        (tokens, tokens),
        (words, tokens),
        (tokens, words),
    ]:
        gold_text, system_text = segment_gold(gold), segment_system(system)
        if gold_text.text == system_text.text:
            return gold_text, system_text
    raise different_texts(words(gold), words(system), names)


def _tags(segmentation: Segmentation) -> Iterator[str | None]:
    """Each word's tag: "" for a bare leaf, and None in a sentence without a tree."""
    for sentence in segmentation.sentences:
        tree = sentence.brackets
        yield from [tag or "" for tag in tree.tags] if tree else [None] * len(sentence)


class _Comparison:
    """The scored phrases of both sides, in preorder, with offsets into their common text."""

    def __init__(
        self,
        gold: Sequence[Sentence],
        system: Sequence[Sentence],
        ignore_labels: Collection[str],
        names: Names,
    ) -> None:
        self.gold_text, self.system_text = _with_same_text(gold, system, names)
        self.ignored = frozenset(
            [ignore_labels] if isinstance(ignore_labels, str) else ignore_labels
        )
        self.scored_words: list[tuple[Span, str | None]] = [
            (span, tag)
            for span, tag in zip(self.gold_text.spans, _tags(self.gold_text), strict=True)
            if tag is not None and tag not in PUNCTUATION
        ]
        scored = bytearray(len(self.gold_text.text))
        for (start, end), _ in self.scored_words:
            scored[start:end] = b"\1" * (end - start)
        self.position = [0, *accumulate(scored)]
        self.gold = [phrase for phrase in self._phrases(self.gold_text) if phrase]
        every = list(self._phrases(self.system_text))
        self.system = [phrase for phrase in every if phrase]
        unused = Counter(self.gold)
        self.matched: list[bool | None] = []
        self.correct: list[_Phrase] = []
        for phrase in every:
            self.matched.append(unused[phrase] > 0 if phrase else None)
            if phrase and self.matched[-1]:
                unused[phrase] -= 1
                self.correct.append(phrase)

    def _phrases(self, segmentation: Segmentation) -> Iterator[_Phrase | None]:
        """Every phrase of every tree, with None for one that is not scored."""
        position, spans, skipped = self.position, segmentation.spans, self.ignored | DELETED_LABELS
        for sentence, first in zip(segmentation.sentences, segmentation.firsts, strict=False):
            if (tree := sentence.brackets) is None:
                continue
            yield None  # the wrapper that `normalise` puts first
            for index in range(1, len(tree.labels)):
                label = tree.labels[index]
                start = position[spans[first + tree.starts[index]][0]]
                end = position[spans[first + tree.ends[index] - 1][1]]
                if start == end or label in skipped:
                    yield None
                else:
                    yield _Phrase(EQUAL_LABELS.get(label, label), start, end)

    def unlabelled(self) -> Counts:
        gold, system = (Counter(p[1:] for p in side) for side in (self.gold, self.system))
        return Counts(len(self.gold), len(self.system), (gold & system).total())

    def crossing(self) -> list[_Phrase]:
        """The system's phrases that overlap a gold phrase without either holding the other."""
        # For each position, the innermost gold phrase around it: preorder writes inner ones last.
        size = self.position[-1] + 1
        starts, ends = np.zeros(size, np.int64), np.full(size, size)
        for _, start, end in self.gold:
            starts[start + 1 : end], ends[start + 1 : end] = start, end
        return [p for p in self.system if ends[p.start] < p.end or starts[p.end] > p.start]

    def tagging_accuracy(self) -> float:
        found = Counter(zip(self.system_text.spans, _tags(self.system_text), strict=True))
        return percent((Counter(self.scored_words) & found).total(), len(self.scored_words))

    def sentence_numbers(self, phrases: Iterable[_Phrase]) -> list[int]:
        """For each phrase, the number of the gold sentence in which it starts."""
        ends = [self.position[end] for _, end in self.gold_text.sentence_spans()]
        return [bisect_right(ends, phrase.start) for phrase in phrases]

    def conditions(self) -> list[str]:
        gold, system = self.gold_text, self.system_text
        same = gold.spans == system.spans and gold.firsts == system.firsts
        lines = [
            f"Brackets: {len(gold.sentences):,} gold sentences, "
            f"{len(gold.spans):,} words; "
            + ("the system has the same." if same else "the system's differ."),
            "Not scored: the root wrapper, traces, function tags and punctuation (by gold tags). "
            "PRT counts as ADVP.",
        ]
        if not same:
            lines.append("Brackets are matched by character spans, so this is not an EVALB score.")
        if self.ignored:
            lines.append(f"Ignored labels: {', '.join(sorted(self.ignored))}.")
        if missing := sum(sentence.brackets is None for sentence in gold.sentences):
            lines.append(f"Gold sentences without a tree, not scored: {missing:,}.")
        if missing := sum(sentence.brackets is None for sentence in system.sentences):
            lines.append(f"System sentences without a tree, scored as empty: {missing:,}.")
        return lines


def score_brackets(
    gold: Iterable[Sentence],
    system: Iterable[Sentence],
    *,
    ignore_labels: Collection[str] = (),
    names: Names = NAMES,
) -> Report:
    """Score constituency trees, leaving out phrases with a label in `ignore_labels`.

    Trees are normalised first, and those without words are skipped. The two sides must spell the
    same text; `names` stands for them in the `DataError` that differing texts cause.
    """
    sentences = with_words(gold)
    comparison = _Comparison(sentences, with_words(system), ignore_labels, names)
    groups = comparison.gold, comparison.system, comparison.correct
    counts = Counts(*map(len, groups))
    unlabelled = comparison.unlabelled()
    numbers = [comparison.sentence_numbers(group) for group in groups]
    in_gold, in_system, in_both = map(Counter, numbers)
    scored = [number for number, sentence in enumerate(sentences) if sentence.brackets]
    exact = sum(in_gold[number] == in_system[number] == in_both[number] for number in scored)
    crossing = comparison.sentence_numbers(comparison.crossing())

    gold_labels, labels, right_labels = ([phrase.label for phrase in group] for group in groups)
    bands = [length_band(len(sentence)) for sentence in sentences]
    gold_bands, system_bands, right_bands = ([bands[n] for n in group] for group in numbers)
    by_length = tabulate(gold_bands, system_bands, right_bands, LENGTH_BANDS)
    by_length["1-40"] = Counts(*(sum(len(sentences[n]) <= 40 for n in group) for group in numbers))
    return Report(
        {
            "F1": counts.f1,
            "Precision": counts.precision,
            "Recall": counts.recall,
            "UnlabelledF1": unlabelled.f1,
            "ExactMatch": percent(exact, len(scored)),
            "TaggingAccuracy": comparison.tagging_accuracy(),
            "NoCrossing": percent(len(scored) - len(set(crossing)), len(scored)),
            "CrossingBrackets": len(crossing) / max(len(scored), 1),
        },
        comparison.conditions(),
        counts={"F1": counts, "UnlabelledF1": unlabelled},
        by_label={"F1": tabulate(gold_labels, labels, right_labels)},
        by_length={"F1": by_length},
    )


def matched_phrases(
    gold: Sentence, system: Sentence, ignore_labels: Collection[str] = ()
) -> list[bool | None]:
    """Whether each phrase of the system's normalised tree is right; None if it is not scored."""
    return _Comparison([normalise(gold)], [normalise(system)], ignore_labels, NAMES).matched
