"""The stages of training a pipeline: tokenizer, the teacher's labels, gold data, calibration."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat

import msgspec
import numpy as np
import torch

from arcspan.document import DataError, Sentence
from arcspan.families.adaptation import extended, fit_new_rows
from arcspan.families.contract import Data, Fit, Stage, Trained, Treebank
from arcspan.families.embeddings import Vocabulary
from arcspan.families.inflections import build_inflections
from arcspan.families.pipeline.calibration import calibrate
from arcspan.families.pipeline.examples import Examples
from arcspan.families.pipeline.export_check import check_export
from arcspan.families.pipeline.model import (
    Encoder,
    Model,
    on_device,
    recurrent_encoder,
    untrained_encoder,
)
from arcspan.families.pipeline.settings import ADAPTING, INHERITED, RECURRENT, Config, WithTokenizer
from arcspan.families.pipeline.task import PipelineTask
from arcspan.families.pipeline.tokenizer import TokenizerTask
from arcspan.families.raw_text import raw_texts
from arcspan.families.settings import Optimisation
from arcspan.families.tokenizers import tokenizer_of
from arcspan.nn.transformer import TransformerEncoder
from arcspan.runtime.confidence import Calibration
from arcspan.runtime.folder import DEFAULT_MODEL, ModelFolder
from arcspan.runtime.inflections import Inflections
from arcspan.runtime.labels import Labels
from arcspan.runtime.lexicon import count_entries
from arcspan.runtime.pieces import MAX_WORDS
from arcspan.runtime.pipeline import LEMMAS, Layout, read_lexicon
from arcspan.runtime.spelling import Speller
from arcspan.runtime.tokenizer import FILES, Tokenizer
from arcspan.runtime.workers import spread

__all__ = ["ADAPTING", "INHERITED", "Config", "on_device", "train"]
_PRETRAINED_SPREAD = 0.1
_LISTED = 12  # labels in one message

logger = logging.getLogger("arcspan")


def tokenizer_files(config: WithTokenizer, data: Data, fit: Fit) -> dict[str, bytes]:
    """The tokenizer's files, trained or taken from another model."""
    train, dev = ([bank for bank in banks if bank.spaced] for banks in (data.train, data.dev))
    if isinstance(config.tokenizer, str):
        return tokenizer_of(config.tokenizer)
    if train:
        settings, device = config.tokenizer, torch.device(config.device)
        texts = list(raw_texts(settings.text, config.encoding))
        task = TokenizerTask(settings, train, dev, device, data.init, texts)
        fit(Stage("tokenizer-gold", task, settings.training, 0.15, fresh=not data.init))
        if texts:
            task.label()
            fit(Stage("tokenizer-text", task, settings.text_training, 0.15, fresh=False))
        return task.export()
    if data.init:
        return {name: data.init.read(name) for name in FILES}
    logger.info(
        f"Trees hold no raw text, so the model gets the tokenizer of {DEFAULT_MODEL}; "
        "--set tokenizer=MODEL names another."
    )
    return tokenizer_of(DEFAULT_MODEL)


def lexicon_files(config: WithTokenizer, data: Data) -> dict[str, bytes]:
    before = Inflections.read(data.init) if data.init else Inflections()
    return build_inflections(config.lexicon, config.encoding, data.train, before).files()


def _completed(gold: Sentence, labelled: Sentence, has_features: bool) -> Sentence:
    """A gold sentence, with the teacher's annotation of the kinds that it lacks.

    A tagged sentence may truly have no features; only its whole file shows that they are missing.
    """
    columns = replace(gold.columns, feats=(gold if has_features else labelled).columns.feats)
    for names in (["lemma"], ["xpos"], ["upos", "feats"], ["head", "deprel"]):
        if all(value is None for value in getattr(columns, names[0])):
            for name in names:
                setattr(columns, name, getattr(labelled.columns, name))
    return replace(gold, columns=columns, brackets=gold.brackets or labelled.brackets)


def _examples(bank: Treebank) -> Examples:
    completed = map(_completed, bank.sentences, bank.labelled, repeat(bank.has("feats")))
    examples = Examples.of(completed if bank.labelled else bank.sentences)
    if skipped := len(bank.sentences) - len(examples.lengths):
        if skipped == len(bank.sentences):
            raise DataError(f"every sentence is longer than {MAX_WORDS} words", bank.name)
        logger.info(f"{bank.name}: {skipped} sentences of over {MAX_WORDS} words are left out.")
    return examples


def _conventions(banks: Sequence[Treebank], config: Config) -> list[int]:
    """Parsing follows convention 0: that of the first dependencies, and of the first brackets.

    A file of brackets alone is preferred, since brackets beside dependencies are often converted.
    """
    if config.conventions == "shared":
        return [0] * len(banks)
    arcs = [index for index, bank in enumerate(banks) if bank.has("head")]
    trees = [index for index, bank in enumerate(banks) if bank.has_trees]
    leading = arcs[:1] + sorted(trees, key=arcs.__contains__)[:1] or [0]
    return [0 if index in leading else index + 1 for index in range(len(banks))]


def _encoder(config: Config, examples: Examples, init: ModelFolder | None) -> Encoder:
    forms, sizes, settings = examples.columns["form"], config.recurrent, config.transformer
    speller = Speller.count(forms.values, forms.counts(), sizes.words, sizes.buckets)
    if init:
        encoder = untrained_encoder(init, config, speller)
    elif config.encoder != RECURRENT:
        encoder = TransformerEncoder.pretrained(
            config.encoder, settings.layers, settings.window, settings.dropout
        )
    else:
        vocabulary = Vocabulary.of(speller, config.vectors, config.vector_words)
        encoder = fresh = recurrent_encoder(vocabulary.speller, config)
        vocabulary.start(fresh.embedding.weight, _PRETRAINED_SPREAD, "recurrent.embedding")
    if isinstance(encoder, TransformerEncoder):
        encoder.network.pretrained.get_input_embeddings().requires_grad_(settings.train_embeddings)
    return encoder


def _extended_labels(init: ModelFolder, found: Labels) -> Labels:
    """The model's labels and the new ones, for the heads that have something to learn from."""
    known = msgspec.convert(init.manifest.labels, Labels)
    chosen = {}
    for name, values in msgspec.structs.asdict(found).items():
        old = getattr(known, name)
        chosen[name] = extended(old, values) if values else []
        if name not in ("lemma", "feats") and (new := chosen[name][len(old) :]):
            shown = ["+".join(value) if name == "phrases" else value for value in new]
            logger.info(f"New {name} values: {_some(shown)}")
    return Labels(**chosen)


def _some(values: Sequence[str]) -> str:
    more = f" and {len(values) - _LISTED} more" if len(values) > _LISTED else ""
    return ", ".join(values[:_LISTED]) + more


def _report_unseen(dev: Sequence[Treebank], labels: Labels) -> None:
    known = {"upos": labels.upos, "xpos": labels.xpos, "deprel": labels.deprel}
    known["phrases"] = [label for chain in labels.phrases for label in chain]
    for bank in dev:
        found = Examples.of(bank.sentences).labels(max_values=10**6)
        seen = {"upos": found.upos, "xpos": found.xpos, "deprel": found.deprel}
        seen["phrases"] = [label for chain in found.phrases for label in chain]
        for name, values in known.items():
            if values and (unseen := sorted(set(seen[name]) - set(values))):
                logger.warning(
                    f"{bank.name}: {name} values that training never shows will be scored wrong: "
                    + _some(unseen)
                )


def train(config: Config, data: Data, fit: Fit) -> Trained:
    gold, inflections = [_examples(bank) for bank in data.train], lexicon_files(config, data)
    parts = gold + list(spread(Examples.read, data.silver, config.distillation.jobs))
    examples, sizes = Examples.join(parts), [len(part.lengths) for part in parts]
    labels = examples.labels(config.heads.max_values)
    if data.init:
        labels = _extended_labels(data.init, labels)
    _report_unseen(data.dev, labels)
    model = Model(_encoder(config, examples, data.init), config.heads, labels, len(gold) + 1)
    if not data.init:
        check_export(model, config.encoder)
    new_rows = model.start_from(data.init) if data.init else {}
    model.to(config.device)
    tokenizer = tokenizer_files(config, data, fit)

    def stage(name: str, settings: Optimisation, silver: int, share: float, fresh: bool) -> None:
        repeats = [bank.repeat for bank in data.train] + [silver] * len(data.silver)
        conventions = _conventions(data.train, config) + [0] * len(data.silver)
        per_sentence = np.repeat(repeats, sizes), np.repeat(conventions, sizes)
        task = PipelineTask(model, examples, *per_sentence, data.dev, settings.batch_words)
        planned = Stage(name, task, settings, share, fresh)
        fit_new_rows(fit, planned, new_rows)
        new_rows.clear()
        fit(planned)

    if data.silver:
        stage("distillation", config.distillation, silver=1, share=0.9, fresh=not data.init)
    stage("training", config.training, silver=0, share=1.0, fresh=not (data.silver or data.init))

    annotator = model.eval().annotator(Calibration(), {})
    calibration = calibrate(annotator, Tokenizer.load(tokenizer.__getitem__), data)
    lexicon = count_entries(s for bank in data.train for s in bank.sentences * bank.repeat)
    if data.init:  # what the new data says nothing about stays
        before = msgspec.convert(data.init.manifest.network, Layout).calibration
        pairs = zip(*map(msgspec.structs.astuple, (calibration, before)), strict=True)
        calibration = Calibration(*(new or old for new, old in pairs))
        for tag, entries in read_lexicon(data.init).items():
            lexicon[tag] = entries | lexicon.get(tag, {})
    trained = model.export(calibration)
    return trained._replace(
        files=trained.files | tokenizer | inflections | {LEMMAS: msgspec.json.encode(lexicon)}
    )
