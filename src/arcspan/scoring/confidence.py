"""How well a parser's confidences predict its errors.

Calibration error is that of Naeini, Cooper and Hauskrecht (2015), "Obtaining well calibrated
probabilities using Bayesian binning", over bins of equal mass. AUROC is the probability that a
right item has a higher confidence than a wrong one, with a tie counting half (Hanley and McNeil
1982).
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from arcspan.document import DataError, Sentence
from arcspan.document.entity_tags import entity_spans
from arcspan.scoring.alignment import NAMES, Segmentation, different_texts
from arcspan.scoring.brackets import matched_phrases, with_words
from arcspan.scoring.entities import has_entities
from arcspan.scoring.report import Report

BINS = 15

Outcome = tuple[float, bool]  # a confidence, and whether its item is right


def calibration_error(confidences: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    """The mean gap between confidence and accuracy by bin. Equal confidences share a bin."""
    edges = np.sort(confidences)[np.arange(1, BINS) * len(confidences) // BINS]
    gaps = np.bincount(np.searchsorted(edges, confidences, side="right"), confidences - right)
    return float(np.abs(gaps).sum() / len(confidences))


def auroc(confidences: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    """The area under the ROC curve. There must be both right and wrong items."""
    of_right, of_wrong = confidences[right], np.sort(confidences[~right])
    below = np.searchsorted(of_wrong, of_right, side="left")
    up_to = np.searchsorted(of_wrong, of_right, side="right")
    return float((below + up_to).mean() / (2 * len(of_wrong)))


def same_tree(gold: Sentence, system: Sentence) -> bool | None:
    """Whether all heads and relations are the gold's; None if the gold's tree is not whole."""
    expected, found = gold.columns, system.columns
    if None in expected.head:
        return None
    return (expected.head, expected.deprel) == (found.head, found.deprel)


def _arc_outcomes(gold: Sentence, system: Sentence) -> Iterator[Outcome]:
    expected, found = gold.columns, system.columns
    for word, confidence in enumerate(system.confidences or ()):
        if expected.head[word] is not None and confidence is not None:
            arc = expected.head[word], expected.deprel[word]
            yield confidence, arc == (found.head[word], found.deprel[word])


def _sentence_outcomes(gold: Sentence, system: Sentence) -> Iterator[Outcome]:
    if system.confidence is not None and (right := same_tree(gold, system)) is not None:
        yield system.confidence, right


def _phrase_outcomes(
    gold: Sentence, system: Sentence, ignore_labels: Collection[str]
) -> list[Outcome]:
    if not (gold.brackets and system.brackets and system.brackets.confidences):
        return []
    matched = zip(
        system.brackets.confidences, matched_phrases(gold, system, ignore_labels), strict=True
    )
    return [(confidence, right) for confidence, right in matched if right is not None]


def _entity_outcomes(gold: Sentence, system: Sentence) -> Iterator[Outcome]:
    expected, confidences = set(entity_spans(gold.columns.ner)), system.entity_confidences or {}
    for span in entity_spans(system.columns.ner):
        if span[0] in confidences:
            yield confidences[span[0]], span in expected


def _summarise(kind: str, plural: str, outcomes: Sequence[Outcome]) -> Report:
    if not outcomes:
        return Report()
    confidences = np.array([confidence for confidence, _ in outcomes], np.float64)
    right = np.array([is_right for _, is_right in outcomes])
    metrics = {f"{kind}CalibrationError": calibration_error(confidences, right)}
    conditions = [f"{kind} confidence: {len(right):,} {plural} in {BINS} equal-mass bins."]
    if right.any() and not right.all():
        metrics[f"{kind}AUROC"] = auroc(confidences, right)
    else:
        conditions.append(f"{kind}AUROC is undefined: all are {'right' if right[0] else 'wrong'}.")
    return Report(metrics, conditions)


def _require_same_words(gold: Sequence[Sentence], system: Sequence[Sentence]) -> None:
    gold_text, system_text = Segmentation.of_leaves(gold), Segmentation.of_leaves(system)
    if gold_text.text != system_text.text:
        raise different_texts(gold_text, system_text, NAMES)
    for number, (expected, found) in enumerate(zip(gold, system, strict=False)):
        words = slice(gold_text.firsts[number], gold_text.firsts[number + 1])
        if len(expected) != len(found) or gold_text.spans[words] != system_text.spans[words]:
            cause = f"confidence is scored on gold words, but those of sentence {number + 1} differ"
            raise DataError(cause, NAMES[1], found.line)


def score_confidence(
    gold: Iterable[Sentence], system: Iterable[Sentence], *, ignore_labels: Collection[str] = ()
) -> Report:
    """Calibration error and AUROC, unscaled, for arcs, whole trees, phrases and entities.

    The two sides must have the same sentences and words. An arc is right when its head and its
    whole relation are. AUROC is left out when all items are right, or all wrong.
    """
    gold, system = with_words(gold), with_words(system)
    _require_same_words(gold, system)
    arcs: list[Outcome] = []
    trees: list[Outcome] = []
    phrases: list[Outcome] = []
    entities: list[Outcome] = []
    with_entities = has_entities(gold)
    for expected, found in zip(gold, system, strict=True):
        arcs += _arc_outcomes(expected, found)
        trees += _sentence_outcomes(expected, found)
        phrases += _phrase_outcomes(expected, found, ignore_labels)
        entities += _entity_outcomes(expected, found) if with_entities else ()
    return (
        _summarise("Arc", "arcs", arcs)
        | _summarise("Sentence", "dependency trees", trees)
        | _summarise("Phrase", "phrases", phrases)
        | _summarise("Entity", "entities", entities)
    )
