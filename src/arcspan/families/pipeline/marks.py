"""Punctuation that the training data lacks is read as the mark of its kind that the data has.

A treebank usually has one style of quotes, dashes and brackets, and users' text has all of them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import numpy as np

from arcspan.document import Sentence
from arcspan.families.pipeline.encoding import Encoder, LazyBatch
from arcspan.kernels.arrays import Sequences, owners

STAND_INS_NEED = "stand-ins"
# A mark's stand-ins: one, or an opening and a closing one that take turns in a sentence.
StandIns = dict[str, list[str]]

_COMMON = 10  # uses, from which a mark is learnt
_OPENING, _CLOSING, _STRAIGHT = "« “ ‘ „ ‹ 「 『 ``", "» ” ’ › 」 』 ''", "\" ' ＂"
# A mark takes the first kind that has it and a common mark.
_KINDS = (
    f"{_OPENING} {_STRAIGHT}",
    f"{_CLOSING} {_STRAIGHT}",
    "( [ { （ ［ 【 〔",
    ") ] } ） ］ 】 〕",
    "- -- – — ― － • ● ○ ▪ ■ ◦ ‣",
    "… ... ……",
    "? ？",
    "! ！",
    ". 。 ． ｡ ? ？ ! ！ … ...",
    ": ：",
    "; ；",
    ", ， 、 ､ ; ； : ：",
)


def stand_ins(sentences: Iterable[Sentence], known: StandIns | None = None) -> StandIns:
    """For a model of these sentences. One that is adapted only loses some that it has `known`."""
    counts = Counter(form for sentence in sentences for form in sentence.columns.form)
    if known is not None:
        return {mark: others for mark, others in known.items() if counts[mark] < _COMMON}
    found: StandIns = {}
    for marks in map(str.split, _KINDS):
        if counts[commonest := max(marks, key=counts.__getitem__)] >= _COMMON:
            for mark in (mark for mark in marks if counts[mark] < _COMMON):
                if mark not in found or mark in _STRAIGHT.split():
                    found.setdefault(mark, []).append(commonest)
    return {mark: list(dict.fromkeys(others)) for mark, others in found.items()}


def with_stand_ins(encoder: Encoder, table: StandIns) -> Encoder:
    def encode(sequences: Sequences) -> Iterable[LazyBatch]:
        if table.keys().isdisjoint(sequences.spellings):
            return encoder(sequences)
        spellings, ids = list(sequences.spellings), sequences.ids.copy()
        for id, mark in enumerate(sequences.spellings):
            if mark in table:
                spellings[id], *closing = table[mark]
                if closing:
                    places = np.flatnonzero(sequences.ids == id)
                    holders = owners(sequences.offsets)[places]
                    ranks = np.arange(len(places)) - holders.searchsorted(holders)
                    ids[places[ranks % 2 == 1]] = len(spellings)
                    spellings += closing
        return encoder(Sequences(spellings, ids, sequences.offsets))

    return encode if table else encoder
