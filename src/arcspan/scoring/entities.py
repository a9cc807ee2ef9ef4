"""Named entities, scored by exact span and type.

This is the measure of Tjong Kim Sang and De Meulder (2003), "Introduction to the CoNLL-2003 Shared
Task". A span is a range of characters, so the two sides may cut words and sentences differently.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from arcspan.document import Columns, Sentence
from arcspan.document.entity_tags import entity_spans
from arcspan.document.errors import listing
from arcspan.scoring.alignment import NAMES, Names, Segmentation, different_texts
from arcspan.scoring.report import Counts, Report, tabulate

_LISTED = 8  # types in one message

# An offset in the text. Inside a token that its words do not spell, such as French "du", it is the
# token's offset and the number of words before the place.
Place = tuple[int, int]
Entity = tuple[Place, Place, str]


def has_entities(sentences: Iterable[Sentence]) -> bool:
    return any(entity_spans(sentence.columns.ner) for sentence in sentences)


def _places(text: Segmentation, sentence: Sentence, first: int) -> list[Place]:
    """Where each word of a sentence starts, and where the last one ends."""
    spans = text.spans[first : first + len(sentence)]
    places = [*((start, 0) for start, _ in spans), (spans[-1][1], 0)]
    for token in sentence.multiwords:
        if text.in_multiword[first + token.start]:
            start, end = spans[token.start]
            words = Sentence(Columns.of(sentence.columns.form[token.start : token.end]))
            parts = Segmentation.of_words([words])
            spelt = parts.text == text.text[start:end]
            for index, (offset, _) in enumerate(parts.spans):
                places[token.start + index] = (start + offset, 0) if spelt else (start, index)
    return places


def _entities(text: Segmentation) -> Iterator[Entity]:
    for sentence, first in zip(text.sentences, text.firsts, strict=False):
        if spans := entity_spans(sentence.columns.ner):
            places = _places(text, sentence, first)
            yield from ((places[start], places[end], name) for start, end, name in spans)


def _segment(
    gold: Sequence[Sentence], system: Sequence[Sentence], names: Names
) -> tuple[Segmentation, Segmentation]:
    """The words are tried first, because a file of entities has no multiword tokens."""
    for segment in Segmentation.of_words, Segmentation.of_tokens:
        gold_text, system_text = segment(gold), segment(system)
        if gold_text.text == system_text.text:
            return gold_text, system_text
    raise different_texts(gold_text, system_text, names)


def score_entities(
    gold: Iterable[Sentence], system: Iterable[Sentence], *, names: Names = NAMES
) -> Report:
    """Score entities. The two sides must spell the same text; a word without a tag counts as O."""
    gold_text, system_text = _segment(list(filter(len, gold)), list(filter(len, system)), names)
    expected, found = set(_entities(gold_text)), set(_entities(system_text))
    sides = expected, found, expected & found
    counts = Counts(*map(len, sides))
    table = tabulate(*([name for _, _, name in side] for side in sides))
    same = (gold_text.spans, gold_text.firsts) == (system_text.spans, system_text.firsts)
    conditions = [
        f"Entities: {counts.gold:,} in {len(gold_text.sentences):,} gold sentences; span and type "
        + ("must match." if same else "must match, and spans are compared by their characters.")
    ]
    if missed := [name for name, row in table.items() if not row.system]:
        conditions.append(
            f"Gold entity types that the system never gives: {listing(missed, _LISTED)}."
        )
    if extra := [name for name, row in table.items() if not row.gold]:
        conditions.append(
            f"System entity types that the gold never has: {listing(extra, _LISTED)}."
        )
    return Report(
        {"EntityF1": counts.f1, "EntityPrecision": counts.precision, "EntityRecall": counts.recall},
        conditions,
        counts={"EntityF1": counts},
        by_label={"EntityF1": table},
    )
