"""Confidence: the probability that a choice is right, by logistic regression on its softmax.

Networks are overconfident, so the weights are fitted on dev data after training.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import numpy as np

from arcspan.kernels.arrays import Array, Floats, Ints


class Decoding(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, frozen=True):
    """How a pipeline's decoders work together. The weights are in the units of the logits."""

    rules: list[str] = []  # the names of those that the training data obeys
    tags: list[str] = []  # each "UPOS XPOS FEATS" in that data; the search may retag with these
    tag_weight: float = 1.0  # of those three columns' logits, beside the arcs' and relations'
    crossing_margin: float = 0.0  # by which a tree with crossing arcs must beat all others
    subtree_bonus: float = 0.0  # for a span that is the subtree of an argument or a modifier
    bracket_weight: float = 0.0  # in the arcs' scores, of a bracket that crosses an argument
    argument_penalty: float = 0.0  # for a span that still crosses one


class Calibration(NamedTuple):
    """What is fitted on dev data after training."""

    weights: Mapping[str, list[float]] = {}  # of each head's confidence features
    decoding: Decoding | None = None  # without it, each head is decoded alone


def _logit(probabilities: Array) -> Array:
    probabilities = np.clip(probabilities.astype(np.float64), 1e-4, 1 - 1e-5)
    return np.log(probabilities / (1 - probabilities))


def confidence_features(place: Floats, label: Floats, sequences: Ints, related: Array) -> Array:
    """One row for each arc or phrase, from the probabilities of its place and of its label.

    `related` gives the row of a related choice, such as the arc of a word's head. The first
    column is the log odds of place and label together.
    """
    both = place.astype(np.float64) * label
    sizes = np.maximum(np.bincount(sequences), 1)
    around = _logit(np.bincount(sequences, both) / sizes)[sequences]
    odds = _logit(both)
    columns = [odds, np.minimum(odds, 3), _logit(place), _logit(label), odds[related], around]
    return np.stack([*columns, np.log(sizes)[sequences], np.ones(len(both))], axis=1)


def log_odds(rows: Array, weights: list[float]) -> Array:
    """Without fitted weights, the first feature is taken as it is."""
    return np.einsum("ij,j->i", rows, np.array(weights)) if weights else rows[:, 0]


def confidences(rows: Array, weights: list[float]) -> list[float]:
    return np.round(1 / (1 + np.exp(-log_odds(rows, weights))), 4).tolist()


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
