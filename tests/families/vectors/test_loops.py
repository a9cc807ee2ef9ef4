import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.sparse import csr_matrix
from scipy.special import log_expit

from arcspan.families.vectors.glove import (
    BIAS,
    BIAS_SQUARES,
    CONTEXT,
    SQUARES,
    WORD,
    cooccurrences,
    glove_steps,
)
from arcspan.families.vectors.training_text import BREAK
from arcspan.families.vectors.word2vec import lexicon_steps


def gradient(function, point):
    flat = point.astype(float).ravel()
    return approx_fprime(flat, lambda x: function(x.reshape(point.shape))).reshape(point.shape)


@pytest.mark.parametrize(("length", "window"), [(0, 3), (1, 3), (4, 9), (300, 1), (300, 6)])
def test_cooccurrences_against_all_pairs(length, window):
    text = np.random.default_rng(length).integers(BREAK, 12, length).astype(np.int32)
    expected = np.zeros((13, 13))
    for i, j in np.ndindex(length, length):
        if 0 < abs(i - j) <= window and BREAK not in text[min(i, j) : max(i, j) + 1]:
            expected[text[i], text[j]] += 1 / abs(i - j)
    found = csr_matrix(cooccurrences(text, 13, window), (13, 13)).toarray()
    np.testing.assert_allclose(found, np.tril(expected), rtol=1e-6)


@pytest.mark.parametrize(("i", "j", "count"), [(2, 0, 3.5), (2, 1, 40.0), (1, 1, 0.5)])
def test_a_glove_step_is_adagrad_on_the_papers_loss(i, j, count):
    random, rate = np.random.default_rng(0), 0.1
    vectors = random.normal(size=(3, 2, 11)).astype(np.float32)
    scalars = random.uniform(1, 3, (3, 2, 3)).astype(np.float32)

    def loss(both):  # each vector with its bias at the end
        words, contexts = both[:, WORD], both[:, CONTEXT]
        scores = words[:, :-1] @ contexts[:, :-1].T + words[:, -1:] + contexts[:, -1]
        squares = [(scores[pair] - np.log(count)) ** 2 for pair in {(i, j), (j, i)}]
        return min(1, (count / 10) ** 0.75) * sum(squares) / 2

    before, sums = np.dstack([vectors, scalars[..., BIAS]]), scalars.copy()
    step = rate * gradient(loss, before)
    entries = np.array([(i, j, count), (0, 0, 1e-30)], "i4,i4,f4")  # the second has no weight
    rows, columns, counts = (entries[name] for name in entries.dtype.names)
    total = glove_steps(rows, columns, counts, vectors, scalars, rate, 10.0, 0.75)

    def check(found, expected):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)

    check(total, loss(before))
    check(vectors, before[..., :-1] - step[..., :-1] / np.sqrt(sums[..., SQUARES, None]))
    check(scalars[..., BIAS], before[..., -1] - step[..., -1] / np.sqrt(sums[..., BIAS_SQUARES]))
    check(scalars[..., SQUARES], sums[..., SQUARES] + (step[..., :-1] ** 2).mean(axis=2))
    check(scalars[..., BIAS_SQUARES], sums[..., BIAS_SQUARES] + step[..., -1] ** 2)


def test_a_lexicon_step_climbs_the_negative_sampling_objective():
    tables = np.random.default_rng(0).normal(0, 0.5, (2, 6, 9)).astype(np.float32)

    def objective(both):
        scores = both[1] @ both[0, 2]
        return log_expit(scores[4]) + log_expit(-scores[[0, 2, 5]]).sum()

    expected = tables + 0.1 * gradient(objective, tables)
    noise = np.array([[0, 4, 2, 5]], np.int32)  # the related word is no noise
    lexicon_steps(np.array([[2, 4]]), noise, *tables, 0.1)
    np.testing.assert_allclose(tables, expected, atol=1e-5)
