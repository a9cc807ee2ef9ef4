"""Training `seq2seq`: first with a teacher's trees, if there are any, then on gold trees alone."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np
from msgspec import field

from arcspan.document import Sentence
from arcspan.families.seq2seq.linearised import Linearisation, labels_of
from arcspan.families.seq2seq.network import END, EncoderDecoder
from arcspan.families.seq2seq.parser import TreeWriter
from arcspan.families.seq2seq.stored import ParserShape, Variant
from arcspan.families.seq2seq.task import PRETRAINED_STD, Example, SequenceTask, Training
from arcspan.kernels.arrays import Sequences
from arcspan.nn.networks import weights_file
from arcspan.parsing.vocabulary import vocabulary_file
from arcspan.store.finding import DEFAULT_MODEL
from arcspan.training.contract import Data, Fit, Learner, Stage, Trained, shape_of
from arcspan.training.data import read_parser_data
from arcspan.training.embeddings import Vocabulary
from arcspan.training.phrase_data import PhraseData
from arcspan.training.settings import (
    Beam,
    Buckets,
    Count,
    Distillation,
    Layers,
    Optimiser,
    Positive,
    Probability,
    Size,
    TeacherConfig,
)
from arcspan.training.stages import teacher_then_gold

_DISTILLATION_SHARE = 0.8  # of the run's minutes

logger = logging.getLogger("arcspan")


class TeacherStage(Distillation):
    optimiser: Optimiser = "muon"
    learning_rate: Positive = 8e-3
    mixed_precision: bool = True
    evaluations: Count = 4


class Config(TeacherConfig):
    variant: Variant = "attention"
    reverse: bool = True
    embedding: Size = 128
    hidden: Size = 192
    layers: Layers = 2
    dropout: Probability = 0.1
    word_dropout: Probability = 0.15
    words: Count = 10_000
    buckets: Buckets = 8000
    beam: Beam = 4
    tokenizer: str = DEFAULT_MODEL
    max_words: Count = 60
    dev_words: Count = 6000
    training: Training = field(default_factory=Training)
    distillation: TeacherStage = field(default_factory=TeacherStage)


def _examples(writer: TreeWriter, sentences: Sequence[Sentence]) -> list[Example]:
    inputs, rules = writer.inputs([sentence.columns.form for sentence in sentences]), writer.rules
    outputs = (np.array([*rules.symbols(s.brackets), END]) for s in sentences if s.brackets)
    return [Example(x, y, rules.places(y)) for x, y in zip(inputs, outputs, strict=True)]


def _untrained(config: Config, sentences: Sequence[Sentence]) -> TreeWriter:
    words = Sequences.of([sentence.columns.form for sentence in sentences])
    vocabulary = Vocabulary.of_words(config, words)
    labels = labels_of([sentence.brackets for sentence in sentences if sentence.brackets])
    rules = Linearisation(labels, config.variant == "stack")
    shape = shape_of(ParserShape, config)
    network = EncoderDecoder(
        shape, vocabulary.featuriser.size, len(rules.kinds), config.dropout, config.word_dropout
    )
    vocabulary.start(network.source.weight, PRETRAINED_STD)
    return TreeWriter(network.to(config.device), vocabulary.featuriser, rules)


def train(config: Config, data: Data, fit: Fit) -> Trained:
    phrases = PhraseData(config, data)
    writer = _untrained(config, phrases.gold + phrases.silver)
    gold = _examples(writer, phrases.gold)
    scores = partial(phrases.scores, writer.search, config.max_words)

    def stage(from_teacher: bool) -> Stage:
        settings = config.distillation if from_teacher else config.training
        examples = gold + _examples(writer, phrases.silver) if from_teacher else gold
        task = SequenceTask(writer.network, examples, settings.batch_words, scores)
        name, share = ("distillation", _DISTILLATION_SHARE) if from_teacher else ("training", 1.0)
        return Stage(name, task, settings, share)

    teacher_then_gold(fit, stage, bool(phrases.silver))
    writer.network.eval()
    for bank in phrases.dev:
        rate = writer.invalid_rate([sentence.columns.form for sentence in bank.sentences], 1)
        logger.info(f"{bank.name}: {rate:.1f}% of greedy outputs are invalid without constraints.")
    files = phrases.tokenizer_files | weights_file(writer.network)
    files |= vocabulary_file(writer.featuriser)
    return Trained(files, shape_of(ParserShape, config), writer.rules.labels)


LEARNER = Learner(Config, read_parser_data, train)
