"""What all writers share: whole files or none, gzip, and the choice of a format."""

import gzip
import io
import os
import sys
from contextlib import redirect_stdout

import pytest
from formats.samples import CONLLU, RECORDS, TEXT, TREES

import arcspan
from arcspan import DataError, UsageError

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, modes and named pipes")


@pytest.fixture
def documents(saved):
    return list(arcspan.read(saved("in/a.conllu", CONLLU)))


def test_the_extension_chooses_the_format(documents, tmp_path):
    expected = {
        "a.CONLLU": CONLLU,
        "a.unknown": CONLLU,
        "a.txt": TEXT,
        "a.lines": "The café didn't open.\nOwls hunt (quietly)\n",
        "a.tokens": "The café did n't open .\nOwls hunt ( quietly )\n",
    }
    for name, text in expected.items():
        arcspan.write(documents, tmp_path / name)
        assert (tmp_path / name).read_bytes() == text.encode()


def test_documents_of_text_are_set_apart_by_a_blank_line(saved, written):
    assert (
        written(arcspan.read(saved("a.jsonl", RECORDS)), "text") == "The café shut.\n\nOwls hunt."
    )


def test_gzip_output_holds_no_name_or_time(documents, tmp_path):
    arcspan.write(documents, tmp_path / "a.conllu.gz")
    packed = (tmp_path / "a.conllu.gz").read_bytes()
    assert gzip.decompress(packed).decode() == CONLLU
    assert packed[3:8] == bytes(5)


@pytest.mark.parametrize("failure", [DataError("bad"), KeyboardInterrupt()])
def test_a_failure_leaves_the_old_file_and_nothing_else(failure, documents, saved):
    path = saved("out/a.conllu", "old")

    def failing():
        yield from documents
        assert path.read_text() == "old"
        raise failure

    with pytest.raises(type(failure)):
        arcspan.write(failing(), path)
    assert [(each, each.read_text()) for each in path.parent.iterdir()] == [(path, "old")]


def test_a_file_can_be_rewritten_while_it_is_read(saved):
    path = saved("a.conllu", CONLLU.replace("\n", "\r\n") * 300)
    arcspan.write(arcspan.read(path), path)
    assert path.read_bytes() == CONLLU.encode() * 300


@posix
def test_a_link_and_the_permissions_are_kept(documents, saved, tmp_path):
    target, link = saved("target", "old"), tmp_path / "link.conllu"
    target.chmod(0o600)
    link.symlink_to(target)
    arcspan.write(documents, link)
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (CONLLU.encode(), 0o600)


@posix
def test_a_named_pipe_is_written_to_and_not_replaced(documents, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        arcspan.write(documents, tmp_path / "pipe")
        assert reader.read() == CONLLU.encode()


def test_standard_output_may_take_only_text(documents):
    with redirect_stdout(io.StringIO()) as output:
        arcspan.write(documents, "-")
    assert output.getvalue() == CONLLU


@pytest.mark.parametrize("name", ["missing/a.conllu", "in", "new/"])
def test_a_place_that_cannot_be_written_is_named(name, documents, tmp_path):
    with pytest.raises(DataError, match=f"{name}: cannot be written"):
        arcspan.write(documents, f"{tmp_path}/{name}")


def test_what_a_format_cannot_hold_is_refused(documents, saved, written):
    with pytest.raises(DataError, match=r"a\.conllu, line 1: .*no constituency tree"):
        written(documents, "trees")
    for format in ("conllu", "trees", "tokens", "lines", "pretty"):
        with pytest.raises(DataError, match="until it is parsed"):
            written(arcspan.read(saved("a.txt", TEXT)), format)
    with pytest.raises(UsageError, match="choose from conllu"):
        written(documents, "xml")
    with pytest.raises(UsageError, match="takes documents or sentences, not str"):
        written(TREES, "trees")
