"""Many inputs: their outputs' names, and what happens to bad ones."""

import gzip
import io
import json
import os
import re
from pathlib import Path

import conllu
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from formats.samples import conllu as rows
from howto import run_page
from jobs.conftest import load_once
from jobs.texts import CORPUS, json_lines, prose, records, save, tree

import arcspan
from arcspan.formats import encoding as decoding
from arcspan.formats import reading
from arcspan.jobs import report
from arcspan.jobs.sources import Reader, Source
from arcspan.jobs.units import cut_units

LATE_FAULT = prose(40).encode() + b"caf\xe9"


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a fault at the end of a file is met after its start has been written."""
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 64)
    monkeypatch.setattr(reading, "_BEGINNING_CHARACTERS", 64)


def test_each_output_is_named_after_its_input_and_equals_its_parse_in_python(parse):
    save(CORPUS, "in")
    status, out, err = parse("in -o out --offsets")
    made = tree("out")
    assert made.pop(".arcspan-run")
    names = ["a", "b/long", "b/short", "c", "d", "empty"]
    assert list(made) == [f"{name}.conllu" + ".gz" * (name == "b/long") for name in names]
    nlp, words = load_once("en-fast"), 0
    for source, (name, content) in zip(CORPUS, made.items(), strict=True):
        documents = list(nlp.pipe(arcspan.read(f"in/{source}")))
        words += sum(len(sentence) for each in documents for sentence in each.sentences)
        arcspan.write(documents, "expected", "conllu", offsets=True)
        content = gzip.decompress(content) if name.endswith(".gz") else content
        assert content == Path("expected").read_bytes()
    assert (status, out, err.splitlines()[-1]) == (0, "", f"Parsed {words} words in 6 files.")


@pytest.mark.parametrize("format", ["conllu", "jsonl", "trees", "pretty", "tokens"])
@pytest.mark.parametrize("name", ["x.txt", "x.lines"])
def test_units_leave_no_seam_in_a_long_file(name, format, parse):
    save({name: prose(40, 3, (" ", "\n", "\n", "\n\n", "\n \n\n")) + " " * 400 + prose(5)})
    arcspan.write(load_once("en-fast").pipe(arcspan.read(name)), "expected", format)
    assert parse(f"{name} --to {format}").out == Path("expected").read_text("utf-8")


def test_alternatives_are_numbered_across_units_and_saved_in_parquet(parse, command):
    save({"x.txt": prose(16)})
    arcspan.write(load_once("en-fast").pipe(arcspan.read("x.txt"), best=3), "expected.conllu")
    assert parse("x.txt --best 3 -o x.parquet").status == 0
    assert command("convert", "x.parquet").out == Path("expected.conllu").read_text("utf-8")
    first = pq.read_table("x.parquet")["sentences"][0].as_py()[:3]
    assert [each["rank"] for each in first] == [1, 2, 3]
    assert first[0]["score"] >= first[1]["score"] >= first[2]["score"]
    assert parse("expected.conllu").out == parse("x.txt").out  # no part ends among the repeats


@pytest.mark.parametrize("name", ["x.txt", "x.lines", "x.tokens", "x.jsonl", "x.conllu"])
@pytest.mark.usefixtures("command")
def test_many_parses_of_each_sentence_make_parts_and_units_smaller(name):
    text = "Owls hunt\n" * 100
    others = {"x.jsonl": json_lines([{"text": text}]), "x.conllu": rows("1 Owls\n2 hunt") * 100}
    save({name: others.get(name, text)})
    units = list(cut_units([Source(name, "x")], [0], Reader(best=25)))
    parts = [document for (piece,) in units for document in piece.documents]
    assert max(len(part.text) for part in parts) <= 150 / 5 + 11
    assert len(units) >= len(text) / (450 / 5)
    assert "".join(part.text for part in parts).split() == text.split()


@pytest.mark.usefixtures("command")
def test_large_fields_make_units_smaller():
    save({"x.jsonl": json_lines([{"text": "Owls.", "image": {"data": ["a" * 50_000]}}] * 3)})
    assert len(list(cut_units([Source("x.jsonl", "x")], [0], Reader()))) == 3


def test_shards_keep_their_columns_types_whatever_their_values(parse):
    schema = pa.schema({"text": pa.string(), "stars": pa.int8(), "tags": pa.list_(pa.string())})
    Path("in").mkdir()
    for name, stars, tags in [("a", None, []), ("b", 5, ["x"])]:
        table = pa.table([["Owls hunt."], [stars], [tags]], schema=schema)
        pq.write_table(table, f"in/{name}.parquet")
    assert parse("in -o out/ --to parquet").status == 0
    assert pq.read_table("out", columns=schema.names) == pq.read_table("in")


def test_a_missing_extra_is_named_before_any_work(parse, monkeypatch):
    save({"a.txt": prose(20), "z.parquet": ""}, "in")
    monkeypatch.setattr("arcspan.system.extras.find_spec", lambda name: None)
    status, _, err = parse("in -o out/")
    assert (status, Path("out").exists()) == (1, False)
    assert re.fullmatch(r"Error: Parquet needs pyarrow: run .*pip install .*\[parquet].*\n", err)


def test_folders_that_are_not_read_are_named(parse, monkeypatch):
    def scandir(path, listing=os.scandir):
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied", path)
        return listing(path)

    save({"in/locked/x.txt": "Fog.", "in/y.txt": "Rain.", "other/z.txt": "Snow."})
    Path("in/link").symlink_to("../other")
    with monkeypatch.context() as patched:
        patched.setattr(os, "scandir", scandir)
        status, _, err = parse("in -o out/")
    assert (status, list(tree("out"))) == (1, [".arcspan-run", "y.conllu"])
    assert re.search(r"in.link: passed over.*\nSkipped in.locked: cannot be read", err)


def test_contradictory_kept_arcs_make_a_bad_file(parse):
    good, bad = "1 Owls _ X _ _ 0\n2 hunt", "1 Owls _ _ _ _ 2\n2 hunt _ _ _ _ 1"
    save({"bad.conllu": rows(bad), "good.conllu": rows(good)}, "in")
    status, _, err = parse("in -o out --keep UPOS,head")
    assert (status, list(tree("out"))) == (1, [".arcspan-run", "good.conllu"])
    assert re.search(r"Skipped in.bad.conllu, line \d: .*cycle", err)
    (words,) = conllu.parse(Path("out/good.conllu").read_text("utf-8"))
    assert (words[0]["upos"], [word["head"] for word in words]) == ("X", [0, 1])


@pytest.mark.parametrize("best", [1, 2])
def test_conllu_carries_the_other_fields_as_comments(best, parse):
    record = {"id": "r", "text": prose(9), "title": "Two\nlines", "tags": ["é", 1]}
    save({"x.jsonl": json_lines([record])})
    out = parse(f"x.jsonl --best {best}").out
    head = ["# newdoc id = r", "# meta::title = Two lines", '# meta::tags = ["é", 1]', "# newpar"]
    assert (out.splitlines()[:4], out.count("meta::")) == (head, 2)


def test_records_of_several_files_keep_their_ids_and_get_distinct_sentence_ids(parse):
    lines = json_lines([{"id": "r", "body": "Owls hunt.", "text": 1}, {"body": "Bats fly."}])
    save({"x.jsonl": lines, "y.jsonl": lines})
    saved = parse("x.jsonl y.jsonl --text-field body --to jsonl").out.splitlines()
    found = [(x["id"], x["record"], x["sentences"][0]["id"]) for x in map(json.loads, saved)]
    assert found == [
        ("r", {"text": 1}, "x-r-1"),
        ("x-2", {}, "x-2-1"),
        ("r", {"text": 1}, "y-r-1"),
        ("y-2", {}, "y-2-1"),
    ]


@pytest.mark.parametrize(
    "names",
    [
        ("x.txt", "x.jsonl"),
        ("x.txt", "x.txt.gz"),
        ("x.txt", "X.lines"),
        ("caf\xe9.txt", "cafe\u0301.lines"),
        ("x.txt", "x.conllu/y.txt"),
    ],
)
def test_names_that_would_collide_are_refused_before_any_work(names, parse):
    save(dict.fromkeys(("0.txt", *names), "Owls hunt."), "in")
    status, _, err = parse("in -o out/")
    assert status == 2
    assert "would collide" in err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("in -o in", "is both an input and the output"),
        ("in/d.conllu -o in", "is an input, and would be lost"),
        ("in -o a.txt/", "there is a file of that name"),
        ("in --resume", "--resume needs -o"),
        ("in -o out/ --trace", "--trace does not go with"),
        ("in --to text", "would only give back the input"),
        ("in --keep colour", "not a column"),
    ],
)
def test_bad_usage_touches_nothing(line, message, parse):
    save(CORPUS, "in")
    before = tree(".")
    status, _, err = parse(line)
    assert (status, tree(".")) == (2, before)
    assert message in err


def test_an_output_folder_inside_the_input_is_not_read(parse):
    save({"x.txt": "Owls hunt."}, "in")
    for _ in range(2):
        assert parse("in -o in/parsed/").status == 0
        assert list(tree("in")) == ["parsed/.arcspan-run", "parsed/x.conllu", "x.txt"]


@pytest.mark.parametrize("output", ["out/", "out/all.conllu", "out/all.parquet"])
def test_bad_files_and_records_are_named_and_leave_no_trace(output, parse, small_blocks):
    good = json_lines(records(2)).encode().splitlines(True)
    save({"a.txt": prose(2), "m.jsonl": b"".join(good), "z.txt": prose(1)}, "in")
    Path("out").mkdir()
    assert parse(f"in -o {output}").status == 0
    expected = {name: each for name, each in tree("out").items() if name[0] != "."}
    for name in expected:
        Path("out", name).unlink()
    faulty = good[0] + b'{"text": \n{"text": null}\n{"text": "caf\xe9"}\n' + good[1]
    save({"b.txt": LATE_FAULT, "c.txt": b"\xff", "m.jsonl": faulty, "zz.txt": LATE_FAULT}, "in")
    save({"e.conllu": rows("1 Owls\n2 hunt").replace("hunt", " ")}, "in")  # the parser refuses it
    Path("in/f.txt.gz").write_bytes(gzip.compress(prose(9).encode())[:-9])
    status, _, err = parse(f"in -o {output}")
    assert status == 1
    places = re.findall(r"^Skipped in.([\w.]+)", err, re.M)
    assert places == ["b.txt", "c.txt", "e.conllu", "f.txt.gz", *["m.jsonl"] * 3, "zz.txt"]
    assert "m.jsonl, line 4: byte 0xE9 is not valid UTF-8" in err
    assert err.endswith("in 3 files; skipped 5 bad files and 3 bad records.\n")
    made = {name: each for name, each in tree("out").items() if name != ".arcspan-run"}
    assert list(made) == list(expected)
    for name in made:
        Path(f"old-{name}").write_bytes(expected[name])
        assert list(arcspan.read(f"out/{name}")) == list(arcspan.read(f"old-{name}"))


def test_a_fault_in_the_only_file_is_an_error_and_keeps_the_old_output(parse, small_blocks):
    save({"in.txt": LATE_FAULT, "out/x.conllu": "old"})
    status, _, err = parse("in.txt -o out/x.conllu")
    assert (status, err.count("\n"), tree("out")) == (1, 1, {"x.conllu": b"old"})
    assert err.startswith("Error: in.txt, line ")


@pytest.mark.parametrize("output", ["in/x.jsonl", "in/ --to jsonl"])
def test_an_input_is_not_replaced_by_a_parse_that_lacks_some_of_it(output, parse):
    text = json_lines(records(2)) + "{oops\n"
    save({"in/x.jsonl": text})
    status, _, err = parse(f"in/x.jsonl -o {output} --overwrite")
    assert (status, tree("in")) == (1, {"x.jsonl": text.encode()})
    assert "is left as it was" in err


def test_a_wrong_text_field_gives_a_bounded_report_and_no_output(parse):
    save({"x.jsonl": json_lines([{"body": "Owls hunt."}] * 150)})
    status, _, err = parse("x.jsonl -o x.conllu")
    assert (status, Path("x.conllu").exists()) == (1, False)
    assert err.count("its fields are: 'body'; --text-field") == report.MOST_SHOWN
    assert "skipped 150 bad records" in err


def test_a_terminal_gets_a_bar_with_the_rate_and_the_time_left(parse, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    save(CORPUS, "in")
    monkeypatch.setenv("TERM", "xterm")
    with monkeypatch.context() as patched:
        patched.setattr("sys.stderr", terminal := Terminal())
        assert parse("in -o out/").status == 0
    assert re.search(r"100%.*\d:\d\d:\d\d.* left, [\d,]+ words/s", terminal.getvalue())


def test_a_log_gets_a_line_now_and_then(parse, monkeypatch):
    save(CORPUS, "in")
    monkeypatch.setattr(report, "LOG_SECONDS", 0)
    assert re.search(r"Parsing: \d+%, 0:00:\d\d left, [\d,]+ words/s", parse("in -o out/").err)


def test_the_commands_of_the_how_to(tmp_path):
    save(CORPUS, tmp_path / "texts")
    save({"reviews.jsonl.gz": json_lines(records(4, "body"))}, tmp_path)
    *_, printed = run_page("guide/many-files.md", tmp_path).values()
    assert (tmp_path / "parsed/b/short.conllu").stat().st_size
    ids = [each.metadata.get("newdoc id") for each in conllu.parse(printed)]
    assert list(filter(None, ids)) == ["r0", "r1", "r2", "r3"]
