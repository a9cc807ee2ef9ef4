"""Fitting the decoders, confidences and the second opinion on sentence ends to the dev data."""

from __future__ import annotations

import numpy as np

from arcspan.document import Document
from arcspan.families.contract import Data, Treebank
from arcspan.families.pipeline.decoding import fit_decoding
from arcspan.runtime.annotator import Annotator
from arcspan.runtime.arrays import Array
from arcspan.runtime.confidence import Calibration, fit
from arcspan.runtime.parser import blank
from arcspan.runtime.pieces import groups
from arcspan.runtime.tokenizer import Doubts, Tokenizer
from arcspan.scoring import matched_phrases

_ENOUGH = 100  # fewer cases than this say too little

Cases = list[tuple[Array, bool | None]]  # evidence, and whether the choice was right, if known


def _fit(cases: Cases) -> list[float]:
    known = [(row, right) for row, right in cases if right is not None]
    return fit(*map(np.array, zip(*known, strict=True))) if len(known) >= _ENOUGH else []


def _sentence_ends(annotator: Annotator, tokenizer: Tokenizer, bank: Treebank) -> Cases:
    text = Document.from_sentences(bank.sentences).text
    ends = [sentence.tokens[-1].end_char for sentence in bank.sentences]
    cases: Cases = []

    def record(doubts: Doubts) -> Array:
        right = np.isin(doubts.offsets, ends)
        cases.extend(zip(annotator.doubt_evidence(doubts), right.tolist(), strict=True))
        return right

    tokenizer([text], review=record)
    return cases


def calibrate(annotator: Annotator, tokenizer: Tokenizer, data: Data) -> Calibration:
    decoding = fit_decoding(annotator, data)
    annotator = annotator.variant(annotator.encoder, Calibration(decoding=decoding))
    arcs: Cases = []
    phrases: Cases = []
    ends: Cases = []
    for bank in data.dev:
        if bank.spaced:
            ends += _sentence_ends(annotator, tokenizer, bank)
        for run in groups(bank.sentences):
            parsed = [blank(sentence) for sentence in bank.sentences[run]]
            evidence = annotator.annotate(parsed)
            pairs = list(zip(bank.sentences[run], parsed, strict=True))
            if evidence.arcs is not None:
                right = [
                    None if gold.head is None else (gold.head, gold.deprel) == (w.head, w.deprel)
                    for expected, found in pairs
                    for gold, w in zip(expected.words, found.words, strict=True)
                ]
                arcs += zip(evidence.arcs, right, strict=True)
            if evidence.phrases is not None and all(gold.brackets for gold, _ in pairs):
                right = [match for pair in pairs for match in matched_phrases(*pair)[1:]]
                phrases += zip(evidence.phrases, right, strict=True)
    return Calibration(_fit(arcs), _fit(phrases), _fit(ends), decoding)
