"""From a spaCy `Doc` to sentences of words, and their annotation back."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from spacy.parts_of_speech import IDS as PARTS_OF_SPEECH
from spacy.tokens import Doc

from arcspan.document import Sentence


class TokenSpan(NamedTuple):
    """The tokens `start:end` as a sentence. `words` are those that are not white space."""

    start: int
    end: int
    words: list[int]
    forms: list[str]


Parsed = Sequence[tuple[TokenSpan, Sentence | None]]  # None where a sentence is all white space


def needs_sentences(doc: Doc) -> bool:
    """Whether `is_sent_start` is unset on some token."""
    return not doc.to_array("SENT_START")[1:].all()


def cut_sentences(doc: Doc, offsets: Collection[int]) -> list[TokenSpan]:
    """Split by `is_sent_start` where it is set, and otherwise at these character offsets."""
    starts, forms, has_words = [], [], False
    for token in doc:
        given = token.is_sent_start
        if token.i == 0 or given or (given is None and has_words and token.idx in offsets):
            starts.append(token.i)
            has_words = False
        forms.append(" ".join(token.text.split()))
        has_words = has_words or bool(forms[-1])
    spans = []
    for start, end in pairwise([*starts, len(doc)]):
        words = [index for index in range(start, end) if forms[index]]
        spans.append(TokenSpan(start, end, words, [forms[index] for index in words]))
    return spans


def annotate(doc: Doc, parsed: Parsed, kept: Collection[str]) -> None:
    """Set the columns that the model predicts, but for those of `kept` that `doc` already has.

    White space is annotated as by spaCy's models.
    """
    size = len(doc)
    text: dict[str, list[str]] = {
        "TAG": ["_SP"] * size,
        "POS": ["SPACE"] * size,
        "MORPH": [""] * size,
        "LEMMA": [token.text for token in doc],
        "DEP": ["dep"] * size,
    }
    heads, starts = np.arange(size), np.full(size, -1)
    predicted: set[str] = set()
    for span, sentence in parsed:
        starts[span.start] = 1
        head = span.words[0] if span.words else span.start
        words = set(span.words)
        for index in range(span.start, span.end):
            heads[index] = head = index if index in words else head
        if sentence is None:
            text["DEP"][span.start] = "ROOT"
            continue
        for name, values in _columns(sentence).items():
            predicted.update([name] * any(values))
            for index, value in zip(span.words, values, strict=True):
                text[name][index] = value or ""
        heads[span.words] = [
            span.words[head - 1] if head else index
            for index, head in zip(span.words, sentence.columns.head, strict=True)
        ]
    if not any(span.words for span, _ in parsed):
        predicted = set(text)
    if "POS" in predicted:
        predicted.add("MORPH")
    names = [
        name
        for name in text
        if name in predicted and not (name in kept and doc.has_annotation(name))
    ]
    columns = [_hashes(doc, name, text[name]) for name in names]
    if "DEP" in names:  # spaCy derives the sentences from the heads
        names.append("HEAD")
        columns.append((heads - np.arange(size)).astype(np.uint64))
    elif not doc.has_annotation("DEP"):
        names.append("SENT_START")
        columns.append(starts.astype(np.uint64))
    if names and size:
        doc.from_array(names, np.stack(columns, axis=1))


def _columns(sentence: Sentence) -> dict[str, Sequence[str | None]]:
    columns = sentence.columns
    tags = sentence.brackets.tags if sentence.brackets else columns.upos
    return {
        "TAG": [xpos or tag for xpos, tag in zip(columns.xpos, tags, strict=True)],
        "POS": [upos and (upos if upos in PARTS_OF_SPEECH else "X") for upos in columns.upos],
        "MORPH": columns.feats,
        "LEMMA": columns.lemma,
        "DEP": [
            None if head is None else (relation or "dep") if head else "ROOT"
            for head, relation in zip(columns.head, columns.deprel, strict=True)
        ],
    }


def _hashes(doc: Doc, name: str, values: list[str]) -> np.ndarray:
    store = doc.vocab.morphology if name == "MORPH" else doc.vocab.strings
    keys = {value: store.add(value) for value in set(values)}
    return np.array([keys[value] for value in values], np.uint64)
