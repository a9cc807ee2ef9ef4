import pickle

import nltk
import pytest
from formats.samples import TREES, sentence_of
from hypothesis import given
from hypothesis import strategies as st

from arcspan import Document
from arcspan.document import base_label, normalise
from arcspan.document.tree import escape, unescape
from arcspan.formats.json_files import write_jsonl
from arcspan.formats.options import WriteOptions
from arcspan.formats.reading import read_string

leaves = st.builds(
    "({} {})".format, st.sampled_from(["NN", "NN-HL", "-LRB-", "-NONE-"]), st.sampled_from("ab")
)
trees = st.recursive(
    leaves,
    lambda nodes: st.builds(
        "({} {})".format,
        st.sampled_from(["ROOT", "ROOT", "S", "NP", "NP=2", "PP-LOC", ""]),
        st.lists(nodes, min_size=1, max_size=3).map(" ".join),
    ),
    max_leaves=8,
)


def tree_of(text):
    return sentence_of(text, "trees").constituency


@given(trees)
def test_every_node_agrees_with_nltk(text):
    expected = nltk.Tree.fromstring(text)
    for ours, theirs in zip(tree_of(text).subtrees(), expected.subtrees(), strict=True):
        assert ours.label == theirs.label()
        assert [word.text for word in ours.words] == theirs.leaves()
        assert str(ours) == theirs.pformat(10**6)
        assert [nltk.Tree.fromstring(str(child)) for child in ours.children] == [
            child for child in theirs if isinstance(child, nltk.Tree)
        ]


def test_a_node_gives_its_text_and_span():
    phrase = tree_of(TREES.splitlines()[1]).children[0].children[1]
    assert (phrase.label, phrase.text, phrase.span) == ("VP", "hunt ( quietly )", (1, 5))


def test_trees_are_equal_by_shape_labels_and_words():
    first, second, third = tree_of("(S (NP (N a)) (NP (N a)) (NP (N b)))").children
    assert first == second != third
    assert len({first, second, third}) == 2
    assert tree_of("(S (X (N a)) (N b))") != tree_of("(S (X (N a) (N b)))")


@pytest.mark.parametrize(
    ("word", "leaf"),
    [
        (":-)", ":--RRB-"),
        ("[1]", "-LSB-1-RSB-"),
        ("a\xa0b", "a_b"),
        ("a\\", "a\\ "),
        ("a\\b", "a\\b"),
    ],
)
def test_a_word_stays_one_leaf(word, leaf):
    assert escape(word) == leaf
    assert len(nltk.Tree.fromstring(f"(X {leaf})").leaves()) == 1
    assert unescape(leaf).strip() == word.replace("\xa0", "_")


def test_base_labels():
    labels = ["NP-SBJ-1", "PP=2", "-LRB-", "-NONE-", "PRP$", "="]
    assert list(map(base_label, labels)) == ["NP", "PP", "-LRB-", "-NONE-", "PRP$", "="]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(TOP (S (N a)))", "(ROOT (S (N a)))"),
        ("(ROOT (ROOT (S (N a))))", "(ROOT (S (N a)))"),
        ("(S (N a))", "(ROOT (S (N a)))"),
        ("(N a)", "(ROOT (N a))"),
        ("(ROOT (S-TPC (N-HL a)))", "(ROOT (S (N a)))"),
        ("( (S (NP (NP (-NONE- *))) (N a) (SU /)))", "(ROOT (S (N a)))"),
        ("( (CODE <TURN>))", "(ROOT)"),
    ],
)
def test_normalising(text, expected):
    sentence = sentence_of(text, "trees")
    assert str(normalise(sentence).constituency) == expected
    assert str(sentence.constituency) == text


@given(trees)
def test_a_normal_tree_has_only_words_and_base_labels(text):
    sentence = normalise(sentence_of(text, "trees"))
    tree = nltk.Tree.fromstring(str(sentence.constituency))
    kept = [word for word, tag in nltk.Tree.fromstring(text).pos() if tag != "-NONE-"]
    assert (tree.label(), tree.leaves()) == ("ROOT", kept)
    assert {node.label() for node in tree.subtrees()} <= {"ROOT", "S", "NP", "PP", "NN", "-LRB-"}
    assert normalise(sentence) == sentence


DEPTH = 20_000


@pytest.mark.parametrize(
    "text",
    [
        "(ROOT " + "(X " * DEPTH + "(N a)" + ")" * (DEPTH + 1),
        "(ROOT " + "(X (N a) " * DEPTH + "(N a)" + ")" * (DEPTH + 1),
        "(ROOT " + "(X " * DEPTH + "(N a)" + " (N a))" * DEPTH + ")",
    ],
    ids=["unary", "right", "left"],
)
def test_a_very_deep_tree(text):
    sentence = sentence_of(text, "trees")
    tree = sentence.constituency
    assert str(tree) == text
    assert sum(node.label == "X" for node in tree.subtrees()) == DEPTH
    assert hash(pickle.loads(pickle.dumps(tree))) == hash(tree)
    (line,) = write_jsonl([Document.from_sentences([sentence])], WriteOptions())
    assert next(read_string(line, "jsonl", "saved")).sentences[0].constituency == tree
