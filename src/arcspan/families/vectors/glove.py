"""GloVe (Pennington, Socher and Manning, 2014).

It minimises `sum_ij f(X_ij) (w_i . c_j + b_i + b'_j - log X_ij)^2` (equation 8) with
`f(x) = min(1, (x / x_max)^alpha)` (equation 9), by AdaGrad over the non-zero counts in random
order. A word's vector is `w + c`, less the part that its frequency predicts.

Departures for corpora far smaller than the paper's: `x_max` is 10, not 100, and frequent words are
subsampled before counting, as in word2vec. Departures for speed, since the loop waits on memory:
AdaGrad keeps one sum for a vector, not one for each dimension; half of the symmetric X is stored,
and an entry is visited with its mirror image; and entries are shuffled in groups from one row.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import field

from arcspan.document import DataError
from arcspan.families.vectors.train import (
    Threads,
    TimeShare,
    VectorConfig,
    VectorOptimisation,
    Window,
    choose_epochs,
    choose_sample,
    export,
    report_epochs,
)
from arcspan.families.vectors.training_text import BREAK, NumberedCorpus, read_corpus
from arcspan.kernels.arrays import Array
from arcspan.kernels.compiled import compiled
from arcspan.system.progress import progress_bar
from arcspan.system.threads import in_threads
from arcspan.training.contract import Fit, Learner, Trained
from arcspan.training.settings import Positive, Probability, Weight

WORD, CONTEXT = range(2)
BIAS, BIAS_SQUARES, SQUARES = range(3)
_EPOCHS = 25
_BLOCK_PAIRS = 20_000_000  # words times the window, counted at once
_SLICE = 1 << 18  # entries that a thread takes between two checks of the time
_GROUP = 8  # neighbouring entries that are shuffled as one
_COUNTING_SHARE = 0.25  # of the time, at most
_ENTRY = np.dtype([("row", np.int32), ("column", np.int32), ("count", np.float32)])

logger = logging.getLogger("arcspan")


class Config(VectorConfig):
    window: Window = 10
    sample: Probability = 1e-4  # words more frequent than this are subsampled; 0 keeps all
    x_max: Positive = 10.0
    alpha: Weight = 0.75
    remove_frequency: bool = True
    training: VectorOptimisation = field(default_factory=VectorOptimisation)
    threads: Threads = 1  # more are faster, but results then do not repeat


@compiled
def cooccurrences(text: Array, words: int, window: int) -> tuple[Array, Array, Array]:
    """The lower triangle of GloVe's symmetric matrix, as the three arrays of a CSR matrix.

    Two words that stand `d` apart count `1 / d`. A row is summed at once from the positions of its
    word, so there is no table of pairs to search.
    """
    first, following = np.full(words, -1, np.int64), np.empty(len(text), np.int32)
    for position in range(len(text) - 1, -1, -1):
        if text[position] != BREAK:
            following[position] = first[text[position]]
            first[text[position]] = position
    room = len(text) * min(window, len(text))
    counts, columns = np.empty(room, np.float32), np.empty(room, np.int32)
    offsets, sums, size = np.zeros(words + 1, np.int64), np.zeros(words), 0
    for word in range(words):
        position = first[word]
        while position >= 0:
            for side in (-1, 1):
                for distance in range(1, window + 1):
                    near = position + side * distance
                    if not 0 <= near < len(text) or text[near] == BREAK:
                        break
                    other = text[near]
                    if other <= word:
                        if sums[other] == 0:
                            columns[size] = other
                            size += 1
                        sums[other] += 1 / distance
            position = following[position]
        for entry in range(offsets[word], size):
            counts[entry] = sums[columns[entry]]
            sums[columns[entry]] = 0
        offsets[word + 1] = size
    return counts[:size], columns[:size], offsets


@compiled(fastmath=True)
def glove_steps(
    rows: Array,
    columns: Array,
    counts: Array,
    vectors: Array,
    scalars: Array,
    rate: float,
    x_max: float,
    alpha: float,
) -> float:
    """An AdaGrad step on `f(X) (w . c + b + b' - log X)^2 / 2` for each entry and its mirror image.

    `vectors` is `[words, WORD or CONTEXT, dimensions]`. `scalars` holds for each its BIAS, and the
    sums of the squares of `rate` times the gradient: BIAS_SQUARES, and SQUARES as a mean over the
    dimensions. Returns the sum of the losses.
    """
    loss, size = 0.0, vectors.shape[2]
    for entry in range(len(counts)):
        logarithm = np.log(counts[entry])
        weight = min(1.0, np.exp(alpha * (logarithm - np.log(x_max))))
        i, j = rows[entry], columns[entry]
        for _ in range(1 if i == j else 2):
            word, context = vectors[i, WORD], vectors[j, CONTEXT]
            product = word_square = context_square = np.float32(0)
            for unit in range(size):
                product += word[unit] * context[unit]
                word_square += word[unit] * word[unit]
                context_square += context[unit] * context[unit]
            error = product + scalars[i, WORD, BIAS] + scalars[j, CONTEXT, BIAS] - logarithm
            loss += weight * error * error / 2
            step = np.float32(rate * weight * error)
            for_word = step / np.sqrt(scalars[i, WORD, SQUARES])
            for_context = step / np.sqrt(scalars[j, CONTEXT, SQUARES])
            for unit in range(size):
                w, c = word[unit], context[unit]
                word[unit], context[unit] = w - for_word * c, c - for_context * w
            for row, role, square in ((i, WORD, context_square), (j, CONTEXT, word_square)):
                scalars[row, role, BIAS] -= step / np.sqrt(scalars[row, role, BIAS_SQUARES])
                scalars[row, role, BIAS_SQUARES] += step * step
                scalars[row, role, SQUARES] += step * step * square / np.float32(size)
            i, j = j, i
    return loss


def keep_probabilities(corpus: NumberedCorpus, sample: float) -> Array:
    """word2vec's probability that an occurrence of each word is kept; the last is for BREAK."""
    ratios = choose_sample(sample, corpus.counts) * corpus.counts.sum() / corpus.counts
    return np.append(np.sqrt(ratios) + ratios if sample else np.ones_like(ratios), 1).clip(max=1)


def count_pairs(
    corpus: NumberedCorpus, config: Config, time_share: TimeShare, random: np.random.Generator
) -> Array:
    """The non-zero entries of the lower triangle of X, shuffled."""
    from scipy.sparse import csr_matrix

    words, size = len(corpus.words), _BLOCK_PAIRS // config.window
    probabilities = keep_probabilities(corpus, config.sample)
    sums: list[Any] = []  # each under half the size of the one before, so few entries are re-added
    with progress_bar("counting") as show:
        for index, block in enumerate(corpus.blocks(size, random), 1):
            text = block[random.random(len(block)) < probabilities[block]]
            sums.append(csr_matrix(cooccurrences(text, words, config.window), (words, words)))
            while len(sums) > 1 and 2 * sums[-1].nnz > sums[-2].nnz:
                sums.append(sums.pop() + sums.pop())
            show(index * size / len(corpus.stream), "")
            if index > 1 and time_share.progress() >= 1 and index * size < len(corpus.stream):
                logger.warning("Some of the text is left out: --minutes is too short for it.")
                break
    while len(sums) > 1:
        sums.append(sums.pop() + sums.pop())
    matrix = sums.pop().tocoo(copy=False)
    entries = np.empty(matrix.nnz, _ENTRY)
    entries["row"], entries["column"], entries["count"] = matrix.row, matrix.col, matrix.data
    group = _GROUP if len(entries) > _SLICE else 1
    random.shuffle(entries[len(entries) % group :].view(f"V{group * _ENTRY.itemsize}"))
    return entries


def _rounds(
    entries: Array, epochs: int, threads: int, random: np.random.Generator
) -> Iterator[list[Array]]:
    for _ in range(epochs):
        starts = random.permutation(np.arange(0, len(entries), _SLICE)).tolist()
        for first in range(0, len(starts), threads):
            yield [entries[start : start + _SLICE] for start in starts[first : first + threads]]


def without_frequency(values: Array, counts: Array) -> Array:
    """Subtract a linear regression on log counts, which are otherwise the vectors' main axis."""
    logs = np.log(counts / counts.max())
    logs -= logs.mean()
    return values - np.outer(logs, logs @ values / (logs @ logs or 1)).astype(np.float32)


def train(config: Config, corpus: NumberedCorpus, fit: Fit) -> Trained:
    random = np.random.default_rng(config.seed)
    entries = count_pairs(corpus, config, TimeShare(config, fit, _COUNTING_SHARE), random)
    if not len(entries):
        raise DataError("no two words of the vocabulary stand near each other in the text")
    logger.info(f"{len(entries):,} pairs of words stand near each other.")
    vectors = random.random((len(corpus.words), 2, config.embedding), np.float32)
    vectors -= 0.5
    vectors /= config.embedding
    scalars = np.ones((len(corpus.words), 2, 3), np.float32)
    scalars[:, :, BIAS] = 0

    def steps(part: Array) -> float:
        settings = config.training.learning_rate, config.x_max, config.alpha
        return glove_steps(part["row"], part["column"], part["count"], vectors, scalars, *settings)

    epochs = choose_epochs(config.training.epochs, _EPOCHS, corpus.counts)
    time_share, seen = TimeShare(config, fit), 0
    with progress_bar("GloVe") as show:
        for batch in _rounds(entries, epochs, config.threads, random):
            size = sum(map(len, batch))
            loss = sum(in_threads(steps, batch, config.threads)) / (2 * size)
            seen += size
            done = time_share.progress(seen / (epochs * len(entries)))
            show(done, f"epoch {seen / len(entries):.1f}, loss {loss:.4f}")
            if done >= 1 or not np.isfinite(loss):
                break
    report_epochs(seen / len(entries), epochs)
    values = vectors.sum(axis=1)
    if config.remove_frequency:
        values = without_frequency(values, corpus.counts)
    return export(config, corpus.words, values)


LEARNER = Learner(Config, read_corpus, train)
