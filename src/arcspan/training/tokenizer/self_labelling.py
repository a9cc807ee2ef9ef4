"""Raw text as training data for the tokenizer, labelled by the tokenizer itself.

The ends of paragraphs are certain. Each epoch joins some paragraphs, and leaves out or changes some
punctuation, so that the network learns to find the same sentence ends from the words alone.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from arcspan.kernels.arrays import Array
from arcspan.parsing.tokenizer.atoms import PARAGRAPH as BLANK_LINE
from arcspan.parsing.tokenizer.atoms import gap_kind
from arcspan.parsing.tokenizer.model import Tokenizer, UncertainEnds
from arcspan.training.tokenizer.augmentation import CLOSING_QUOTES
from arcspan.training.tokenizer.tokens import END, GLUED, PARAGRAPH, Tokens


def _labelled(tokenizer: Tokenizer, text: str) -> Tokens:
    uncertain: list[int] = []

    def record(found: UncertainEnds) -> Array:
        uncertain.extend(found.offsets.tolist())
        return found.logits > 0

    (sentences,) = tokenizer([text], review=record)
    tokens = Tokens.of(sentences)
    starts = np.array([s.offsets[start] for s in sentences for start, *_ in s.surface()])
    ends = starts + np.fromiter(map(len, tokens.forms), np.int64)
    for last in np.flatnonzero(tokens.closes[:-1]):
        if gap_kind(text[ends[last] : starts[last + 1]]) == BLANK_LINE:
            tokens.gaps[last] = PARAGRAPH
    # The clause after a quoted question may be a speech tag or a new sentence: leave it unlabelled.
    asked = np.isin(tokens.forms, ("?", "!")) & (tokens.gaps == GLUED)
    quoted = np.isin(tokens.forms, CLOSING_QUOTES) & np.roll(asked, 1)
    quoted &= tokens.closes | np.roll([form[0].isupper() for form in tokens.forms], -1)
    certain = np.isin(tokens.gaps, (PARAGRAPH, END))
    return tokens._replace(sure=certain | ~(quoted | np.isin(ends, uncertain)))


def self_labelled(tokenizer: Tokenizer, texts: Iterable[str]) -> list[Tokens]:
    return [_labelled(tokenizer, text) for text in texts if text.strip()]
