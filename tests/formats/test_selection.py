"""`write` with sentences that have left their documents."""

import csv
import io
import json
import pickle
import random
import re
import subprocess
import sys

import conllu
import numpy as np
import pytest
from formats.samples import CONLLU, TREES, validator_faults
from formats.samples import conllu as rows
from jobs.conftest import load_once

import arcspan
from arcspan import Document, UsageError
from arcspan.formats import OUTPUT_FORMATS, limits

TEXTS = ["Owls hunt. Mice didn't hide.\n\nIt rains.", "Cats nap. Dogs bark.", "Hello there."]


def sentences(documents):
    return [sentence for document in documents for sentence in document.sentences]


def treebank(name):
    """Two documents of three sentences. No space follows any but a document's last."""
    return "".join(
        f"# newdoc id = {name}{number // 3}\n" * (number % 3 == 0)
        + rows(f"""
            # sent_id = s{number}
            # text = {name}{number}
            1 {name}{number} x X _ _ 0 root _ {"_" if number % 3 == 2 else "SpaceAfter=No"}
        """)
        for number in range(6)
    )


@pytest.fixture
def nlp():
    return load_once("en-fast")


def test_all_sentences_of_a_file_give_the_file(nlp, saved, written, monkeypatch):
    monkeypatch.setattr(limits, "PART_CHARACTERS", 20)
    ranked = written(nlp.pipe(TEXTS, best=2), "conllu", confidence=True)
    for text in (CONLLU, CONLLU * 2, treebank("a"), ranked):
        assert written(iter(sentences(arcspan.read(saved("a.conllu", text)))), "conllu") == text


@pytest.mark.parametrize("format", ["conllu", "trees", "iob2", "csv", "lines", "tokens", "pretty"])
def test_all_sentences_of_a_parse_give_what_its_documents_give(nlp, written, format):
    given = [Document(text, id="a", record={"year": 2020}) for text in TEXTS]
    documents = list(nlp.pipe([*TEXTS, *given], best=2))
    assert written(sentences(documents), format) == written(documents, format)


@pytest.mark.parametrize("format", OUTPUT_FORMATS)
def test_the_caller_s_sentences_stay_as_they_were(nlp, written, format):
    documents = list(nlp.pipe(TEXTS, best=2))
    before = pickle.loads(pickle.dumps(documents))
    assert written(documents[0].sentences[1], format)
    assert written([*sentences(documents)[::-1], documents[0]], format, without="lemma")
    assert documents == before


def test_any_choice_from_several_files_is_valid_and_true(saved, written, tmp_path):
    files = [saved(f"{name}.conllu", treebank(name)) for name in "ab"]
    pool, pick = sentences(x for file in files for x in arcspan.read(file)), random.Random(0)
    for _ in range(25):
        chosen = pick.choices(pool, k=6)
        text = written(chosen, "conllu")
        assert validator_faults(text, tmp_path) == ""
        names = re.findall("newdoc id = (.*)", text)
        assert len(set(names)) == len(names)
        current = None
        for old, new in zip(chosen, conllu.parse(text), strict=True):
            assert new.metadata["sent_id"].partition(".")[0] == old.id
            own = f"{old.text[0]}{int(old.text[1]) // 3}"
            if opens := [key for key in new.metadata if key.startswith("newdoc")]:
                assert current != own == (new.metadata[opens[0]] or own)
                current = own
            assert current in (None, own)


def test_parsed_sentences_mix_with_documents_and_keep_their_alternatives(nlp, written, tmp_path):
    documents = [nlp(text, best=2) for text in [*TEXTS, Document("A cafe\u0301.", id="x")] * 2]
    text = written([documents[1], *sentences(documents)[::-1], documents[0]], "conllu")
    assert validator_faults(text, tmp_path) == ""
    assert text.count("# rank = 2") == text.count("# rank = 1") == 19
    again = sentences(arcspan.read(io.StringIO(text), "conllu"))
    twice = written(again * 2, "conllu")
    assert validator_faults(twice, tmp_path) == ""
    assert written(arcspan.read(io.StringIO(twice), "conllu"), "iob2").count("# sent_id") == 38


def test_sentences_without_an_id_are_numbered(nlp, saved, written, tmp_path):
    built = arcspan.Sentence.from_words(["Hi"], upos=["INTJ"], head=[0], deprel=["root"])
    text = written([built, *nlp([["Owls", "hunt"]], best=2).sentences, built], "conllu")
    assert re.findall("sent_id = (.*)", text) == ["1", "2", "2-rank2", "3"]
    assert validator_faults(text, tmp_path) == "" and built.id is None
    bare = rows("1 Hi hi INTJ _ _ 0 root")
    assert written(sentences(arcspan.read(saved("a.conllu", bare))), "conllu") == bare


def test_offsets_index_the_text_that_is_written(nlp, written, tmp_path):
    given = [Document(text, id=f"d{n}", record={"n": n}) for n, text in enumerate(TEXTS)]
    found = sentences(nlp.pipe(given, best=2))
    chosen = [found[2], found[1], found[4]]
    lines = list(map(json.loads, written(chosen, "jsonl").splitlines()))
    assert [(x["id"], x["record"]) for x in lines] == [("d0", {"n": 0}), ("d1", {"n": 1})]
    words = [(x["text"], word) for x in lines for y in x["sentences"] for word in y["words"]]
    assert all(text[x["start_char"] : x["end_char"]] == x["text"] for text, x in words)
    table = csv.DictReader(io.StringIO(written(chosen, "csv")))
    assert [int(row["start_char"]) for row in table] == [x["start_char"] for _, x in words]
    arcspan.write(chosen, tmp_path / "a.parquet")
    assert [x.text for x in arcspan.read(tmp_path / "a.parquet")] == [x["text"] for x in lines]


def test_sentences_are_written_as_they_come(saved, monkeypatch):
    monkeypatch.setattr(limits, "PART_CHARACTERS", 20)
    out, second = io.StringIO(), sentences(arcspan.read(saved("a.conllu", CONLLU)))[1]

    def stream():
        yield from [second] * 10
        assert out.getvalue().count("# sent_id") > 5

    arcspan.write(stream(), out)


def test_a_choice_does_not_replace_its_own_file(nlp, saved):
    path, trees = saved("a.conllu", CONLLU), saved("a.trees", TREES)
    first = sentences(arcspan.read(path))[0]
    for target, chosen in [
        (path, first),
        (path, [nlp("Owls hunt."), first]),
        (path, nlp([first])),
        (path, (each for each in arcspan.read(path) if each.id == "no such id")),
        (trees, (match.sentence for match in arcspan.search("PRN", trees))),
    ]:
        with pytest.raises(UsageError, match="is an input"):
            arcspan.write(chosen, target)
    assert (path.read_text("utf-8"), trees.read_text("utf-8")) == (CONLLU, TREES)
    for _ in range(2):
        arcspan.write(first, path.with_name("b.conllu"))
        assert sentences(arcspan.read(path.with_name("b.conllu"))) == [first]
    arcspan.write(first, path, overwrite=True)
    assert path.read_text("utf-8") == CONLLU[: CONLLU.index("# newpar")]


def test_sentences_of_two_processes_stay_in_their_documents(written):
    program = (
        "import arcspan, pickle, sys\n"
        "pickle.dump(next(arcspan.read('-', 'conllu')).sentences, sys.stdout.buffer)"
    )
    found = []
    for name in "ab":
        given = treebank(name).encode()
        run = subprocess.run([sys.executable, "-c", program], input=given, capture_output=True)
        found += pickle.loads(run.stdout)
    assert re.findall("newdoc id = (.*)", written(found, "conllu")) == ["a0", "b0"]


def test_records_are_not_compared(nlp, written):
    given = [Document(text, record={"vector": np.zeros(2)}) for text in TEXTS]
    assert written(sentences(nlp.pipe(given)), "conllu").count("# newdoc") == 3


@pytest.mark.parametrize("id", [None, "a"])
def test_a_document_s_sentences_can_be_filtered_and_reordered(nlp, written, tmp_path, id):
    documents = list(nlp.pipe(Document(text, id=id) for text in [TEXTS[0], *TEXTS]))
    documents[0].sentences.reverse()
    del documents[1].sentences[1], documents[2].sentences[0]
    expected = [[each.text for each in document.sentences] for document in documents]
    text = written(documents, "conllu", spaces=True)
    assert validator_faults(text, tmp_path) == ""
    again = list(arcspan.read(io.StringIO(text), "conllu"))
    assert [[each.text for each in document.sentences] for document in again] == expected
    assert written(again, "text").split() == " ".join(map(" ".join, expected)).split()
    assert json.loads(written(documents[1], "jsonl"))["text"] == TEXTS[0]
    assert documents[2].to_conllu() == written(documents[2], "conllu")


@pytest.mark.parametrize("place", [0, 1])
def test_a_built_sentence_can_take_another_s_place(nlp, written, tmp_path, place):
    document = nlp(Document("Cats nap. Dogs nap.", id="a"))
    words = [*document.sentences[place].text[:4], "nap", "."]
    built = arcspan.Sentence.from_words(words, text=document.sentences[place].text)
    document.sentences[place] = nlp(built).sentences[0]
    text = written(document, "conllu")
    assert validator_faults(text, tmp_path) == "" and text.startswith("# newdoc id = a\n")
    line = json.loads(written(document, "jsonl"))
    for word in (word for each in line["sentences"] for word in each["words"]):
        assert line["text"][word["start_char"] : word["end_char"]] == word["text"]


def test_a_choice_that_is_parsed_again_is_valid(nlp, saved, written, tmp_path):
    parsed = sentences(nlp.pipe(TEXTS))
    gold = sentences(arcspan.read(saved("a.conllu", treebank("a"))))
    chosen = [parsed[1], parsed[4], gold[1], gold[3], parsed[0]]
    for documents in nlp(chosen), nlp.pipe(chosen):
        assert validator_faults(written(documents, "conllu"), tmp_path) == ""


def test_an_output_that_was_never_read_may_be_emptied(nlp, tmp_path):
    arcspan.write(nlp("Owls hunt."), tmp_path / "a.jsonl")
    arcspan.write([], tmp_path / "a.jsonl")
    assert (tmp_path / "a.jsonl").read_bytes() == b""
