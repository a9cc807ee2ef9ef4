"""A corpus as word numbers in a temporary file, so that memory grows with its vocabulary only."""

from __future__ import annotations

import logging
import math
import tempfile
import time
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from arcspan.document import DataError
from arcspan.families.vectors.train import VectorConfig
from arcspan.families.vectors.words import cut_runs, fold
from arcspan.kernels.arrays import Array, Ints, ranges
from arcspan.store.folder import TrainingFile
from arcspan.system.progress import progress_bar
from arcspan.training.sources import data_files
from arcspan.training.text_files import MARK, TextChunk, files_of, text_chunks

_BATCH_CHARACTERS = 1 << 20
_CACHED_RUNS = 2_000_000
_READING_SHARE = 0.4  # of the run's minutes, at most
BREAK = -1  # in a text of word numbers; no context reaches across it
_RARE = -2  # a word outside the vocabulary

logger = logging.getLogger("arcspan")


class NumberedCorpus(NamedTuple):
    words: list[str]  # the commonest first
    counts: Ints
    stream: Array  # every word, numbered in order of appearance; 0 is the end of a context
    rows: Array  # for those numbers: the index in `words`, BREAK or _RARE

    def blocks(self, size: int, random: np.random.Generator) -> Iterator[Array]:
        """The text in shuffled blocks, as indices into `words` and BREAKs, without rare words."""
        for start in random.permutation(np.arange(0, len(self.stream), size)).tolist():
            block = self.rows[self.stream[start : start + size]]
            yield block[block != _RARE]


class _RunCache(dict[str, int]):
    """Numbers each distinct run between white space, so that it is cut into words only once."""

    def __init__(self, numbers: dict[str, int], split: bool, lowercase: bool) -> None:
        self._numbers, self._split, self._lowercase = numbers, split, lowercase
        self._new: list[str] = []
        self._words, self._offsets = array("i"), array("q", [0])

    def __missing__(self, run: str) -> int:
        self._new.append(run)
        return self.setdefault(run, len(self))

    def encode(self, text: str) -> Array:
        """The number of each word of the text."""
        if len(self) > _CACHED_RUNS:
            self.clear()
            del self._words[:], self._offsets[1:]
        runs = np.fromiter(map(self.__getitem__, text.split()), np.int64)
        new, self._new = self._new, []
        lower = self._lowercase
        for words in map(str.split, fold(new, lower)) if self._split else cut_runs(new, lower):
            self._words.extend(map(self._numbers.__getitem__, words))
            self._offsets.append(len(self._words))
        offsets = np.frombuffer(self._offsets, np.int64)
        starts = offsets[runs]
        return np.frombuffer(self._words, np.int32)[ranges(starts, offsets[runs + 1] - starts)]


def _batched(small: Iterable[TextChunk]) -> Iterator[TextChunk]:
    held: list[str] = []
    size, split = 0, False
    for piece in small:
        if held and (size > _BATCH_CHARACTERS or piece.split != split):
            yield TextChunk(" ".join(held), split)
            held, size = [], 0
        held.append(piece.text)
        size, split = size + len(piece.text), piece.split
    yield TextChunk(" ".join(held), split)


class _CorpusReader:
    def __init__(self, config: VectorConfig) -> None:
        self.numbers: dict[str, int] = defaultdict(count(1).__next__, {MARK: 0})
        self.counts = np.zeros(1, np.int64)
        self._runs = [_RunCache(self.numbers, split, config.lowercase) for split in (False, True)]
        self._config = config
        self._deadline = time.monotonic() + 60 * _READING_SHARE * (config.minutes or math.inf)
        self.out_of_time = False

    def encode(self, files: list[str], line_is_paragraph: bool) -> Iterator[Array]:
        with progress_bar("reading") as show:

            def all_pieces() -> Iterator[TextChunk]:
                for index, file in enumerate(files):
                    show(index / len(files), Path(file).name)
                    yield from text_chunks(file, self._config.encoding, line_is_paragraph)

            for batch, piece in enumerate(_batched(all_pieces())):
                if batch and time.monotonic() > self._deadline:
                    self.out_of_time = True
                    return
                text = self._runs[piece.split or self._config.tokenised].encode(piece.text)
                counts = np.bincount(text, minlength=len(self.numbers))
                counts[: len(self.counts)] += self.counts
                self.counts = counts
                yield text

    def sentences(self, text: Array) -> int:
        """An estimate from final punctuation and ends of contexts; adjacent ones count once."""
        ends = np.isin(text, [self.numbers.get(mark, 0) for mark in (MARK, ".", "?", "!")])
        return int((ends[1:] & ~ends[:-1]).sum())


def read_corpus(config: VectorConfig) -> tuple[NumberedCorpus, list[TrainingFile]]:
    # The dev files are listed too, so that a wrong name does not show only after training.
    found = [(each, files_of(each.source)) for each in data_files(config, "line_is_paragraph")]
    reader, listed = _CorpusReader(config), []
    with tempfile.TemporaryFile() as file:
        for (role, path, name, source), files in found[: len(config.train)]:
            entry = TrainingFile(name, role, 0, 0)
            for text in reader.encode(files, source.line_is_paragraph):
                file.write(text.tobytes())
                entry.sentences += reader.sentences(text)
                entry.words += int(np.count_nonzero(text))
            if not entry.words:
                raise DataError("holds no words", path)
            listed.append(entry)
            if reader.out_of_time:
                logger.warning("The rest of the text is left out: --minutes is too short for it.")
                break
        file.flush()
        stream = np.asarray(np.memmap(file, np.int32, "r"))
    chosen = 1 + np.argsort(-reader.counts[1:], kind="stable")[: config.words]
    chosen = chosen[reader.counts[chosen] >= config.min_count]
    if len(chosen) < 2:
        cause = f"fewer than two words occur {config.min_count} times"
        raise DataError(f"{cause}: give more text, or pass --set min_count=1", listed[0].name)
    rows = np.full(len(reader.counts), _RARE, np.int32)
    rows[0], rows[chosen] = BREAK, np.arange(len(chosen))
    spellings = list(reader.numbers)
    return NumberedCorpus(
        [spellings[number] for number in chosen], reader.counts[chosen], stream, rows
    ), listed
