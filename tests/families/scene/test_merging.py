"""Superpixels and trees of merges, against slow and plain versions of their definitions."""

from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from PIL import Image
from toy_scenes import scene

from arcspan.families.scene import merging
from arcspan.families.scene.superpixels import find_superpixels

SIDE, SIZE = 4, 5
COUNT = SIDE * SIDE
EDGES = np.array(
    [
        (a, b)
        for a in range(COUNT)
        for b in (a + 1, a + SIDE)
        if b < COUNT and (b > a + 1 or b % SIDE)
    ]
)


def members(pairs):
    nodes = [frozenset([region]) for region in range(len(pairs) + 1)]
    for left, right in pairs:
        nodes.append(nodes[left] | nodes[right])
    return nodes


def touch(one, other):
    return any({a, b} & one and {a, b} & other for a, b in EDGES.tolist())


def plain_search(leaves, objects, weights, bias, scorer, bonus):
    wholes = [set(np.flatnonzero(objects == number)) for number in set(objects)]
    live = {at: ({at}, leaf, False) for at, leaf in enumerate(leaves)}
    pairs, mistakes = [], []
    while len(live) > 1:
        options = []
        for a, b in permutations(live, 2):
            if touch(live[a][0], live[b][0]):
                both = live[a][0] | live[b][0]
                crosses = any(both & x and not (both <= x or x <= both) for x in wholes)
                wrong = crosses or live[a][2] or live[b][2]
                parent = np.tanh(weights @ np.concatenate([live[a][1], live[b][1]]) + bias)
                options.append(
                    (scorer @ parent + (bonus if wrong else 0), a, b, both, parent, wrong)
                )
        _, a, b, *node = max(options, key=lambda option: option[0])
        del live[a], live[b]
        live[COUNT + len(pairs)] = node
        pairs.append([a, b])
        mistakes.append(node[2])
    return pairs, mistakes


@pytest.mark.parametrize("bonus", [0.0, 0.3, -np.inf])
@pytest.mark.parametrize("seed", range(4))
def test_greedy_search_follows_its_definition(seed, bonus):
    random = np.random.default_rng(seed)
    shapes = (COUNT, SIZE), (SIZE, 2 * SIZE), SIZE, SIZE
    leaves, *network = (random.uniform(-0.7, 0.7, shape).astype(np.float32) for shape in shapes)
    classes = random.integers(0, 2, COUNT)
    objects = merging.find_objects(EDGES, classes)
    pairs, wrong = merging.merge_greedily(leaves, EDGES, objects, *network, bonus)
    assert (pairs.tolist(), wrong.tolist()) == plain_search(leaves, objects, *network, bonus)
    pure = sum(len(set(classes[list(node)])) == 1 for node in members(pairs)[COUNT:])
    assert merging.pure_merges(pairs, classes) == pure
    if bonus < 0:
        assert (wrong.sum(), pure) == (0, COUNT - len(set(objects)))


def test_sums_and_ancestors_of_a_random_tree():
    pairs = merging.merge_randomly(COUNT, EDGES, np.random.default_rng(0))
    nodes = members(pairs)
    assert len(nodes[-1]) == COUNT and all(touch(nodes[a], nodes[b]) for a, b in pairs)
    sums = merging.subtree_sums(pairs, np.arange(COUNT, dtype=float)[:, None])
    assert sums[:, 0].tolist() == list(map(sum, nodes))
    for region, found in enumerate(merging.ancestors(pairs, np.array([2, 5, 99]))):
        above = [at for at, node in enumerate(nodes) if region in node]
        lowest = [next((at for at in above if len(nodes[at]) >= n), above[-1]) for n in (2, 5, 99)]
        assert found.tolist() == lowest


def test_random_merging_treats_all_neighbours_alike():
    """In a kite, the pair (0, 1) has two borders with 2 once merged, which must count as one."""
    kite, random = np.array([(0, 1), (0, 2), (1, 2), (2, 3)]), np.random.default_rng(0)
    trees = [merging.merge_randomly(4, kite, random).tolist() for _ in range(4000)]
    second = Counter(tuple(sorted(tree[1])) for tree in trees if tree[0] == [0, 1])
    assert second == pytest.approx({(2, 3): 500, (2, 4): 500}, rel=0.15)


def test_regions_are_measured_at_full_size(monkeypatch):
    monkeypatch.setattr("arcspan.families.scene.superpixels._STRIP", 1000)
    picture, labels = scene(1, 131, 97)
    regions = find_superpixels(picture, 1500, 20)
    full, count = regions.enlarged(131, 97), len(regions.features)
    scaled = Image.fromarray(regions.grid.astype(np.uint8)).resize((131, 97), Image.NEAREST)
    assert regions.grid.size < 1600 and (full == np.asarray(scaled)).mean() > 0.99
    areas, boxes = regions.areas_and_boxes()
    tally = regions.tally(labels, 4)
    for region in range(count):
        y, x = np.nonzero(full == region)
        assert boxes[region].tolist() == [x.min(), y.min(), x.max() + 1, y.max() + 1]
        assert areas[region] == len(x)
        assert tally[region].tolist() == np.bincount(labels[y, x], minlength=4).tolist()
    assert tally.max(1).sum() > 0.9 * labels.size
    beside = [*zip(full[1:].flat, full[:-1].flat, strict=True)]
    beside += zip(full[:, 1:].flat, full[:, :-1].flat, strict=True)
    assert set(map(tuple, regions.edges)) == {(min(x), max(x)) for x in beside if x[0] != x[1]}


def test_features_tell_the_direction_of_stripes():
    stripes = np.tile(np.repeat(np.array([60, 190] * 8, np.uint8), 2), (32, 1))
    one, other = (find_superpixels(values, 2000, 2).features for values in (stripes, stripes.T))
    assert one.mean(0)[0] == pytest.approx(other.mean(0)[0], abs=1)  # the same lightness
    assert abs(one.mean(0) - other.mean(0))[20:].max() > 0.5
