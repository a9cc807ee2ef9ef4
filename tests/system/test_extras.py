import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from arcspan import ArcspanError
from arcspan.cli import main
from arcspan.store.families import FAMILIES
from arcspan.system.extras import MODULES, require

PROJECT = Path(__file__).parents[2]


def test_the_advice_names_this_python_and_a_clone(monkeypatch):
    monkeypatch.setattr("arcspan.system.extras.find_spec", lambda name: None)
    with pytest.raises(ArcspanError) as refused:
        require("parquet", "Parquet")
    advice = re.fullmatch(
        "Parquet needs pyarrow: run (.*) in a clone of arcspan", str(refused.value)
    )
    assert shlex.split(advice[1]) == [sys.executable, "-m", "pip", "install", ".[parquet]"]


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("parse in.jsonl -o out/ --ray local", "ray"),
        ("parse -t Fog -o out.parquet", "parquet"),
        ("serve", "serve"),
        ("vectors plot en-greedy -o out.png", "vectors"),
        *(
            (f"train {name} --train in.jsonl -o out", family.trains_with)
            for name, family in FAMILIES.items()
            if family.trains_with
        ),
    ],
)
def test_a_command_names_the_one_extra_that_is_enough(
    command, extra, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("arcspan.system.extras.find_spec", lambda name: None)
    Path("in.jsonl").write_text('{"text": "Fog."}\n')
    with pytest.raises(SystemExit) as stopped:
        main(command.split())
    assert stopped.value.code == 1
    assert f"[{extra}]" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]


def test_every_extra_that_is_asked_for_can_be_installed():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]
    assert MODULES.keys() == project["optional-dependencies"].keys() - {"dev"}
    for family in FAMILIES.values():
        assert {family.trains_with, family.runs_with} <= {None, *MODULES}
