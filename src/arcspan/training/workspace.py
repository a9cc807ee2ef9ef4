"""Where a run may write: its output, and the folder of checkpoints beside it."""

from __future__ import annotations

import logging
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from arcspan.document import ModelError, UsageError
from arcspan.families.settings import Run
from arcspan.formats.files import atomic_output
from arcspan.runtime.folder import CARD, MANIFEST, ModelFolder, bundled

CHECKPOINT_FORMAT = 1
CURVES = "learning-curves.svg"
_RECORD = "run.json"
_MAY_CHANGE = ("device", "card")  # between a run and its resumption

logger = logging.getLogger("arcspan")


def check_output(output: Path, overwrite: bool) -> None:
    """The output is replaced as a whole, so it may hold nothing but a model."""
    if Path.cwd().is_relative_to(output.resolve()):
        raise UsageError(f"{output} holds the working folder: name a new folder for the model")
    if str(output) in bundled():
        logger.warning(f"A bundled model is called {output} too: name yours as ./{output}.")
    if not output.exists() or (output.is_dir() and not any(output.iterdir())):
        return
    try:
        own = {MANIFEST, CARD, CURVES, *ModelFolder.open(output).manifest.checksums}
    except ModelError:
        raise UsageError(f"{output} exists and is not a model, so it is not replaced") from None
    if others := sorted({path.name for path in output.iterdir()} - own):
        raise UsageError(f"{output} holds {others[0]} beside a model, so it is not replaced")
    if not overwrite:
        raise UsageError(f"{output} already holds a model: pass --overwrite to replace it")


def open_workspace(folder: Path, config: Run, data: str, resume: bool, overwrite: bool) -> None:
    """Start a folder of checkpoints, or check that the one there is of this very run.

    `data` is a checksum of what the run learns from.
    """
    record = {k: v for k, v in msgspec.to_builtins(config).items() if k not in _MAY_CHANGE}
    record |= {"checkpoint format": CHECKPOINT_FORMAT, "data": data}
    if resume and (folder / _RECORD).is_file():
        try:
            earlier = msgspec.json.decode((folder / _RECORD).read_bytes(), type=dict)
        except msgspec.MsgspecError:
            earlier = {}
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
