"""A teacher labels text for a student. Labels are cached in shards, so labelling can resume."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec

from arcspan.document import Document, Sentence
from arcspan.formats import read_sentences, write
from arcspan.parsing.parser import Parser
from arcspan.store.families import Kind
from arcspan.store.folder import ModelFolder, TrainingFile
from arcspan.store.loading import open_model
from arcspan.store.model import CPU, DEVICE_NAME
from arcspan.system.files import atomic_output, cache_folder
from arcspan.system.processes import spread
from arcspan.system.progress import progress_bar
from arcspan.training.contract import Data, Treebank
from arcspan.training.raw_text import documents_of, paragraph_text
from arcspan.training.settings import Source, TeacherConfig, as_source, locate, short_name

SHARD_SENTENCES = 1000  # of a treebank; a shard of raw text is one part as `read` cuts it


class _Shard(NamedTuple):
    """Work for the teacher. Its file is named after its content, so a stale one is never read."""

    path: Path
    content: str | list[list[str]]


def open_teacher(model: str, device: str, threads: int | None) -> Parser:
    """On the device of training if it can run there, and else on the CPU."""
    found = open_model(model).expect(Kind.PARSER)
    moves = DEVICE_NAME.fullmatch(device) and found.can_use_device()
    return found.load(threads, device=device if moves else CPU)


@cache
def _teacher(model: str, device: str, threads: int | None) -> Parser:
    """Each worker process opens it once."""
    return open_teacher(model, device, threads)


def _label(teacher: Callable[[], Parser], shard: _Shard) -> None:
    write(teacher()(shard.content), shard.path)


def _labels_folder(config: TeacherConfig, name: str) -> Path:
    home = cache_folder() / "labels"
    root = Path(locate(config.distillation.cache)) if config.distillation.cache else home
    (root / name).mkdir(parents=True, exist_ok=True)
    return root / name


def _digest(content: bytes, length: int) -> str:
    return hashlib.sha256(content).hexdigest()[:length]


def cached(config: TeacherConfig, sentences: list[Sentence]) -> Path:
    """Save sentences that are labelled already beside the teachers' labels."""
    content = Document.from_sentences(sentences).to_conllu().encode()
    path = _labels_folder(config, "given") / f"{_digest(content, 24)}.conllu"
    if not path.exists():
        with atomic_output(path) as file:
            file.write(content)
    return path


def _words(sentences: Iterable[Sentence]) -> list[list[str]]:
    return [sentence.columns.form for sentence in sentences]


def _unlabelled(source: Source, encoding: str | None) -> Iterator[str | list[list[str]]]:
    """Raw text in shards; the words of a file that is already split."""
    size, group = 0, list[Document]()
    documents = documents_of(source, encoding)
    for document in chain(documents, [None]):
        if document is not None:
            size += len(document.text)
            group.append(document)
        if group and (document is None or size > 50_000):
            if all(part.segmentation == "words" for part in group):
                yield _words(filter(len, (s for part in group for s in part.sentences)))
            else:
                yield "\n\n".join(paragraph_text(part, source) for part in group)
            size, group = 0, []


def _gold(bank: Treebank) -> Iterator[list[list[str]]]:
    for start in range(0, len(bank.sentences), SHARD_SENTENCES):
        yield _words(bank.sentences[start : start + SHARD_SENTENCES])


def label(config: TeacherConfig, data: Data) -> list[TrainingFile]:
    """Add the teacher's labels to `data`, and describe the unlabelled files."""
    assert config.teacher is not None
    model, workers = locate(config.teacher), config.distillation.jobs
    manifest = msgspec.json.encode(ModelFolder.open(model).manifest)
    folder = _labels_folder(config, _digest(manifest, 16))

    def shard(content: str | list[list[str]]) -> _Shard:
        return _Shard(folder / f"{_digest(ascii(content).encode(), 24)}.conllu", content)

    gold = [list(map(shard, _gold(bank))) for bank in data.train]
    sources = [as_source(source) for source in config.unlabelled]
    silver = [list(map(shard, _unlabelled(source, config.encoding))) for source in sources]
    missing = {s.path: s for s in chain(*gold, *silver) if not s.path.exists()}
    teacher = partial(_teacher, model, config.device, 1 if workers > 1 else None)
    with progress_bar("labelling") as advance:
        for done, _ in enumerate(spread(partial(_label, teacher), missing.values(), workers), 1):
            advance(done / len(missing), f"{done} of {len(missing)} shards")
    _teacher.cache_clear()

    for bank, shards in zip(data.train, gold, strict=True):
        bank.labelled = [sentence for s in shards for sentence in read_sentences(s.path)]
    files = []
    for source, shards in zip(sources, silver, strict=True):
        data.silver += [s.path for s in shards] * source.repeat
        sentences = words = 0
        for content in (s.path.read_bytes() for s in shards):
            sentences += content.count(b"\n\n")
            words += _count_words(content)
        files.append(TrainingFile(short_name(source.path), "unlabelled", sentences, words))
    return files


def rehearse(data: Data, parser: Parser) -> None:
    """Let a model label the gold sentences, so that it keeps up what they do not teach."""
    for bank in data.train:
        bank.labelled = parser(_words(bank.sentences)).sentences


def _count_words(conllu: bytes) -> int:
    """A word's row has nine tabs and a head; that of a multiword token has seven blank columns."""
    return conllu.count(b"\t") // 9 - conllu.count(b"\t_" * 7 + b"\t")
