"""`--without`: a layer goes whole, and the rest stays."""

import json
import re
from pathlib import Path

import conllu
import pytest
from formats.samples import conllu as rows
from jobs.conftest import load_once
from jobs.texts import prose

import arcspan

TEXT = "Ann Lee didn't see owls in Leeds."
TRACES = {  # what shows of each layer in CoNLL-U
    "constituency": {"# constituency =", "constituency_confidence", "constituency_score"},
    "ner": {"NER=", "EntityConfidence="},
    "head": {r"\bConfidence=", "dependency_confidence", "dependency_score"},
    "deprel": {r"\bConfidence=", "dependency_confidence"},
    "confidence": {
        r"\bConfidence=",
        "EntityConfidence=",
        "dependency_confidence",
        "constituency_confidence",
    },
}
COLUMNS = ("lemma", "upos", "xpos", "feats", "head", "deprel", "deps")


def column(text, name):
    return [word[name] for sentence in conllu.parse(text) for word in sentence]


@pytest.fixture
def full(command):
    document = load_once("en-fast")(TEXT, best=2, enhanced=True)
    arcspan.write(document, "full.conllu", confidence=True)
    arcspan.write(document, "full.jsonl")
    return Path("full.conllu").read_text("utf-8")


@pytest.mark.parametrize("layer", dict.fromkeys([*COLUMNS, *TRACES]))
def test_one_layer_goes_and_the_others_stay(command, full, layer):
    text = command("convert", "full.conllu", "--without", layer).out
    for trace in set().union(*TRACES.values()):
        assert bool(re.search(trace, text)) == (trace not in TRACES.get(layer, ())), trace
    for name in COLUMNS:
        if name == layer:
            assert set(column(text, name)) <= {None, "_"}
        else:
            assert column(text, name) == column(full, name)
    command("convert", "full.jsonl", "--without", layer, "-o", "less.parquet")
    assert command("convert", "less.parquet", "--confidence").out == text


def test_the_score_is_that_of_the_tree_that_remains(command, full):
    arcs = conllu.parse(command("convert", "full.conllu", "--without", "constituency").out)
    expected = [each.metadata["dependency_score"] for each in conllu.parse(full)]
    assert [each.metadata["score"] for each in arcs] == expected
    bare = command("convert", "full.conllu", "--without", "Constituency,dependencies,entities").out
    assert "rank" not in bare and bare.count("sent_id") == 1
    saved = command("convert", "full.jsonl", "--without", "confidence", "--to", "jsonl").out
    assert not re.search(r'"confidence": ?\d', saved) and json.loads(saved)["sentences"]


def test_parses_that_differ_only_in_a_relation_become_one_without_relations(command):
    given = "".join(
        f"# rank = {rank}\n# dependency_score = -{rank}\n"
        + rows(f"1 a _ _ _ _ 0 root\n2 b _ _ _ _ 1 {x}")
        for rank, x in enumerate(["obj", "obl"], 1)
    )
    assert command("convert", "--without", "deprel", stdin=given).out.count("# rank") == 1


def test_empty_nodes_go_with_deps_and_traces_with_the_tree(command):
    given = rows("1 Hi hi X _ _ 0 root 1.1:dep\n1.1 is be AUX _ _ _ _ 0:root")
    assert command("convert", "--without", "deps", stdin=given).out == rows("1 Hi hi X _ _ 0 root")
    assert "AUX" not in command("convert", "--without", "upos", stdin=given).out
    for layer in ("constituency", "xpos"):
        text = command("convert", "a.mrg", "--without", layer).out
        assert column(text, "form") == ["Café", "was", "served", "."]
    assert set(column(text, "xpos")) == {None}


def test_parse_leaves_it_out_wherever_it_writes(parse, command):
    Path("in.txt").write_text(prose(12))
    parse("in.txt --confidence -o all.conllu")
    expected = command("convert", "all.conllu", "--without", "constituency,ner").out
    line = "in.txt --confidence --without constituency --without ner"
    assert parse(line).out == expected and "constituency" not in expected
    parse(f"{line} -o out/")
    assert Path("out/in.conllu").read_text("utf-8") == expected
    parse(f"{line} -o out.parquet")
    assert command("convert", "out.parquet", "--confidence").out == expected
    changed = parse("in.txt --confidence -o out/ --resume")
    assert changed.status == 2 and "--without was constituency,ner" in changed.err
    for file, has_trees in (("all.conllu", True), ("out/in.conllu", False)):
        scores = json.loads(command("evaluate", "en-fast", file, "--json").out)
        assert "LAS" in scores and ("CrossingBrackets" in scores) == has_trees


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("parse --without tree", "'tree' is no layer that can be left out; choose from lemma"),
        ("parse --without constituency --to trees", "does not go with the format trees"),
        ("parse --without entities -o a.iob2", "--without ner does not go with the format iob2"),
        ("parse --without dependencies --keep head", "does not go with --keep head"),
        ("parse --without deps --enhanced", "does not go with --enhanced"),
        ("convert --without confidence --confidence", "does not go with --confidence"),
        ("convert --without constituency --trees a.trees", "does not go with --trees"),
    ],
)
def test_contradictions_are_refused_before_any_work(command, line, cause):
    result = command(*line.split(), "missing.txt")
    assert result.status == 2 and cause in result.err


def test_python_keeps_the_documents_and_their_file(command, full):
    documents = list(arcspan.read("full.conllu"))
    arcspan.write(documents, "less.conllu", without=["constituency", "confidence"])
    assert not re.search("onfidence|constituency", Path("less.conllu").read_text("utf-8"))
    assert documents[0].to_conllu() == full
    with pytest.raises(arcspan.UsageError, match="is an input"):
        arcspan.write(documents, "full.conllu", without="ner")
