import gzip
import json
from pathlib import Path

import conllu
import pytest
from formats.samples import CONLLU, TEXT, TREES

from arcspan.formats import limits


def test_a_pipe_gets_conllu_and_a_terminal_a_drawing(command):
    assert command("convert", "a.conllu") == (0, CONLLU, "")
    assert "► café" in command("convert", "a.conllu", terminal=True).out


def test_enhanced(command):
    rows = "1\tOwls\t_\t_\t_\t_\t2\tnsubj\t{}\t_\n2\thunt\t_\t_\t_\t_\t0\troot\t{}\t_\n\n"
    found = command("convert", "--enhanced", stdin=rows.format("_", "1:dep"))
    assert found == (0, rows.format("2:nsubj", "0:root"), "")
    for given, cause in (TREES, "line 1: word 1 has no head"), (TEXT, "parse --enhanced"):
        status, _, err = command("convert", "--enhanced", stdin=given)
        assert status == 1 and cause in err


def test_through_compressed_json_lines_and_back(command):
    assert command("convert", "a.conllu", "-o", "b.jsonl.gz") == (0, "", "")
    assert json.loads(gzip.decompress(Path("b.jsonl.gz").read_bytes()))["arcspan"] == 1
    assert command("convert", "b.jsonl.gz").out == CONLLU


def test_standard_input_is_known_by_its_content(command):
    assert command("convert", "--to", "text", stdin=CONLLU).out == TEXT
    assert command("convert", "--to", "trees", stdin=gzip.compress(TREES.encode())).out == TREES
    assert command("convert", "--encoding", "cp1252", stdin=CONLLU.encode("cp1252")).out == CONLLU


@pytest.mark.parametrize("part", [1, 100_000])
def test_joining_both_trees_only_adds_a_comment(part, command, monkeypatch):
    monkeypatch.setattr(limits, "PART_CHARACTERS", part)
    line = "convert a.conllu --trees a.trees -o a.conllu --overwrite"
    assert command(*line.split()).status == 0
    both = Path("a.conllu").read_text("utf-8")
    assert [each.metadata["constituency"] for each in conllu.parse(both)] == TREES.splitlines()
    assert "".join(line for line in both.splitlines(True) if "# const" not in line) == CONLLU
    assert command("convert", "a.conllu", "--to", "trees").out == TREES


@pytest.mark.parametrize("trees", [TREES * 2, TREES.splitlines()[0], TREES.replace("Owls", "Bats")])
def test_trees_that_do_not_fit_leave_no_output(trees, command):
    status, _, err = command("convert", "a.conllu", "--trees", "-", "-o", "b.conllu", stdin=trees)
    assert status == 1
    assert err.startswith("Error: standard input")
    assert not Path("b.conllu").exists()


def test_a_folder_gives_its_known_files_in_order_but_not_the_output(command):
    for name in ("z.trees", "sub/a.mrg", "b.TREES", ".hidden.trees", "notes.dat"):
        path = Path("my trees", name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"(X {name})\n")
    for _ in range(2):
        status, _, err = command("convert", "my trees", "-o", "my trees/all.trees")
        assert status == 0
    assert "passed over 1 file" in err
    assert Path("my trees/all.trees").read_text() == "(X b.TREES)\n(X sub/a.mrg)\n(X z.trees)\n"


def test_offsets(command):
    assert "SpaceAfter=No|TokenRange=16:20" in command("convert", "a.conllu", "--offsets").out


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("a.conllu missing.conllu", 1, "missing.conllu: no such file or folder"),
        ("a.conllu --trees missing.trees", 1, "missing.trees: no such file or folder"),
        ("a.txt", 1, "a.txt: raw text cannot be written as conllu until it is parsed"),
        ("a.conllu --to trees", 1, "a.conllu, line 1: the sentence"),
        ("a.conllu -o missing/b.conllu", 1, "missing/b.conllu: cannot be written"),
        ("a.conllu --to xml", 2, "unknown output format 'xml'"),
        ("a.conllu --from xml", 2, "unknown input format 'xml'"),
        ("a.conllu --encoding klingon", 2, "unknown text encoding"),
        ("--trees -", 2, "standard input cannot give both"),
        ("a.conllu --to text -o ./a.conllu", 2, "./a.conllu is an input"),
    ],
)
def test_a_failure_is_one_line(arguments, status, message, command):
    result = command("convert", *arguments.split())
    assert result[:2] == (status, "")
    assert result.err.startswith(f"Error: {message}")
    assert result.err.count("\n") == 1
    assert Path("a.conllu").read_bytes() == CONLLU.encode()


def test_no_escape_sequence_reaches_a_terminal(command):
    text = CONLLU.replace("café", "\x1b[2J\x9b")
    assert command("convert", stdin=text).out == text
    for format in ("conllu", "jsonl", "text", "tokens", "pretty"):
        out = command("convert", "--to", format, stdin=text, terminal=True).out
        assert "[2J" in out
        assert not {"\x1b", "\x9b"} & set(out)
    assert command("convert", "\x1b[2J").err == "Error: \\x1b[2J: no such file or folder\n"


def test_records_with_another_text_field_convert_to_parquet_and_validate(command):
    Path("b.jsonl").write_text('{"body": "Owls hunt."}\n')
    assert command("validate", "b.jsonl").status == 1
    assert command("validate", "b.jsonl", "--text-field", "body").status == 0
    assert command("convert", "b.jsonl", "--text-field", "body", "-o", "b.parquet").status == 0
    assert command("convert", "b.parquet", "--to", "text").out == "Owls hunt."
    assert command("convert", "b.parquet", "--to", "parquet", terminal=True).status == 2
