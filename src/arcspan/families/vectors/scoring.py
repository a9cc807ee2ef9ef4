"""Scores of word vectors: rank correlation with rated pairs, and accuracy on analogies.

Both take vectors of length 1, and items as rows of them, with -1 for an unknown word. An item with
an unknown word is left out of the score, and `Coverage` says how many are left in.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

import numpy as np

from arcspan.document import DataError
from arcspan.kernels.arrays import Array
from arcspan.scoring.report import Report, percent, tabulate

_BLOCK = 1024  # questions, and candidates, whose scores are held at once
_SYNTACTIC = "gram"  # how the names of the syntactic sections of Mikolov's analogies start


def _ranks(values: Array) -> Array:
    """Equal values share the mean of their ranks."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[groups]


def _coverage(known: Array, items: str) -> Report:
    count = int(known.sum())
    condition = f"Scored on the {count:,} of {len(known):,} {items} whose words all have vectors."
    return Report({"Coverage": percent(count, len(known))}, [condition])


def score_similarity(units: Array, pairs: Array, ratings: Array, source: str) -> Report:
    known = np.asarray((pairs >= 0).all(axis=1))
    cosines = np.einsum("pd,pd->p", *units[pairs[known].T].astype(np.float64))
    ranks = _ranks(cosines), _ranks(ratings[known])
    if any(len(np.unique(side)) < 2 for side in ranks):
        cause = f"the vectors cover {known.sum():,} of {len(known):,} pairs"
        raise DataError(f"{cause}; a correlation needs two that differ", source)
    return Report({"Spearman": float(np.corrcoef(*ranks)[0, 1])}) | _coverage(known, "pairs")


def _answers(units: Array, caseless: Array, questions: Array) -> Array:
    """For each a, b and c, the other word with the largest cosine to b - a + c."""
    words, indices = np.unique(questions, return_inverse=True)
    a, b, c = indices.reshape(questions.shape).T
    best, answers = np.full(len(a), -np.inf), np.full(len(a), -1)
    asked = units[words]
    for start in range(0, len(units), _BLOCK):
        cosines = asked @ units[start : start + _BLOCK].T
        own = caseless[words, None] == caseless[start : start + _BLOCK]
        added, taken = np.where(own, -np.inf, cosines), np.where(own, np.inf, cosines)
        scores = added[b]
        scores -= taken[a]
        scores += added[c]
        columns = scores.argmax(axis=1)
        top = scores[np.arange(len(a)), columns]
        better = top > best
        best[better], answers[better] = top[better], caseless[start + columns[better]]
    return answers


def score_analogies(
    units: Array, caseless: Array, questions: Array, sections: Sequence[str], source: str
) -> Report:
    """Rows with the same value in `caseless` differ only in case, and count as one word."""
    known = np.asarray((questions >= 0).all(axis=1))
    if not known.any():
        raise DataError(f"the vectors cover none of the {len(known):,} analogies", source)
    asked, names = questions[known], list(compress(sections, known))
    batches = np.split(asked[:, :3], range(_BLOCK, len(asked), _BLOCK))
    right = (
        np.concatenate([_answers(units, caseless, batch) for batch in batches])
        == caseless[asked[:, 3]]
    )
    metrics = {"Accuracy": 100 * float(right.mean())}
    syntactic = np.array([name.startswith(_SYNTACTIC) for name in names])
    if syntactic.any() and not syntactic.all():
        metrics["SemanticAccuracy"] = 100 * float(right[~syntactic].mean())
        metrics["SyntacticAccuracy"] = 100 * float(right[syntactic].mean())
    table = tabulate(names, names, compress(names, right), list(dict.fromkeys(names)))
    by_label = {"Accuracy": table} if any(names) else None
    return Report(metrics, by_label=by_label) | _coverage(known, "analogies")
