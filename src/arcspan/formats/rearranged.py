"""Documents whose list of sentences a program has filtered, reordered or added to."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from arcspan.document import Document, Sentence


def _is_as_read(document: Document) -> bool:
    """Whether it has all the sentences that its file gave it, in order, and no others."""
    origins = [each.provenance for each in document.sentences if each.provenance]
    return (
        document.source is not None
        and len(origins) == len(document.sentences)
        and (origins[0].source, origins[0].id) == (document.source, document.id)
        and origins[0].size == len(origins)
        and all(after.follows(before) for before, after in pairwise(origins))
    )


def is_rearranged(document: Document) -> bool:
    """Whether its sentences no longer cover its text in order, or the first is another's."""
    if not (sentences := document.sentences) or _is_as_read(document):
        return False
    origin = sentences[0].provenance
    if document.id and (origin is None or origin.id != document.id):
        return True
    text, end = document.text, 0
    for sentence in sentences:
        if offsets := sentence.offsets:
            if offsets[0] < end or text[end : offsets[0]].strip():
                return True
            token = sentence.multiword_at(len(offsets) - 1) if sentence.multiwords else None
            end = offsets[-1] + len(token.form if token else sentence.columns.form[-1])
    return end > len(text) or (end > 0 and bool(text[end:].strip()))


def share_offsets(sentences: Iterable[Sentence]) -> None:
    """Give each sentence copies of its alternatives that have its own offsets."""
    for each in sentences:
        each.alternatives = [replace(x, offsets=each.offsets) for x in each.alternatives]


def with_true_text(document: Document) -> Document:
    """The document, with its text rebuilt if some token does not stand at its offset."""
    text = document.text
    if all(
        sentence.offsets and text.startswith(form, sentence.offsets[start])
        for sentence in document.sentences
        for start, _, form, _ in sentence.surface()
    ):
        return document
    rebuilt = Document.from_sentences(map(replace, document.sentences))
    share_offsets(rebuilt.sentences)
    return replace(document, text=rebuilt.text + document.final_space, sentences=rebuilt.sentences)
