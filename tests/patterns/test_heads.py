"""Head relations against Tregex's counts, and against a plain search by Collins's rules."""

import random
from pathlib import Path

import pytest
from formats.samples import sentence_of, sentences_of
from howto import run_command

import arcspan
from arcspan.document.head_rules import head_word_index

CASES = Path(__file__).parents[1] / "cases/tregex-heads.tsv"

# The 13 patterns of Lu's L2 Syntactic Complexity Analyzer, and their counts in ESSAY.
CLAUSE = (
    "S|SINV|SQ [> ROOT <, (VP <# VB) | <# MD|VBZ|VBP|VBD | "
    "< (VP [<# MD|VBP|VBZ|VBD | < CC < (VP <# MD|VBP|VBZ|VBD)])]"
)
T_UNIT = "S|SBARQ|SINV|SQ > ROOT | [$-- S|SBARQ|SINV|SQ !>> SBAR|VP]"
L2SCA = {
    "ROOT": 6,
    "VP > S|SINV|SQ": 7,
    "MD|VBZ|VBP|VBD > (SQ !< VP)": 1,
    CLAUSE: 7,
    T_UNIT: 5,
    f"SBAR < ({CLAUSE})": 2,
    f"S|SBARQ|SINV|SQ [> ROOT | [$-- S|SBARQ|SINV|SQ !>> SBAR|VP]] << (SBAR < ({CLAUSE}))": 2,
    "ADJP|ADVP|NP|VP < CC": 1,
    "NP !> NP [<< JJ|POS|PP|S|VBG | << (NP $++ NP !$+ CC)]": 1,
    "SBAR [<# WHNP | <# (IN < That|that|For|for) | <, S] & [$+ VP | > VP]": 2,
    "S < (VP <# VBG|TO) $+ VP": 1,
    f"FRAG > ROOT !<< ({CLAUSE})": 1,
    f"FRAG > ROOT !<< ({T_UNIT})": 1,
}
ESSAY = """
(ROOT (S (NP (PRP I)) (VP (VBP know) (SBAR (IN that) (S (NP (PRP it)) (VP (VBZ rains)))))))
(ROOT (S (S (S (VP (VBG Swimming))) (VP (VBZ helps))) (CC but)
  (S (NP (PRP we)) (VP (VP (VBD ran)) (CC and) (VP (VBD hid))))))
(ROOT (SQ (VBZ Is) (NP (PRP it)) (ADJP (JJ cold))))
(ROOT (S (VP (VB Ask) (SBAR (WHNP (WP who)) (S (VP (VBD won)))))))
(ROOT (FRAG (NP (JJ Good) (NN idea))))
(ROOT (INTJ (UH Yes)))
"""


def test_the_patterns_of_l2sca():
    essay = sentences_of(ESSAY, "trees")
    assert {pattern: arcspan.Pattern(pattern).count(essay) for pattern in L2SCA} == L2SCA


def test_the_counts_are_those_of_tregex(data, tmp_path):
    path = data / "const/mctb/test-forum.trees.gz"
    documents = list(arcspan.read(path))
    cases = [line.split("\t") for line in CASES.read_text("utf-8").splitlines()[1:]]
    assert len(cases) == 14
    for pattern, count in cases:
        assert run_command(["search", "--count", pattern, str(path)], tmp_path) == count + "\n"
        assert arcspan.Pattern(pattern).count(documents) == int(count), pattern


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("(NP (NNS a) (NNP b) (JJ c))", "b"),
        ("(NP (NP (NN a)) (, b) (NP (NN c)))", "a"),
        ("(NP-SBJ (NN a) (CC b) (NN-X c))", "a"),
        ("(NP (NN a) (, b) (CC c) (NN d))", "d"),
        ("(UCP (NN a) (CC b) (JJ c))", "c"),
        ("(NML (NN a) (NN b))", "b"),
        ("(@PP (IN a) (IN b))", "b"),
        ("(IP (NN a) (VV b))", "a"),
        ("( (S (NN a) (VP (VB b))) (. c))", "b"),
        ("(NP NN (DT a) b)", "b"),
        ("(NN a)", "a"),
    ],
)
def test_the_head_word(text, word):
    sentence = sentence_of(text, "trees")
    (match,) = arcspan.search("__ !< __ >># _ROOT_", sentence)
    assert match.text == word
    assert head_word_index(sentence.brackets, sentence.constituency.index) == match.span[0]


def test_a_tree_without_words_has_no_head():
    assert head_word_index(arcspan.document.Brackets(["X"], [0], [0], []), 0) is None


# Each pass has a side, and sets of categories that are tried in turn.
PASSES = {
    "NP": [(-1, [{"NN", "POS"}]), (1, [{"NP"}]), (-1, [{"CD"}, {"JJ", "RB"}])],
    "VP": [(1, [{"TO"}, {"VB"}, {"VP"}, {"NN"}, {"NP"}])],
    "PP": [(-1, [{"IN"}, {"TO"}])],
    "S": [(1, [{"TO"}, {"IN"}, {"VP"}, {"S"}, {"NP"}])],
    "CONJP": [(-1, [{"CC"}, {"RB"}, {"IN"}])],
    "FRAG": [(-1, [])],
    "NEW": [(1, [])],
}
TAGS = ["NN", "POS", "CD", "JJ", "RB", "TO", "VB", "IN", "CC", "CC", "CC", ",", "DT"]


def head_child(tree):
    children = tree.children
    categories = [child.label.removesuffix("-TMP") for child in children]
    for side, sets in PASSES[tree.label.removesuffix("-TMP")]:
        for wanted in sets:
            for i in range(len(children))[::side]:
                if categories[i] in wanted:
                    joined = i >= 2 and categories[i - 1] in ("CC", "CONJP")
                    return children[i - 2 if joined and categories[i - 2] != "," else i]
    return children[::side][0]


def heads(tree):
    return [child := head_child(tree), *heads(child)] if tree.children else []


def random_tree(rng, depth):
    if depth == 0 or (depth < 3 and rng.random() < 0.6):
        return f"({rng.choice(TAGS)} w)"
    children = " ".join(random_tree(rng, depth - 1) for _ in range(rng.randint(1, 5)))
    return f"({rng.choice(list(PASSES))}{rng.choice(['', '-TMP'])} {children})"


def test_random_trees(tmp_path):
    rng = random.Random(0)
    (path := tmp_path / "a.trees").write_text("\n".join(random_tree(rng, 3) for _ in range(150)))
    sentences = sentences_of(path.read_text(), "trees")
    near, far = set(), set()
    for number, sentence in enumerate(sentences, 1):
        for tree in sentence.constituency.subtrees():
            below = heads(tree)
            word = [tree, *below][-1].span[0]
            assert head_word_index(sentence.brackets, tree.index) == word
            chain = [(str(number), tree.index, x.index) for x in below]
            chain.append((str(number), tree.index, f"word {word}"))
            near.add(chain[0])
            far.update(chain)

    def key(node):
        return node.index if isinstance(node, arcspan.Tree) else f"word {node.index}"

    for source in (path, sentences):
        for pattern, expected in {
            "__=a <# __=b": near,
            "__=b ># __=a": near,
            "__=a <<# __=b": far,
            "__=b >># __=a": far,
            "__=a << (__=b >># =a)": far,
        }.items():
            matches = arcspan.search(pattern, source, every=True)
            assert {(m.sentence_id, key(m["a"]), key(m["b"])) for m in matches} == expected, pattern
