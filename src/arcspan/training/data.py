"""Reading and checking the files of a run, before its first step."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import msgspec

from arcspan.datasets.paths import choose_part, parts_of, pieces
from arcspan.document import DataError, Sentence, UsageError, normalise
from arcspan.document.ranking import first_parses
from arcspan.formats import read_sentences
from arcspan.formats.trees import attach_trees
from arcspan.formats.validation import tree_faults
from arcspan.parsing.evaluation import has_raw_text
from arcspan.parsing.parser import blank
from arcspan.scoring.withheld import require_words
from arcspan.store.folder import ModelFolder, TrainingFile
from arcspan.training import distillation
from arcspan.training.contract import Data, Treebank
from arcspan.training.raw_text import evenly
from arcspan.training.settings import (
    FamilyConfig,
    Source,
    TeacherConfig,
    as_source,
    locate,
    short_name,
)
from arcspan.training.spacing import can_guess, guess_spacing


def _read(source: Source, encoding: str | None) -> Treebank:
    path = file = locate(source.path)

    def read_pieces() -> Iterator[Sentence]:
        nonlocal file  # the one that holds the latest sentence
        for file in pieces(path):
            yield from first_parses(read_sentences(file, encoding=encoding))

    sentences = read_pieces()
    if source.trees:
        trees = locate(source.trees)
        sentences = attach_trees(
            sentences, read_sentences(trees, "trees", encoding=encoding), trees
        )
    kept = []
    for sentence in evenly(filter(len, map(normalise, sentences)), source.share):
        if faults := tree_faults(sentence, file):
            raise faults[0]
        blank(sentence, file)  # refuses words that the parser would refuse
        kept.append(sentence)
    require_words(kept, path)
    if source.guess_spacing:
        kept = list(filter(can_guess, kept))
        guess_spacing(kept)
    if not kept:
        raise DataError("the file holds no sentence", path)
    return Treebank(short_name(source.path), kept, source.repeat, has_raw_text(kept))


def read_treebanks(sources: Sequence[str | Source], encoding: str | None) -> list[Treebank]:
    banks = [_read(as_source(source), encoding) for source in sources]
    names = [bank.name for bank in banks]
    for index, bank in enumerate(banks):
        if names.count(bank.name) > 1:
            bank.name += f" ({index + 1})"
    return banks


def _kinds(bank: Treebank) -> set[str]:
    columns = bank.spaced and not bank.has_only_entities
    has = {"brackets": bank.has_trees, "columns": columns, "entities": bank.has("ner")}
    return {kind for kind, present in has.items() if present}


def _choose_parts(config: FamilyConfig) -> None:
    """Name the files of a treebank's folder. Its dev part serves where no dev data is named."""

    def part(given: str | Source, name: str) -> str | Source:
        path = choose_part(as_source(given).path, name)
        return path if isinstance(given, str) else msgspec.structs.replace(given, path=path)

    paths = [source.path for source in map(as_source, config.train)]
    dev = config.dev or [path for path in paths if "dev" in parts_of(path)]
    config.train = [part(given, "train") for given in config.train]
    config.dev = [part(given, "dev") for given in dev]


def read_data(config: FamilyConfig) -> Data:
    """The treebanks alone, without a teacher's labels."""
    teacher = isinstance(config, TeacherConfig) and config.teacher
    if isinstance(config, TeacherConfig) and config.unlabelled and not teacher:
        raise UsageError("--unlabelled text needs a --teacher to label it")
    train, dev = (read_treebanks(files, config.encoding) for files in (config.train, config.dev))
    data = Data(train, dev)
    if not teacher and not any(
        bank.has_trees or any(map(bank.has, ("lemma", "upos", "xpos", "head", "ner")))
        for bank in data.train
    ):
        raise DataError(
            "there is no tag, lemma, head, entity or tree to learn from", data.train[0].name
        )
    for bank in () if teacher else data.dev:
        if not any(_kinds(bank) & _kinds(other) for other in data.train):
            kinds = "CoNLL-U, brackets or entities"
            cause = f"dev data needs a kind of annotation, {kinds}, that training has"
            raise DataError(cause, bank.name)
    return data


def _described(bank: Treebank, role: str) -> TrainingFile:
    return TrainingFile(bank.name, role, len(bank.sentences), sum(map(len, bank.sentences)))


def read_parser_data(
    config: FamilyConfig, init: str | None = None, rehearse: bool = False
) -> tuple[Data, list[TrainingFile]]:
    """A parser's `Learner.read`. With `rehearse`, the model `init` labels the gold sentences."""
    _choose_parts(config)
    data = read_data(config)
    files = [_described(bank, "train") for bank in data.train]
    files += [_described(bank, "dev") for bank in data.dev]
    if isinstance(config, TeacherConfig) and config.teacher:
        files += distillation.label(config, data)
    elif init and rehearse:
        distillation.rehearse(data, distillation.open_teacher(locate(init), config.device, None))
    if isinstance(config, TeacherConfig):
        for bank in (_read(as_source(source), config.encoding) for source in config.silver):
            data.silver += [distillation.cached(config, bank.sentences)] * bank.repeat
            files.append(_described(bank, "silver"))
    if init:
        data.init = ModelFolder.open(locate(init))
    return data, files
