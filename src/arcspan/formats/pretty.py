"""Drawings for people to read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from arcspan.document import Document
from arcspan.document.ranking import repeated
from arcspan.drawing import draw_sentence
from arcspan.formats.options import WriteOptions


def write_pretty(documents: Iterable[Document], options: WriteOptions) -> Iterator[str]:
    gap = ""
    for document in documents:
        for sentence in repeated(document.sentences):
            yield gap + draw_sentence(
                sentence, options.width, confidence=options.confidence, enhanced=options.enhanced
            )
            gap = "\n\n"
