"""Training `pcfg`, which only counts rules and so needs no PyTorch."""

from __future__ import annotations

import logging

from msgspec import field

from arcspan.families.grammar.annotation import AnnotatedTrees, AnnotationSettings
from arcspan.parsing.long_sentences import MAX_WORDS
from arcspan.store.finding import DEFAULT_MODEL
from arcspan.training.contract import Data, Fit, Learner, Trained
from arcspan.training.data import read_parser_data
from arcspan.training.phrase_data import PhraseData
from arcspan.training.settings import Count, FamilyConfig

logger = logging.getLogger("arcspan")


class Config(FamilyConfig):
    tokenizer: str = DEFAULT_MODEL
    max_words: Count = MAX_WORDS
    dev_words: Count = 30_000
    grammar: AnnotationSettings = field(default_factory=AnnotationSettings)


def train(config: Config, data: Data, fit: Fit) -> Trained:
    phrases = PhraseData(config, data)
    grammar = AnnotatedTrees(phrases.gold, config.grammar).grammar()
    symbols, rules, _ = map(len, grammar.counts)
    logger.info(f"The grammar has {symbols:,} symbols and {rules:,} rules.")
    return Trained(phrases.tokenizer_files | grammar.files())


LEARNER = Learner(Config, read_parser_data, train)
