"""Training `translation`: the subwords of each side, and then the network."""

from __future__ import annotations

import logging
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, field

from arcspan.document import DataError
from arcspan.families.seq2seq.network import END, EncoderDecoder
from arcspan.families.seq2seq.pairs import BytePairs, Pair, read_pairs
from arcspan.families.seq2seq.search import BeamSearch
from arcspan.families.seq2seq.stored import (
    SOURCE,
    TARGET,
    LengthPenalty,
    TranslatorShape,
    TranslatorVariant,
)
from arcspan.families.seq2seq.task import PRETRAINED_STD, Example, SequenceTask, Training
from arcspan.families.seq2seq.translation import Translator
from arcspan.nn.networks import weights_file
from arcspan.store.folder import TrainingFile
from arcspan.training.contract import Fit, Learner, Stage, Trained, shape_of
from arcspan.training.embeddings import Pretrained
from arcspan.training.settings import Beam, Count, Layers, NeuralConfig, Probability, Size
from arcspan.training.sources import data_files

logger = logging.getLogger("arcspan")


class Config(NeuralConfig):
    variant: TranslatorVariant = "attention"
    reverse: bool = True
    embedding: Size = 128
    hidden: Size = 192
    layers: Layers = 2
    dropout: Probability = 0.1
    word_dropout: Probability = 0.0
    words: Annotated[int, Meta(ge=257, le=2**18)] = 3000  # subwords of each side, with all bytes
    min_count: Annotated[int, Meta(ge=1, le=2**32)] = 2
    vectors: str | None = None
    beam: Beam = 4
    length_penalty: LengthPenalty = 1.0
    max_words: Count = 100  # in subwords
    training: Training = field(default_factory=Training)


class ParallelData(NamedTuple):
    train: list[Pair]
    dev: dict[str, list[Pair]]


def read(config: Config) -> tuple[ParallelData, list[TrainingFile]]:
    data, files = ParallelData([], {}), []
    for role, path, name, source in data_files(config, "repeat"):
        pairs = read_pairs(path, config.encoding)
        words = sum(len(pair.source.split()) for pair in pairs)
        files.append(TrainingFile(name, role, len(pairs), words, units=("pairs", "source words")))
        if role == "train":
            data.train.extend(pairs * source.repeat)
        else:
            data.dev[name] = pairs
    return data, files


def _examples(pairs: list[Pair], source: BytePairs, target: BytePairs, most: int) -> list[Example]:
    inputs = source.numbers(pair.source for pair in pairs)
    outputs = target.numbers(pair.target for pair in pairs)
    examples = [
        Example(x[:, None], np.append(y, END), np.arange(len(y) + 1))
        for x, y in zip(inputs, outputs, strict=True)
        if 0 < len(x) <= most and 0 < len(y) <= most
    ]
    limit = f"1 to {most} subwords (max_words) on each side"
    if not examples:
        raise DataError(f"no training pair has {limit}")
    if skipped := len(pairs) - len(examples):
        logger.info(f"{skipped:,} pairs without {limit} are left out.")
    return examples


def train(config: Config, data: ParallelData, fit: Fit) -> Trained:
    source, target = (
        BytePairs.learn(side, config.words, config.min_count)
        for side in zip(*data.train, strict=True)
    )
    examples = _examples(data.train, source, target, config.max_words)
    lengths = [len(example.words) for example in examples]
    ratio = sum(len(example.symbols) - 1 for example in examples) / sum(lengths)
    shape = shape_of(TranslatorShape, config, ratio=ratio, longest=max(lengths))
    network = EncoderDecoder(shape, source.size, target.size, config.dropout, config.word_dropout)
    if config.vectors:  # a subword inside a word gets a name that no vector has
        words = [x[1:] if x.startswith(" ") else f"\n{x}" for x in source.spellings]
        vectors = Pretrained.read(config.vectors, words, 0, fold=str)
        vectors.start(network.source.weight, PRETRAINED_STD, "embedding")
    translator = Translator(network.to(config.device), source, target, ratio, shape.longest)

    def scores() -> dict[str, float]:
        dev = data.dev.items()
        return {
            f"{name} BLEU": translator.score(pairs, BeamSearch(1))["BLEU"] for name, pairs in dev
        }

    task = SequenceTask(network, examples, config.training.batch_words, scores)
    fit(Stage("training", task, config.training))
    files = weights_file(network) | {SOURCE: source.saved, TARGET: target.saved}
    return Trained(files, shape)


LEARNER = Learner(Config, read, train)
