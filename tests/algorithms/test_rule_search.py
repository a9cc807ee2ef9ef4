"""The search under rules, against enumeration."""

from itertools import combinations, product

import numpy as np
import pytest

from arcspan.algorithms.eisner import tree_by_margin
from arcspan.algorithms.rule_search import FREE, OPTION, RELATION, Labelling, Tagging, best_analysis
from arcspan.algorithms.tree_rules import exposed
from arcspan.families.pipeline.agreement import ARGUMENT, PUNCTUATION, favour_subtrees, subtrees
from arcspan.parsing.rules import BITS, Rules

RELATIONS = ["nsubj", "aux", "punct", "conj"]
RULES = Rules(BITS)
TABLE = RULES.table([*RELATIONS, "root"])
TAGS = RULES.of_tags([("NOUN", None), ("AUX", None), ("PUNCT", None)])


def all_trees(length):
    for heads in product(range(length + 1), repeat=length):
        words = list(range(1, length + 1))
        for _ in heads:
            words = [word and heads[word - 1] for word in words]
        if heads.count(0) == 1 and not any(words):
            yield np.array(heads, np.int32)


def arc_total(scores, heads, margin):
    arcs = sorted(sorted(arc) for arc in enumerate(heads.tolist(), 1))
    crossing = any(a < c < b < d for (a, b), (c, d) in combinations(arcs, 2))
    return scores[np.arange(1, len(scores)), heads].sum() - margin * crossing


class Case:
    """Random scores for a short sentence."""

    def __init__(self, seed, length):
        random = np.random.default_rng(seed)
        shapes = (length + 1, length + 1), (4, 6), 4, (length, 3), (length, 3), (length, 3)
        self.scores, *labels, self.logits = (random.normal(size=x).astype("f") for x in shapes)
        weights, bias, below, above = labels
        pairs = np.maximum(below[:, None] + above, 0), below[:, None] * above
        self.labels = np.concatenate(pairs, axis=2) @ weights.T + bias
        self.labelling = Labelling(TABLE, *labels, np.full(length, FREE))
        own, options = np.zeros((3, length), np.int64), np.zeros((3, 3), np.int64)
        own[0], options[0] = self.logits.argmax(axis=1), range(3)
        logits = self.logits, *np.zeros((2, length, 1), np.float32)
        self.tagging = Tagging(options, TAGS, 1.0, logits, own, own < 0, np.full(length, -1))
        self.words, self.offsets = np.arange(length), np.array([0, length])

    def search(self, steps):
        heads, own = tree_by_margin(self.scores, 0.5), self.tagging.own[0]
        start = heads, self.labels[self.words, heads - 1].argmax(axis=1), TAGS[own]
        given = self.scores, 0.5, self.labelling, self.tagging, (0, 4), start, True, steps
        heads, analysis, loss = best_analysis(*given)
        tags = np.where(analysis[OPTION] == FREE, own, analysis[OPTION])
        return heads, analysis[RELATION], tags, loss

    def against(self, heads, relations):
        """Whether each word would break a rule with each tag."""
        return exposed(heads, relations, 0 * relations, self.offsets, TABLE)[:, None] & TAGS != 0

    def best_score(self):
        best, losses = -np.inf, self.logits.max(axis=1, keepdims=True) - self.logits
        for heads in all_trees(len(self.words)):
            total, own = arc_total(self.scores, heads, 0.5), self.labels[self.words, heads - 1]
            own = np.pad(own.max(axis=1, keepdims=True) - own, ((0, 0), (0, 1)))
            for relations in map(np.array, product(*(range(4) if x else [4] for x in heads))):
                if (score := total - own[self.words, relations].sum()) > best:
                    tags = np.where(self.against(heads, relations), np.inf, losses).min(axis=1)
                    best = max(best, score - tags.sum())
        return best


@pytest.mark.parametrize("length", [1, 2, 3, 4])
def test_the_search_finds_the_best_valid_analysis(length):
    for seed in range(30):
        case = Case(seed, length)
        heads, relations, tags, loss = case.search(5000)
        assert not case.against(heads, relations)[case.words, tags].any()
        assert arc_total(case.scores, heads, 0.5) - loss == pytest.approx(
            case.best_score(), abs=1e-4
        )


def test_a_search_that_never_goes_back_still_mends_most_faults():
    """With so few tags and no neutral relation, it can meet a dead end."""
    before = after = 0
    for seed in range(30):
        case = Case(seed, 6)
        heads, own = tree_by_margin(case.scores, 0.5), case.tagging.own[0]
        relations = np.where(heads, case.labels[case.words, heads - 1].argmax(axis=1), 4)
        before += case.against(heads, relations)[case.words, own].sum()
        heads, relations, tags, _ = case.search(0)
        after += case.against(heads, relations)[case.words, tags].sum()
    assert after < before / 4


def test_a_fault_in_what_is_given_stays_and_the_others_are_mended():
    for seed in range(20):
        case = Case(seed, 4)
        case.scores[1, 0] = -np.inf
        case.labelling.given[0] = RELATIONS.index("aux")
        case.tagging.own[0, 0], case.tagging.given[0, 0] = 0, True
        heads, relations, tags, _ = case.search(5000)
        assert (RELATIONS[relations[0]], tags[0]) == ("aux", 0)
        assert not case.against(heads, relations)[case.words, tags][1:].any()


@pytest.mark.parametrize("margin", [0.0, 0.3, 1.0, 100.0])
def test_crossing_arcs_must_win_by_the_margin(margin):
    random, trees = np.random.default_rng(0), list(all_trees(4))
    for _ in range(200):
        scores = 2 * random.normal(size=(5, 5)).astype(np.float32)
        best = max(arc_total(scores, heads, margin) for heads in trees)
        found = arc_total(scores, tree_by_margin(scores, margin), margin)
        assert found == pytest.approx(best, abs=1e-5)


def test_spans_gain_by_matching_an_argument_and_lose_by_crossing_it():
    # The cat , sat down
    heads, roles = np.array([2, 4, 2, 0, 4], np.int32), np.array([0, ARGUMENT, PUNCTUATION, 0, 0])
    gains = np.ones((6, 6), np.float32)
    favour_subtrees(gains, subtrees(heads, roles, np.array([0, 5])), 2.0, 4.0, -10.0)
    assert np.argwhere(gains == 3).tolist() == [[0, 2]]
    assert np.argwhere(gains == -3).tolist() == [[1, 3], [1, 4], [1, 5], [2, 4], [2, 5]]
