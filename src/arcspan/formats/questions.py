"""Questions in JSON Lines: a list of `sentences` or one text, and for training an `answer`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from arcspan.document import DataError
from arcspan.formats.names import FilePath, detect_format, source_name
from arcspan.formats.texts import numbered_records

Question = str | list[str]  # a text, or its sentences
_EXAMPLE = '{"sentences": ["...", "..."], "answer": "..."}'


def is_question(value: object) -> bool:
    parts = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(part, str) for part in parts)


def _numbered(
    path: FilePath, encoding: str | None, text_field: str
) -> Iterator[tuple[int, Question, dict[str, Any]]]:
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


def read_questions(
    path: FilePath, encoding: str | None, text_field: str
) -> Iterator[tuple[Question, dict[str, Any]]]:
    """Each question with its record."""
    return ((question, record) for _, question, record in _numbered(path, encoding, text_field))


def read_answered(path: FilePath, encoding: str | None) -> Iterator[tuple[Question, str]]:
    """Each question with its answer. There must be at least one, and none may be blank."""
    source, found = source_name(path), False
    if (format := detect_format(path)) not in (None, "jsonl", "json", "text"):
        raise DataError(f"is {format}, but questions are JSON Lines such as {_EXAMPLE}", source)
    for number, question, record in _numbered(path, encoding, "text"):
        answer = record.get("answer")
        if not isinstance(answer, str) or not answer.strip():
            raise DataError('the record needs an "answer" that is a string', source, number)
        if not "".join(question).strip():
            raise DataError("the question is empty", source, number)
        found = True
        yield question, answer
    if not found:
        raise DataError(f"holds no question: expected lines such as {_EXAMPLE}", source)
