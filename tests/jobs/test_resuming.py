"""Stopped runs. A copy of the output's folder at some moment is what a kill then would leave."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from jobs.texts import CORPUS, prose, save, tree

from arcspan.jobs.chunks import Draft
from arcspan.jobs.journal import Journal, line_of, step_of
from arcspan.jobs.parsing import UnitParser
from arcspan.jobs.sources import Source

WITH_FAULTS = CORPUS | {"b/bad.txt": b"\xff", "c.jsonl": "[1]\n" + CORPUS["c.jsonl"]}


@pytest.fixture
def parsed(monkeypatch):
    """The texts of each unit that gets parsed."""
    units, parse = [], UnitParser.parse

    def note(unit_parser, unit):
        if texts := [document.text for portion in unit for document in portion.documents]:
            units.append(texts)
        return parse(unit_parser, unit)

    monkeypatch.setattr(UnitParser, "parse", note)
    return units


@pytest.fixture
def stopped(parse, monkeypatch):
    """Run a command whose disk is full at its third step."""

    def run(line, **options):
        add = Journal.add

        def fill(journal, step):
            if journal.steps == 2:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            add(journal, step)

        Path("out").mkdir(exist_ok=True)
        with monkeypatch.context() as patched:
            patched.setattr(Journal, "add", fill)
            status, _, err = parse(line, **options)
        assert status == 1
        assert "--resume goes on" in err
        assert err.endswith("cannot be written: No space left on device\n")

    return run


@pytest.mark.parametrize(
    "output", ["out/", "out/ --to parquet", "out/all.conllu.gz", "out/all.parquet"]
)
def test_resuming_from_any_moment_gives_the_same_bytes(output, parse, parsed, monkeypatch):
    save(WITH_FAULTS, "in")
    Path("out").mkdir()
    moments = []

    def watched(action):
        def run(*arguments):
            result = action(*arguments)
            if not moments or moments[-1][0] != tree("out"):
                moments.append((tree("out"), len(parsed)))
            return result

        return run

    with monkeypatch.context() as patched:
        for owner, name in [
            (Journal, "_write"),
            (Draft, "sync"),
            (Draft, "stage"),
            (Path, "replace"),
        ]:
            patched.setattr(owner, name, watched(getattr(owner, name)))
        first = parse(f"in -o {output}")
    expected, units = tree("out"), list(parsed)
    assert len(moments) > 2 * len(units) > 8
    for files, done in moments:
        shutil.rmtree("out")
        Path("out").mkdir()
        for name, content in files.items():
            assert name[-1] == "~" or name == ".arcspan-run" or content == expected[name]
            torn = name.endswith(("run", "run~"))
            Path("out", name).parent.mkdir(exist_ok=True)
            Path("out", name).write_bytes(content + b'{"done":[{"tar' * torn)
        parsed.clear()
        status, _, err = parse(f"in -o {output} --resume")
        assert (status, tree("out")) == (1, expected)
        assert err.splitlines()[-1] == first.err.splitlines()[-1]
        assert "bad.txt" in err
        assert parsed in (units[done:], units[max(done - 1, 0) :])


@pytest.mark.parametrize("output", ["out/", "out/x.conllu"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("-m en-greedy", "the model's checksum was"),
        ("--offsets", "--offsets was not given and is now given"),
        ("--to jsonl", "--to was conllu and is now jsonl"),
        ("--keep UPOS,lemma", "--keep was not given and is now lemma,upos"),
        ("--best 2", "--best was 1 and is now 2"),
        ("--enhanced", "--enhanced was not given and is now given"),
    ],
)
def test_a_changed_model_or_option_is_refused(output, change, message, parse, stopped):
    save({"x.txt": prose(20)})
    stopped(f"x.txt -o {output}")
    before = tree("out")
    status, _, err = parse(f"x.txt -o {output} --resume {change}")
    assert (status, tree("out")) == (2, before)
    assert message in err


def test_a_journal_keeps_the_keys_of_the_release():
    line = (
        b'{"done":[{"target":"a.conllu","digest":"d1","size":9,"tally":{"files":1,"words":3},'
        b'"checksum":7}],"mark":{"target":"b.conllu","digest":"d2","index":1,"position":[2,300,5],'
        b'"carry":[4," "],"size":80,"start":0,"before":{},"current":{"documents":2}}}\n'
    )
    assert line_of(step_of(line)) == line


def test_a_full_disk_can_be_resumed_from_unless_the_input_has_changed(parse, stopped):
    save({"x.txt": prose(20)})
    stopped("x.txt -o out/x.conllu")
    save({"x.txt": prose(20, 1)})
    status, _, err = parse("x.txt -o out/x.conllu --resume")
    assert (status, "the input has changed" in err) == (2, True)
    save({"x.txt": prose(20)})
    assert parse("x.txt -o out/x.conllu --resume --threads 1").status == 0
    assert tree("out") == {"x.conllu": parse("x.txt").out.encode()}


def test_an_interrupt_while_the_input_is_compared_keeps_the_work(parse, stopped, monkeypatch):
    def interrupt(source):
        raise KeyboardInterrupt

    save({"x.txt": prose(20)})
    stopped("x.txt -o out/x.conllu")
    before = tree("out")
    monkeypatch.setattr(Source, "digest", interrupt)
    assert (parse("x.txt -o out/x.conllu --resume").status, tree("out")) == (130, before)


def test_kept_columns_and_alternatives_are_resumed(parse, stopped):
    save({"x.conllu": parse("--best 2", stdin=prose(12)).out})
    line = "x.conllu --keep upos --best 6"
    stopped(f"{line} -o out/x.conllu")
    assert "Resuming at" in parse(f"{line} -o out/x.conllu --resume").err
    assert tree("out") == {"x.conllu": parse(line).out.encode()}
    assert tree("out")["x.conllu"].count(b"# rank = 1\n") == 12


@pytest.mark.parametrize(("name", "option"), [("x.conllu", "--enhanced"), ("x.iob2", "")])
def test_graphs_and_entities_are_resumed(name, option, parse, stopped):
    save({"x.txt": prose(20)})
    stopped(f"x.txt {option} -o out/{name}")
    assert "Resuming at" in parse(f"x.txt {option} -o out/{name} --resume").err
    expected = parse(f"x.txt {option} --to {name[2:]}").out
    assert tree("out") == {name: expected.encode()}
    assert ("\t0:root\t" if option else "\tO\t-\t-\n") in expected


def test_spaces_and_omitted_layers_are_resumed(parse, stopped, command):
    save({"x.txt": (text := prose(30, gaps=("  ", "\n\n", "\t\n")))})
    line = "x.txt --spaces --without constituency"
    stopped(f"{line} -o out/x.conllu")
    assert "--spaces was given" in parse("x.txt -o out/x.conllu --resume").err
    assert "Resuming at" in parse(f"{line} -o out/x.conllu --resume").err
    assert tree("out") == {"x.conllu": parse(line).out.encode()}
    assert command("convert", "out/x.conllu", "--to", "text").out == text


def test_a_writer_s_warning_is_not_repeated_for_each_unit(parse):
    assert parse("-m en-greedy --to iob2", stdin=prose(20)).err.count("no entity tags") == 1


def test_standard_input_is_resumed_if_it_gives_the_same(parse, stopped, parsed):
    stopped("-o out/x.conllu", stdin=prose(20))
    assert parse("-o out/x.conllu --resume", stdin=prose(20, 1)).status == 2
    parsed.clear()
    assert parse("-o out/x.conllu --resume", stdin=prose(20)).status == 0
    assert 0 < len("".join(text for unit in parsed for text in unit)) < len(prose(20))
    assert tree("out") == {"x.conllu": parse("", stdin=prose(20)).out.encode()}


def test_resuming_brings_a_folder_up_to_date(parse, parsed):
    save({"a.txt": "Owls hunt.", "b.txt": b"\xff", "c.txt": "Rain.", "d.txt": "Fog."}, "in")
    assert parse("in -o out/ --resume").status == 1
    save({"b.txt": "Mended.", "c.txt": "Changed.", "e.txt": "New."}, "in")
    Path("out/d.conllu").unlink()
    parsed.clear()
    summary = "Parsed 11 words in 5 files.\n"
    assert parse("in -o out/ --resume") == (0, "", f"Resuming at 30%.\n{summary}")
    assert parse("in -o out/ --resume") == (0, "", f"Nothing is left to parse.\n{summary}")
    assert parsed == [["New."], ["Mended.", "Changed.", "Fog."]]
    assert parse("in -o out/ --resume -m en-greedy").status == 2


def test_a_finished_file_is_not_parsed_again_unless_it_was_touched(parse, parsed):
    try:
        os.setxattr("a.txt", "user.probe", b"1")
    except (AttributeError, OSError):
        pytest.skip("needs extended attributes")
    for _ in range(2):
        assert parse("a.txt -o x.conllu --resume").status == 0
    assert len(parsed) == 1
    assert parse("a.txt -o x.conllu --resume --offsets").status == 2
    Path("x.conllu").write_text("edited")
    assert parse("a.txt -o x.conllu --resume").status == 0
    assert Path("x.conllu").read_text("utf-8") == parse("a.txt").out


@pytest.mark.parametrize("output", ["out/", "x.conllu"])
def test_two_runs_cannot_write_the_same_output(output, parse, monkeypatch):
    results, encode = [], UnitParser.encode

    def intrude(*arguments):
        results.append(parse(f"a.txt -o {output} --resume"))
        return encode(*arguments)

    monkeypatch.setattr(UnitParser, "encode", intrude)
    assert parse(f"a.txt -o {output}").status == 0
    assert results == [(1, "", f"Error: another run is writing {output}\n")]


def test_a_resumed_run_knows_the_ids_that_finished_files_took(parse, stopped):
    saved = parse("--to jsonl", stdin=prose(8)).out
    save({f"in/{number}.jsonl": saved for number in range(5)})
    stopped("in -o out/x.conllu")
    assert "Resuming at" in parse("in -o out/x.conllu --resume").err
    assert tree("out") == {"x.conllu": parse("in").out.encode()}
    assert b"# sent_id = 40\n" in tree("out")["x.conllu"]
