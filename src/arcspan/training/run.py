"""One run from its data to a model folder. Until it ends, its state lies in `OUTPUT.training`."""

from __future__ import annotations

import hashlib
import logging
import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import msgspec

from arcspan.document import DataError, Sentence, UsageError
from arcspan.families.contract import Data, Stage
from arcspan.families.settings import (
    Configuration,
    NeuralRun,
    Run,
    as_source,
    locate,
    short_name,
)
from arcspan.formats.folders import walk
from arcspan.runtime.evaluation import evaluate_sentences
from arcspan.runtime.folder import CARD, Manifest, ModelFolder, TrainingFile
from arcspan.runtime.progress import activity, progress_lines
from arcspan.scoring import Report
from arcspan.training import distillation
from arcspan.training.card import model_card
from arcspan.training.data import choose_parts, read_data
from arcspan.training.output import CURVES, claim_output
from arcspan.training.workspace import close_workspace, open_workspace

if TYPE_CHECKING:
    from arcspan.training.loop import Trainer

logger = logging.getLogger("arcspan")


class _Clock:
    """The `Fit` of a family that fits itself, without PyTorch."""

    def __init__(self, config: Run, started: float) -> None:
        self._deadline = started + 60 * (config.minutes or math.inf)

    def __call__(self, stage: Stage) -> None:
        raise TypeError("a family with stages needs a configuration that extends NeuralRun")

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()


def _check_device(family: str, config: Run) -> None:
    if config.device == "cpu":
        return
    if not isinstance(config, NeuralRun):
        raise UsageError(f"the {family} family trains on the CPU only: leave out --device")
    import torch

    try:
        torch.zeros(1, device=config.device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise UsageError(f"cannot use the device {config.device}: {cause}") from None


def _treebanks(
    config: Run, open_teacher: distillation.OpenTeacher
) -> tuple[Data, list[TrainingFile]]:
    choose_parts(config)
    data = read_data(config)
    files = [
        TrainingFile(bank.name, role, len(bank.sentences), sum(map(len, bank.sentences)))
        for role, banks in (("train", data.train), ("dev", data.dev))
        for bank in banks
    ]
    if not isinstance(config, Configuration):
        return data, files
    if config.teacher:
        files += distillation.label(config, data, open_teacher)
    if init := getattr(config, "init", None):
        data.init = ModelFolder.open(locate(init))
        if getattr(config, "rehearse", False) and not config.teacher:
            distillation.rehearse(data, open_teacher(locate(init), config.device, None))
    return data, files


def _spelled(sentence: Sentence) -> str:
    """A sentence as the checksums of stored checkpoints have it, so this form must not change."""

    def named(kind: str, value: object, names: str) -> str:
        return f"{kind}({', '.join(f'{x}={getattr(value, x)!a}' for x in names.split())})"

    columns = named("Columns", sentence.columns, "form lemma upos xpos feats head deprel deps misc")
    tree = sentence.brackets
    brackets = (
        None if tree is None else named("Brackets", tree, "labels starts ends tags confidences")
    )
    return f"({columns}, {brackets})"


def _checksum(config: Run, data: object) -> str:
    digest = hashlib.sha256()
    if isinstance(data, Data):
        for bank in data.train + data.dev:
            for sentence in bank.sentences:
                digest.update(_spelled(sentence).encode())
        digest.update(" ".join(path.name for path in data.silver).encode())
        digest.update(msgspec.json.encode(data.init and data.init.manifest.checksums))
    else:
        for source in map(as_source, config.train + config.dev):
            path = locate(source.path)
            names = walk(path, hidden=True, warn=False) if Path(path).is_dir() else [path]
            for member in filter(Path.is_file, map(Path, names)):
                with member.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _dev_scores(model: Any, config: Run, data: object) -> dict[str, dict[str, float]]:
    """Of the exported model, as a user would run it."""
    scores = {}
    for index, source in enumerate(map(as_source, config.dev)):
        bank = data.dev[index] if isinstance(data, Data) else None
        name = bank.name if bank else short_name(source.path)
        try:
            report: Report = (
                evaluate_sentences(model, bank.sentences, gold_tokens=False)
                if bank
                else model.evaluate(locate(source.path), config.encoding)
            )
            scores[name] = {key: round(report[key], 4) for key in report}
        except DataError as error:  # no reason to lose the model
            logger.warning(f"{name} cannot be scored: {error}")
    return scores


def _read(
    module: ModuleType, config: Run, open_teacher: distillation.OpenTeacher
) -> tuple[Any, list[TrainingFile]]:
    with activity("reading the data"):
        data, files = (
            module.read(config) if hasattr(module, "read") else _treebanks(config, open_teacher)
        )
    for file in files:
        items, parts = file.units
        logger.info(f"{file.role} {file.name}: {file.sentences:,} {items}, {file.words:,} {parts}")
    return data, files


def _warn_if_undone(config: Run, trainer: Trainer) -> None:
    """Say so if a model that was to be adapted is much as it was."""
    if not (init := getattr(config, "init", None)) or "training" not in trainer.undone:
        return
    if kept := [name for name in trainer.history if name not in trainer.undone]:
        result = f"its main stage was undone, and the model keeps only: {', '.join(kept)}"
    else:
        result = f"all of it was undone, and the model has the weights of {init}"
    logger.warning(
        f"Training lowered the dev scores of {init}, so {result}. Check that the dev data is like "
        "the training data, or lower training.learning_rate."
    )


def run(
    family: str,
    module: ModuleType,
    config: Run,
    output: Path,
    *,
    load: Callable[[ModelFolder], Any],
    open_teacher: distillation.OpenTeacher,
    started: float,
    resume: bool,
    overwrite: bool,
) -> None:
    """`module` is the family's. `started` is the monotonic time from which `minutes` count."""
    _check_device(family, config)
    if not config.train:
        raise UsageError("no training data: name a file with --train")
    trainer: Trainer | None = None
    with progress_lines(f"training the {family} model"), ExitStack() as stack:
        claimed = stack.enter_context(claim_output(output, resume, overwrite))
        workspace = claimed.workspace
        data, files = _read(module, config, open_teacher)
        if isinstance(config, NeuralRun):
            from arcspan.training import loop

            open_workspace(workspace, config, _checksum(config, data), resume, overwrite)
            stack.enter_context(loop.torch_settings(config, workspace))
            trainer = loop.Trainer(config, workspace, started)
        try:
            trained = module.train(config, data, trainer or _Clock(config, started))
        except BaseException:
            if trainer and not any(workspace.glob("*.pt")):  # there is nothing to resume
                close_workspace(workspace)
            raise
        manifest = Manifest(
            family=family,
            description=config.card.description,
            configuration=msgspec.to_builtins(config),
            data=files,
            network=trained.network,
            labels=trained.labels,
        )
        folder = ModelFolder.of(output, manifest, trained.files)
        with activity("scoring the finished model"):
            folder.manifest.scores = _dev_scores(load(folder), config, data)
        extras = {CARD: model_card(claimed.path.name, folder.manifest, config.card).encode()}
        if trainer:
            from arcspan.training.curves import learning_curves

            extras[CURVES] = learning_curves(trainer.history)
        claimed.save(folder.content(extras))
        if trainer:
            close_workspace(workspace)
    logger.info(f"Saved the model in {output}.")
    if trainer:
        _warn_if_undone(config, trainer)
