"""The folder of checkpoints beside a run's output."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from arcspan.document import UsageError
from arcspan.system.files import atomic_output
from arcspan.training.settings import FamilyConfig, NeuralConfig

CHECKPOINT_FORMAT = 1
_RECORD = "run.json"
_MAY_CHANGE = ("device", "card")  # between a run and its resumption
# By table, the keys that an older run lacks and whose defaults would change it.
_UNRECORDED = {"recurrent": {"word_swaps": 0.0, "subtree_swaps": 0.0}}


def _settings(config: FamilyConfig) -> dict[str, Any]:
    return {k: v for k, v in msgspec.to_builtins(config).items() if k not in _MAY_CHANGE}


def workspace_of(output: Path) -> Path:
    path = output.resolve()
    return path.with_name(path.name + ".training")


def _earlier_record(folder: Path, kind: type[FamilyConfig]) -> dict[str, Any]:
    """Other keys that arcspan has gained since the run began have their defaults."""
    try:
        record = msgspec.json.decode((folder / _RECORD).read_bytes(), type=dict)
        for table, values in _UNRECORDED.items():
            if isinstance(record.get(table), dict):
                record[table] = values | record[table]
        keys = {key: record[key] for key in kind.__struct_fields__ if key in record}
        return record | _settings(msgspec.convert(keys, kind))
    except (msgspec.MsgspecError, OSError):
        return {}


def recorded_settings(output: Path, kind: type[FamilyConfig]) -> dict[str, Any]:
    """The settings with which a stopped run began. Their defaults may have changed since.

    `init` is left out: a model's licence and credits are carried over only if it is named.
    """
    if not (issubclass(kind, NeuralConfig) and output.resolve().name):
        return {}
    record = _earlier_record(workspace_of(output), kind)
    return {key: record[key] for key in kind.__struct_fields__ if key in record and key != "init"}


def open_workspace(
    folder: Path, config: FamilyConfig, data: str, resume: bool, overwrite: bool
) -> None:
    """Start a folder of checkpoints, or check that the one there is of this very run.

    `data` is a checksum of what the run learns from.
    """
    record = _settings(config) | {"checkpoint format": CHECKPOINT_FORMAT, "data": data}
    if resume and (folder / _RECORD).is_file():
        earlier = _earlier_record(folder, type(config))
        if changed := [key for key, value in record.items() if earlier.get(key) != value]:
            raise UsageError(f"cannot resume {folder}: it had another {', '.join(changed)}")
        return
    checkpoints = list(folder.glob("*.pt"))
    if any(folder.glob("[!.]*")) and not (folder / _RECORD).is_file():
        raise UsageError(f"{folder} is needed for checkpoints, but holds other files")
    if checkpoints and not overwrite:
        raise UsageError(f"{folder} holds an unfinished run: pass --resume, or --overwrite it")
    for checkpoint in checkpoints:
        checkpoint.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_output(folder / _RECORD) as file:
        file.write(msgspec.json.encode(record))


def run_threads(folder: Path, threads: int) -> int:
    """The count of threads with which the run began on this machine; at first, `threads`.

    Threads divide a sum among them, so another count rounds it differently.
    """
    record = msgspec.json.decode((folder / _RECORD).read_bytes(), type=dict)
    if record.get("cores") != os.cpu_count():
        record |= {"cores": os.cpu_count(), "threads": threads}
        with atomic_output(folder / _RECORD) as file:
            file.write(msgspec.json.encode(record))
    return record["threads"]


def close_workspace(folder: Path) -> None:
    for path in [*folder.glob("*.pt"), *folder.glob(".*.pt*"), folder / _RECORD]:
        path.unlink(missing_ok=True)
    with suppress(OSError):  # someone has put files of their own there
        folder.rmdir()
