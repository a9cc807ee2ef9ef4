"""What a resumed run takes from the record of the stopped one."""

import pytest
import torch
import toy

import arcspan
from arcspan.training import run

BRIEF = {"training.updates": 1, "training.clip": 3.0, "tokenizer": "en-fast"}


@pytest.fixture
def stopped(monkeypatch, files, tmp_path):
    """Stops a run after its last checkpoint, and gives a function that resumes it."""

    def stop(*_):
        raise KeyboardInterrupt

    def start(settings, **options):
        given = {"train": files["train"], "output": tmp_path / "stopped", **options}
        with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
            patched.setattr(run, "_dev_scores", stop)
            arcspan.train(settings=settings, seed=7, **given)
        return lambda **more: arcspan.train(resume=True, **given | more)

    return start


@pytest.mark.parametrize("adapting", [False, True])
def test_an_unstated_key_keeps_its_value_and_another_value_is_refused(stopped, train, adapting):
    own = BRIEF | {"training.learning_rate": 0.002}
    if adapting:
        resume = stopped(own, init=train(settings=BRIEF, dev=()).folder.path)
    else:
        resume = stopped(toy.SMALL | own)
    for changed, key in (({"settings": {"training.clip": 2.0}}, "training"), ({"seed": 0}, "seed")):
        with pytest.raises(arcspan.UsageError, match=f"it had another {key}$"):
            resume(**changed)
    found = resume(settings={"training.updates": 1}).folder.manifest.configuration
    assert (found["training"]["clip"], found["training"]["learning_rate"]) == (3.0, 0.002)
    assert (found["seed"], found["tokenizer"]) == (7, "en-fast")


def test_a_finished_stage_of_another_network_is_refused_by_name(stopped, tmp_path):
    resume, path = stopped(toy.SMALL | BRIEF), tmp_path / "stopped.training" / "training.pt"
    checkpoint = torch.load(path)
    checkpoint["state"]["best"].popitem()
    torch.save(checkpoint, path)
    with pytest.raises(arcspan.ModelError, match=r"training\.pt is damaged, or from another"):
        resume()
