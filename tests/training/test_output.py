"""`train -o`: what is refused before training, and that no file is lost."""

import json
import os
import tempfile
from xml.etree import ElementTree

import pytest

import arcspan
from arcspan.training import loop, run

BRIEF = {"training.updates": 1}


@pytest.fixture
def count(tmp_path):
    """Trains the quickest family."""
    (tmp_path / "lines.txt").write_text("the cat sat on the mat\n" * 5)

    def train(output=tmp_path / "model", **options):
        return arcspan.train("ngram", train=tmp_path / "lines.txt", output=output, **options)

    return train


@pytest.fixture
def meanwhile(monkeypatch):
    """Has a function called once, in the middle of the next run."""

    def plan(action):
        def read(*arguments):
            monkeypatch.setattr(run, "_read", usual)
            action()
            return usual(*arguments)

        usual = run._read
        monkeypatch.setattr(run, "_read", read)

    return plan


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_a_model_is_replaced_only_when_asked(train, count, tmp_path):
    first = train(settings=BRIEF).folder
    assert ElementTree.parse(first.path / "learning-curves.svg").getroot().tag.endswith("svg")
    put(tmp_path / "model" / "notes.txt")
    with pytest.raises(arcspan.UsageError, match=r"already holds a model.*--overwrite"):
        count()
    second = count(overwrite=True).folder
    expected = {"notes.txt", "model.json", "README.md", *second.manifest.checksums}
    assert {path.name for path in second.path.iterdir()} == expected
    assert not list(tmp_path.glob(".model*"))


@pytest.mark.parametrize("newer", [{"format": 99}, {"format": 2, "needs": ["coreference"]}])
def test_a_model_of_a_later_arcspan_is_replaced_whole(newer, count, tmp_path):
    manifest = {"family": "pipeline", "checksums": {"future.bin": ""}} | newer
    put(tmp_path / "model" / "model.json", json.dumps(manifest))
    put(tmp_path / "model" / "future.bin")
    put(tmp_path / "model" / "notes.txt")
    with pytest.raises(arcspan.UsageError, match=r"already holds a model.*--overwrite"):
        count()
    folder = count(overwrite=True).folder
    expected = {"notes.txt", "model.json", "README.md", *folder.manifest.checksums}
    assert {path.name for path in folder.path.iterdir()} == expected


def test_a_folder_of_other_files_needs_overwrite_and_keeps_them(count, tmp_path):
    put(tmp_path / "model" / "data" / "notes.txt")
    with pytest.raises(arcspan.UsageError, match=r"not a model.*--overwrite"):
        count()
    count(overwrite=True)
    assert (tmp_path / "model" / "data" / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("earlier", [False, True])
def test_files_that_appear_during_the_run_are_kept(earlier, count, meanwhile, tmp_path):
    if earlier:
        count()
    paths = [tmp_path / "model" / name for name in ("notes.txt", ".hidden", "logs/a.txt")]
    meanwhile(lambda: list(map(put, paths)))
    assert "cat" in count(overwrite=earlier).words
    assert [path.read_text() for path in paths] == ["mine"] * 3


@pytest.mark.parametrize("earlier", [False, True])
def test_if_one_takes_a_name_of_the_models_both_are_kept(earlier, count, meanwhile, tmp_path):
    if earlier:
        count()
    meanwhile(lambda: put(tmp_path / "model" / "README.md"))
    with pytest.raises(arcspan.ArcspanError, match=r"README.md was written.*saved in .*model-2"):
        count(overwrite=earlier)
    assert (tmp_path / "model" / "README.md").read_text() == "mine"
    assert "cat" in arcspan.load(tmp_path / "model-2").words


def test_a_second_run_into_the_folder_is_refused_at_once(count, meanwhile, tmp_path):
    def second():
        with pytest.raises(arcspan.ArcspanError, match="another run is writing"):
            count(tmp_path / "other" / ".." / "model", overwrite=True)
        refused.append(True)

    refused = []
    meanwhile(second)
    count()
    assert refused


class TestBeforeTraining:
    @pytest.fixture(autouse=True)
    def no_training(self, meanwhile):
        meanwhile(lambda: pytest.fail("the run has begun"))

    @pytest.mark.parametrize(
        ("output", "cause"),
        [
            ("lines.txt", "is a file"),
            ("lines.txt/model", "cannot write the model to"),
            (".", "working folder"),
            ("s3://bucket/model", "s3://bucket/model"),
        ],
    )
    def test_what_cannot_hold_a_model_is_refused(self, output, cause, count, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        with pytest.raises(arcspan.ArcspanError, match=cause):
            count(output, overwrite=True)
        assert [path.name for path in tmp_path.iterdir()] == ["lines.txt"]

    def test_an_unwritable_folder_is_refused(self, count, monkeypatch):
        def denied(**_):  # permissions would not bind root
            raise PermissionError(13, "Permission denied")

        monkeypatch.setattr(tempfile, "TemporaryFile", denied)
        with pytest.raises(arcspan.ArcspanError, match=r"cannot write .*model: Permission denied"):
            count(overwrite=True)

    @pytest.mark.skipif(os.name != "posix", reason="permissions are POSIX's")
    def test_a_write_protected_folder_is_refused(self, count, tmp_path):
        (tmp_path / "model").mkdir(0o555)
        with pytest.raises(arcspan.ArcspanError, match=r"write-protected|Permission denied"):
            count()


def test_other_files_in_the_folder_for_checkpoints_are_kept(train, tmp_path):
    put(tmp_path / "model.training" / "mine.pt")
    with pytest.raises(arcspan.UsageError, match="holds other files"):
        train(overwrite=True)
    assert (tmp_path / "model.training" / "mine.pt").read_text() == "mine"


def test_a_run_resumes_beside_new_files_and_after_arcspan_gains_keys(train, tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(run, "_dev_scores", stop)
        train(settings=BRIEF)
    put(tmp_path / "model" / "notes.txt")
    path = tmp_path / "model.training" / "run.json"
    record = json.loads(path.read_bytes())
    del record["rehearse"], record["training"]["clip"]
    path.write_text(json.dumps(record))
    monkeypatch.setattr(loop.Trainer, "_update", stop)
    train(settings=BRIEF, resume=True)
    assert (tmp_path / "model" / "notes.txt").read_text() == "mine"
