"""Counting a parser's errors on dev data, to choose the weights of its decoding."""

from __future__ import annotations

from collections.abc import Sequence

from arcspan.document import Sentence
from arcspan.training.contract import Treebank

_MIN_SENTENCES = 100  # fewer cannot tell two weights apart
_MAX_WORDS = 30_000  # from one file


def dev_sample(dev: Sequence[Treebank]) -> list[Sentence]:
    """Sentences from all over each file, or none if they would be too few."""
    sample = []
    for bank in dev:
        sample += bank.sentences[:: 1 + sum(map(len, bank.sentences)) // _MAX_WORDS]
    return sample if len(sample) >= _MIN_SENTENCES else []


def word_errors(gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> int:
    """The number of wrong arcs and wrong UPOS, among the words that have a gold head."""
    errors = 0
    for expected, found in zip(gold, parsed, strict=True):
        rows = (
            zip(s.columns.head, s.columns.deprel, s.columns.upos, strict=True)
            for s in (expected, found)
        )
        for wanted, word in zip(*rows, strict=True):
            if wanted[0] is not None:
                errors += (wanted[:2] != word[:2]) + (wanted[2] != word[2])
    return errors
