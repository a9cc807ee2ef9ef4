"""`parse --device`. PyTorch's `cpu:0` takes the path of a GPU."""

from pathlib import Path

import pytest
from jobs.test_resuming import stopped  # noqa: F401
from jobs.test_workers import LONG, four_cores, started  # noqa: F401
from jobs.texts import prose, save, tree

from arcspan.families.pipeline import operators

MODEL = Path(__file__).parents[1] / "stored" / "0.1.0" / "models" / "transformer"


@pytest.fixture(autouse=True)
def model(command):
    Path("model").symlink_to(MODEL)


@pytest.mark.parametrize(("jobs", "pools"), [("", []), ("--jobs 2", [(2, 0)])])
def test_a_device_gets_workers_only_when_asked(jobs, pools, parse, started, monkeypatch):
    monkeypatch.setattr(operators, "onnxruntime", None)
    save({"long.txt": LONG})
    assert (parse(f"long.txt -m model --device cpu:0 {jobs}").status, started) == (0, pools)


def test_a_run_is_resumed_only_on_its_own_device(parse, stopped):
    save({"x.txt": prose(20)})
    line = "x.txt -m model -o out/x.conllu"
    stopped(f"{line} --device cpu:0")
    status, _, err = parse(f"{line} --resume")
    assert status == 2 and "--device was cpu:0 and is now not given" in err
    assert parse(f"{line} --resume --device cpu:0").status == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-m model --device cuda:99", "cannot use the device cuda:99"),
        ("-m model --device gpu", "there is no device 'gpu'"),
        ("-m model --device cuda --ray local", "--ray does not go with --device"),
        ("--device cuda --jobs 2", "runs on the CPU only"),
    ],
)
def test_a_wrong_device_gets_one_line_and_leaves_nothing(options, message, parse):
    save({"x.txt": prose(20)})
    Path("out").mkdir()
    status, _, err = parse(f"x.txt -o out/x.conllu {options}")
    assert (status, err.count("\n"), tree("out")) == (2, 1, {})
    assert message in err
