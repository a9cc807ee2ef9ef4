"""Making a sentence from words that a program gives."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from arcspan.document.columns import COLUMN_NAMES, Columns
from arcspan.document.document import Document
from arcspan.document.editing import listed, set_arcs, set_value
from arcspan.document.errors import UsageError, excerpt
from arcspan.document.sentence import Sentence
from arcspan.document.values import one_value


def _spacing(forms: list[str], text: str) -> list[str | None]:
    """Each word's MISC, as the text spaces the words."""
    miscs: list[str | None] = []
    text, at = text.strip(), 0
    for form in forms:
        if not text.startswith(form, at):
            found = f"goes on {excerpt(text[at:])}" if at < len(text) else "ends"
            raise UsageError(f"the text {found} where the words go on {excerpt(form)}")
        at += len(form)
        miscs.append("SpaceAfter=No" if text[at : at + 1].strip() else None)
        while text[at : at + 1].isspace():
            at += 1
    if rest := text[at:]:
        raise UsageError(f"the text goes on {excerpt(rest)} after the last word")
    return miscs


def sentence_from_words(
    words: Iterable[str], text: str | None, id: str | None, columns: Mapping[str, Iterable[Any]]
) -> Sentence:
    if isinstance(words, str) or not isinstance(words, Iterable):
        raise UsageError(f"a sentence's words are a list of strings, not {type(words).__name__}")
    if unknown := sorted(columns.keys() - COLUMN_NAMES):
        raise UsageError(f"a word has no {unknown[0]}; choose from {', '.join(COLUMN_NAMES)}")
    forms = [one_value("a word", word, spaced=True) for word in words]
    if not forms:
        raise UsageError("a sentence needs at least one word")
    miscs = None if text is None else _spacing(forms, str(text))
    sentence = Sentence(Columns.of(forms, miscs))
    if text is not None:
        sentence.comments = [f"# text = {sentence.text}"]
    if "head" in columns or "deprel" in columns:
        set_arcs(sentence, columns.get("head", sentence.columns.head), columns.get("deprel"))
    for name in COLUMN_NAMES:
        if name in columns and name not in ("head", "deprel"):
            values = listed(sentence, name, columns[name])
            for word, value in zip(sentence.words, values, strict=True):
                set_value(word, name, value)
    named = [] if id is None else [f"# sent_id = {one_value('id', str(id))}"]
    sentence.comments = [*named, f"# text = {sentence.text}"]
    return Document.from_sentences([sentence]).sentences[0]
