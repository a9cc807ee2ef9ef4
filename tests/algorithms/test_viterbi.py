"""The best valid IOB2 tags, against enumeration."""

from itertools import pairwise, product

import numpy as np
import pytest

from arcspan.algorithms.viterbi import best_valid_tags


def is_valid(tags):
    return all(b[0] != "I" or a[1:] == b[1:] for a, b in pairwise(["O", *tags]))


@pytest.mark.parametrize("seed", range(12))
def test_no_valid_sequence_scores_higher(seed):
    random = np.random.default_rng(seed)
    labels = random.permutation(["O", "B-X", "I-X", "B-Y", "I-Y", "B-Z"]).tolist()
    openers = np.array([labels.index("B" + x[1:]) if x[0] == "I" else -1 for x in labels])
    offsets = np.array([0, 1, 5, 7, 10])
    scores = (random.normal(size=(10, 6)) + (openers >= 0)).astype(np.float32)
    tags = np.empty(10, np.int64)
    best_valid_tags(scores, openers, offsets, tags)
    for start, end in pairwise(offsets):
        choices = product(range(6), repeat=end - start)
        valid = (choice for choice in choices if is_valid(labels[tag] for tag in choice))
        best = max(valid, key=lambda choice: scores[np.arange(start, end), choice].sum())
        assert tuple(tags[start:end]) == best
