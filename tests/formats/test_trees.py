import pytest
from formats.samples import CONLLU, MRG, TREES, sentence_of, sentences_of

from arcspan import DataError
from arcspan.formats import limits, trees
from arcspan.formats.reading import read_string
from arcspan.formats.trees import attach_trees


def texts(text):
    return [str(sentence.constituency) for sentence in sentences_of(text, "trees")]


@pytest.mark.parametrize(
    "tree",
    [
        "(TOP (NP (NN fog)))",
        "( (NP (NN fog)))",
        "(NN fog)",
        "(3 (2 thick) (4 fog))",
        "(S (NP thick fog) fell)",
        "(ROOT)",
        "()",
        "(S (SYM \\ ) (CD 1\\/2) (SYM #))",
    ],
)
def test_round_trip(tree):
    assert texts(tree) == [tree]


def test_trees_may_share_a_line_or_take_several(monkeypatch):
    monkeypatch.setattr(trees, "_PIECE_CHARACTERS", 7)
    assert texts(TREES.replace("\n", "")) == TREES.splitlines()
    assert texts(TREES.replace(" (", "\n(")) == TREES.splitlines()
    assert texts("# a remark (\n" + TREES.replace(" ", "\n\t")) == TREES.splitlines()


def test_a_no_break_space_separates_except_inside_a_word():
    assert texts(TREES.replace(" ", "\xa0").replace(")\xa0", ") \xa0 ")) == TREES.splitlines()
    assert sentence_of("(NP (CD 8\xa01/2\xa0))", "trees").columns.form == ["8\xa01/2"]


def test_a_treebank_file_keeps_traces_and_wordless_trees():
    first, second = sentences_of(MRG, "trees")
    assert (first.line, second.line) == (2, 8)
    assert [(word.text, word.xpos) for word in first.words][3] == ("*-1", "-NONE-")
    assert str(second.constituency) == "( (CODE <TURN>))"


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("text", "Café was served .\n"),
        ("lines", "Café was served .\n"),
        ("tokens", "Café was served .\n"),
    ],
)
def test_plain_output_has_no_traces(format, expected, written):
    assert written(read_string(MRG, "trees", "sample"), format) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(A (B c))\n(A (B c)\n(A (B c))", "line 2: .* lacks 1 closing bracket$"),
        ("(A (B (C d", "line 1: .* lacks 3 closing brackets"),
        ("(A\n (B c)))", "line 2: .* too many in the tree that starts on line 1"),
        ("(A (B c))\nstray (A (B c))", "line 2: 'stray .* outside any tree"),
        ("(A (B c) (D))", r"line 1: the bracket '\(D\)' has a label or a word missing"),
    ],
)
def test_a_malformed_tree_is_located(text, message):
    with pytest.raises(DataError, match=message):
        texts(text)


def test_nesting_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "TREE_DEPTH", 50)
    assert len(sentence_of("(X " * 50 + "(Y z)" + ")" * 50, "trees").brackets.labels) == 50
    with pytest.raises(DataError, match="limit of 50 levels"):
        texts("(X " * 51 + "(Y z)" + ")" * 51)


def attach(trees):
    return list(attach_trees(sentences_of(CONLLU, "conllu"), sentences_of(trees, "trees"), "b"))


def test_attached_trees_are_normalised_and_wordless_ones_passed_over():
    marked = "( (CODE <TURN>))\n" + TREES.replace("(NP ", "(NP-SBJ (-NONE- *) ")
    assert [str(sentence.constituency) for sentence in attach(marked)] == TREES.splitlines()


@pytest.mark.parametrize(
    ("trees", "message"),
    [
        (TREES.splitlines()[0], r"^b: ends after 1 trees, with none for sentence 2 \(sent_id s2\)"),
        (TREES + "(NN fog)", "^b, line 3: a tree is left over"),
        (TREES.replace("Owls", "Bats"), "^b, line 2: .*leaf 1 is 'Bats' but word 1 is 'Owls'"),
        (TREES.replace(" (. .)", ""), "^b, line 1: .*5 leaves for 6 words"),
    ],
)
def test_trees_that_do_not_fit_are_refused(trees, message):
    with pytest.raises(DataError, match=message):
        attach(trees)
