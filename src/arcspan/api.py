"""Loading, training and evaluating models of any family."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

from arcspan.datasets.places import choose_part, locate
from arcspan.document import ArcspanError, ModelError, UsageError
from arcspan.extras import require
from arcspan.formats.names import refuse_url
from arcspan.runtime.folder import DEFAULT_MODEL, ModelFolder, bundled
from arcspan.runtime.request import check_beam

if TYPE_CHECKING:
    from arcspan.runtime.model import Model
    from arcspan.runtime.parser import Parser
    from arcspan.runtime.transitions.parser import TransitionParser
    from arcspan.scoring import Report

File = str | os.PathLike[str]
PARSER, LANGUAGE_MODEL, VECTORS = "a parser", "a language model", "a set of word vectors"
PREDICTOR = "a model for arcspan predict"


class Family(NamedTuple):
    """Two modules, imported only when needed: one has `load`, the other `Config` and `train`."""

    runtime: str
    training: str
    kind: str = PARSER
    trains_with: str | None = "train"  # extras
    runs_with: str | None = None
    has_beam: bool = False  # whether `load` takes one, after the folder and the threads


def _in_actions(runtime: str, training: str) -> Family:
    """A transition-based family."""
    modules = f"runtime.transitions.{runtime}", f"families.dependency.{training}"
    return Family(*modules, has_beam=True)


def _in_torch(module: str, kind: str = PARSER, extra: str = "train", beam: bool = False) -> Family:
    """A family that runs in PyTorch, so that one module has all of it."""
    return Family(f"families.{module}", f"families.{module}", kind, extra, extra, beam)


FAMILIES = {
    "pipeline": Family("runtime.pipeline", "families.pipeline.train"),
    "chen-manning": _in_actions("chen_manning", "chen_manning"),
    "perceptron": _in_actions("perceptron", "perceptron"),
    "recursive-transition": _in_actions("recursive", "recursive_transition"),
    "recursive": _in_torch("constituency.recursive", beam=True),
    "pcfg": Family("runtime.constituency.pcfg", "families.constituency.pcfg", PARSER, None),
    "cvg": _in_torch("constituency.cvg"),
    "seq2seq": _in_torch("sequence.seq2seq", beam=True),
    "translation": _in_torch("sequence.translation", PREDICTOR, "translation", beam=True),
    "sentiment": _in_torch("composition.sentiment", PREDICTOR),
    "factoid": _in_torch("composition.factoid", PREDICTOR),
    "scene": _in_torch("composition.scene", PREDICTOR, "scenes"),
    "ngram": Family("runtime.language.ngram", "families.language.ngram", LANGUAGE_MODEL, None),
    "window-lm": _in_torch("language.window", LANGUAGE_MODEL),
    "recurrent-lm": _in_torch("language.recurrent", LANGUAGE_MODEL),
    "word2vec": Family("runtime.vectors", "families.vectors.word2vec", VECTORS, "vectors"),
    "glove": Family("runtime.vectors", "families.vectors.glove", VECTORS, "vectors"),
    "lsa": Family("runtime.vectors", "families.vectors.lsa", VECTORS, "vectors"),
}


def _module(name: str) -> ModuleType:
    return import_module(f"arcspan.{name}")


def _family(folder: ModelFolder) -> Family:
    if folder.manifest.family not in FAMILIES:
        raise ModelError(
            f"the model {folder.path} is of the family {folder.manifest.family}, "
            "which this arcspan does not know: upgrade arcspan"
        )
    return FAMILIES[folder.manifest.family]


def _load(folder: ModelFolder, threads: int | None = None, beam: int | None = None) -> Any:
    family = _family(folder)
    if family.runs_with:
        require(family.runs_with, f"a {folder.manifest.family} model")
    module = _module(family.runtime)
    if beam is not None and not family.has_beam:
        raise _no_beam()
    try:
        return module.load(folder, threads, *([] if beam is None else [check_beam(beam)]))
    except (ArcspanError, MemoryError):
        raise
    except Exception as error:  # the libraries that read the files share no base class
        raise folder.damaged(f"{type(error).__name__}: {error}") from error


def _no_beam() -> UsageError:
    names = ", ".join(name for name, family in FAMILIES.items() if family.has_beam)
    return UsageError(f"a beam needs a model such as en-greedy, of one of the families {names}")


def _is_file(model: File) -> bool:
    return model not in bundled() and os.path.isfile(model)  # noqa: PTH113 (Path's can raise)


def _is_arpa(model: File) -> bool:
    return _is_file(model) and _module("formats.arpa").is_arpa(model)


def _is_vector_file(model: File) -> bool:
    return _is_file(model) and _module("formats.vectors").is_vectors(model)


def transition_based(parser: Parser, feature: str) -> TransitionParser:
    """The parser, if it is of a family that has the feature."""
    from arcspan.runtime.transitions.parser import TransitionParser

    if not isinstance(parser, TransitionParser):
        raise UsageError(f"{feature} needs a transition-based model, such as en-greedy")
    return parser


@overload
def load(
    model: Literal["en-fast", "en-accurate", "en-greedy"] = ...,
    *,
    threads: int | None = None,
    beam: int | None = None,
) -> Parser: ...
@overload
def load(model: File, *, threads: int | None = None, beam: int | None = None) -> Any: ...
def load(
    model: File = DEFAULT_MODEL, *, threads: int | None = None, beam: int | None = None
) -> Any:
    """Open a bundled model by name, a model folder, an ARPA file or a file of word vectors.

    The result is a `Parser`, a `Predictor`, a `LanguageModel` or `Vectors`, as the model's family
    has it. By default up to four cores are used. A model that searches with a beam keeps `beam`
    candidates; by default, as many as its configuration says.
    """
    if threads is not None and threads < 1:
        raise UsageError("threads must be 1 or more")
    if _is_arpa(model):
        return _load(_module(FAMILIES["ngram"].runtime).arpa_folder(model), threads, beam)
    if not _is_vector_file(model):
        return _load(ModelFolder.open(model), threads, beam)
    if beam is not None:
        raise _no_beam()
    return _module("runtime.vectors").Vectors.read(model)


def check_kind(model: File, kind: str) -> None:
    """Refuse a model that is not of the kind that a command needs."""
    if _is_arpa(model):
        found = LANGUAGE_MODEL
    else:
        found = VECTORS if _is_vector_file(model) else _family(ModelFolder.open(model)).kind
    if found != kind:
        raise UsageError(f"the model {model} is {found}, and this needs {kind}")


def load_parser(
    model: File = DEFAULT_MODEL, *, threads: int | None = None, beam: int | None = None
) -> Parser:
    check_kind(model, PARSER)
    return load(model, threads=threads, beam=beam)


def _open_teacher(model: str, device: str, threads: int | None) -> Parser:
    parser = load_parser(model, threads=threads)
    if device == "cpu":
        return parser
    folder = ModelFolder.open(model)
    module = _module(_family(folder).training)
    return module.on_device(folder, device) if hasattr(module, "on_device") else parser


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
    start = ModelFolder.open(locate(os.fspath(init))).manifest if init else None
    named = recipe.pop("family", start.family if start else "pipeline")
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
    module = _module(FAMILIES[family].training)
    for key in given.keys() & overrides.keys() - set(module.Config.__struct_fields__):
        raise UsageError(f"the {family} family does not take --{key}")
    from arcspan.training.run import run

    run(
        family,
        module,
        configure_from(start.configuration, module, recipe, overrides)
        if start
        else configure(module.Config, recipe, overrides),
        Path(output),
        load=_load,
        open_teacher=_open_teacher,
        started=started,
        resume=resume,
        overwrite=overwrite,
    )
    return load(Path(output))


def evaluate(
    model: File | Parser | Model,
    gold: File,
    *,
    gold_tokens: bool = False,
    gold_tags: bool = False,
    ignore_labels: Collection[str] = (),
    max_words: int | None = None,
    encoding: str | None = None,
) -> Report:
    """Run a model on test data and score it; a parser from raw text, or on the gold words.

    Bracketed trees have no raw text, so they are always parsed from their words. Phrases with a
    label in `ignore_labels` are not scored. With `gold_tags`, a transition-based model is given the
    gold words with their tags. `max_words` leaves out longer sentences, and implies `gold_tokens`.
    """
    from arcspan.runtime.evaluation import evaluate_file
    from arcspan.runtime.model import Model

    if not Path(gold).is_file():
        gold = locate(choose_part(os.fspath(gold), "test"))
    parser = load(model) if isinstance(model, str | os.PathLike) else model
    if isinstance(parser, Model):
        if gold_tokens or gold_tags or ignore_labels or max_words is not None:
            flags = "--gold-tokens, --gold-tags, --max-words and --ignore-labels"
            raise UsageError(f"{flags} are for parsers")
        return parser.evaluate(gold, encoding)
    if gold_tags:
        parser = transition_based(parser, "--gold-tags").variant(gold_tags=True)
    return evaluate_file(parser, gold, gold_tokens, ignore_labels, encoding, gold_tags, max_words)
