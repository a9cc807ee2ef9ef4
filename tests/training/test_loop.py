import itertools
import json
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
import torch
import toy

import arcspan
from arcspan.families.pipeline.training.network import PipelineNetwork
from arcspan.families.pipeline.training.task import PipelineTask
from arcspan.nn.threads import torch_threads
from arcspan.training import data, loop, run
from arcspan.training.muon import orthogonalise
from arcspan.training.optimisation import rate_factor
from arcspan.training.settings import Optimisation

KILLED_RUN = """
import itertools, json, os, signal, sys
import arcspan
from arcspan.training import loop

loop.CHECKPOINT_SECONDS = 0
update, count = loop.Trainer._update, itertools.count()
loop.Trainer._update = lambda *arguments: (
    os.kill(os.getpid(), signal.SIGKILL) if next(count) == 23 else update(*arguments)
)
arcspan.train(**json.loads(sys.argv[1]))
"""


@pytest.mark.parametrize(
    ("optimiser", "rate", "schedule", "initialisation"),
    [
        ("sgd", 0.2, "constant", "xavier"),
        ("adagrad", 0.1, "cosine", "kaiming"),
        ("muon", 0.03, "linear", "default"),
        ("adam", 0.01, "linear", "orthogonal"),
    ],
)
def test_each_optimiser_learns(train, files, optimiser, rate, schedule, initialisation):
    stage = {"optimiser": optimiser, "learning_rate": rate, "schedule": schedule, "weight_decay": 0}
    settings = {f"training.{key}": value for key, value in stage.items()}
    parser = train(settings=settings | {"initialisation": initialisation})
    assert arcspan.evaluate(parser, files["dev"], gold_tokens=True)["LAS"] > 90


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [("linear", [0.5, 1, 0.75, 0]), ("cosine", [0.5, 1, 0.8536, 0]), ("constant", [0.5, 1, 1, 1])],
)
def test_schedules(schedule, expected):
    settings = Optimisation(schedule=schedule, warmup=0.2)
    found = [rate_factor(settings, done) for done in (0.1, 0.2, 0.4, 1.0)]
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
def test_muon_keeps_the_singular_vectors_and_evens_the_values(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalise(matrix) @ right.T
    assert torch.allclose(values, values.diag().diag(), atol=1e-4)
    assert torch.allclose(values.diag(), torch.ones(6), atol=0.35)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(train, files, tmp_path):
    short = {"training.min_updates": 40}
    options = files | {"output": tmp_path / "killed", "settings": toy.SMALL | short}
    killed = subprocess.run([sys.executable, "-c", KILLED_RUN, json.dumps(options, default=str)])
    assert killed.returncode == -signal.SIGKILL
    assert not (tmp_path / "killed").exists()
    with pytest.raises(arcspan.UsageError, match=r"unfinished run.*--resume"):
        train("killed", short)
    with pytest.raises(arcspan.UsageError, match="another seed"):
        train("killed", short, resume=True, seed=5)
    with torch_threads(torch.get_num_threads() + 1):
        resumed = train("killed", short, resume=True).folder.manifest.checksums
    assert resumed == train("whole", short).folder.manifest.checksums
    assert resumed != train("other", short, seed=5).folder.manifest.checksums
    assert not (tmp_path / "killed.training").exists()


def test_training_leaves_the_callers_random_numbers_alone(train):
    before = torch.get_rng_state()
    train(settings={"training.min_updates": 1})
    assert torch.equal(torch.get_rng_state(), before)


def test_off_a_terminal_lines_of_progress_come_during_every_long_step(train, monkeypatch, caplog):
    """Each step here lasts until a line has named it."""
    lines = threading.Condition()

    def lasting(function, text):
        def step(*arguments):
            with lines:
                assert lines.wait_for(lambda: any(text in x for x in caplog.messages), 60), text
            return function(*arguments)

        return step

    def notice(record):
        with lines:
            lines.notify_all()
        return True

    monkeypatch.setattr("arcspan.system.progress.LINE_SECONDS", 0.01)
    monkeypatch.setattr(caplog.handler, "filters", [notice])
    for owner, name, text in [
        (data, "read_data", "] reading the data"),
        (PipelineTask, "loss", "] training"),
        (PipelineTask, "scores", "] training: scoring the dev data"),
        (loop.Trainer, "_save", "] training 100%  epoch 1  update 2"),
        (run, "_dev_scores", "] scoring the finished model"),
    ]:
        monkeypatch.setattr(owner, name, lasting(getattr(owner, name), text))
    with caplog.at_level("INFO", "arcspan"):
        train(settings={"training.updates": 2})
    assert caplog.messages[-1].startswith("Saved the model")


def test_minutes_shorten_the_schedule_to_fit(train, monkeypatch):
    clock, loss = SimpleNamespace(now=0.0), PipelineTask.loss

    def one_second(task, batch):
        clock.now += 1
        return loss(task, batch)

    fake = SimpleNamespace(monotonic=lambda: clock.now)
    monkeypatch.setattr(PipelineTask, "loss", one_second)
    monkeypatch.setattr(loop, "time", fake)
    monkeypatch.setattr("arcspan.api.time", fake)
    monkeypatch.setattr("arcspan.training.contract.time", fake)
    train(settings={"training.epochs": 10**6}, minutes=1)
    assert 45 < clock.now <= 60


def test_the_best_weights_are_kept(train, monkeypatch):
    seen, scores = [], itertools.chain([1.0, 3.0], itertools.repeat(2.0))

    def scripted(task):
        seen.append(task.model.heads.hidden.bias.tolist())
        return {"score": next(scores)}

    monkeypatch.setattr(PipelineTask, "scores", scripted)
    parser = train(settings={"training.min_updates": 8, "training.evaluations": 4})
    assert len(seen) == 4
    assert PipelineNetwork.rebuild(parser.folder).heads.hidden.bias.tolist() == seen[1]


def test_divergence_is_an_error(train):
    settings = {"training.optimiser": "sgd", "training.learning_rate": 1e9, "training.clip": 0}
    with pytest.raises(arcspan.ArcspanError, match="diverged"):
        train(settings=settings)
