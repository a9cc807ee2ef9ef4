"""The stages of training a tokenizer, for a parser that has its own."""

from __future__ import annotations

import logging

import torch

from arcspan.parsing.tokenizer.model import FILES
from arcspan.store.finding import DEFAULT_MODEL
from arcspan.training.contract import Data, Fit, Stage
from arcspan.training.raw_text import raw_texts
from arcspan.training.tokenizer.files import tokenizer_of
from arcspan.training.tokenizer.settings import WithTokenizer
from arcspan.training.tokenizer.task import TokenizerTask

logger = logging.getLogger("arcspan")


def tokenizer_files(config: WithTokenizer, data: Data, fit: Fit) -> dict[str, bytes]:
    """The tokenizer's files, trained or taken from another model."""
    train, dev = ([bank for bank in banks if bank.spaced] for banks in (data.train, data.dev))
    if isinstance(config.tokenizer, str):
        return tokenizer_of(config.tokenizer)
    # Files of entity tags mark no multiword tokens, so they teach only where nothing else can.
    if data.init or not all(bank.has_only_entities for bank in train):
        train, dev = ([x for x in banks if not x.has_only_entities] for banks in (train, dev))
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
        f"The data holds no raw text, so the model gets the tokenizer of {DEFAULT_MODEL}; "
        "--set tokenizer=MODEL names another."
    )
    return tokenizer_of(DEFAULT_MODEL)
