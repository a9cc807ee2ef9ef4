"""Models, a checkpoint and documents of each release still open, and give what they gave then.

A failure here means that users' files would break. Change the code, not the stored files.
"""

import json
import shutil
from functools import partial
from pathlib import Path

import pytest
from stored import observe

import arcspan

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
MODELS = [model for release in RELEASES for model in sorted(release.glob("models/*"))]
# Processors round floats differently, and 8-bit activations and further training magnify that.
TOLERANCE, TOLERANCES = 0.004, {"transformer": 0.05, "resumed": 0.03}


def flat(value, place=""):
    """Each number or string of a nested value, by its place."""
    if isinstance(value, dict | list | tuple) and value:
        members = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, x in members for k, v in flat(x, f"{place}/{key}").items()}
    return {place: json.dumps(value) if isinstance(value, dict | list | tuple) else value}


def check(found, release, name):
    """Later versions may give more fields, but no fewer and no other values."""
    expected = flat(json.loads((release / "expected" / f"{name}.json").read_bytes()))
    found, tolerance = flat(found), TOLERANCES.get(name, TOLERANCE)
    kept = {key: value for key, value in found.items() if key in expected or not_a_field(key)}
    near = partial(pytest.approx, abs=tolerance, rel=tolerance / 4)
    assert kept == {key: near(x) if isinstance(x, float) else x for key, x in expected.items()}


def not_a_field(place):
    return place.rpartition("/")[2].isdigit()


def test_the_first_release_is_all_here():
    models = RELEASES[0].glob("models/*/model.json")
    assert len({json.loads(path.read_bytes())["family"] for path in models}) == 18


@pytest.mark.parametrize("folder", MODELS, ids=lambda path: f"{path.parts[-3]}-{path.name}")
class TestModel:
    def test_it_gives_what_it_gave(self, folder):
        release = folder.parent.parent
        found = observe.model_output(folder.name, arcspan.load(folder), release / "data")
        check(found, release, folder.name)

    def test_no_tensor_has_come_to_be_ignored(self, folder, tmp_path):
        """The loss of a small bias need not change a tag, so the output alone cannot show this."""
        release = folder.parent.parent
        before = json.loads((release / "expected" / "unread.json").read_bytes())[folder.name]
        assert set(observe.unread_tensors(folder, release / "data", tmp_path / "m")) <= set(before)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
class TestRelease:
    @pytest.mark.parametrize("name", ["documents.jsonl", "documents.parquet"])
    def test_saved_documents_are_read_as_they_were(self, release, name):
        expected = json.loads((release / "expected" / f"{name}.json").read_bytes())
        assert observe.documents(release / name) == expected

    @pytest.fixture
    def without_rules(self, monkeypatch):
        """Training gives a model rules for decoding, which would hide a change of its weights."""
        for module in ("pipeline.training.calibration", "transition.training.data"):
            monkeypatch.setattr(f"arcspan.families.{module}.fit_decoding", lambda *_: None)

    @pytest.mark.usefixtures("without_rules")
    def test_a_stopped_run_resumes_to_the_same_model(self, release, tmp_path, monkeypatch):
        """A run that ignored the checkpoint would end elsewhere: it was begun on another seed."""
        monkeypatch.chdir(shutil.copytree(release / "run", tmp_path / "run"))
        model = arcspan.train(**json.loads(Path("options.json").read_bytes()), resume=True)
        check(observe.model_output("pipeline", model, release / "data"), release, "resumed")

    @pytest.mark.parametrize("name", ["pipeline", "transformer", "chen-manning", "recurrent-lm"])
    @pytest.mark.usefixtures("without_rules")
    def test_a_model_can_be_trained_further(self, release, name, tmp_path):
        """At a rate of almost nothing, so that every tensor must arrive as it was."""
        still = {"updates": 1, "learning_rate": 1e-12, "pretrained_learning_rate": 1e-12}
        settings, data = {"training": still}, release / "run" / "train.conllu"
        if name == "recurrent-lm":
            data = tmp_path / "lines.txt"
            data.write_text("the cat sat on the mat\n" * 40)
        else:
            settings["tokenizer"] = str(release / "models" / name)
        if name == "chen-manning":
            settings["tagger.training"] = still
        start = release / "models" / name
        model = arcspan.train(init=start, train=data, output=tmp_path / "m", settings=settings)
        check(observe.model_output(name, model, release / "data"), release, name)
