"""Viterbi and K-best search over random grammars, against enumeration and a plain chart."""

from functools import cache

import numpy as np
import pytest

from arcspan.families.grammar.chart import NONE, Rules, Workspace
from arcspan.families.grammar.derivations import (
    Symbols,
    ancestor_sums,
    best_derivations,
    subtree_sums,
)

TAGS, SYMBOLS = 2, 6
ROOT = SYMBOLS - 1


def random_grammar(seed, length, density):
    """Scores are quarters, so that sums are exact and ties are many."""
    random = np.random.default_rng(seed)
    rules = [
        (parent, left, right)
        for parent in range(TAGS, SYMBOLS)
        for left in range(ROOT)
        for right in range(NONE if left < parent else 0, ROOT)
        if random.random() < density
    ]
    words = -random.integers(0, 8, (length, TAGS)).astype(np.float32) / 4
    words[random.random(length) < 0.5, random.integers(TAGS)] = -np.inf
    return {rule: -random.integers(0, 12) / 4 for rule in rules}, words


def search(rules, words, count):
    table = Rules.of(SYMBOLS, np.array(list(rules)), np.array(list(rules.values())))
    priors = np.array([-1.0] * ROOT + [-np.inf])
    symbols = Symbols(np.arange(SYMBOLS), np.zeros(SYMBOLS, bool), priors, SYMBOLS, SYMBOLS)
    chart = Workspace(table, len(words)).fill(words)
    nodes, roots, scores = best_derivations(table, symbols, chart, count)
    trees = []
    for symbol, start, _, *children in nodes.tolist():
        trees.append((symbol, *([trees[x] for x in children if x != NONE] or [start])))
    assert len(set(trees)) == len(trees)
    return [trees[root] for root in roots], scores.tolist(), nodes


def enumerate_trees(rules, words, keep=None):
    @cache
    def trees(symbol, start, end):
        if symbol < TAGS:
            possible = end == start + 1 and words[start, symbol] > -np.inf
            return [(float(words[start, symbol]), (symbol, start))] if possible else []
        found = []
        for (parent, left, right), own in rules.items():
            if parent == symbol and right == NONE:
                found += [(own + score, (symbol, tree)) for score, tree in trees(left, start, end)]
            elif parent == symbol:
                found += [
                    (own + a + b, (symbol, first, second))
                    for split in range(start + 1, end)
                    for a, first in trees(left, start, split)
                    for b, second in trees(right, split, end)
                ]
        return sorted(found, key=lambda pair: -pair[0])[:keep]

    return trees(ROOT, 0, len(words))


@pytest.mark.parametrize("count", [1, 7, 200])
def test_the_k_best_are_those_of_enumeration(count):
    sizes = []
    for seed in range(60):
        rules, words = random_grammar(seed, 1 + seed % 5, 0.15)
        if every := enumerate_trees(rules, words):
            trees, scores, _ = search(rules, words, count)
            assert scores == [score for score, _ in every[:count]]
            assert len(set(trees)) == len(trees)
            assert set(zip(scores, trees, strict=True)) <= set(every)
            sizes.append(len(every))
    assert len(sizes) > 20 and min(sizes) < 7 and max(sizes) > 200


@pytest.mark.parametrize("length", [16, 17, 18, 34])
def test_sentences_wider_than_a_vector(length):
    rules, words = random_grammar(length, length, 0.35)
    expected = [score for score, _ in enumerate_trees(rules, words, keep=3)]
    assert len(expected) == 3 and search(rules, words, 3)[1] == expected


def test_fragments_stand_in_for_a_missing_tree():
    words = np.array([[0, -np.inf], [-np.inf, 0]] * 2 + [[0, -2]], np.float32)
    trees, scores, _ = search({(2, 0, 1): -0.5, (ROOT, 2, NONE): 0.0}, words, 5)
    assert trees == [(ROOT, (2, (0, 0), (1, 1)), (SYMBOLS, (2, (0, 2), (1, 3)), (0, 4)))]
    assert scores == [-4.0]


def test_sums_up_and_down_a_forest_are_transposes():
    nodes = search(*random_grammar(3, 6, 0.3), 20)[2]
    first, second = np.random.default_rng(0).normal(size=(2, len(nodes))).astype(np.float32)
    assert subtree_sums(nodes, first) @ second == pytest.approx(
        first @ ancestor_sums(nodes, second), 1e-4
    )
    leaves = subtree_sums(nodes, (nodes[:, 3] == NONE).astype(np.float32))
    assert (leaves == nodes[:, 2] - nodes[:, 1]).all()


@pytest.mark.parametrize("rule", [(2, 3, NONE), (2, 0, SYMBOLS), (2, NONE, 0)])
def test_rules_that_would_read_out_of_bounds_are_refused(rule):
    with pytest.raises(ValueError, match="do not fit"):
        Rules.of(SYMBOLS, np.array([rule]), np.zeros(1))
