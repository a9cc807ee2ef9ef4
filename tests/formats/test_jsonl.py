import json

import pytest
from formats.samples import CONLLU, FILES, MRG, RECORDS, TREES

import arcspan
from arcspan import DataError, Document
from arcspan.document import normalise
from arcspan.formats import limits
from arcspan.formats.reading import read_string


def read(text, format="jsonl"):
    return list(read_string(text, format, "sample"))


@pytest.mark.parametrize("name", FILES)
def test_any_document_comes_back_equal(name, saved, written):
    documents = list(arcspan.read(saved(name, FILES[name])))
    assert read(written(documents, "jsonl")) == documents


def test_a_normalised_tree_and_confidences_come_back(written):
    sentence = normalise(read(MRG, "trees")[0].sentences[0])
    sentence.confidences = [0.1, 0.2, 0.3, 0.4]
    sentence.brackets.confidences = [0.5] * len(sentence.brackets.labels)
    ((again,),) = (
        each.sentences for each in read(written(Document.from_sentences([sentence]), "jsonl"))
    )
    assert again == sentence
    assert again.confidences == sentence.confidences
    assert again.brackets.confidences == sentence.brackets.confidences


def test_the_saved_layout(written):
    data = json.loads(written(read(CONLLU, "conllu"), "jsonl"))
    sentence = data.pop("sentences")[0]
    assert data == {
        "arcspan": 1,
        "id": "walk",
        "part": 0,
        "start_char": 0,
        "segmentation": "words",
        "text": "The café didn't open.\n\nOwls hunt (quietly)",
        "record": {},
    }
    assert sentence["entities"] == []
    assert sentence["words"][3] == {
        "ner": None,
        **{"id": 4, "text": "n't", "lemma": "not", "upos": "PART", "xpos": "RB", "feats": None},
        **{"head": 5, "deprel": "advmod", "deps": None, "misc": None},
        **{"start_char": 12, "end_char": 15, "confidence": None},
    }
    assert sentence["multiwords"] == [
        {"first": 3, "last": 4, "text": "didn't", "misc": None, "start_char": 9}
    ]
    tree = json.loads(written(read("(NP (NN fog))", "trees"), "jsonl"))["sentences"][0]
    assert tree["constituency"] == {
        "tree": "(NP (NN fog))",
        "phrases": [{"label": "NP", "start": 0, "end": 1}],
        "tags": ["NN"],
    }


def test_a_record_keeps_its_id_and_other_fields():
    documents = read(RECORDS + '\n{"id": 7, "text": ""}\n')
    assert [(each.id, each.text, each.record) for each in documents] == [
        ("a", "The café shut.", {"year": 2020}),
        ("2", "Owls hunt.", {}),
        ("7", "", {}),
    ]


def test_odd_values_stay_on_one_line_of_utf_8(written):
    for odd in ("\u2028\x85\0", "\ud83d"):
        document = Document(f"a{odd}b", segmentation="none", record={odd: [10**30, odd]})
        (line,) = written(document, "jsonl").splitlines()
        assert read(line) == [document]


def test_a_long_record_comes_in_parts(monkeypatch):
    monkeypatch.setattr(limits, "PART_CHARACTERS", 50)
    parts = read(json.dumps({"id": "a", "text": "Rain fell. " * 20, "year": 1}))
    assert len(parts) > 4
    assert "".join(part.text for part in parts) == "Rain fell. " * 20
    assert all((part.id, part.record) == ("a", {"year": 1}) for part in parts)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "a",}', "not valid JSON"),
        ('[{"text": "a"}]', "a JSON array"),
        ('"Rain."', "expected an object"),
        ('{"body": "a"}', "no \"text\" field; its fields are: 'body'"),
        ('{"text": null}', "is null, not a string"),
        ('{"text": "a", "n": ' + "9" * 5000 + "}", "too many digits"),
        ('{"text": "a", "n": ' + "[" * 200 + "]" * 200 + "}", "limit of 100 levels"),
        ('{"text": "a", "n": ' + "[" * 200_000, "limit of 100 levels"),
        ('{"arcspan": 2}', "format version 2.*upgrade"),
        ('{"arcspan": "yes"}', "not a format version"),
        ('{"arcspan": 1, "text": "a"}', "damaged.*sentences"),
    ],
    ids=range(11),
)
def test_a_bad_line_is_located(line, cause):
    with pytest.raises(DataError, match=f"^sample, line 3: .*{cause}"):
        read(RECORDS + line)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"id":2,', '"id":3,', "ids do not count"),
        ('"label":"NP","start":0,"end":2', '"label":"NP","start":0,"end":3', "crosses another"),
        ('"tags":["DT",', '"tags":[', "5 tags for 6 words"),
        (
            '"multiwords":[]',
            '"multiwords":[{"first":6,"last":7,"text":"a","misc":null,"start_char":0}]',
            "does not fit",
        ),
    ],
)
def test_a_damaged_document_is_refused(old, new, cause, written):
    with pytest.raises(DataError, match=f"damaged: in sentence 1, .*{cause}"):
        read(written(read(TREES, "trees"), "jsonl").replace(old, new, 1))


def test_a_record_that_is_not_json_is_refused(written):
    with pytest.raises(DataError, match="not JSON data"):
        written(Document("", record={"key": object()}), "jsonl")


def test_numbers_that_are_not_finite_are_kept(saved, written):
    fields = '"x":NaN,"y":[Infinity,-Infinity,null]'
    path = saved("a.jsonl", f'{{"text":"Rain.",{fields}}}')
    assert f'"record":{{{fields}}}' in written(arcspan.read(path), "jsonl")
