"""`read` and `write` with files that the caller has opened."""

import gzip
import io
import sys
import tempfile
import zipfile

import pytest
from formats.samples import CONLLU, TREES

import arcspan
from arcspan import DataError, UsageError


@pytest.fixture
def documents(saved):
    return list(arcspan.read(saved("in/a.conllu", CONLLU)))


@pytest.mark.parametrize("mode", ["t", "b"])
@pytest.mark.parametrize(("opener", "name"), [(open, "a.conllu"), (gzip.open, "a.conllu.gz")])
def test_a_file_is_written_and_read_and_left_open(documents, tmp_path, opener, name, mode):
    options = {"encoding": "utf-8"} if mode == "t" else {}
    with opener(tmp_path / name, f"w{mode}", **options) as file:
        arcspan.write(documents, file)
        assert not file.closed
    assert list(arcspan.read(tmp_path / name)) == documents
    with opener(tmp_path / name, f"r{mode}", **options) as file:
        assert list(arcspan.read(file)) == documents and not file.closed


def test_the_name_gives_the_format_and_the_id(documents, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("b.trees", TREES)
        archive.writestr("c.txt.gz", gzip.compress(b"Owls\r\nhunt."))
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert len(next(arcspan.read(archive.open("b.trees"))).sentences) == 2
        assert [(x.id, x.text) for x in arcspan.read(archive.open("c.txt.gz"))] == [
            ("c", "Owls\nhunt.")
        ]
    with tempfile.NamedTemporaryFile("w+", suffix=".lines", encoding="utf-8") as file:
        arcspan.write(documents, file)
        file.seek(0)
        assert file.read() == "The café didn't open.\nOwls hunt (quietly)\n"


def test_without_a_name_it_is_as_for_the_standard_streams(documents, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("\ufeffBZh is\r\ntext."))
    assert [(x.id, x.text) for x in arcspan.read(sys.stdin)] == [(None, "BZh is\ntext.")]
    arcspan.write(documents, sys.stdout, "conllu")
    arcspan.write(documents, binary := io.BytesIO())
    assert capsys.readouterr().out == binary.getvalue().decode() == CONLLU
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda _: True})()
    arcspan.write(documents, terminal)
    assert "nsubj" in terminal.getvalue() and "sent_id" not in terminal.getvalue()
    assert next(arcspan.read(io.BytesIO(b"caf\xe9"), encoding="cp1252")).text == "café"


@pytest.mark.parametrize("text", [True, False])
def test_reading_is_lazy_and_starts_at_the_position(documents, text):
    content = "a title\n" + CONLLU * 2000
    file = io.StringIO(content) if text else io.BytesIO(content.encode())
    file.readline()
    assert next(arcspan.read(file, "conllu")) == documents[0]
    assert file.tell() < len(content) / 2


def test_parquet_needs_bytes(documents):
    file = io.BytesIO(b"head")
    file.seek(4)
    arcspan.write(documents, file, "parquet")
    file.seek(4)
    assert list(arcspan.read(file, "parquet")) == documents and not file.closed
    with pytest.raises(UsageError, match=r'<StringIO> takes text.*"wb"'):
        arcspan.write(documents, io.StringIO(), "parquet")
    with pytest.raises(UsageError, match=r'<StringIO> gives text.*"rb"'):
        arcspan.read(io.StringIO(), "parquet")


@pytest.mark.parametrize("mode", ["t", "b"])
def test_a_wrong_mode_or_a_closed_file_is_named(documents, saved, mode):
    path = saved("a.conllu", CONLLU)
    with path.open(f"r{mode}") as file:
        late = arcspan.read(file)
        with pytest.raises(UsageError, match=r"a\.conllu is not open for writing"):
            arcspan.write(documents, file)
    with pytest.raises(DataError, match=r"a\.conllu: cannot be read: it is closed"):
        next(late)
    with path.open(f"a{mode}") as file, pytest.raises(UsageError, match="not open for reading"):
        arcspan.read(file)
    for call in (arcspan.read, lambda file: arcspan.write(documents, file)):
        with pytest.raises(UsageError, match=r"a\.conllu is closed"):
            call(file)
        with pytest.raises(UsageError, match="a path or an open file is needed, not int"):
            call(3)


def test_other_faults_name_the_object(documents, saved, tmp_path):
    with pytest.raises(DataError, match="<StringIO>, line 1"):
        list(arcspan.read(io.StringIO("1\tOwls\n"), "conllu"))
    path = saved("a.conllu", CONLLU)
    with path.open(encoding="ascii") as file, pytest.raises(DataError, match="right encoding"):
        list(arcspan.read(file))
    with path.open("a", encoding="ascii") as file, pytest.raises(DataError, match="be written"):
        arcspan.write(documents, file)
    with path.open() as file, pytest.raises(UsageError, match="needs bytes"):
        arcspan.read(file, encoding="cp1252")
    with (tmp_path / "a.gz").open("wb") as file, pytest.raises(UsageError, match="plain file"):
        arcspan.write(documents, file)
