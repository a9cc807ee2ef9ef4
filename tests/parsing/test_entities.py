"""Entities under `keep` and `best`, in a second parse, and in `evaluate`."""

import random

import pytest
from jobs.conftest import load_once

import arcspan
from arcspan import DataError
from arcspan.document import Columns, Document, Sentence
from arcspan.formats.reading import read_string

WORDS = ["Yesterday", "John", "Smith", "flew", "to", "New", "York", "."]
TAGS = ["O", "B-PER", "I-PER", "O", "O", "B-LOC", "I-LOC", "O"]


@pytest.fixture
def fast():
    return load_once("en-fast")


@pytest.fixture(params=["en-fast", "en-greedy"])
def nlp(request):
    return load_once(request.param)


def tagged(tags):
    columns = Columns.of(WORDS)
    columns.ner = [None if tag == "_" else tag for tag in tags]
    return Document.from_sentences([Sentence(columns)])


@pytest.mark.parametrize(
    "tags", ["S-DATE B-X E-X O O O S-LOC O", "I-DATE I-X I-X O O O I-LOC O", "DATE X X O O O LOC O"]
)
def test_kept_entities_of_any_scheme_and_type(nlp, tags):
    (sentence,) = nlp(tagged(tags.split()), keep="ner", best=2).sentences
    for each in sentence, *sentence.alternatives:
        assert each.columns.ner == ["B-DATE", "B-X", "I-X", "O", "O", "O", "B-LOC", "O"]
        assert [entity.confidence for entity in each.entities] == [1, 1, 1]


def test_partial_and_invalid_tags_give_a_valid_sequence(nlp):
    chance, choices = random.Random(0), ["_", "_", "_", "O", "B-PER", "I-PER", "I-LOC", "E-X"]
    given = [chance.choices(choices, k=len(WORDS)) for _ in range(60)]
    for tags, document in zip(given, nlp.pipe(map(tagged, given), keep="ner"), strict=True):
        (sentence,) = document.sentences
        found = [tag or "O" for tag in sentence.columns.ner]
        for old, before, tag in zip(tags, ["O", *found], found, strict=False):
            assert tag[0] in "OB" or (tag[0] == "I" and before[2:] == tag[2:])
            assert old == "_" or old[2:] == tag[2:]
        starts = [index for index, tag in enumerate(found) if tag[0] == "B"]
        assert list(sentence.entity_confidences or ()) == starts


def test_a_second_parse_leaves_no_old_entity(fast):
    old = fast(tagged(["B-OLD", "O", "O", "O", "O", "O", "O", "O"]), keep="ner").to_conllu(
        confidence=True
    )
    assert "NER=B-OLD" in old and "EntityConfidence" in old
    (given,) = read_string(old, "conllu", "old")
    assert fast(given).sentences[0].columns == fast([WORDS]).sentences[0].columns


def test_a_model_without_entities_passes_the_given_ones_on():
    for best in 1, 2:
        parsed = load_once("en-greedy")(tagged(TAGS), best=best)
        assert [entity.text for entity in parsed.entities] == ["John Smith", "New York"]


def test_a_model_without_entities_is_not_scored_on_them(saved):
    path = saved("a.iob2", "John\tB-PER\nleft\tO\n")
    with pytest.raises(DataError, match="holds only entities, and the model gives none"):
        arcspan.evaluate(load_once("en-greedy"), path)
    path = saved("a.conllu", "1\tJohn\t_\tPROPN\t_\t_\t0\troot\t_\tNER=B-PER\n\n")
    assert "EntityF1" not in arcspan.evaluate(load_once("en-greedy"), path, gold_tokens=True)


def test_the_model_completes_kept_entities(fast):
    (sentence,) = fast(
        tagged(["_", "B-ORG", "I-ORG", "O", "_", "_", "_", "_"]), keep="ner", best=3
    ).sentences
    assert len(sentence.alternatives) == 3
    for each in sentence, *sentence.alternatives:
        kept, found = each.entities
        assert (kept.type, kept.confidence, found.text) == ("ORG", 1, "New York")
        assert 0 < found.confidence < 1


def test_evaluate_on_words_and_on_raw_text(fast, saved):
    rows = "".join(f"{word}\t{tag}\n" for word, tag in zip(WORDS, TAGS, strict=True))
    spaced = saved("a.iob2", f"# text = Yesterday John Smith flew to New York.\n{rows}")
    rates = {"EntityF1": 100, "EntityPrecision": 100, "EntityRecall": 100}
    assert arcspan.evaluate(fast, spaced) == rates
    for path, gold_tokens in (spaced, True), (saved("b.iob2", rows), False):
        report = arcspan.evaluate(fast, path, gold_tokens=gold_tokens)
        assert set(report) == {*rates, "EntityCalibrationError"}


def test_only_a_model_that_finds_entities_replaces_those_in_misc(fast, saved):
    rows = "1\tIt\t_\t_\t_\t_\t_\t_\t_\tNER=B-X|A=b\n2\trained\t_\t_\t_\t_\t_\t_\t_\t_\n\n"
    (given,) = arcspan.read(saved("a.conllu", rows))
    assert "\tNER=B-X|A=b\n" in load_once("en-greedy")(given).to_conllu()
    parsed = fast(given)
    assert "NER" not in parsed.to_conllu() and parsed.sentences[0].words[0].misc == "A=b"


def test_kept_tags_keep_their_place_in_misc(nlp):
    miscs = ["NER=B-X|A=b", "NER=O"]  # the second keeps its sentence free of entities
    text = "".join(f"1\tParis\t_\t_\t_\t_\t_\t_\t_\t{misc}\n\n" for misc in miscs)
    (given,) = read_string(text, "conllu", "given")
    (again,) = read_string(nlp(given, keep="ner").to_conllu(), "conllu", "again")
    assert [each.columns.misc[0] for each in again.sentences] == miscs
