"""Questions for the `factoid` family: read from JSON Lines, parsed, and held in flat arrays."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from arcspan.document import DataError, Document, Sentence
from arcspan.families.composition.words import SURROGATE, WordInputs, WordLookup
from arcspan.formats.names import detect_format
from arcspan.formats.reading import numbered_records
from arcspan.kernels.arrays import Batch, Floats, Ints, Sequences, offsets_of
from arcspan.parsing.parser import Parser
from arcspan.system.paths import FilePath, source_name

Question = str | list[str]  # a text, or its sentences
_EXAMPLE = '{"sentences": ["...", "..."], "answer": "..."}'
_QUESTIONS = 500  # parsed at a time


class AnsweredQuestion(NamedTuple):
    sentences: list[Sentence]
    answer: str


def is_question(value: object) -> bool:
    parts = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(part, str) for part in parts)


def read_questions(
    path: FilePath, encoding: str | None, text_field: str
) -> Iterator[tuple[int, Question, dict[str, Any]]]:
    """Each question, between its line number and its record."""
    names = ("sentences", "text") if text_field == "text" else (text_field,)
    format = "json" if detect_format(path) == "json" else "jsonl"
    for number, record in numbered_records(path, encoding, format, text_field):
        name = next((name for name in names if name in record), None)
        if name is None:
            fields = " or ".join(f'"{name}"' for name in names)
            cause = f"the record has no {fields} field: expected {_EXAMPLE}"
            raise DataError(cause, source_name(path), number)
        if not is_question(record[name]):
            cause = f'the "{name}" field is neither a string nor a list of strings'
            raise DataError(cause, source_name(path), number)
        yield number, record[name], record


def _read_answered(path: FilePath, encoding: str | None) -> Iterator[tuple[Question, str]]:
    """Each question with its answer. There must be at least one, and none may be blank."""
    source, found = source_name(path), False
    if (format := detect_format(path)) not in (None, "jsonl", "json", "text"):
        raise DataError(f"is {format}, but questions are JSON Lines such as {_EXAMPLE}", source)
    for number, question, record in read_questions(path, encoding, "text"):
        answer = record.get("answer")
        if not isinstance(answer, str) or not answer.strip():
            raise DataError('the record needs an "answer" that is a string', source, number)
        if not "".join(question).strip():
            raise DataError("the question is empty", source, number)
        found = True
        yield question, answer
    if not found:
        raise DataError(f"holds no question: expected lines such as {_EXAMPLE}", source)


def parse_questions(parser: Parser, questions: Sequence[Question]) -> list[list[Sentence]]:
    """The sentences of each question. A list's items are not split, and blank ones are dropped."""
    documents = (
        question
        if isinstance(question, str)
        else Document("\n".join(" ".join(x.split()) for x in question), segmentation="lines")
        for question in questions
    )
    return [document.sentences for document in parser.pipe(documents)]


def read_parsed(
    parser: Parser, path: FilePath, encoding: str | None
) -> Iterator[list[AnsweredQuestion]]:
    """A file's questions with their answers, parsed a few hundred at a time."""
    answered = _read_answered(path, encoding)
    while part := list(islice(answered, _QUESTIONS)):
        questions, answers = zip(*part, strict=True)
        examples = list(map(AnsweredQuestion, parse_questions(parser, questions), answers))
        if not all(example.sentences for example in examples):
            raise DataError("a question has no words", os.fspath(path))
        for answer in filter(SURROGATE.search, answers):
            raise DataError(f"the answer {answer[:60]!a} is not valid Unicode", os.fspath(path))
        yield examples


def lemmas(sentence: Sentence) -> list[str]:
    columns = sentence.columns
    return [lemma or form for lemma, form in zip(columns.lemma, columns.form, strict=True)]


class DependencyForest(NamedTuple):
    """The words of several sentences, numbered together. A root's head is -1."""

    words: WordInputs
    heads: Ints
    relations: Ints
    offsets: Ints


class ParsedQuestions:
    """Questions in flat arrays. `relations` numbers from 1 the relations that have a matrix."""

    def __init__(
        self,
        questions: Sequence[Sequence[Sentence]],
        lookup: WordLookup,
        relations: Mapping[str, int],
    ) -> None:
        self.sizes = np.array(list(map(len, questions)), np.int64)  # in sentences
        sentences = list(chain.from_iterable(questions))
        columns = [sentence.columns for sentence in sentences]
        spellings, self._ids, self.offsets = Sequences.of(list(map(lemmas, sentences)))
        self._words = lookup(spellings)
        self._heads = np.array([head or 0 for each in columns for head in each.head], np.int64)
        labels = (relations.get(label or "", 0) for each in columns for label in each.deprel)
        self._relations = np.fromiter(labels, np.int64)

    def trees(self, members: Ints) -> DependencyForest:
        _, rows, offsets = Batch.of(self.offsets, members)
        heads = self._heads[rows]
        heads = np.where(heads > 0, heads - 1 + np.repeat(offsets[:-1], np.diff(offsets)), -1)
        return DependencyForest(
            self._words.take(self._ids[rows]), heads, self._relations[rows], offsets
        )

    def accumulate(self, scores: Floats) -> Floats:
        """From each sentence's scores `[sentences, ...]`, those of its question up to there.

        They are the sum over n sentences, divided by the square root of n: clues add evidence, but
        not as much as if they were independent.
        """
        totals = np.empty_like(scores)
        for start, size in zip(offsets_of(self.sizes), self.sizes, strict=False):
            sums = scores[start : start + size].cumsum(axis=0)
            totals[start : start + size] = (sums.T / np.arange(1, size + 1) ** 0.5).T
        return totals
