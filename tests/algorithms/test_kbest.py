"""The K best trees, their normalisers and grafting, against enumeration."""

from functools import cache
from itertools import combinations, islice, product

import numpy as np
import pytest

from arcspan.algorithms import kbest_arcs, kbest_spans
from arcspan.algorithms.joining import best_choices, graft


def is_tree(heads):
    reached = set(range(1, len(heads) + 1))
    for _ in heads:
        reached = {heads[word - 1] for word in reached} - {0}
    return list(heads).count(0) == 1 and not reached


@cache
def all_trees(length):
    return np.array([x for x in product(range(length + 1), repeat=length) if is_tree(x)])


@cache
def all_bracketings(length):
    found = [()]
    for start, end in combinations(range(length + 1), 2):
        found += [
            (*spans, (start, end))
            for spans in found
            if not any(a < start < b < end or start < a < end < b for a, b in spans)
        ]
    return found


def random_scores(random, length, kind):
    scores = random.normal(size=(length + 1, length + 1))
    return {"mild": scores, "peaked": 40 * scores, "tied": scores.round()}[kind].astype(np.float32)


@pytest.mark.parametrize("kind", ["mild", "peaked", "tied"])
@pytest.mark.parametrize("forbidden", [0, 0.5])
def test_dependency_trees_come_in_the_order_of_enumeration(kind, forbidden):
    random = np.random.default_rng(0)
    for length in [1, 2, 3, 4, 5, 6] * 8:
        scores, trees = random_scores(random, length, kind), all_trees(length)
        words = np.arange(1, length + 1)
        mask = random.random(scores.shape) < forbidden
        mask[words, trees[random.integers(len(trees))]] = False
        scores[mask] = -np.inf
        totals = np.sort(scores[words, trees].sum(axis=1, dtype=np.float64))[::-1]
        found = list(islice(kbest_arcs.ranked_trees(scores), 70))
        assert [total for total, _ in found] == pytest.approx(totals[totals > -np.inf][:70])
        assert all(is_tree(heads) for _, heads in found)
        assert [scores[words, x].sum(dtype=np.float64) for _, x in found] == [x for x, _ in found]
        assert len({heads.tobytes() for _, heads in found}) == len(found)
        assert kbest_arcs.log_total(scores) == pytest.approx(np.logaddexp.reduce(totals), abs=1e-6)


@pytest.mark.parametrize("kind", ["mild", "peaked", "tied"])
@pytest.mark.parametrize("count", [1, 3, 100])
def test_bracketings_come_in_the_order_of_enumeration(kind, count):
    random = np.random.default_rng(1)
    for length in [1, 2, 3, 4, 5] * 3:
        scores = random_scores(random, length, kind)
        table = scores.tolist()
        every = {frozenset(x): sum(table[a][b] for a, b in x) for x in all_bracketings(length)}
        totals = sorted(every.values(), reverse=True)
        found = kbest_spans.best_bracketings(scores, count)
        assert [total for total, _ in found] == pytest.approx(totals[:count])
        assert [every[frozenset(spans)] for _, spans in found] == pytest.approx(totals[:count])
        assert len({frozenset(spans) for _, spans in found}) == len(found)
        assert all(x == sorted(set(x), key=lambda span: (span[0], -span[1])) for _, x in found)
        assert kbest_spans.log_total(scores) == pytest.approx(np.logaddexp.reduce(totals))


@pytest.mark.parametrize("count", [2, 30])
def test_leaving_out_bad_spans_changes_no_bracketing(count, monkeypatch):
    scores = 3 * random_scores(np.random.default_rng(4), 30, "mild") - 6
    assert (scores < kbest_spans._floor(scores, count)).mean() > 0.3
    found = kbest_spans.best_bracketings(scores, count)
    monkeypatch.setattr(kbest_spans, "_floor", lambda *_: -np.inf)
    assert found == kbest_spans.best_bracketings(scores, count)


def test_choices_from_several_lists_come_in_the_order_of_enumeration():
    random = np.random.default_rng(2)
    lists = [sorted(random.normal(size=size), reverse=True) for size in (4, 1, 3, 5)]
    found = best_choices(lists, 20)
    totals = sorted(map(sum, product(*lists)), reverse=True)[:20]
    assert [total for total, _ in found] == pytest.approx(totals)
    assert [sum(map(list.__getitem__, lists, places)) for _, places in found] == pytest.approx(
        totals
    )


def test_a_graft_is_a_tree_with_every_kept_arc():
    random, trees = np.random.default_rng(3), all_trees(6)
    for own, gold in trees[random.integers(len(trees), size=(2000, 2))].tolist():
        kept = [head if random.random() < 0.5 else None for head in gold]
        rootable = [
            not a or (b is None and random.random() < 0.7) for a, b in zip(gold, kept, strict=True)
        ]
        heads = graft(own, kept, rootable)
        assert is_tree(heads)
        assert rootable[heads.index(0)]
        assert all(a in (None, b) for a, b in zip(kept, heads, strict=True))
        assert graft(gold, kept, rootable) == gold
