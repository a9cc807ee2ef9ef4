"""Latent semantic analysis (Deerwester and others, 1990), by scikit-learn's randomised SVD.

The matrix has a row for each word and a column for each passage, with the log-entropy weights of
Landauer and Dumais (1997): `log(1 + count)` times one less the word's relative entropy over the
passages. A word's vector is its row of `U S^power`. Departure: `power` is 0.5, not 1, as Levy,
Goldberg and Dagan (2015) advise for similarity.
"""

from __future__ import annotations

import logging
import math
import time
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from arcspan.families.vectors.train import Dimensions, TimeShare, VectorConfig, export
from arcspan.families.vectors.training_text import BREAK, NumberedCorpus, read_corpus
from arcspan.kernels.arrays import Array, Ints, offsets_of, ranges
from arcspan.system.progress import progress_bar
from arcspan.training.contract import Fit, Learner, Trained
from arcspan.training.settings import Count

_BLOCK_WORDS = 1 << 18
_COUNTING_SHARE = 0.2  # of the time, at most
_OVERSAMPLES = 10
_PROBE = 32  # columns of the product that is timed

logger = logging.getLogger("arcspan")


class Config(VectorConfig):
    embedding: Dimensions = 300
    passage: Count = 150  # words at most; a longer context is cut into equal parts
    power: Annotated[float, Meta(ge=0, le=2)] = 0.5
    iterations: Annotated[int, Meta(ge=0)] = 5  # of the SVD's power method


def _passage_offsets(block: Array, longest: int) -> Ints:
    """Where passages start and end among the block's words."""
    lengths = np.diff(np.flatnonzero(np.r_[True, block == BREAK, True])) - 1
    parts = -(-lengths // longest)
    nth = ranges(np.zeros_like(parts), parts)
    lengths, parts = np.repeat(lengths, parts), np.repeat(parts, parts)
    return offsets_of(lengths // parts + (nth < lengths % parts))


def count_passages(
    corpus: NumberedCorpus, longest: int, time_share: TimeShare, random: np.random.Generator
) -> Any:
    """The counts `[passages, words]`, with blocks of the text in random order."""
    from scipy import sparse

    parts = []
    for block in corpus.blocks(_BLOCK_WORDS, random):
        words, offsets = block[block != BREAK], _passage_offsets(block, longest)
        shape = len(offsets) - 1, len(corpus.words)
        parts.append(sparse.csr_matrix((np.ones(len(words), np.float32), words, offsets), shape))
        parts[-1].sum_duplicates()
        if time_share.progress() >= 1 and 1 < len(parts) < len(corpus.stream) / _BLOCK_WORDS:
            logger.warning("Some of the text is left out: --minutes is too short for it.")
            break
    return sparse.vstack(parts, "csr")


def apply_log_entropy(matrix: Any) -> None:
    """Turn counts into log-entropy weights. One is added to the passages, as log 1 is 0."""
    passages, words = matrix.shape
    shares = matrix.data / np.bincount(matrix.indices, matrix.data, words)[matrix.indices]
    entropies = -np.bincount(matrix.indices, shares * np.log(shares), words)
    weights = (1 - entropies / math.log(passages + 1)).astype(np.float32)
    matrix.data = np.log1p(matrix.data) * weights[matrix.indices]


def _affordable_products(matrix: Any, rank: int, time_share: TimeShare) -> float:
    """How many products with the matrix, each with its factorisation, fit in the time."""
    from scipy.linalg import lu

    if time_share.seconds == math.inf:
        return math.inf
    random, columns = np.random.default_rng(0), rank + _OVERSAMPLES
    thin = random.random((matrix.shape[1], _PROBE), np.float32)
    short = random.random((min(max(matrix.shape), 4096), columns), np.float32)
    began = time.monotonic()
    matrix @ thin
    between = time.monotonic()
    lu(short, permute_l=True)
    product = (between - began) * columns / _PROBE
    factorisation = (time.monotonic() - between) * max(matrix.shape) / len(short)
    return (
        time_share.seconds * (1 - time_share.progress()) / (1.5 * (product + factorisation) + 1e-9)
    )


def train(config: Config, corpus: NumberedCorpus, fit: Fit) -> Trained:
    from sklearn.utils.extmath import randomized_svd

    random = np.random.default_rng(config.seed)
    with progress_bar("LSA") as show:
        show(0, "counting")
        time_share = TimeShare(config, fit, _COUNTING_SHARE)
        matrix = count_passages(corpus, config.passage, time_share, random)
        apply_log_entropy(matrix)
        # An iteration is two products, and the start and the end cost about five together.
        products = _affordable_products(matrix, config.embedding, TimeShare(config, fit))
        iterations = int(min(config.iterations, max((products - 5) / 2, 1)))
        if (share := products / (5 + 2 * iterations)) < 1:
            matrix = matrix[: max(int(share * matrix.shape[0]), config.embedding)]
        if iterations < config.iterations:
            logger.info(f"The time allows {iterations} of the {config.iterations} iterations.")
        rank = min(config.embedding, *matrix.shape)
        logger.info(f"Factorising {matrix.shape[1]:,} words by {matrix.shape[0]:,} passages.")
        show(0.1, "factorising")
        _, singular, basis = randomized_svd(
            matrix,
            rank,
            n_oversamples=_OVERSAMPLES,
            n_iter=iterations,
            power_iteration_normalizer="LU",
            random_state=config.seed % 2**32,
        )
    if rank < config.embedding:
        logger.warning(f"So little text fills only {rank} dimensions; the others are zero.")
    values = basis.T * singular**config.power
    return export(config, corpus.words, np.pad(values, ((0, 0), (0, config.embedding - rank))))


LEARNER = Learner(Config, read_corpus, train)
