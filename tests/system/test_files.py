"""Folders that appear whole, locks, and compression."""

import pytest
from formats.samples import CONLLU

import arcspan
from arcspan.formats.folders import data_files
from arcspan.formats.writing import header
from arcspan.system.files import atomic_folder, locked
from arcspan.system.paths import COMPRESSIONS


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_folder_is_replaced_but_for_the_files_of_others(saved):
    for name in ("weights", "stale", "notes"):
        folder = saved(f"model/{name}", "old").parent
    with atomic_folder(folder, replaces={"weights", "stale"}) as fresh:
        (fresh / "weights").write_text("new")
    assert contents(folder) == {"weights": "new", "notes": "old"}
    with pytest.raises(KeyboardInterrupt), atomic_folder(folder):
        raise KeyboardInterrupt
    assert contents(folder) == {"weights": "new", "notes": "old"}
    assert list(folder.parent.iterdir()) == [folder]


def test_a_lock_is_held_once_and_leaves_no_file(tmp_path):
    refused = pytest.raises(arcspan.ArcspanError, match="another run is writing out")
    with locked(tmp_path / "lock", "out"), refused, locked(tmp_path / "lock", "out"):
        pass
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("method", COMPRESSIONS)
def test_compressed_files_repeat_join_and_report_damage(method, saved, tmp_path):
    documents = list(arcspan.read(saved("a.conllu", CONLLU)))
    for name in "ab":
        arcspan.write(documents, tmp_path / f"{name}.conllu.{method}")
    packed = (tmp_path / f"a.conllu.{method}").read_bytes()
    assert packed == (tmp_path / f"b.conllu.{method}").read_bytes() != CONLLU.encode()
    assert list(arcspan.read(saved("unmarked.conllu", packed * 2))) == documents * 2
    for damaged in (packed[:-9], CONLLU):
        with pytest.raises(arcspan.DataError, match="damaged or cut short"):
            list(arcspan.read(saved(f"c.conllu.{method}", damaged)))


def test_markdown_is_text_but_a_treebanks_readme_is_no_data(saved):
    names = [str(saved(f"in/{name}", "")) for name in ("README.md", "a.md", "b.csv", "c.html")]
    folder = names[0].removesuffix("README.md")
    assert data_files(folder) == names[:3]
    treebank = str(saved("in/d.conllu", ""))
    assert data_files(folder) == [names[2], treebank]
    assert data_files(folder, output=treebank) == [*names[:3], treebank]


def test_a_table_without_text_is_passed_over_only_beside_other_data(saved, tmp_path):
    index, posts = saved("index.json", '{"files": 2}'), saved("posts.csv", "text\nOwls hunt.")
    assert data_files(str(tmp_path), text_field="text") == [str(index), str(posts)]
    text = saved("z.txt", "Owls hunt.")
    assert data_files(str(tmp_path), text_field="text") == [str(posts), str(text)]


@pytest.mark.parametrize(
    ("data", "name", "content"),
    [
        ("a.jsonl", "README.md", "# My data"),
        ("a.csv", "LICENSE.txt", "Free."),
        ("a.conllu", "CHANGELOG.md", "# Changes"),
        ("a.conllu", "words.csv", header("csv")),
        ("a.txt", "labels.json", '["good", "bad"]'),
        ("a.txt", "splits.json", "[[1, 2], [3]]"),
        ("a.txt", "index.csv", "file;place\na;Zürich".encode("cp1252")),
    ],
)
def test_what_only_accompanies_the_data_is_passed_over(data, name, content, saved, caplog):
    path = saved(f"in/{data}", "text\nOwls hunt.")
    saved(f"in/{name}", content)
    assert data_files(str(path.parent), text_field="text") == [str(path)]
    assert name in caplog.text
