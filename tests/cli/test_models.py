import shutil
from pathlib import Path

from model_packages import install  # noqa: F401

from arcspan.store.folder import ModelFolder


def test_the_list_holds_the_default_model(command, install):
    status, out, err = command("models")
    header, *rows = map(str.split, out.splitlines())
    assert (status, err, header) == (0, "", ["Name", "Family", "Size", "Description"])
    (row,) = (row for row in rows if row[0] == "en-fast")
    assert (row[1], row[3]) == ("pipeline", "MB")
    assert 0 < float(row[2]) <= 18


def test_the_card_of_a_bundled_model(command):
    status, out, _ = command("models", "en-fast")
    assert status == 0
    assert out.startswith("# ")
    assert "LAS" in out


def test_the_card_of_a_folder_stays_text(command):
    Path("mine").mkdir()
    shutil.copy(ModelFolder.open("en-fast").path / "model.json", "mine")
    Path("mine/README.md").write_bytes(b"# Mine\r\n\x1b[2J\r\n")
    assert command("models", "mine") == (0, "# Mine\n\\x1b[2J\n", "")


def test_an_unknown_model_is_answered_with_the_bundled_ones(command):
    status, out, err = command("models", "en-slow")
    assert (status, out) == (1, "")
    assert "en-slow is not a model" in err
    assert "en-fast" in err
