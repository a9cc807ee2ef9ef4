"""The recursive parser, against a call for each node, enumeration and numerical gradients."""

import json
import shutil
from functools import cache
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch
import toy
from howto import run_page

import arcspan
from arcspan.cli import main
from arcspan.families.recursive.search import (
    NO_TREE,
    LeafArrays,
    Scorer,
    chart_search,
    greedy_search,
)
from arcspan.families.recursive.stored import Shape
from arcspan.families.recursive.train import Config, binary_f1, prepare
from arcspan.formats import read_sentences
from arcspan.parsing.binary_trees import Binary, binarised
from arcspan.store.folder import ModelFolder
from arcspan.training.contract import Data, Treebank
from arcspan.training.phrase_data import PhraseData

VARIANTS = ["greedy", "context", "classifier", "global"]
TINY = {
    "embedding": 16,
    "hidden": 24,
    "buckets": 100,
    "dropout": 0.05,
    "word_dropout": 0.05,
    "training.updates": 60,
    "training.batch_words": 100,
    "training.learning_rate": 0.02,
    "training.evaluations": 1,
}
SENTENCE = ["the", "old", "owls", "painted", "the", "small", "quiet", "kettle", "."]
RELEASED = Path(__file__).parents[2] / "stored/0.1.0/models/recursive"


class Plain:
    """Equations 3 and 4 with random weights, a node at a time. A tree is a word or a pair."""

    def __init__(self, seed, length, size=7):
        random = np.random.default_rng(seed)
        join = random.integers(-127, 128, (size, 2 * size))
        join[:, 0] = 127  # so that rounding to 8 bits changes nothing
        self.join = np.float32(join / 200)
        self.weights = np.float32(random.normal(size=size))
        self.words = LeafArrays(*np.float32(random.uniform(-1, 1, (3, length, size))))
        self.scorer = Scorer.of(self.join, self.weights)

    def vector(self, tree):
        if isinstance(tree, int):
            return self.words.vectors[tree]
        start, end = span(tree)
        context = self.words.before[start] + self.words.after[end - 1]
        return np.tanh(self.join @ np.concatenate(list(map(self.vector, tree))) + context)

    def score(self, node):
        return float(self.weights @ self.vector(node))

    def total(self, tree):
        return sum(map(self.score, nodes(tree)))


def span(tree):
    return (tree, tree + 1) if isinstance(tree, int) else (span(tree[0])[0], span(tree[1])[1])


def nodes(tree):
    return [] if isinstance(tree, int) else [*nodes(tree[0]), *nodes(tree[1]), tree]


def every_tree(start, end):
    splits = range(start + 1, end)
    trees = [(a, b) for at in splits for a in every_tree(start, at) for b in every_tree(at, end)]
    return trees or [start]


def nested(pairs):
    """Every node of a tree of pairs; the last is the root."""
    built = list(range(len(pairs) + 1))
    for left, right in pairs:
        built.append((built[left], built[right]))
    return built


def flat(tree):
    names = [*range(*span(tree)), *nodes(tree)]
    return np.array([[names.index(child) for child in node] for node in nodes(tree)]).reshape(-1, 2)


@pytest.mark.parametrize("length", range(1, 8))
def test_an_unbounded_beam_gives_every_tree_in_order(length):
    plain, trees = Plain(length, length), every_tree(0, length)
    scores, found = chart_search(plain.scorer, plain.words, len(trees), NO_TREE, 0.0)
    found = [nested(pairs)[-1] for pairs in found]
    assert len(found) == len(trees) and set(found) == set(trees)
    assert scores == pytest.approx([plain.total(tree) for tree in found], abs=5e-3)
    assert list(scores) == sorted(scores, reverse=True)


@pytest.mark.parametrize("seed", range(3))
def test_the_penalty_counts_the_spans_that_the_gold_tree_lacks(seed):
    plain, trees = Plain(seed, 6), every_tree(0, 6)
    gold = trees[11 * seed]
    right = set(map(span, nodes(gold)))
    expected = [plain.total(t) + 0.7 * len(set(map(span, nodes(t))) - right) for t in trees]
    scores, _ = chart_search(plain.scorer, plain.words, len(trees), flat(gold), 0.7)
    assert scores == pytest.approx(sorted(expected, reverse=True), abs=5e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_beam_of_one_keeps_each_spans_best_tree(seed):
    plain = Plain(seed, 9, size=20)

    @cache
    def best(start, end):
        trees = [(best(start, at), best(at, end)) for at in range(start + 1, end)]
        return max(trees, key=plain.total, default=start)

    _, (pairs,) = chart_search(plain.scorer, plain.words, 1, NO_TREE, 0.0)
    assert nested(pairs)[-1] == best(0, 9)


@pytest.mark.parametrize("length", [1, 2, 5, 12])
def test_the_greedy_search_joins_the_best_neighbours(length):
    plain, left = Plain(length, length), list(range(length))
    while len(left) > 1:
        at = int(np.argmax([plain.score(pair) for pair in pairwise(left)]))
        left[at : at + 2] = [tuple(left[at : at + 2])]
    score, pairs, _ = greedy_search(plain.scorer, plain.words, NO_TREE, 0.0)
    assert nested(pairs)[-1] == left[0]
    assert score == pytest.approx(plain.total(left[0]), abs=5e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_greedy_steps_rival_is_the_best_wrong_pair(seed):
    plain, left, expected = Plain(seed, 7), list(range(7)), {}
    gold = every_tree(0, 7)[31 * seed + 5]
    while len(left) > 1:
        ranked = sorted(pairwise(left), key=plain.score, reverse=True)
        best = next(pair for pair in ranked if pair in nodes(gold))
        wrong = next((pair for pair in ranked if pair not in nodes(gold)), None)
        if wrong and plain.score(wrong) + 0.5 > plain.score(best):
            expected[best] = wrong
        at = left.index(best[0])
        left[at : at + 2] = [best]
    built, rivals = nested(flat(gold)), greedy_search(plain.scorer, plain.words, flat(gold), 0.5)[2]
    found = {n: (built[a], built[b]) for n, (a, b) in zip(built[7:], rivals, strict=True) if a >= 0}
    assert found == expected != {}


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    return toy.save(tmp_path_factory.mktemp("recursive") / "train.conllu", 80)


@pytest.fixture(scope="module")
def model(trees):
    @cache
    def trained(variant):
        settings = TINY | {"variant": variant}
        output = trees.with_name(variant)
        return arcspan.train("recursive", output=output, train=trees, dev=trees, settings=settings)

    return trained


def untrained(trees, **keys):
    torch.manual_seed(0)
    config = msgspec.convert({"embedding": 3, "hidden": 4, "buckets": 5, **keys}, Config)
    bank = Treebank("toy", list(read_sentences(trees))[:3])
    task = prepare(config, PhraseData(config, Data([bank], [])))
    task.model.double().eval()
    return task, bank.sentences


@pytest.mark.parametrize("variant", VARIANTS)
def test_gradients_through_structure_match_finite_differences(trees, variant):
    task, _ = untrained(trees, variant=variant, window=2)
    batch, step = np.arange(3), 1e-7
    task.loss(batch).backward()
    for name, parameter in task.model.named_parameters():
        direction, losses = torch.randn_like(parameter), []
        for move in (step, -2 * step, step):
            parameter.data += move * direction
            losses.append(task.loss(batch).item())
        slope = (losses[0] - losses[1]) / (2 * step)
        assert (parameter.grad * direction).sum().item() == pytest.approx(slope, rel=1e-4), name


def test_the_global_loss_is_the_margin_of_the_worst_rival(trees):
    task, sentences = untrained(trees, beam=256, margin=0.3)
    network, number = task.model, min(range(3), key=lambda index: len(sentences[index]))
    leaves = network.read([sentences[number].columns.form])

    @cache
    def vector(tree):
        if isinstance(tree, int):
            return leaves.vectors[tree]
        context = leaves.before[span(tree)[0]] + leaves.after[span(tree)[1] - 1]
        return torch.tanh(network.composer.join(torch.cat(list(map(vector, tree)))) + context)

    def total(tree):
        return sum(network.composer.scorer @ vector(node) for node in nodes(tree)).item()

    gold = nested(binarised(sentences)[number].pairs)[-1]
    right = set(map(span, nodes(gold)))
    rivals = every_tree(*span(gold))
    worst = max(total(tree) + 0.3 * len(set(map(span, nodes(tree))) - right) for tree in rivals)
    margin, _ = task.margins(leaves, np.array([number]))
    assert margin.item() == pytest.approx(worst - total(gold), abs=1e-2)


def test_binary_f1_leaves_out_words_and_the_whole_sentence():
    trees = [((0, 1), (2, 3)), (0, (1, (2, 3))), (0, 1)]
    gold, found, short = (Binary(flat(t).tolist(), [], [None] * span(t)[1]) for t in trees)
    assert binary_f1([gold, short], [found, short]) == 50


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_learns_the_toy_language(model, trees, variant):
    nlp = model(variant)
    scores = next(iter(nlp.folder.manifest.scores.values()))
    labels = {phrase.tree.label for phrase in nlp.phrases([[SENTENCE]])}
    gold = list(read_sentences(trees))
    found = nlp.network.parse([sentence.columns.form for sentence in gold], 1)
    assert binary_f1(binarised(gold), (own[0][1] for own in found)) > 90
    if variant in ("greedy", "context"):
        assert labels == {"X"}
    else:
        assert labels == {"S", "NP", "VP"} and scores["F1"] > 90
    assert nlp([SENTENCE]).sentences[0].columns.xpos[:4] == ["DT", "JJ", "NNS", "VBD"]


def test_the_best_parses_are_distinct_and_ranked(model):
    (found,) = model("global").network.search([SENTENCE], 20, 1, 1)
    assert [tree.score for tree in found] == sorted((tree.score for tree in found), reverse=True)
    (sentence,) = model("global")([SENTENCE], best=20).sentences
    printed = [str(each.constituency) for each in sentence.alternatives]
    assert len(set(printed)) == len(printed) > 5


def test_a_greedy_variant_has_no_beam_and_one_parse(model, trees, tmp_path):
    with pytest.raises(arcspan.UsageError, match="searches greedily"):
        arcspan.load(model("greedy").folder.path, beam=2)
    with pytest.raises(arcspan.UsageError, match="only one parse"):
        model("greedy")([SENTENCE], best=2)
    with pytest.raises(arcspan.UsageError, match="searches greedily"):
        settings = {"variant": "context", "beam": 2}
        arcspan.train("recursive", output=tmp_path / "model", train=trees, settings=settings)


@pytest.mark.parametrize("variant", ["greedy", "global"])
def test_sentences_of_any_length_get_trees(model, variant):
    sentences = [["owl"], ["Zebras", "?"], SENTENCE * 30]
    parsed = model(variant)(sentences).sentences
    assert [[word.text for word in s.constituency.words] for s in parsed] == sentences
    assert [sentence.pieced for sentence in parsed] == [False, False, True]
    assert model(variant)([["owl"]]).sentences[0].constituency.span == (0, 1)
    assert not list(model(variant).phrases(""))


@pytest.mark.parametrize("variant", ["greedy", "global"])
def test_kept_tags_stand_in_the_tree(model, variant):
    document = model(variant)([SENTENCE])
    document.sentences[0].columns.xpos[2] = "OWN"
    assert "(OWN owls)" in str(model(variant)(document, keep="xpos").sentences[0].constituency)


def test_a_phrases_vector_depends_on_its_context_only_if_asked(model):
    nlp, words = model("global"), ["the", "small", "quiet", "kettle"]

    def within(context):
        found = nlp.phrases([[SENTENCE]], context)
        return next(each.vector for each in found if each.tree.text.split() == words)

    assert within(False) == pytest.approx(nlp.vector(words), abs=1e-5)
    assert within(True) != pytest.approx(within(False), abs=1e-2)
    assert nlp.vector("the small\nquiet kettle") == pytest.approx(nlp.vector(words))


def test_neighbours_are_the_nearest_distinct_phrases(model, trees, monkeypatch):
    monkeypatch.setattr("arcspan.families.recursive.parser._COMPARED", 7)
    nlp, cosines = model("global"), {}
    query = nlp.vector("the old owl")
    for tree, vector in nlp.phrases(arcspan.read(trees)):
        cosines[tree.text] = vector @ query / np.linalg.norm(vector) / np.linalg.norm(query)
    assert cosines.pop("the old owl") == pytest.approx(1)
    expected = sorted(cosines, key=cosines.get, reverse=True)[:5]
    found = nlp.neighbours("the old owl", arcspan.read(trees), top_k=5)
    assert [text for text, _ in found] == expected
    assert [cosine for _, cosine in found] == pytest.approx([cosines[text] for text in expected])
    with pytest.raises(arcspan.UsageError, match="no words"):
        nlp.neighbours(" ", "The owl.")
    for top_k in (0, 2.5, "3", None):
        with pytest.raises(arcspan.UsageError, match="top_k must be"):
            nlp.neighbours("owl", "The owl.", top_k)


def released_with(configuration, folder):
    """A copy of the model of arcspan 0.1.0, whose `network` entry is empty."""
    path = shutil.copytree(RELEASED, folder / "model") / "model.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"configuration": configuration}))
    return path.parent


OLD_KEYS = {
    "variant": "global",
    "embedding": 16,
    "hidden": 24,
    "window": 1,
    "beam": 1,
    "buckets": 100,
}


def test_a_released_model_has_its_shape_under_the_old_training_keys(tmp_path):
    assert Shape.read(ModelFolder.open(RELEASED)) == Shape("global", 16, 24, 1, 1, 100)
    folder = released_with(OLD_KEYS | {"a_key_that_training_has_lost": 1}, tmp_path)
    assert arcspan.load(folder)([SENTENCE]) == arcspan.load(RELEASED)([SENTENCE])


@pytest.mark.parametrize("configuration", [{}, OLD_KEYS | {"hidden": 10**9}])
def test_a_released_model_without_a_usable_shape_is_damaged(configuration, tmp_path):
    with pytest.raises(arcspan.ModelError, match=r"damaged.*(variant|hidden)"):
        arcspan.load(released_with(configuration, tmp_path))


def test_phrases_need_a_recursive_model(capsys, trees):
    with pytest.raises(SystemExit, match="2"):
        main(["vectors", "phrases", "en-fast", "the owl", str(trees)])
    assert "needs one of the family recursive" in capsys.readouterr().err


def test_the_manuals_commands_run(trees, tmp_path):
    written = [str(sentence.constituency) for sentence in read_sentences(trees)]
    (tmp_path / "train.trees").write_text("\n".join(written))
    for name in ("dev.trees", "test.trees"):
        shutil.copy(tmp_path / "train.trees", tmp_path / name)
    (tmp_path / "articles.txt").write_text("The baker watched the river. The owls left.")
    quick = [f"--set={key}={value}" for key, value in (TINY | {"training.updates": 30}).items()]
    printed = run_page("families/recursive.md", tmp_path, lambda x: quick * (x[0] == "train"))
    listed = json.loads(next(out for line, out in printed.items() if "--json" in line))
    assert len(listed) == 3
