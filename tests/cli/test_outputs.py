"""What no command replaces without --overwrite, and the names that no command writes."""

import bz2
import gzip
import json
import lzma
import os
import sys
from pathlib import Path

import pytest
from formats.samples import CONLLU, RECORDS
from jobs.conftest import load_once, models_loaded_once  # noqa: F401
from jobs.texts import save, tree

import arcspan
from arcspan.cli import main
from arcspan.formats import protection
from arcspan.jobs.parsing import UnitParser

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")

ARPA = "\\data\\\nngram 1=4\n\n\\1-grams:\n-1\t<unk>\n-9\t<s>\n-1\t</s>\n-1\tOwls\n\n\\end\\\n"
FILES = {
    "texts/a.txt": "Owls hunt.",
    "texts/b.txt": "Cats nap.",
    "tb/dev.conllu": CONLLU,
    "tb/train.conllu": CONLLU,
    "gold.conllu": CONLLU,
    "posts.jsonl": RECORDS,
    "posts.csv": "text\nOwls hunt.\n",
    "untitled": "Owls hunt.",
    "c/a.txt": "Owls hunt.",
    "c/a.conllu": CONLLU,
    "m.arpa": ARPA,
    "v.vec": "2 2\nowl 1 0\ncat 0 1\n",
    "m/model.json": json.dumps({"format": 1, "family": "pipeline", "checksums": {"weights": ""}}),
    "m/weights": "weights",
}
WRITERS = [  # each is given a name by the test
    "parse texts/b.txt",
    "parse texts/b.txt --to lines",
    "convert gold.conllu",
    "search {upos:VERB} gold.conllu",
    "show gold.conllu --to svg",
    "lm score m.arpa texts/b.txt",
    "lm export m.arpa",
    "vectors export v.vec",
]


@pytest.fixture
def run(command, models_loaded_once):
    save(FILES)
    return lambda line: command(*line.split())


def files():
    return {name: content for name, content in tree(".").items() if not name.startswith(".cache")}


def assert_refused(run, line, cause):
    before = files()
    status, out, err = run(line)
    assert (status, out, files()) == (2, "", before), err
    assert cause in err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("parse texts -o texts/a.txt", "is an input"),
        ("convert tb -o tb/train.conllu", "is an input"),
        ("search {upos:VERB} tb -o tb/train.conllu", "is an input"),
        ("show tb --to svg -o tb/train.conllu", "is an input"),
        ("lm score m.arpa texts -o texts/a.txt", "is an input"),
        ("parse gold.conllu -o gold.conllu", "is an input"),
        ("parse gold.conllu -o tb/../gold.conllu", "is an input"),
        ("convert a.conllu --trees a.trees -o a.trees", "is an input"),
        ("show a.conllu --gold gold.conllu --to svg -o gold.conllu", "is an input"),
        ("lm export m.arpa -o m.arpa", "is an input"),
        ("vectors export v.vec -o v.vec", "is an input"),
        ("parse -o texts/a.txt texts/b.txt", "name missing before a pattern"),
        ("parse -o tb/dev.conllu tb/train.conllu", "name missing before a pattern"),
        ("convert -o tb/dev.conllu tb/train.conllu", "name missing before a pattern"),
        ("parse a.txt -o posts.jsonl", "holds raw text"),
        ("parse a.txt -o posts.csv", "holds raw text"),
        ("parse a.txt -o untitled", "holds raw text"),
        ("parse c/a.txt -o c/", "was not written by arcspan"),
        ("parse c/a.txt -o c/ --resume", "was not written by arcspan"),
        ("parse a.txt --to conllu -o m/model.json", "is part of a model"),
    ],
)
def test_a_loss_needs_overwrite(line, cause, run):
    assert_refused(run, line, cause)
    assert run(f"{line} --overwrite").status == 0


def test_a_models_manifest_is_no_output(run):
    assert_refused(run, "parse a.txt -m m -o m/model.json", "m/model.json")


@pytest.mark.parametrize("writer", WRITERS)
def test_every_command_spares_raw_text_models_and_protected_files(writer, run):
    assert_refused(run, f"{writer} -o texts/a.txt", "holds raw text")
    assert_refused(run, f"{writer} -o m/weights", "is part of a model")
    for _ in range(2):
        assert run(f"{writer} -o out.txt").status == 0
    Path("out.txt").chmod(0o444)
    assert_refused(run, f"{writer} -o out.txt", "is write-protected")
    assert run(f"{writer} -o out.txt --overwrite").status == 0
    assert Path("out.txt").stat().st_mode & 0o777 == 0o444


@pytest.mark.parametrize("writer", WRITERS)
def test_every_command_refuses_urls_and_compresses_by_the_name(writer, run):
    assert_refused(run, f"{writer} -o s3://bucket/out/x.txt", "is a URL")
    assert run(f"{writer} -o x.txt").status == 0
    for ending, unpack in [("gz", gzip), ("bz2", bz2), ("XZ", lzma)]:
        assert run(f"{writer} -o x.txt.{ending}").status == 0
        assert unpack.decompress(Path(f"x.txt.{ending}").read_bytes()) == Path("x.txt").read_bytes()


@pytest.mark.parametrize("writer", [each for each in WRITERS if "--to" not in each])
@pytest.mark.parametrize("name", ["x.xlsx", "x.html", "x.json", "x.md", "x.conllu.zip", "x.PDF.gz"])
def test_a_name_of_another_format_is_refused(writer, name, run):
    assert_refused(run, f"{writer} -o {name}", "end its name with")


def test_a_url_makes_no_folder(run):
    assert_refused(run, "parse texts -o s3://bucket/out/", "is a URL")
    assert not Path("s3:").exists()


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_known_under_any_name(link, run):
    link(Path("gold.conllu").absolute(), "tb/linked.conllu")
    assert_refused(run, "convert gold.conllu -o tb/linked.conllu", "is an input")
    assert_refused(run, "convert tb -o gold.conllu", "is an input")


@pytest.mark.parametrize("line", ["parse -o a.txt", "convert -o a.conllu", "parse -o a.conllu"])
def test_redirected_input_is_an_input(line, run, monkeypatch, capsys):
    before = files()
    with Path(line.split()[-1]).open() as file, pytest.raises(SystemExit, match="2"):
        monkeypatch.setattr("sys.stdin", file)
        main(line.split())
    assert ("is an input" in capsys.readouterr().err, files()) == (True, before)


@pytest.mark.parametrize(
    "line",
    [
        "parse texts -o texts/all.conllu",
        "parse texts -o texts/parsed/",
        "convert tb -o tb/all.conllu",
        "convert -o tb/all.conllu tb/dev.conllu tb/train.conllu",
        "convert gold.conllu -o gold.txt",
        "search {upos:VERB} tb -o tb/hits.txt",
        "search {upos:VERB} tb -o hits.csv",
    ],
)
def test_a_rerun_gives_the_same_files(line, run):
    assert run(line).status == 0
    before = files()
    assert (run(line).status, files()) == (0, before)


def test_an_own_output_is_an_input_of_other_runs_and_is_spared_once_edited(run):
    assert run("convert gold.conllu -o tb/test.conllu").status == 0
    assert_refused(run, "convert tb -o tb/test.conllu", "is an input")
    assert run("search {upos:VERB} tb -o hits.txt").status == 0
    assert run("search {upos:NOUN} gold.conllu -o hits.txt").status == 0
    Path("hits.txt").write_text("My notes.")
    assert_refused(run, "search {upos:NOUN} gold.conllu -o hits.txt", "holds raw text")


def test_an_overwritten_input_in_a_folder_is_read_first(run):
    assert run("convert tb -o tb/train.conllu --overwrite").status == 0
    assert Path("tb/train.conllu").read_text("utf-8") == CONLLU * 2


def test_the_notes_on_outputs_are_bounded(run, monkeypatch):
    monkeypatch.setattr(protection, "MOST_NOTES", 4)
    for number in range(12):
        arcspan.write(arcspan.read("a.conllu"), f"{number}.txt")
    assert 0 < len(list(Path(".cache/arcspan/outputs").iterdir())) <= 4


def test_a_folder_remembers_the_files_of_all_its_runs(run):
    for line in ("texts/a.txt", "texts/b.txt --offsets", "texts/a.txt --confidence", "texts"):
        assert run(f"parse {line} -o out/").status == 0
    parse = Path("out/a.conllu").read_text()
    Path("out/a.conllu").write_text(parse.replace("PUNCT", "SYM"))
    assert_refused(run, "parse texts -o out/", "has been edited")
    Path("out/a.conllu").write_text(parse)
    Path("out/b.conllu").chmod(0o444)
    assert_refused(run, "parse texts -o out/", "is write-protected")


def test_a_file_that_appears_in_the_folder_during_the_run_stays(run, monkeypatch):
    encode = UnitParser.encode

    def intrude(*arguments):
        Path("out/a.conllu").write_text("mine")
        return encode(*arguments)

    monkeypatch.setattr(UnitParser, "encode", intrude)
    assert (run("parse texts -o out/").status, Path("out/a.conllu").read_text()) == (2, "mine")


def test_python_spares_the_same_files(run):
    nlp, gold = load_once("en-fast"), list(arcspan.read("gold.conllu"))
    Path("a.conllu").chmod(0o444)
    attempts = {
        "is an input": lambda **how: arcspan.write(nlp.pipe(gold), "gold.conllu", **how),
        "holds raw text": lambda **how: arcspan.write(gold, "texts/a.txt", **how),
        "is part of a model": lambda **how: arcspan.write(gold, "m/weights", **how),
        "is write-protected": lambda **how: arcspan.write(gold, "a.conllu", **how),
        "b.txt holds": lambda **how: arcspan.Vectors.read("v.vec").export("texts/b.txt", **how),
    }
    for cause, attempt in attempts.items():
        before = files()
        with pytest.raises(arcspan.UsageError, match=cause):
            attempt()
        assert files() == before
        attempt(overwrite=True)
    with pytest.raises(arcspan.UsageError, match="is a URL"):
        arcspan.write(gold, Path("s3://bucket/a.conllu"))


def test_python_does_not_turn_a_table_of_records_into_one_of_words(run):
    save({"posts.csv": "id,text\n1,\n"})
    with pytest.raises(arcspan.UsageError, match="is an input"):
        arcspan.write(list(arcspan.read("posts.csv")), "posts.csv")


def test_an_own_output_is_not_taken_for_the_start_of_a_pattern(run):
    for name in ("dev", "train"):
        assert run(f"convert -o tb/all.conllu tb/{name}.conllu").status == 0


@pytest.mark.parametrize(
    ("line", "name", "status", "copies"),
    [
        ("convert gold.conllu", "gold.conllu", 2, 1),
        ("convert tb", "tb/train.conllu", 2, 1),
        ("convert tb", "tb/whole.conllu", 0, 2),
        ("search {} tb --to conllu", "tb/whole.conllu", 0, 2),
    ],
)
def test_redirected_output_is_never_read(line, name, status, copies, run, monkeypatch):
    with Path(name).open("a") as file, pytest.raises(SystemExit, match=str(status)):
        monkeypatch.setattr("sys.stdout", file)
        main(line.split())
    assert Path(name).read_text("utf-8") == CONLLU * copies


def test_an_output_named_json_gets_the_remedy(run):
    assert_refused(run, "parse a.txt -o x.json", "JSON Lines, an object on each line; end its name")
