"""Punctuation that a treebank lacks."""

import toy

import arcspan
from arcspan.document import Columns, Sentence
from arcspan.families.pipeline.marks import stand_ins, with_stand_ins
from arcspan.kernels.arrays import Sequences


def treebank(words, times=10):
    return [Sentence(Columns.of(words.split()), [])] * times


def test_a_rare_mark_is_read_as_the_common_one_of_its_kind():
    table = stand_ins(treebank("« a » -- ， ？ 。") + treebank('" —', 9))
    expected = {"“": ["«"], "”": ["»"], '"': ["«", "»"], "—": ["--"], ",": ["，"], "?": ["？"]}
    assert table.items() >= (expected | {"!": ["。"]}).items()
    assert table.keys().isdisjoint(["«", "»", "--", "(", "a"])
    assert stand_ins(treebank("' a '"))['"'] == ["'"]


def test_adapting_drops_the_stand_ins_of_marks_that_are_now_learnt():
    assert stand_ins(treebank("– ("), {"–": ["-"], "—": ["-"]}) == {"—": ["-"]}


def test_straight_quotes_open_and_close_in_turn_within_each_sentence():
    encode = with_stand_ins(lambda sequences: sequences, {'"': ["«", "»"], "—": ["-"]})
    read = encode(Sequences.of([list('"a"—"b'), list('c"d"')]))
    assert "".join(read.spellings[id] for id in read.ids) == "«a»-«bc«d»"


def test_a_trained_model_parses_other_marks_as_its_own_and_keeps_the_text(tmp_path):
    settings = toy.SMALL | {"training.min_updates": 5}
    train = toy.save(tmp_path / "train.conllu", 30)
    nlp = arcspan.train(train=train, output=tmp_path / "model", settings=settings)
    own, other = (nlp([["the", "owl", "slept", mark]]).sentences[0] for mark in ".。")
    assert other.words[-1].text == "。"
    assert [x.confidence for x in other.words] == [x.confidence for x in own.words]
