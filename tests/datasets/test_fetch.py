"""`arcspan data` against a local server that is laid out as GitHub is."""

import gzip
import io
import socket
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import toy
from cli.conftest import command  # noqa: F401
from howto import run_page

from arcspan.cli import main
from arcspan.datasets import ud
from arcspan.datasets.paths import PARTS, choose_part, fetched_folder, locate, pieces
from arcspan.document import UsageError
from arcspan.store.folder import ModelFolder

README = """# Summary
License: not this one
=== Machine-readable metadata (DO NOT REMOVE!) ====
License: CC BY-SA 4.0
Includes text: yes
"""
PIECES = toy.treebank(60, 0, trees=False), toy.treebank(40, 1, trees=False)
FILES = {
    "pt_bosque-ud-train-b-1.conllu": PIECES[1],
    "pt_bosque-ud-train-a.conllu": PIECES[0],
    "pt_bosque-ud-dev.conllu": toy.treebank(10, 2, trees=False),
    "pt_bosque-ud-test.conllu": toy.treebank(10, 3, trees=False),
    "not-to-release/pt_bosque-ud-test.conllu": "a draft",
    "../../pt_bosque-ud-test.conllu": "outside",
    "LICENSE.txt": "Share \x1b[31malike.\n",
    "README.md": README,
}
BOSQUE = "/ud_portuguese-bosque/archive/"


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as members:
        for name, text in files.items():
            member = tarfile.TarInfo(f"UD_Portuguese-Bosque-master/{name}")
            member.size = len(text.encode())
            members.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


@pytest.fixture(autouse=True)
def served(monkeypatch):
    """By path: the bytes that the server sends, the length that it announces, and any headers."""
    whole = archive(FILES)
    pages = {BOSQUE + "master.tar.gz": (whole, len(whole))}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path.lower() not in pages:
                return self.send_error(404)
            body, length, *headers = pages[self.path.lower()]
            if "Location" in dict(headers):
                self.send_response(302)
            elif "gzip" in self.headers.get("Accept-Encoding", "") and not headers:
                self.send_response(200)  # as a server that compresses all that it sends
                self.send_header("Content-Encoding", "gzip")
                body, length = gzip.compress(body), None
            else:
                self.send_response(200)
            for header in headers:
                self.send_header(*header)
            if length:
                self.send_header("Content-Length", str(length))
            self.end_headers()
            return self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("ARCSPAN_UD_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("ARCSPAN_DATA", raising=False)
        yield pages
        server.shutdown()


def stored(part):
    return gzip.decompress(
        (fetched_folder() / f"ud/pt_bosque/{part}.conllu.gz").read_bytes()
    ).decode()


@pytest.mark.parametrize("name", ["ud/pt_bosque", "PT_Bosque", "UD_Portuguese-Bosque"])
def test_a_treebank_is_stored_with_its_licence(command, served, name):
    status, out, _ = command("data", "fetch", name)
    assert status == 0
    assert "Licence: CC BY-SA 4.0" in out and "alike." in out and "\x1b" not in out
    assert stored("train") == "".join(PIECES)
    assert stored("test") == FILES["pt_bosque-ud-test.conllu"]
    assert [path.name for path in (fetched_folder() / "ud").iterdir()] == ["pt_bosque"]
    served.clear()
    assert command("data", "fetch", name)[:2] == (0, out)
    assert command("data", "list").out == "ud/pt_bosque  train, dev, test  CC BY-SA 4.0\n"


def test_another_release_replaces_the_copy_only_when_asked(command, served):
    served[BOSQUE + "r2.14.tar.gz"] = archive({"pt_bosque-ud-test.conllu": PIECES[1]}), None
    command("data", "fetch", "ud/pt_bosque")
    assert command("data", "fetch", "ud/pt_bosque", "--release", "2.14").status == 2
    status, out, _ = command("data", "fetch", "ud/pt_bosque", "--release", "2.14", "--overwrite")
    assert status == 0 and "none is stated" in out and stored("test") == PIECES[1]
    refused = command("train", "--train", "ud/pt_bosque", "-o", "model")
    assert refused.status == 2 and "has no train part, only test" in refused.err


WHOLE = archive(FILES)


def test_an_archive_that_is_labelled_as_gzip_encoding_is_found_behind_a_redirect(command, served):
    served[BOSQUE + "master.tar.gz"] = b"", None, ("Location", "/moved.tar.gz")
    served["/moved.tar.gz"] = WHOLE, len(WHOLE), ("Content-Encoding", "gzip")
    assert command("data", "fetch", "ud/pt_bosque").status == 0
    assert stored("train") == "".join(PIECES)


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (None, "no such treebank"),
        ((WHOLE[:500], len(WHOLE)), "closed early"),
        ((WHOLE[:-6], None), "cannot use the archive"),
        ((WHOLE[:-8] + bytes(8), None), "CRC"),
        ((b"<html>Sign in</html>", None), "Not a gzipped file"),
        ((archive({"README.md": README}), None), "no CoNLL-U file"),
    ],
    ids=["missing", "cut", "cut unannounced", "damaged", "a page", "empty"],
)
def test_a_failed_download_leaves_what_was_there(command, served, page, cause):
    command("data", "fetch", "ud/pt_bosque")
    served.clear()
    served.update({BOSQUE + "master.tar.gz": page} if page else {})
    status, _, err = command("data", "fetch", "ud/pt_bosque", "--overwrite")
    assert status == 1 and cause in err
    assert stored("train") == "".join(PIECES)
    assert [path.name for path in (fetched_folder() / "ud").iterdir()] == ["pt_bosque"]


def test_a_download_that_is_too_large_is_stopped(command, monkeypatch):
    monkeypatch.setattr("arcspan.datasets.ud.MAX_BYTES", 100)
    status, _, err = command("data", "fetch", "ud/pt_bosque")
    assert status == 1 and "it is larger than" in err


def test_a_server_that_is_not_listening_gets_a_short_message(command, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ARCSPAN_UD_MIRROR", f"http://127.0.0.1:{unused.getsockname()[1]}")
        status, _, err = command("data", "fetch", "ud/pt_bosque")
    assert status == 1 and "refused" in err and "retries" not in err


@pytest.mark.parametrize("name", ["portuguese", "ud/../x_y", "ud/qqq_test"])
def test_a_bad_name_is_refused(command, name):
    assert command("data", "fetch", name).status == 2


def test_a_new_language_is_fetched_by_its_repository():
    treebank = ud.Treebank.named("UD_Newly_Added-TB")
    assert treebank.name == "ud/newly_added_tb"
    assert treebank.url("2.20", ud.REPOSITORIES).endswith("/UD_Newly_Added-TB/archive/r2.20.tar.gz")


def test_a_repository_is_spelt_as_it_usually_is():
    names = [ud.Treebank.named(name).repository for name in ("ud/zh_gsd", "ud/pt_bosque")]
    assert names == ["UD_Chinese-GSD", "UD_Portuguese-Bosque"]


def test_a_clone_of_a_repository_stands_for_its_parts(tmp_path):
    for name in FILES:
        if "/" not in name:
            (tmp_path / name).touch()
    assert choose_part(str(tmp_path), "dev") == str(tmp_path / "pt_bosque-ud-dev.conllu")
    found = pieces(choose_part(str(tmp_path), "train"))
    assert found == [str(tmp_path / f"pt_bosque-ud-train-{x}.conllu") for x in ("a", "b-1")]
    (tmp_path / "pt_bosque-ud-train.conllu").touch()
    assert choose_part(str(tmp_path), "train") == str(tmp_path / "pt_bosque-ud-train.conllu")
    (tmp_path / "pt_gsd-ud-train.conllu").touch()
    with pytest.raises(UsageError, match=r"several train parts.*pt_gsd-ud-train"):
        choose_part(str(tmp_path), "train")


@pytest.mark.parametrize("name", ["UD_Czech [1]", "ud/cs_pdt"])
def test_a_part_in_several_files_is_one_treebank(command, tmp_path, monkeypatch, name):
    monkeypatch.setenv("ARCSPAN_DATA", str(tmp_path / "corpora"))
    (clone := tmp_path / ("corpora" if name.startswith("ud/") else "") / name).mkdir(parents=True)
    for part in PARTS:
        for suffix, count in (("a-1", 7), ("b", 4)):
            toy.save(clone / f"cs_pdt-ud-{part}-{suffix}.conllu", count, count)
    status, _, err = command("train", "pcfg", "--train", name, "-o", "model")
    assert status == 0, err
    files = ModelFolder.open("model").manifest.data
    assert [(file.role, file.sentences) for file in files] == [("train", 11), ("dev", 11)]
    Path("joined.conllu").write_text(toy.treebank(7, 7) + toy.treebank(4, 4))
    assert command("evaluate", "model", name) == command("evaluate", "model", "joined.conllu")
    second = clone / "cs_pdt-ud-train-b.conllu"
    second.write_text(second.read_text().replace("\t0\troot", "\t1\tdep"))
    assert "train-b.conllu, line" in command("train", "pcfg", "--train", name, "-o", "other").err


def test_the_newest_languages_have_their_codes():
    names = ("ud/gor_bungololombi", "ud/kbc_unicamp", "ud/ruc_rdt")
    assert [ud.Treebank.named(name).repository.lower() for name in names] == [
        "ud_gorontalo-bungololombi",
        "ud_kadiweu-unicamp",
        "ud_ruuli-rdt",
    ]


@pytest.mark.parametrize(("terminal", "answer"), [(False, "y"), (True, "n"), (True, "y")])
def test_training_offers_to_fetch_on_a_terminal(capsys, tmp_path, monkeypatch, terminal, answer):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{answer}\n"))
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: terminal)
    small = [f"--set={key}={value}" for key, value in toy.SMALL.items()]
    line = ["train", "--train", "ud/pt_bosque", *small, "--set=training.updates=1"]
    with pytest.raises(SystemExit) as stopped:
        main([*line, "-o", f"{tmp_path}/model"])
    err, agreed = capsys.readouterr().err, terminal and answer == "y"
    assert ("Fetch it from http://127.0.0.1" in err) == terminal
    assert ("run arcspan data fetch ud/pt_bosque" in err) != agreed
    assert (stopped.value.code == 0) == (fetched_folder() / "ud/pt_bosque").exists() == agreed


def test_recipes_find_data_in_the_named_folder_and_then_in_the_cache(
    command, tmp_path, monkeypatch
):
    path = "$ARCSPAN_DATA/ud/pt_bosque/dev.conllu.gz"
    with pytest.raises(UsageError, match="run arcspan data fetch ud/pt_bosque"):
        locate(path)
    command("data", "fetch", "ud/pt_bosque")
    assert locate("ud/PT_Bosque") == str(fetched_folder() / "ud/pt_bosque")
    monkeypatch.setenv("ARCSPAN_DATA", str(tmp_path / "own"))
    assert locate(path) == str(fetched_folder() / "ud/pt_bosque/dev.conllu.gz")
    (own := tmp_path / "own/ud/pt_bosque/dev.conllu.gz").parent.mkdir(parents=True)
    own.touch()
    assert locate(path) == str(own)


def test_the_commands_of_the_page(tmp_path):
    small = [part for item in toy.SMALL.items() for part in ("--set", "=".join(map(str, item)))]
    printed = run_page("guide/languages.md", tmp_path, lambda given: small * (given[0] == "train"))
    (scores,) = (out for line, out in printed.items() if " evaluate " in line)
    assert float(scores.partition("\nLAS")[2].split()[0]) > 80
    assert "pt_bosque/dev.conllu.gz" in (tmp_path / "pt/README.md").read_text()
