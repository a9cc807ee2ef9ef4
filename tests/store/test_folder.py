import json
import shutil

import pytest

import arcspan
from arcspan.store.folder import Manifest, ModelFolder


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(ModelFolder.open("en-fast").path, tmp_path / "my model")


def edit(model, change):
    manifest = json.loads((model / "model.json").read_bytes())
    change(manifest)
    (model / "model.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format=99), "format 99.*upgrade"),
        (lambda manifest: manifest.update(format=99, needs={"a": 1}), "format 99.*upgrade"),
        (lambda manifest: manifest["needs"].append("coreference"), "needs coreference.*upgrade"),
        (lambda manifest: manifest.update(family="future"), "family future.*upgrade"),
        (lambda manifest: manifest["network"].update(buckets=10**6), "damaged"),
        (lambda manifest: manifest["network"]["calibration"]["arcs"].pop(), "damaged"),
        (lambda manifest: manifest["labels"]["xpos"].reverse(), "damaged"),
        (lambda manifest: manifest["labels"]["upos"].pop(), "damaged"),
        (lambda manifest: manifest["labels"]["deprel"].pop(), "damaged"),
        (lambda manifest: manifest["labels"]["phrases"].pop(), "damaged"),
        (lambda manifest: manifest.update(checksum="", labels={"x": ["a"]}), "damaged: no head"),
    ],
)
def test_a_newer_or_inconsistent_model_is_refused(model, change, message):
    edit(model, change)
    with pytest.raises(arcspan.ModelError, match=message):
        arcspan.load(model)


@pytest.mark.parametrize("change", [{"format": 99}, {"needs": ["x"]}, {"family": "future"}])
def test_a_newer_model_cannot_be_adapted(model, change, tmp_path):
    edit(model, lambda manifest: manifest.update(change))
    with pytest.raises(arcspan.ModelError, match="upgrade arcspan"):
        arcspan.train(init=model, output=tmp_path / "adapted")


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2"])
def test_threads_are_a_positive_whole_number(threads):
    with pytest.raises(arcspan.UsageError, match="threads must be a whole number, 1 or more"):
        arcspan.load(threads=threads)


def test_an_unknown_name_lists_the_bundled_models():
    with pytest.raises(arcspan.ModelError, match=r"en-fats is not a model.*en-fast"):
        arcspan.load("en-fats")


def test_only_a_model_with_needs_has_the_later_format(tmp_path):
    """A release that knows only format 1 then opens a model, or else asks to be upgraded."""
    formats = [
        ModelFolder.of(tmp_path, Manifest(family="any", needs=needs), {}).manifest.format
        for needs in ([], ["rules"])
    ]
    assert formats == [1, 2]


def test_a_name_is_found_but_a_path_of_that_name_is_not(model, monkeypatch):
    monkeypatch.chdir(model.parent)
    model.rename("en-fast")
    assert ModelFolder.open("en-fast").reference == "en-fast"
    assert ModelFolder.open("./en-fast").reference == str(model.parent / "en-fast")
