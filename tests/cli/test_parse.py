"""`arcspan parse` with the default model. These check structure, not particular parses."""

import gzip
import io
import json
from pathlib import Path

import conllu
import nltk
import pytest
from formats.samples import CASES, CONLLU, FILES, TEXT
from jobs.conftest import models_loaded_once  # noqa: F401
from udtools import udeval

from arcspan.formats import limits

EXAMPLE = "The cold wind subsided. We didn't stay."


@pytest.fixture
def parse(command, models_loaded_once):
    def run(*arguments, **options):
        result = command("parse", *arguments, **options)
        assert result.status == 0, result.err
        return result.out

    return run


def words(sentence):
    return [row for row in sentence if isinstance(row["id"], int)]


def forms(text):
    return [[word["form"] for word in words(sentence)] for sentence in conllu.parse(text)]


def test_a_text_gets_every_column_and_both_trees(parse, command):
    out = parse("-t", EXAMPLE)
    sentences = conllu.parse(out)
    assert " ".join(sentence.metadata["text"] for sentence in sentences) == EXAMPLE
    for sentence in sentences:
        rows = words(sentence)
        assert all(row[key] not in ("_", None) for row in rows for key in ("lemma", "upos", "xpos"))
        assert [row["head"] for row in rows if row["deprel"] == "root"] == [0]
        tree = nltk.Tree.fromstring(sentence.metadata["constituency"])
        assert tree.pos() == [(row["form"], row["xpos"]) for row in rows]
    assert "".join(udeval.load_conllu(io.StringIO(out), "out", {}).characters) == "".join(
        EXAMPLE.split()
    )
    assert command("validate", stdin=out).status == 0
    assert parse(stdin=EXAMPLE) == out
    assert parse("-t", EXAMPLE, "--threads", "1", "-m", "en-fast") == out


def test_a_terminal_gets_both_trees_drawn(parse):
    out = parse("-t", EXAMPLE, terminal=True)
    assert all(part in out for part in ("► cold", "relation", "ROOT", "wind/"))


@pytest.mark.parametrize("name", FILES)
def test_every_input_format_gives_valid_output_that_parses_to_itself(name, parse, command):
    parse(name, "-o", "b.conllu")
    assert command("validate", "b.conllu").status == 0
    out = Path("b.conllu").read_text("utf-8")
    assert forms(out)[0][:2] in (["The", "café"], ["Café", "was"])
    assert parse("b.conllu") == out


def test_the_output_formats_agree(parse, command):
    for name in ("b.conllu.gz", "b.trees", "b.jsonl", "b.txt"):
        assert parse("a.txt", "-o", name) == ""
    out = gzip.decompress(Path("b.conllu.gz").read_bytes()).decode()
    assert command("convert", "b.jsonl").out == Path("b.txt").read_text("utf-8") == out
    assert command("convert", "b.conllu.gz", "--to", "trees").out == Path("b.trees").read_text(
        "utf-8"
    )


def test_lines_and_tokens_keep_their_segmentation(parse):
    text = "It rained. We left.\nthe end\n"
    by_line = conllu.parse(parse("--from", "lines", stdin=text))
    assert [sentence.metadata["text"] for sentence in by_line] == text.splitlines()
    assert forms(parse("--from", "tokens", "-t", text)) == list(map(str.split, text.splitlines()))


def test_parsing_again_drops_the_enhanced_graph(parse):
    (sentence,) = conllu.parse(parse("--from", "conllu", stdin=CASES["empty-node"]["input"]))
    assert [(row["id"], row["deps"]) for row in sentence] == [(id, None) for id in range(1, 6)]


def test_records_keep_their_ids_and_fields(parse):
    documents = map(json.loads, parse("a.jsonl", "--to", "jsonl").splitlines())
    assert [(each["id"], each["record"]) for each in documents] == [
        ("a", {"year": 2020}),
        ("2", {}),
    ]


def test_offsets_index_the_file_across_its_parts(parse, monkeypatch):
    monkeypatch.setattr(limits, "PART_CHARACTERS", 60)
    text = "  👩‍🍳 " + TEXT * 6
    sentences = conllu.parse(parse("--offsets", stdin=text))
    rows = [row for each in sentences for row in each if "TokenRange" in (row["misc"] or {})]
    spans = [slice(*map(int, row["misc"]["TokenRange"].split(":"))) for row in rows]
    assert [text[span] for span in spans] == [row["form"] for row in rows]
    assert "".join(row["form"] for row in rows) == "".join(text.split())
    assert [int(each.metadata["sent_id"]) for each in sentences] == list(
        range(1, len(sentences) + 1)
    )


def test_confidences_are_written_only_on_request(parse):
    out = parse("-t", EXAMPLE, "--confidence")
    for sentence in conllu.parse(out):
        assert all(0 <= float(word["misc"]["Confidence"]) <= 1 for word in words(sentence))
        tree = nltk.Tree.fromstring(sentence.metadata["constituency"])
        phrases = list(tree.subtrees(lambda node: node.height() > 2))
        assert len(sentence.metadata["constituency_confidence"].split()) == len(phrases)
    assert parse("--from", "conllu", stdin=out) == parse("-t", EXAMPLE)


def test_several_inputs_never_share_a_sentence_id(parse):
    names = ["a.txt", "a.txt", "a.lines", "a.tokens", "a.tokens", "a.jsonl", "a.jsonl"]
    sentences = conllu.parse(parse("-t", "Rain.", "-t", "Fog.", *names))
    ids = [sentence.metadata["sent_id"] for sentence in sentences]
    assert ids[:3] == ["text1-1", "text2-1", "a-1"]
    assert len(set(ids)) == len(ids) >= 16


def test_empty_input_gives_empty_output(parse):
    assert parse("-t", "", stdin="Not read.") == parse(stdin=" \n") == ""


def test_a_text_that_the_locale_could_not_decode_is_read_as_utf_8(parse):
    assert forms(parse("-t", "caf\udcc3\udca9")) == [["café"]]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["The wind subsided."], 1, "put -t before it"),
        (["The wind subsided. " * 99], 1, "put -t before it"),
        (["-t", "caf\udce9"], 1, "--text: is not valid UTF-8"),
        (["a.txt", "-m", "en-slow"], 1, "en-slow is not a model"),
        ([], 1, "use --from conllu"),
        (["a.txt", "-o", "a.txt"], 2, "a.txt is an input"),
        (["a.txt", "--to", "xml"], 2, "unknown output format"),
        (["a.txt", "--threads", "0"], 2, "--threads"),
    ],
)
def test_failures(arguments, status, message, command):
    result = command("parse", *arguments, stdin=CONLLU)
    assert result[:2] == (status, "")
    assert message in result.err
    assert Path("a.txt").read_bytes() == TEXT.encode()


@pytest.mark.parametrize(("mode", "count"), [("auto", 2), ("space", 1), ("sentence", 3)])
def test_line_breaks(parse, mode, count):
    text = (
        "Barn Owl\nChicks are fed on mice that their parents catch in the fields behind the\nfarm."
    )
    assert len(conllu.parse(parse("--line-breaks", mode, stdin=text))) == count


def test_a_hyphenated_word_has_a_space_for_its_line_break_in_conllu(parse):
    (sentence,) = conllu.parse(parse("--offsets", stdin="The experi- \n   ment worked."))
    assert sentence.metadata["text"] == "The experi- ment worked."
    word = sentence[1]
    assert (word["form"], word["lemma"]) == ("experi- ment", "experiment")
    assert word["misc"]["TokenRange"] == "4:20"
