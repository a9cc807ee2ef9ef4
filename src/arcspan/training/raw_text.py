"""Unlabelled text that a recipe names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

import regex

from arcspan.document import Document
from arcspan.formats import read
from arcspan.parsing.plain import plain_lines
from arcspan.training.settings import Source, as_source, locate

T = TypeVar("T")
_WORD = regex.compile(r"(?<![\w'’\-/.@])\p{L}++(?![\w'’\-/@]|\.\w)")


def evenly(items: Iterable[T], share: float) -> Iterator[T]:
    """An evenly spaced `share` of the items, starting with the first."""
    for index, item in enumerate(items):
        if index * share // 1 > (index - 1) * share // 1:
            yield item


def documents_of(source: Source, encoding: str | None) -> Iterator[Document]:
    return evenly(read(locate(source.path), encoding=encoding), source.share)


def paragraph_text(document: Document, source: Source) -> str:
    """The text, with a blank line wherever a line break is known to end a sentence."""
    lines = source.line_is_paragraph or document.segmentation == "lines"
    return document.text.replace("\n", "\n\n") if lines else document.text


def raw_texts(sources: Iterable[str | Source], encoding: str | None) -> Iterator[str]:
    for source in map(as_source, sources):
        for document in documents_of(source, encoding):
            yield from [paragraph_text(document, source)] * source.repeat


def count_words(texts: Iterable[str]) -> Counter[str]:
    """Count the runs of letters that are not part of a compound, a URL or an e-mail address."""
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(_WORD.findall(plain_lines(text)))
    return counts
