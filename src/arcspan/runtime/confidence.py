"""Confidence: a logistic model of being right, over what the network says about a choice.

Networks are surer than they should be, so the weights are fitted on dev data after training.
"""

from __future__ import annotations

import msgspec
import numpy as np

from arcspan.runtime.arrays import Array, Floats, Ints


class Decoding(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, frozen=True):
    """How a pipeline's decoders work together. The weights are in the units of the logits."""

    rules: list[str] = []  # those that the training data obeys
    tags: list[str] = []  # each "UPOS XPOS FEATS" that it has, to which a word may be changed
    tag_weight: float = 1.0  # of those three columns' logits, beside the arcs' and relations'
    crossing_margin: float = 0.0  # by which a tree with crossing arcs must beat all others
    subtree_bonus: float = 0.0  # for a span that is the subtree of an argument or a modifier
    bracket_weight: float = 0.0  # in the arcs' scores, of a bracket that crosses an argument
    argument_penalty: float = 0.0  # for a span that still crosses one


class Calibration(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Weights for each kind of evidence; without any, its first column is trusted as it is."""

    arcs: list[float] = []
    phrases: list[float] = []
    sentence_ends: list[float] = []
    decoding: Decoding | None = None  # without it, each decoder works alone


def _logit(chances: Array) -> Array:
    chances = np.clip(chances.astype(np.float64), 1e-4, 1 - 1e-5)
    return np.log(chances / (1 - chances))


def evidence(place: Floats, label: Floats, sequences: Ints, related: Array) -> Array:
    """One row for each arc or phrase, from the softmax of its place and of its label.

    `related` names the row of a choice that this one leans on. The first column is the log odds
    of place and label together.
    """
    both = place.astype(np.float64) * label
    sizes = np.maximum(np.bincount(sequences), 1)
    around = _logit(np.bincount(sequences, both) / sizes)[sequences]
    odds = _logit(both)
    columns = [odds, np.minimum(odds, 3), _logit(place), _logit(label), odds[related], around]
    return np.stack([*columns, np.log(sizes)[sequences], np.ones(len(both))], axis=1)


def log_odds(rows: Array, weights: list[float]) -> Array:
    return np.einsum("ij,j->i", rows, np.array(weights)) if weights else rows[:, 0]


def confidences(rows: Array, weights: list[float]) -> list[float]:
    return np.round(1 / (1 + np.exp(-log_odds(rows, weights))), 4).tolist()


def fit(rows: Array, right: Array) -> list[float]:
    """Logistic regression by Newton's method, drawn towards the network's own probability."""
    prior = np.eye(rows.shape[1])[0]
    weights = np.zeros_like(prior)
    for _ in range(25):
        chances = 1 / (1 + np.exp(-rows @ weights))
        gradient = rows.T @ (chances - right) + weights - prior
        curvature = (rows.T * (chances * (1 - chances))) @ rows + np.eye(len(prior))
        weights -= np.linalg.solve(curvature, gradient)
    return np.round(weights, 5).tolist()
