"""Confidence: the probability that a choice is right, by logistic regression on its softmax.

Networks are overconfident, so the weights are fitted on dev data after training.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from arcspan.document import Sentence
from arcspan.kernels.arrays import Array, Floats, Ints
from arcspan.kernels.compiled import compiled

SENTENCES = "sentences"  # the key of the weights that calibrate `Sentence.confidence`
SENTENCES_NEED = "sentence-confidence"


class Decoding(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, frozen=True):
    """How a pipeline's decoders work together. The weights are in the units of the logits."""

    rules: list[str] = []  # the names of those that the training data obeys or the recipe adds
    tags: list[str] = []  # each "UPOS XPOS FEATS" in that data; the search may retag with these
    tag_weight: float = 1.0  # of those three columns' logits, beside the arcs' and relations'
    crossing_margin: float = 0.0  # by which a tree with crossing arcs must beat all others
    subtree_bonus: float = 0.0  # for a span that is the subtree of an argument or a modifier
    bracket_weight: float = 0.0  # in the arcs' scores, of a bracket that crosses an argument
    argument_penalty: float = 0.0  # for a span that still crosses one


class Calibration(NamedTuple):
    """What is fitted on dev data after training."""

    weights: Mapping[str, list[float]] = {}  # of each head's confidence features, and `SENTENCES`
    decoding: Decoding | None = None  # without it, each head is decoded alone


@compiled
def logit(probability: float) -> float:
    probability = min(max(probability, 1e-4), 1 - 1e-5)
    return float(np.log(probability / (1 - probability)))


@compiled
def _write_features(place: Floats, label: Floats, offsets: Ints, related: Ints, out: Array) -> None:
    for sequence in range(len(offsets) - 1):
        first, end, total = offsets[sequence], offsets[sequence + 1], 0.0
        for row in range(first, end):
            both = np.float64(place[row]) * label[row]
            out[row, 0], total = logit(both), total + both
        around, size = logit(total / (end - first)), np.log(np.float64(end - first))
        for row in range(first, end):
            out[row, 1] = min(out[row, 0], 3)
            out[row, 2], out[row, 3] = (
                logit(np.float64(place[row])),
                logit(np.float64(label[row])),
            )
            out[row, 4] = out[related[row] if first <= related[row] < end else row, 0]
            out[row, 5], out[row, 6], out[row, 7] = around, size, 1


def confidence_features(place: Floats, label: Floats, offsets: Ints, related: Ints) -> Array:
    """One row for each arc or phrase of some sequences, from the probabilities of its two choices.

    The columns are the log odds of place and label together; those capped at 3; those of the place,
    of the label, of a related row and of the sequence's mean; the log of its size; and 1. `related`
    names a row such as the arc of a word's head. Outside the sequence, it means the row itself.
    """
    rows = np.empty((len(place), 8))
    _write_features(place, label, offsets, related, rows)
    return rows


@compiled
def _write_confidences(rows: Array, weights: Array, out: Array) -> None:
    for row in range(len(rows)):
        odds = 0.0
        for column in range(len(weights)):
            odds += rows[row, column] * weights[column]
        out[row] = np.rint(1e4 / (1 + np.exp(-odds))) / 1e4


def confidences(rows: Array, weights: list[float]) -> list[float]:
    """To four places. Without fitted weights, the first feature is taken as the log odds."""
    found = np.empty(len(rows))
    _write_confidences(rows, np.array(weights or [1], np.float64), found)
    return found.tolist()


def tree_log_odds(arcs: Sequence[float | None]) -> float:
    """The log odds that all arcs are right, if they were independent. They are not infinite."""
    product = min(max(math.prod([x or 0 for x in arcs]), 1e-12), 1 - 1e-5)
    return math.log(product / (1 - product))


def rate_sentences(sentences: Iterable[Sentence], weights: Sequence[float]) -> None:
    """Give each parse the probability that its whole dependency tree is right.

    Errors come together, so the product of the arcs' confidences is too low: `weights` scale and
    shift its log odds. Alternatives exclude each other, so theirs add up to 1 at most.
    """
    scale, shift = weights or (1, 0)
    for sentence in sentences:
        left, previous = 1.0, None
        for parse in sentence.alternatives or (sentence,):
            if not (arcs := parse.confidences):
                continue
            tree = parse.columns.head, parse.columns.deprel
            if tree != previous:  # else it differs from the last parse only in its phrases
                certain = arcs.count(1) == len(arcs)
                own = 1 if certain else 1 / (1 + math.exp(-scale * tree_log_odds(arcs) - shift))
                confidence = float(f"{min(own, left):.4g}")
                left, previous = max(left - confidence, 0), tree
            parse.confidence = confidence
        if sentence.alternatives:
            sentence.confidence = sentence.alternatives[0].confidence


def fit(rows: Array, right: Array) -> list[float]:
    """Logistic regression by Newton's method, regularised towards the network's own log odds."""
    prior = np.eye(rows.shape[1])[0]
    weights = np.zeros_like(prior)
    for _ in range(25):
        probabilities = 1 / (1 + np.exp(-rows @ weights))
        gradient = rows.T @ (probabilities - right) + weights - prior
        curvature = (rows.T * (probabilities * (1 - probabilities))) @ rows + np.eye(len(prior))
        weights -= np.linalg.solve(curvature, gradient)
    return np.round(weights, 5).tolist()
