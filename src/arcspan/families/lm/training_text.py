"""Reading the text that a language model learns from, and choosing its vocabulary."""

from __future__ import annotations

from collections import defaultdict
from itertools import count
from typing import NamedTuple

import numpy as np

from arcspan.document import DataError
from arcspan.families.lm.text import read_chunks, split
from arcspan.families.lm.vocabulary import END, END_WORD, UNKNOWN, UNKNOWN_WORD
from arcspan.kernels.arrays import Array
from arcspan.store.folder import TrainingFile
from arcspan.training.settings import FamilyConfig
from arcspan.training.sources import data_files
from arcspan.training.text_files import files_of


class NumberedText(NamedTuple):
    """`train` and `dev` index `words`. Each starts with END, the context of its first word."""

    words: list[str]
    train: Array
    dev: Array


def read_training_text(
    config: FamilyConfig, limit: int | None, min_count: int, known: list[str] | None = None
) -> tuple[NumberedText, list[TrainingFile]]:
    """The vocabulary is `known`, or else the `limit` commonest words, in order of frequency."""
    index: dict[str, int] = defaultdict(count(2).__next__, {UNKNOWN_WORD: UNKNOWN, END_WORD: END})
    files, parts = [], {role: [np.array([END], np.int32)] for role in ("train", "dev")}
    for role, path, name, source in data_files(config):
        members = files_of(source) if role == "train" else [path]
        read = (chunk for member in members for chunk in read_chunks(member, config.encoding))
        chunks = [
            np.fromiter(map(index.__getitem__, tokens), np.int32, len(tokens))
            for tokens in map(split, read)
        ]
        lines = sum(int((chunk == END).sum()) for chunk in chunks)
        if not (size := sum(map(len, chunks)) - lines):
            raise DataError("holds no text", path)
        files.append(TrainingFile(name, role, lines, size, ("lines", "words")))
        parts[role] += chunks
    texts = [np.concatenate(parts.pop(role)) for role in ("train", "dev")]
    spellings = list(index)
    if known is None:
        counts = np.bincount(texts[0])
        ranked = 2 + np.argsort(-counts[2:], kind="stable")
        known = spellings[:2] + [spellings[i] for i in ranked[counts[ranked] >= min_count][:limit]]
    numbers = {word: number for number, word in enumerate(known)}
    renumbered = np.array([numbers.get(word, UNKNOWN) for word in spellings], np.int32)
    return NumberedText(known, renumbered[texts[0]], renumbered[texts[1]]), files
