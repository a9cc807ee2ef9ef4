"""Running a parser on a treebank and scoring what it finds."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from arcspan.datasets.paths import pieces
from arcspan.document import DataError, Document, Sentence, normalise
from arcspan.document.ranking import first_parses
from arcspan.document.sentence import space_follows
from arcspan.formats import read_sentences
from arcspan.scoring import Report, score, score_confidence
from arcspan.scoring.documents import ENTITIES, Side
from arcspan.scoring.graphs import has_graphs
from arcspan.scoring.withheld import require_words

if TYPE_CHECKING:
    from arcspan.parsing.parser import Parser

_RAW_TEXT = "Input: raw text; the model found the sentences and words."
_GOLD_WORDS = "Input: the gold sentences and words, without their annotation."
_GOLD_TAGS = "Input: the gold sentences, words and tags."


def has_raw_text(sentences: Sequence[Sentence]) -> bool:
    """Whether a treebank records how its text was spaced.

    Bracketed trees do not, nor do words that have nothing but entity tags.
    """
    if Side("", sentences).kinds == [ENTITIES]:
        return any(
            s.comment("text") or not all(map(space_follows, s.columns.misc)) for s in sentences
        )
    return any(
        s.brackets is None or s.comment("text") or any(s.columns.misc) or any(s.columns.deprel)
        for s in sentences
    )


def _without_entities(gold: Sequence[Sentence]) -> Document:
    """The gold words to parse. A model that finds no entities would pass the gold ones on."""
    return Document.from_sentences(
        replace(each, columns=replace(each.columns, ner=[None] * len(each))) for each in gold
    )


def evaluate_sentences(
    parser: Parser,
    gold: Sequence[Sentence],
    gold_tokens: bool,
    ignore_labels: Collection[str] = (),
    enhanced: bool = False,
) -> Report:
    """Parse and score sentences. On gold words, the confidences are scored too."""
    gold_tokens = gold_tokens or not has_raw_text(gold)
    expected = Document.from_sentences(gold)
    found = parser(_without_entities(gold) if gold_tokens else expected.text, enhanced=enhanced)
    report = score(expected, found, ignore_labels=ignore_labels)
    if gold_tokens:
        report |= score_confidence(gold, found.sentences, ignore_labels=ignore_labels)
    return Report(conditions=[_GOLD_WORDS if gold_tokens else _RAW_TEXT]) | report


def _check_annotation(parser: Parser, gold: Side) -> None:
    """Refuse a file that can score nothing that the model gives. Parsing one sentence tells."""
    found = Side("", parser(_without_entities([min(gold.sentences, key=len)])).sentences)
    if set(gold.kinds) & set(found.kinds):
        return
    if gold.has_columns:
        cause = f"holds no {' or '.join(found.kinds)}, and the model gives nothing else"
    else:
        cause = f"holds only {' and '.join(gold.kinds)}, and the model gives none"
    raise DataError(cause, gold.name)


def evaluate_file(
    parser: Parser,
    path: str | os.PathLike[str],
    gold_tokens: bool,
    ignore_labels: Collection[str],
    encoding: str | None,
    gold_tags: bool = False,
    max_words: int | None = None,
    enhanced: bool = False,
) -> Report:
    """Parse and score a treebank. `gold_tags` says that the parser uses its input's tags."""
    files = (read_sentences(file, encoding=encoding) for file in pieces(os.fspath(path)))
    sentences = (sentence for file in files for sentence in first_parses(file))
    gold = list(filter(len, map(normalise, sentences)))
    if not gold:
        raise DataError("the file holds no sentence", os.fspath(path))
    require_words(gold, os.fspath(path))
    if max_words is not None and not (gold := [s for s in gold if len(s) <= max_words]):
        raise DataError(f"no sentence has at most {max_words} words", os.fspath(path))
    for sentence in gold if gold_tags else ():
        if (None, None) in zip(sentence.columns.upos, sentence.columns.xpos, strict=True):
            cause = "--gold-tags needs a UPOS or an XPOS on every word"
            raise DataError(cause, os.fspath(path), sentence.line)
    if enhanced and not has_graphs(gold):
        raise DataError("has no enhanced dependencies to score: DEPS is empty", os.fspath(path))
    _check_annotation(parser, Side(os.fspath(path), gold))
    gold_tokens = gold_tokens or gold_tags or bool(max_words)
    report = evaluate_sentences(parser, gold, gold_tokens, ignore_labels, enhanced)
    if gold_tags:
        report.conditions[0] = _GOLD_TAGS
    if max_words:
        report.conditions.insert(1, f"Only sentences of at most {max_words} words.")
    return report
