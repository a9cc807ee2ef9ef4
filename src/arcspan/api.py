"""Loading, training and evaluating models of any family."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from arcspan.datasets.paths import choose_part, locate
from arcspan.document import UsageError
from arcspan.store.families import DEFAULT_FAMILY, FAMILIES, Kind, family_of, imported
from arcspan.store.finding import DEFAULT_MODEL
from arcspan.store.folder import Manifest, ModelFolder
from arcspan.store.loading import open_model
from arcspan.store.model import CPU, Model
from arcspan.system.extras import require
from arcspan.system.paths import refuse_url

if TYPE_CHECKING:
    from arcspan.parsing.parser import Parser
    from arcspan.scoring import Report
    from arcspan.training.contract import Learner

File = str | os.PathLike[str]
ParserName = Literal[
    "en-fast", "en-accurate", "en-greedy", "da", "ja", "ko", "pt", "sv", "tr", "zh"
]


@overload
def load(
    model: ParserName = ...,
    *,
    threads: int | None = None,
    beam: int | None = None,
    device: str = CPU,
) -> Parser: ...
@overload
def load(
    model: File, *, threads: int | None = None, beam: int | None = None, device: str = CPU
) -> Any: ...
def load(
    model: File = DEFAULT_MODEL,
    *,
    threads: int | None = None,
    beam: int | None = None,
    device: str = CPU,
) -> Any:
    """Open a model by its name or language, a model folder, an ARPA file or a file of vectors.

    The result is a `Parser`, a `Predictor`, a `LanguageModel` or `Vectors`, as the model's family
    has it. By default up to four cores are used. A model that searches with a beam keeps `beam`
    candidates; by default, as many as its configuration says. With `device="cuda"`, a pipeline's
    transformer runs on a GPU.
    """
    return open_model(model).load(threads, beam, device)


def load_parser(
    model: File = DEFAULT_MODEL,
    *,
    threads: int | None = None,
    beam: int | None = None,
    device: str = CPU,
) -> Parser:
    return open_model(model).expect(Kind.PARSER).load(threads, beam, device)


def _starting_model(init: File) -> Manifest:
    folder = ModelFolder.open(locate(os.fspath(init)))
    family_of(folder)  # refuses a family that only a later arcspan knows
    return folder.manifest


def train(
    family: str | None = None,
    *,
    output: File,
    train: File | Sequence[File] = (),
    dev: File | Sequence[File] = (),
    config: File | Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    init: File | None = None,
    teacher: File | None = None,
    unlabelled: File | Sequence[File] = (),
    seed: int | None = None,
    device: str | None = None,
    encoding: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> Any:
    """Train a model, save it in the folder `output`, and return it loaded.

    `config` is a TOML recipe or its content. `settings`, with dotted keys such as
    `"training.epochs"`, overrides it, and the other arguments override both.
    """
    started = time.monotonic()
    refuse_url(output)
    from arcspan.training.configuration import configure, configure_from, read_recipe

    recipe = (
        dict(config or {}) if config is None or isinstance(config, Mapping) else read_recipe(config)
    )
    init = init or (settings or {}).get("init") or recipe.get("init")
    start = _starting_model(init) if init else None
    named = recipe.pop("family", start.family if start else DEFAULT_FAMILY)
    family = family or str(named)
    if family not in FAMILIES:
        raise UsageError(f"there is no family {family}: choose from {', '.join(FAMILIES)}")
    if start and start.family != family:
        raise UsageError(f"--init {init} is of the family {start.family}, not {family}")
    given: dict[str, Any] = {"minutes": minutes, "teacher": teacher, "seed": seed, "device": device}
    given |= {"encoding": encoding, "init": init}
    for key, files in (("train", train), ("dev", dev), ("unlabelled", unlabelled)):
        given[key] = [files] if isinstance(files, str | os.PathLike) else list(files) or None
    overrides = dict(settings or {}) | {key: v for key, v in given.items() if v is not None}
    if extra := FAMILIES[family].trains_with:
        require(extra, "training")
    learner: Learner[Any, Any] = imported(FAMILIES[family].learner)
    for key in given.keys() & overrides.keys() - set(learner.config.__struct_fields__):
        raise UsageError(f"the {family} family does not take --{key}")
    from arcspan.training.run import run
    from arcspan.training.workspace import recorded_settings

    defaults = recorded_settings(Path(output), learner.config) if resume else None
    run(
        family,
        learner,
        configure_from(start.configuration, learner, recipe, overrides, defaults)
        if start
        else configure(learner.config, recipe, overrides, defaults),
        Path(output),
        init=os.fspath(init) if init else None,
        started=started,
        resume=resume,
        overwrite=overwrite,
    )
    return load(Path(output))


def evaluate(
    model: File | Model,
    gold: File,
    *,
    gold_tokens: bool = False,
    gold_tags: bool = False,
    ignore_labels: Collection[str] = (),
    max_words: int | None = None,
    enhanced: bool = False,
    encoding: str | None = None,
    device: str | None = None,
) -> Report:
    """Run a model on test data and score it; a parser from raw text, or on the gold words.

    Bracketed trees have no raw text, so they are always parsed from their words. Phrases with a
    label in `ignore_labels` are not scored. With `gold_tags`, a transition-based model is given the
    gold words with their tags. `max_words` leaves out longer sentences, and implies `gold_tokens`.
    `enhanced` adds ELAS and EULAS, for the graphs that rules make of the model's trees.
    `device` is as for `load`; a model that is already loaded stays where it is.
    """
    from arcspan.parsing.evaluation import evaluate_file
    from arcspan.parsing.parser import Parser

    if not Path(gold).is_file():
        gold = locate(choose_part(os.fspath(gold), "test"))
    if not isinstance(model, Model):
        parser = load(model, device=CPU if device is None else device)
    elif device is None:
        parser = model
    else:
        raise UsageError("the model is already loaded: pass the device to arcspan.load")
    if not isinstance(parser, Parser):
        if gold_tokens or gold_tags or ignore_labels or max_words is not None or enhanced:
            flags = "--gold-tokens, --gold-tags, --max-words, --enhanced and --ignore-labels"
            raise UsageError(f"{flags} are for parsers")
        return parser.evaluate(gold, encoding)
    if gold_tags:
        parser = parser.with_gold_tags()
    return evaluate_file(
        parser, gold, gold_tokens, ignore_labels, encoding, gold_tags, max_words, enhanced
    )
