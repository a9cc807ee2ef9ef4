"""Entities and their confidences in every format but iob2."""

import csv
import json

import pytest
from formats.samples import conllu

import arcspan
from arcspan.formats.reading import read_string


def sample(*miscs):
    return conllu("\n".join(f"{id} w{id} {'_ ' * 7}{x}" for id, x in enumerate(miscs, 1)))


def document_of(text, format="conllu"):
    return next(read_string(text, format, "sample"))


def described(doc):
    return [(x.text, x.type, x.start_char, x.end_char, x.confidence) for x in doc.entities]


@pytest.fixture
def doc():
    doc = document_of(sample("_", "A=1", "_", "_"))
    doc.sentences[0].columns.ner = ["O", "B-PER", "I-PER", "B-LOC"]
    doc.sentences[0].entity_confidences = {1: 0.75, 3: 0.5}
    return doc


@pytest.mark.parametrize("format", ["conllu", "jsonl", "parquet"])
def test_entities_come_back_with_their_confidences(doc, format, tmp_path):
    arcspan.write(doc, tmp_path / f"a.{format}", confidence=True)
    expected = [("w2 w3", "PER", 3, 8, 0.75), ("w4", "LOC", 9, 11, 0.5)]
    assert described(*arcspan.read(tmp_path / f"a.{format}")) == expected


def test_conllu_leaves_out_o(doc):
    assert doc.to_conllu() == sample("_", "A=1|NER=B-PER", "NER=I-PER", "NER=B-LOC")


def test_tables_end_with_the_tag_and_the_confidence(doc, tmp_path):
    arcspan.write(doc, tmp_path / "a.csv")
    rows = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert [row[14:] for row in rows][:4] == [
        ["end_char", "ner", "entity_confidence"],
        ["2", "O", ""],
        ["5", "B-PER", "0.750"],
        ["8", "I-PER", "0.750"],
    ]
    assert doc.to_pandas().iloc[3, -2:].tolist() == ["B-LOC", 0.5]


@pytest.mark.parametrize(
    "odd", ["NER=", "NER=_", "NER=O", "NER", "NER=S-X", "NER=X|NER=Y", "XNER=1", "NER=a=b|Z"]
)
@pytest.mark.parametrize("other", ["_", "NER=B-PER|EntityConfidence=high"])
def test_odd_values_come_back_byte_for_byte(odd, other, tmp_path):
    text = sample(odd, other, "_")
    assert document_of(text).to_conllu(confidence=True) == text
    arcspan.write(document_of(text), tmp_path / "a.jsonl")
    assert next(arcspan.read(tmp_path / "a.jsonl")).to_conllu() == text


def test_a_saved_document_without_the_column_takes_it_from_misc():
    words = [
        {"id": 1, "text": "Ann", "misc": "NER=B-PER", "start_char": 0},
        {"id": 2, "text": "sang", "start_char": 4},
    ]
    saved = {"arcspan": 1, "text": "Ann sang", "sentences": [{"words": words}]}
    doc = document_of(json.dumps(saved), "jsonl")
    assert described(doc) == [("Ann", "PER", 0, 3, None)] and "NER=B-PER" in doc.to_conllu()


def test_a_change_to_misc_or_to_the_tag_is_written():
    doc = document_of(sample("NER=B-PER", "NER=B-LOC", "_", "NER=B-ORG"))
    words = doc.sentences[0].words
    words[0].ner, words[1].misc, words[2].misc, words[3].ner = None, "A=1", "NER=B-X", "B-Y"
    assert [word.ner for word in words] == [None, "B-LOC", "B-X", "B-Y"]
    assert doc.to_conllu() == sample("_", "A=1|NER=B-LOC", "NER=B-X", "NER=B-Y")
