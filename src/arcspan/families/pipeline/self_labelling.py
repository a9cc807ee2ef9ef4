"""Raw text as training data for the tokenizer, labelled by the tokenizer itself.

The ends of paragraphs are certain. Each epoch joins some paragraphs, and leaves out or changes some
punctuation, so that the network must find from the words what it first read from the marks.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from arcspan.families.pipeline.augmentation import CLOSING_QUOTES
from arcspan.families.pipeline.tokens import END, GLUED, PARAGRAPH, Tokens
from arcspan.runtime.arrays import Array
from arcspan.runtime.atoms import PARAGRAPH as BLANK_LINE
from arcspan.runtime.atoms import gap_kind
from arcspan.runtime.tokenizer import Doubts, Tokenizer


def _labelled(tokenizer: Tokenizer, text: str) -> Tokens:
    doubtful: list[int] = []

    def record(doubts: Doubts) -> Array:
        doubtful.extend(doubts.offsets.tolist())
        return doubts.logits > 0

    (sentences,) = tokenizer([text], review=record)
    tokens = Tokens.of(sentences)
    starts = np.array([s.offsets[start] for s in sentences for start, *_ in s.surface()])
    ends = starts + np.fromiter(map(len, tokens.forms), np.int64)
    for last in np.flatnonzero(tokens.closes[:-1]):
        if gap_kind(text[ends[last] : starts[last + 1]]) == BLANK_LINE:
            tokens.gaps[last] = PARAGRAPH
    # Only its meaning says whether the clause after a quoted question is a speech tag.
    asked = np.isin(tokens.forms, ("?", "!")) & (tokens.gaps == GLUED)
    quoted = np.isin(tokens.forms, CLOSING_QUOTES) & np.roll(asked, 1)
    quoted &= tokens.closes | np.roll([form[0].isupper() for form in tokens.forms], -1)
    certain = np.isin(tokens.gaps, (PARAGRAPH, END))
    return tokens._replace(sure=certain | ~(quoted | np.isin(ends, doubtful)))


def self_labelled(tokenizer: Tokenizer, texts: Iterable[str]) -> list[Tokens]:
    return [_labelled(tokenizer, text) for text in texts if text.strip()]
