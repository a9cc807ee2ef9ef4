import pytest

import arcspan
from arcspan.document import normalise
from arcspan.parsing.binary_trees import binarise, penn_head

TREES = [
    "(S (NP (DT a) (JJ b) (NN c)) (VP (VB d) (NP (NN e)) (PP (IN f) (NP (NN g)))) (. .))",
    "(S (VP (VB go)))",
    "(ROOT (NP (NN a)) (NP (NN b)) (. .))",
    "(ROOT (NN a))",
    "(X (NN a) " * 3000 + "(NN b)" + ")" * 3000,
]


def brackets(text, folder):
    (folder / "a.trees").write_text(text)
    return normalise(next(arcspan.read(folder / "a.trees")).sentences[0]).brackets


@pytest.mark.parametrize("head", [penn_head, lambda *_: 0, lambda _, below: len(below) // 2])
@pytest.mark.parametrize("text", TREES, ids=range(len(TREES)))
def test_binarising_is_reversible(text, head, tmp_path):
    tree = brackets(text, tmp_path)
    binary = binarise(tree, head)
    assert len(binary.pairs) == len(tree.tags) - 1
    assert binary.brackets() == tree


def test_a_head_takes_its_right_sisters_first(tmp_path):
    binary = binarise(brackets(TREES[0], tmp_path))
    chains = dict(zip(binary.spans(), binary.chains, strict=True))
    assert chains[1, 3] == chains[3, 5] == chains[3, 8] == ()
    assert (chains[0, 8], chains[4, 5], chains[3, 7]) == (("S",), ("NP",), ("VP",))
