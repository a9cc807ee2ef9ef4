"""`enhanced=True` beside the parser's other options."""

from copy import deepcopy

import pytest
from jobs.conftest import load_once

import arcspan
from arcspan import DataError, UsageError
from arcspan.enhanced import enhance
from arcspan.families.pipeline.parser import Pipeline
from arcspan.formats.reading import read_string

TEXT = "The man who came wanted to buy and sell shares in Rome."
GIVEN = """\
1	Owls	_	_	_	_	2	nsubj	2:nsubj|2.1:nsubj	_
2	hunt	_	_	_	_	0	root	0:root	_
2.1	x	_	_	_	_	_	_	2:conj	_
3	at	_	_	_	_	4	case	4:case	_
4	night	_	_	_	_	2	obl	_	_

"""


@pytest.fixture(params=["en-fast", "en-greedy"])
def nlp(request):
    return load_once(request.param)


def test_only_deps_changes(nlp):
    plain, found = nlp(TEXT), next(nlp.pipe([TEXT], enhanced=True))
    assert not any(plain.sentences[0].columns.deps)
    assert nlp(found).sentences[0].columns == plain.sentences[0].columns
    enhance(plain.sentences[0])
    assert plain == found and found.sentences[0].words[2].deps == "2:ref"


def test_each_alternative_has_the_graph_of_its_own_tree():
    (sentence,) = load_once("en-fast")(TEXT, best=3, enhanced=True).sentences
    assert len({tuple(each.columns.deps) for each in sentence.alternatives}) == 3
    assert sentence.columns is sentence.alternatives[0].columns
    for each in sentence.alternatives:
        enhance(again := deepcopy(each))
        assert again == each


@pytest.mark.parametrize(
    ("keep", "first", "empty"),
    [("head,deprel", "2:nsubj", 0), ("head,deprel,deps", "2:nsubj|2.1:nsubj", 1)],
)
def test_given_deps_stay_only_if_they_are_named(nlp, keep, first, empty):
    (sentence,) = nlp(next(read_string(GIVEN, "conllu", "given")), keep, 2, enhanced=True).sentences
    for each in sentence, *sentence.alternatives:
        assert each.columns.deps == [first, "0:root", "4:case", "2:obl:at"]
        assert len(each.empty_nodes) == empty


def test_refusals(monkeypatch, saved):
    nlp = load_once("en-fast")
    with pytest.raises(UsageError, match="True or False"):
        nlp(TEXT, enhanced="no")
    with pytest.raises(DataError, match="no enhanced dependencies"):
        arcspan.evaluate(nlp, saved("a.conllu", nlp(TEXT).to_conllu()), enhanced=True)
    monkeypatch.setattr(Pipeline, "_annotate", lambda *_: None)
    with pytest.raises(UsageError, match="a model that gives dependency trees"):
        nlp(TEXT, enhanced=True)


def test_evaluate(saved):
    nlp = load_once("en-fast")
    gold = saved("a.conllu", nlp(TEXT, enhanced=True).to_conllu())
    assert "ELAS" not in arcspan.evaluate(nlp, gold)
    report = arcspan.evaluate(nlp, gold, enhanced=True)
    assert report["ELAS"] == report["EULAS"] == 100
