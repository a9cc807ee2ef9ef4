"""`pcfg` and `cvg`, against counts by hand, a call for each node and numerical gradients."""

import json
import math
import random
import subprocess
import sys
from collections import Counter
from functools import cache

import nltk
import numpy as np
import pytest
import torch
import toy
from howto import run_page

import arcspan
from arcspan.document import Columns, DataError, Sentence
from arcspan.families.grammar.annotation import AnnotatedTrees, AnnotationSettings
from arcspan.families.grammar.chart import NONE
from arcspan.families.grammar.cvg import Network, join_sentences
from arcspan.families.grammar.grammar import Role
from arcspan.families.grammar.train_cvg import Rankings, frequent_pairs, margin_loss
from arcspan.formats.trees import parse_tree
from arcspan.parsing.word_features import Featuriser

PLAIN = AnnotationSettings(
    vertical=1, horizontal=4, tag_parents=False, split_count=0, verb_forms=False, coordination=False
)
ANNOTATIONS = [
    PLAIN,
    AnnotationSettings(split_count=20, min_history=3),
    AnnotationSettings(vertical=3, horizontal=3, min_history=2),
    AnnotationSettings(vertical=1, horizontal=0),
]
TINY = {"embedding": 8, "buckets": 50, "top_k": 8, "folds": 3, "training.evaluations": 1}
LEAVES = ["(NN saw)", "(VBD saw)", "(NN owl)", "(CC and)", "(VB owl)"]


def sentence(text):
    brackets, words = parse_tree(text)
    return Sentence(Columns.of(words), brackets=brackets)


def random_phrase(choose, depth):
    if not depth or choose.random() < 0.45:
        return choose.choice(LEAVES)
    children = [random_phrase(choose, depth - 1) for _ in range(choose.choice([1, 1, 2, 2, 3, 4]))]
    return f"({choose.choice(['NP', 'VP', 'S'])} {' '.join(children)})"


@cache
def tangled():
    """Short trees with unary chains, cycles among them, flat phrases and words of two tags."""
    choose = random.Random(0)
    roots = (
        [random_phrase(choose, 3) for _ in range(choose.choice([1, 1, 3]))] for _ in range(150)
    )
    return [s for s in (sentence(f"(ROOT {' '.join(x)})") for x in roots) if len(s) <= 6]


def frozen(tree):
    return tuple(zip(tree.labels, tree.starts, tree.ends, strict=True)), tuple(tree.tags)


def trees_of(grammar, words, count):
    (forest,) = grammar.parse([words], count)
    return [frozen(grammar.tree(forest, x)) for x in range(len(forest.roots))], forest.scores


@pytest.mark.parametrize("settings", ANNOTATIONS)
def test_each_tree_has_one_derivation(settings):
    grammar = AnnotatedTrees(tangled(), settings).grammar()
    for words in (["saw", "and", "owl", "saw"], ["new", "saw", "and", "and", "owl", "Owl"]):
        trees, scores = trees_of(grammar, words, 300)
        assert len(set(trees)) == len(trees) > 50 and (np.diff(scores) <= 0).all()
    for gold in tangled():
        only = AnnotatedTrees([gold], settings).grammar()
        assert frozen(gold.brackets) in trees_of(only, gold.columns.form, 500)[0]


def test_scores_are_those_of_the_counted_rules():
    """Without annotation, binarising leaves the probabilities of NLTK's grammar as they are."""
    noun = "(NP (D the) (N owl))"
    near = f"(ROOT (VP (V saw) (NP {noun} (PP (P in) {noun}))))"
    far = f"(ROOT (VP (V saw) {noun} (PP (P in) {noun})))"
    texts = [near] * 90 + [far] * 60 + [f"(ROOT (VP (V saw) {noun}))"] * 30
    rules = [rule for text in texts for rule in nltk.Tree.fromstring(text).productions()]
    peer = nltk.InsideChartParser(nltk.induce_pcfg(nltk.Nonterminal("ROOT"), rules))
    words = [*sentence(near).columns.form, "in", "the", "owl"]
    expected = {
        frozen(sentence(nltk.Tree.pformat(x)).brackets): x.prob() for x in peer.parse(words)
    }
    trees, scores = trees_of(AnnotatedTrees(list(map(sentence, texts)), PLAIN).grammar(), words, 4)
    assert dict(zip(trees, np.exp(scores), strict=True)) == pytest.approx(expected, rel=0.02)


def test_words_share_out_each_tags_probability():
    grammar = AnnotatedTrees(tangled(), PLAIN).grammar()
    assert np.exp(grammar.emissions(grammar.names.words)).sum(axis=0) == pytest.approx(1, abs=0.03)


def test_unknown_words_are_tagged_by_shape_and_ending():
    rows = [f"(ROOT (VBG {x}ing))\n(ROOT (NNP {x.title()}))\n(ROOT (NN {x}ion))" for x in toy.NOUNS]
    rows += ["(ROOT (CD 17))", "(ROOT (CD 4))", "(ROOT (UH boing))"]
    grammar = AnnotatedTrees(list(map(sentence, "\n".join(rows).splitlines())), PLAIN).grammar()
    tags = {"glowing": "VBG", "Zed": "NNP", "fusion": "NN", "92": "CD", "boing": "UH"}
    assert {word: trees_of(grammar, [word], 1)[0][0][1][0] for word in tags} == tags


def test_other_spellings_of_a_split_word_take_its_symbols():
    text = "(ROOT (NP (`` ``) (NP (NN {}) (POS 's)) (NN owl) ('' '')))"
    trees = [sentence(text.format(noun)) for noun in toy.NOUNS * 2]
    grammar = AnnotatedTrees(trees, AnnotationSettings(split_count=len(trees))).grammar()
    assert {"``", "'s", "''"} <= set(grammar.names.split)
    for opening, ending, closing in [('"', "'s", '"'), ("\u201c", "\u2019s", "\u201d")]:
        words = [opening, "zebra", ending, "owl", closing]
        assert trees_of(grammar, words, 1)[0] == [frozen(trees[0].brackets)]


def test_a_long_unary_chain_is_refused():
    with pytest.raises(DataError, match="more than 20 phrases"):
        AnnotatedTrees([sentence("(ROOT " + "(X " * 30 + "(N owl)" + ")" * 31)], PLAIN)


@cache
def rankings():
    return Rankings(tangled() * 2, AnnotatedTrees(tangled() * 2, PLAIN), 4, 12, 1)


def test_a_fold_is_parsed_by_the_grammar_of_the_others():
    batches = rankings().batches(5, 10**6, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(np.flatnonzero(rankings().lengths <= 5))
    first = math.ceil(len(tangled()) / 4)
    batch = next(x for x in batches if (x % len(tangled()) < first).all())
    others = AnnotatedTrees(tangled()[first:] * 2, PLAIN).grammar()
    for ranking in rankings()[batch]:
        assert ranking.forest.scores == pytest.approx(trees_of(others, ranking.words, 12)[1], 1e-2)


def test_errors_are_the_differences_from_the_gold_tree():
    batch, grammar = np.arange(15), rankings().grammar(0)
    for gold, ranking in zip(tangled(), rankings()[batch], strict=False):
        phrases, tags = frozen(gold.brackets)
        for rank, errors in enumerate(ranking.errors):
            own, own_tags = frozen(grammar.tree(ranking.forest, rank))
            if len(set(own)) == len(own) and len(set(phrases)) == len(phrases):
                assert errors == len(set(own) ^ set(phrases)) + sum(map(str.__ne__, tags, own_tags))


def test_pairs_are_counted_as_the_trees_have_them():
    grammar = AnnotatedTrees([sentence("(ROOT (X (A a) (B b) (A a) (B b)))")] * 2, PLAIN).grammar()
    names = [f"{role.name[0]}:{label}" for role, label in grammar.names.categories] + [None]
    pairs = {(names[left], names[right]) for left, right in frequent_pairs(grammar, 10)}
    assert pairs == {("P:X", None), ("T:A", "A:X"), ("T:B", "A:X"), ("T:A", "T:B")}


@pytest.fixture(scope="module")
def network():
    grammar = rankings().grammar(0)
    torch.manual_seed(0)
    made = Network(
        Featuriser(["owl"], 3), len(grammar.names.categories), frequent_pairs(grammar, 4), 3
    )
    for parameter in made.parameters():
        parameter.data.normal_(std=0.5)
    return made.double()


def test_shared_subtrees_score_as_a_call_for_each_node_does(network):
    lists, grammar = rankings()[np.arange(8)], rankings().grammar(0)
    slots = {pair: slot for slot, pair in enumerate(frequent_pairs(grammar, 4), 1)}
    words, forest = join_sentences([x.words for x in lists], [x.forest for x in lists])
    vectors, calls = network.embed(words), Counter()

    def visit(node):
        if node == NONE:
            return NONE, torch.zeros(3), 0
        calls[node] += 1
        category, start, _, left, right = forest.nodes[node].tolist()
        inner, slot, below = vectors[start], 0, 0
        if grammar.names.categories[category].role != Role.TAG:
            kinds, children, scores = zip(visit(left), visit(right), strict=True)
            slot, below = slots.get(kinds, 0), sum(scores)
            inner = torch.cat(children) @ (network.shared + network.untied[slot])
        own = torch.tanh(inner + network.bias[category])
        scorer = network.pair_scorer[slot] + network.own_scorer[category]
        return category, own, below + (own @ scorer).item()

    expected = [visit(root)[2] for root in forest.roots] + forest.scores
    assert network.tree_scores(vectors, forest) == pytest.approx(expected)
    assert len(calls) == len(forest.nodes) < 0.6 * calls.total()

    ends, losses = np.cumsum([len(x.errors) for x in lists])[:-1], []
    for ranking, scores in zip(lists, np.split(expected, ends), strict=True):
        target = scores[ranking.errors == ranking.errors.min()].max() + 0.5 * ranking.errors.min()
        losses.append((scores + 0.5 * ranking.errors).max() - target)
    assert margin_loss(network, lists, 0.5).item() == pytest.approx(np.mean(losses), 1e-5)


def test_the_gradient_through_structure_is_the_numerical_one(network):
    lists = rankings()[np.arange(6)]
    margin_loss(network, lists, 1.0).backward()
    for parameter in network.parameters():
        for _ in range(3):
            step, ends = 1e-6 * torch.randn_like(parameter), []
            for sign in (1, -1):
                parameter.data += sign * step
                ends.append(margin_loss(network, lists, 1.0).item())
                parameter.data -= sign * step
            expected = (parameter.grad * step).sum().item()
            assert expected and (ends[0] - ends[1]) / 2 == pytest.approx(expected, 1e-5, abs=0)


def attachments(path, count, seed):
    """The last noun decides where its phrase belongs, which a grammar over tags cannot learn."""
    choose, lines = random.Random(seed), []
    for _ in range(count):
        noun, last = choose.choice(toy.NOUNS), choose.choice(toy.NOUNS)
        target, place = f"(NP (NN {noun}))", f"(PP (IN with) (NP (NN {last})))"
        rest = f"{target} {place}" if last in toy.NOUNS[:4] else f"(NP {target} {place})"
        lines.append(f"(S (NP (PRP we)) (VP (VBD {choose.choice(toy.VERBS)}ed) {rest}))\n")
    path.write_text("".join(lines))
    return path


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grammars")
    train = attachments(folder / "train.trees", 60, 0)
    quick = {"training.updates": 50, "training.learning_rate": 0.05, "dropout": 0.0}
    arcspan.train("pcfg", train=train, output=folder / "pcfg")
    arcspan.train("cvg", train=train, output=folder / "cvg", settings=TINY | quick)
    return folder


def test_vectors_settle_what_the_grammar_cannot(models):
    test = attachments(models / "test.trees", 30, 1)
    assert arcspan.evaluate(models / "pcfg", test)["ExactMatch"] < 75
    assert arcspan.evaluate(models / "cvg", test)["ExactMatch"] == 100


@pytest.mark.parametrize("family", ["pcfg", "cvg"])
def test_every_input_gets_a_tree(models, family):
    parser, odd = arcspan.load(models / family, threads=2), ["with", "(", "\u200b", "字", "we"]
    inputs = [["owl"], odd, odd * 1000, ["we", "painted", "zebras", "with", "owl"] * 17]
    sentences = parser(inputs).sentences
    assert [sentence.pieced for sentence in sentences] == [False, False, True, True]
    for words, found in zip(inputs, sentences, strict=True):
        tree = nltk.Tree.fromstring(str(found.constituency))
        assert tree.label() == "ROOT" and len(tree.leaves()) == len(words)
        assert [tag for _, tag in tree.pos()] == [word.xpos for word in found.words]
    assert not parser("").sentences


@pytest.mark.parametrize("family", ["pcfg", "cvg"])
def test_best_and_keep(models, family):
    parser = arcspan.load(models / family)
    plain = parser("we painted owl with river")
    others = parser(plain, best=5).sentences[0].alternatives
    assert others[0].constituency == plain.sentences[0].constituency
    assert len({str(other.constituency) for other in others}) == len(others) > 1
    assert 0 >= others[0].score > others[1].score
    plain.sentences[0].columns.xpos[2] = "OWN"
    for other in parser(plain, keep="xpos", best=5).sentences[0].alternatives:
        assert other.words[2].xpos == "OWN" and "(OWN owl)" in str(other.constituency)


@pytest.mark.parametrize("family", ["pcfg", "cvg"])
def test_each_alternative_has_the_tags_of_its_tree(tmp_path, family):
    train = tmp_path / "train.trees"
    train.write_text("(S (NN time) (VBZ flies))\n(S (VB time) (NNS flies))\n")
    settings = TINY | {"training.updates": 1} if family == "cvg" else {}
    parser = arcspan.train(family, train=train, output=tmp_path / "model", settings=settings)
    others = parser([["time", "flies"]], best=4).sentences[0].alternatives
    assert {("NN", "VBZ"), ("VB", "NNS")} <= {tuple(other.columns.xpos) for other in others}
    assert all(other.columns.xpos == other.brackets.tags for other in others)


@pytest.mark.parametrize("best", [1, 2])
def test_a_kept_tree_is_not_pieced(models, best):
    parser, long = arcspan.load(models / "pcfg"), sentence("(ROOT" + " (NN owl)" * 90 + ")")
    document = arcspan.Document.from_sentences([long])
    assert parser(document, best=best).sentences[0].pieced
    (kept,) = parser(document, keep="constituency", best=best).sentences
    assert kept.brackets == long.brackets
    assert not any(each.pieced for each in (kept, *kept.alternatives))


def test_the_tokenizer_must_be_a_model_that_has_one(models, tmp_path, monkeypatch):
    def train(tokenizer):
        data = {"train": models / "train.trees", "output": tmp_path / "model"}
        return arcspan.train("pcfg", **data, settings={"tokenizer": tokenizer})

    (tmp_path / "a.txt").write_text("the owl saw the river\n" * 5)
    arcspan.train("ngram", train=tmp_path / "a.txt", output=tmp_path / "ngram")
    with pytest.raises(arcspan.UsageError, match="ngram has no tokenizer"):
        train(str(tmp_path / "ngram"))
    monkeypatch.setenv("ARCSPAN_DATA", str(models))
    assert len(train("$ARCSPAN_DATA/pcfg")("We left.").sentences[0]) == 3


def test_a_pcfg_trains_and_parses_without_torch(models, tmp_path):
    code = (
        "import sys; sys.modules['torch'] = None; import arcspan; "
        "print(arcspan.train('pcfg', train=sys.argv[1], output='m')('we').sentences[0].brackets)"
    )
    command = [sys.executable, "-c", code, models / "train.trees"]
    assert b"ROOT" in subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout


def test_the_manual(tmp_path):
    for seed, name in enumerate(["train", "dev", "test"]):
        attachments(tmp_path / f"{name}.trees", 20, seed)
    settings = TINY | {"training.updates": 3, "training.mixed_precision": True}
    quick = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    printed = run_page(
        "families/grammar.md", tmp_path, lambda x: quick * (x[:2] == ["train", "cvg"])
    )
    assert all("F1" in text for line, text in printed.items() if "evaluate" in line)
