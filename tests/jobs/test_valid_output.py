"""Whatever is written from raw text passes level 2 of the official validator, and loses nothing."""

import csv
import json
import random
import re
import unicodedata
from pathlib import Path

import pandas as pd
import pytest
from formats.samples import validator_faults
from jobs.conftest import load_once
from jobs.texts import json_lines, prose, save

import arcspan

AWKWARD = [
    *("Owls", "hunt", "didn't", "cafe\u0301", "\u1112\u1161\u11ab", "a=b|c", "👩\u200d🍳", "\n\n"),
    *'._#|=()"😀雨\u212b\u0301\u200b\ufeff\u00ad\u202e\x07\x1c\x85\xa0\u2003\u2028\u2029\t\r\f\n',
    *"\0\ufffd",
    *" " * 12,
]


def faults(path):
    return validator_faults(Path(path).read_bytes().decode(), Path(path).parent)


def ids(path):
    return re.findall("# sent_id = (.*)", Path(path).read_text("utf-8"))


@pytest.fixture
def nlp():
    return load_once("en-fast")


def test_awkward_text(nlp, tmp_path):
    pick = random.Random(0)
    texts = ["".join(pick.choices(AWKWARD, k=pick.randint(1, 14))) for _ in range(300)]
    given = [
        arcspan.Document(text, id=text[:3] if n % 2 else None, record={text[:2]: text})
        for n, text in enumerate(texts)
    ]
    documents = list(nlp.pipe(given, enhanced=True))
    arcspan.write(documents, tmp_path / "a.conllu", confidence=True, offsets=True)
    assert faults(tmp_path / "a.conllu") == ""
    for text, document in zip(texts, documents, strict=True):
        tokens = [token for sentence in document.sentences for token in sentence.tokens]
        assert all(text[token.start_char : token.end_char] == token.text for token in tokens)


def test_accents_are_composed_only_when_raw_text_becomes_conllu(nlp, command):
    document = nlp("The cafe\u0301 shut.")
    composed = document.to_conllu(offsets=True)
    assert "\tcafé\t" in composed and "TokenRange=4:9" in composed
    decomposed = unicodedata.normalize("NFD", composed) * 2
    assert command("convert", stdin=decomposed).out == decomposed
    arcspan.write(document, "saved.jsonl")
    assert next(arcspan.read("saved.jsonl")).text == "The cafe\u0301 shut."
    assert command("convert", "saved.jsonl", "--offsets").out == composed


def test_python_numbers_sentences_through_a_file(nlp, tmp_path):
    path = tmp_path / "w.conllu"
    documents = list(nlp.pipe(["Owls hunt.", "Cats nap. Dogs bark."]))
    arcspan.write(documents, path)
    assert (ids(path), documents[1].sentences[0].id) == (["1", "2", "3"], "1")
    named = [arcspan.Document("Owls hunt.", id=id) for id in ("a/b", "a b", "a_b.2", 7)]
    arcspan.write(nlp.pipe(named), path)
    assert (ids(path), faults(path)) == (["a_b-1", "a_b.2-1", "a_b.2.2-1", "7-1"], "")


@pytest.mark.parametrize(
    "line",
    [
        "parse x.jsonl",
        "parse x.jsonl --best 2",
        "parse x.jsonl x-r.txt x-r.csv",
        "search {} x.jsonl x-r.csv",
    ],
)
def test_ids_are_unique_across_records_units_and_files(line, command):
    records = [
        {"id": id, "text": prose(9, n)} for n, id in enumerate(["r", "r", "r-1", "a/b/c", "r"])
    ]
    save({"x.jsonl": json_lines(records), "x-r.txt": prose(2), "x-r.csv": "text\nOwls hunt."})
    assert command(*line.split(), "-o", "out.conllu").status == 0
    assert len(ids("out.conllu")) >= 45
    assert faults("out.conllu") == ""


def test_an_empty_record_is_named_where_it_cannot_be_kept(parse):
    save({"x.jsonl": json_lines([{"id": "r1", "text": " "}, {"id": "r2", "text": "Owls hunt."}])})
    status, _, err = parse("x.jsonl -o x.conllu")
    assert (status, "empty text" in err, "'r1' in x.jsonl" in err) == (0, True, True)
    status, out, err = parse("x.jsonl --to jsonl")
    assert ([json.loads(line)["id"] for line in out.splitlines()], err) == (["r1", "r2"], "")


def test_a_table_of_words_has_one_header_and_the_offsets_of_the_whole_text(parse):
    save({"in/long.txt": (text := prose(30)), "in/short.txt": "Owls hunt.", "in/empty.txt": ""})
    assert parse("in/long.txt -o x.csv").status == parse("in -o out/ --to csv").status == 0
    assert Path("x.csv").read_bytes() == Path("out/long.csv").read_bytes()
    with Path("x.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [text[int(x["start_char"]) : int(x["end_char"])] for x in rows] == [
        x["text"] for x in rows
    ]
    assert [len(pd.read_csv(f"out/{name}.csv")) for name in ("long", "short", "empty")] == [
        270,
        3,
        0,
    ]


def test_a_document_is_raw_text_until_it_is_parsed(nlp):
    document = nlp(arcspan.Document("Hello there.", id="a", record={"year": 2020}))
    assert document.sentences[0].columns == nlp("Hello there.").sentences[0].columns
    assert document.to_conllu().startswith("# newdoc id = a\n# meta::year = 2020\n")


@pytest.mark.parametrize("kind", [dict, pd.DataFrame])
def test_pipe_refuses_what_iterates_over_its_keys(kind, nlp):
    table = kind({"text": ["Owls hunt."]})
    with pytest.raises(arcspan.UsageError, match="pipe takes texts"):
        nlp.pipe(table)
    assert [each.text for each in nlp.pipe(table["text"])] == ["Owls hunt."]


@pytest.mark.parametrize(
    "line", ["parse", "parse --best 2", "parse --jobs 2", "convert", "search {}"]
)
def test_ids_are_unique_across_saved_parses(line, command, nlp):
    save({"r.txt": prose(2)})
    for name in ("x.jsonl", "y.jsonl", "z.parquet"):
        arcspan.write(nlp.pipe([prose(2), arcspan.Document(prose(2), id="r")]), name)
    raw = ["r.txt"] * (line != "convert")
    files = ["x.jsonl", *raw, "y.jsonl", "z.parquet"]
    assert command(*line.split(), *files, "-o", "out.conllu").status == 0
    assert {"1", "6", "r-2", "r.2-1", "r.3-2"} <= {x.split("-rank")[0] for x in ids("out.conllu")}
    assert faults("out.conllu") == ""
