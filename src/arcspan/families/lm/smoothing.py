"""Counting n-grams by sorting, and turning the counts into a back-off model.

The equations are those of Chen and Goodman (1998), "An empirical study of smoothing techniques for
language modeling". `c(h w)` counts the word `w` after the context `h`; `h'` lacks its first word.
"""

from __future__ import annotations

import logging
from typing import NamedTuple

import numpy as np

from arcspan.families.lm.trie import Level, Trie
from arcspan.kernels.arrays import Array

_FALLBACK = (0.5, 1.0, 1.5)  # discounts where the counts give no estimate, as in KenLM

logger = logging.getLogger("arcspan")


class NgramCounts(NamedTuple):
    """The n-grams of one order, sorted. `contexts` and `suffixes` index the order below."""

    contexts: Array
    words: Array
    suffixes: Array
    counts: Array
    opening: Array  # whether it starts a line


def count_ngrams(ids: Array, size: int, order: int, boundary: int) -> list[NgramCounts]:
    """`ids` are below `size`. `boundary` comes first and ends each line, and no n-gram crosses it.

    Orders that no line is long enough for are left out.
    """
    zeros, counts = np.zeros(size, np.int32), np.bincount(ids[1:], minlength=size)
    orders = [NgramCounts(zeros, np.arange(size), zeros, counts, zeros > 0)]
    index: type[np.signedinteger] = np.int32 if len(ids) < 2**31 else np.int64
    nodes = ids.astype(index)  # the longest n-gram so far that ends at each position
    positions: Array = np.arange(1, len(ids), dtype=index)
    while len(orders) < order and len(positions):
        keys = nodes[positions - 1].astype(np.int64) * size + ids[positions]
        keys, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
        contexts, words = (part.astype(index) for part in np.divmod(keys, size))
        suffixes = np.empty(len(keys), index)
        suffixes[inverse] = nodes[positions]
        opening = contexts == boundary if len(orders) == 1 else orders[-1].opening[contexts]
        orders.append(NgramCounts(contexts, words, suffixes, counts.astype(index), opening))
        nodes[positions] = inverse
        positions = positions[ids[positions] != boundary] + 1
    return orders


def _level(grams: NgramCounts, probabilities: Array) -> Level:
    logarithms = np.log(probabilities).astype(np.float32)
    return Level(grams.contexts, grams.words, logarithms, np.zeros_like(logarithms))


def add_delta(orders: list[NgramCounts], delta: float) -> Trie:
    """`P(w | h) = (c(h w) + delta) / (c(h) + delta |V|)`, where `h` is the longest context.

    In back-off form, every shorter context gives the uniform distribution.
    """
    size = len(orders[0].words)
    levels: list[Level] = []
    for grams in orders:
        longest = grams.opening | (grams is orders[-1])
        contexts = len(levels[-1].words) if levels else 1
        totals = np.bincount(grams.contexts, grams.counts * longest, contexts) + delta * size
        if levels:
            levels[-1].backoffs[:] = np.log(delta * size / totals)
        levels.append(_level(grams, (grams.counts * longest + delta) / totals[grams.contexts]))
    return Trie.of(levels)


def discounts(counts: Array) -> Array | None:
    """For the counts 0, 1, 2 and 3 or more: `D(k) = k - (k + 1) Y n(k + 1) / n(k)`.

    `n(k)` n-grams have the count `k`, and `Y = n(1) / (n(1) + 2 n(2))`. None if that is undefined.
    """
    n, k = np.bincount(counts.clip(max=5), minlength=5), np.arange(1, 4)
    if not n[1:5].all():
        return None
    amounts = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]
    return np.append(0.0, amounts) if (amounts > 0).all() else None


def discounted(orders: list[NgramCounts], kneser_ney: bool, interpolated: bool) -> Trie:
    """Take `D(c)` from each count, and give the mass `gamma(h)` so freed to the order below.

    Interpolated, `P(w | h) = (c(h w) - D) / c(h) + gamma(h) P(w | h')`. In back-off (Katz, 1987)
    a word seen after `h` gets the first term alone, and the others share `gamma(h)` in proportion
    to `P(w | h')`. With `kneser_ney`, an n-gram below the highest order counts the distinct words
    seen before it, unless it opens a line.

    Departures: Katz's discounts, from Good-Turing, are replaced by the three above; the unigrams,
    and any context after which every word was seen, are always interpolated.
    """
    size = len(orders[0].words)
    levels: list[Level] = []
    below, sparse = np.array([1 / size]), []
    for order, grams in enumerate(orders, 1):
        counts, contexts = grams.counts, grams.contexts
        if kneser_ney and order < len(orders):
            extensions = np.bincount(orders[order].suffixes, minlength=len(counts))
            counts = np.where(grams.opening, counts, extensions)
        if (amounts := discounts(counts)) is None:
            amounts = np.array([0.0, *_FALLBACK])
            sparse.append(str(order))
        taken = amounts[counts.clip(max=3)]
        totals = np.bincount(contexts, counts, len(below))
        weights = np.where(totals, np.bincount(contexts, taken, len(below)) / totals.clip(1), 1)
        lower = below[grams.suffixes]
        if levels and not interpolated:
            partial = np.bincount(contexts, minlength=len(below)) < size
            weights[partial] /= 1 - np.bincount(contexts, lower, len(below))[partial]
            lower[partial[contexts]] = 0
        below = (counts - taken) / totals[contexts] + weights[contexts] * lower
        if levels:
            levels[-1].backoffs[:] = np.log(weights)
        levels.append(_level(grams, below))
    if sparse:
        logger.info(
            f"The counts of order {', '.join(sparse)} give no estimate of the discounts, "
            f"so these are {', '.join(map(str, _FALLBACK))}."
        )
    return Trie.of(levels)
