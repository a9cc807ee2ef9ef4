"""A treebank that is published with `_` in the place of its words."""

import re

import pytest
import toy
from formats.samples import conllu

import arcspan

TEXT = toy.treebank(3, trees=False)
WITHHELD = re.sub(r"(?m)^(\d+)\t\S+\t\S+", r"\1\t_\t_", TEXT)
REFUSAL = r"a.conllu.{0,8}%d: the words are all _"


@pytest.fixture
def save(tmp_path):
    def write(text, name="a.conllu"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize("before", ["", TEXT], ids=["all", "part"])
def test_it_is_refused_for_evaluation_and_training(before, save, tmp_path):
    path, refusal = save(before + WITHHELD), REFUSAL % (before.count("\n") + 1)
    with pytest.raises(arcspan.DataError, match=refusal):
        arcspan.evaluate("en-greedy", path, gold_tokens=True)
    for data in ({"train": path}, {"train": save(TEXT, "b.conllu"), "dev": path}):
        with pytest.raises(arcspan.DataError, match=refusal):
            arcspan.train(**data, output=tmp_path / "model")


def test_two_annotations_of_it_are_compared_only_word_for_word(save):
    gold, other = save(WITHHELD), save(WITHHELD.replace("\tobj\t", "\tobl\t"), "b.conllu")
    report = arcspan.score(gold, other)
    assert report["LAS"] == pytest.approx(100 * (1 - 3 / (TEXT.count("\n") - 3)))
    assert "matched by position" in str(report)
    with pytest.raises(arcspan.DataError, match=REFUSAL % 1):
        arcspan.score(gold, save(TEXT, "b.conllu"))


def test_a_line_of_underscores_in_a_real_text_is_scored(save):
    rule = conllu("1 ___ _ SYM _ _ 0 root\n2 _ _ PUNCT _ _ 1 punct\n3 _ _ PUNCT _ _ 1 punct")
    assert arcspan.evaluate("en-greedy", save(TEXT + rule), gold_tokens=True)["Words"] == 100
