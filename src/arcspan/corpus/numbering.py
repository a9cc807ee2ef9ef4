"""Sentence ids that count on across the parts of a document, whichever workers parse them."""

from __future__ import annotations

from typing import NamedTuple

from arcspan.document import Document
from arcspan.formats.identifiers import id_stem, sentence_id, with_id

_LONGEST_GAP = 100


class Carry(NamedTuple):
    """The sentences of a document so far, and the white space after them."""

    sentences: int = 0
    gap: str = ""


class Advance(NamedTuple):
    """What some parts do to a `Carry`. It is known before the carry is."""

    sentences: int = 0
    gap: str = ""
    restarts: bool = False

    def then(self, document: Document) -> Advance:
        gap = document.text[len(document.text.rstrip()) :][-_LONGEST_GAP:]
        before = self.sentences if document.part else 0
        return Advance(before + len(document.sentences), gap, self.restarts or not document.part)

    def apply(self, carry: Carry) -> Carry:
        return Carry(self.sentences + (0 if self.restarts else carry.sentences), self.gap)


def renumber(document: Document, carry: Carry) -> None:
    """Correct the comments of sentences that were found in raw text without knowing `carry`."""
    from arcspan.runtime.atoms import PARAGRAPH, gap_kind

    if not (document.part and carry.sentences and document.sentences):
        return
    stem = document.id_stem or id_stem(document.id)
    document.sentences = [
        with_id(sentence, sentence_id(stem, number))
        for number, sentence in enumerate(document.sentences, carry.sentences + 1)
    ]
    first = document.sentences[0]
    if gap_kind(carry.gap + document.text[: first.offsets[0]]) != PARAGRAPH:
        for parse in (first, *first.alternatives):
            parse.comments = [comment for comment in parse.comments if comment != "# newpar"]
