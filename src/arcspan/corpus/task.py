"""What a worker does with a unit: parse it, and once its place is known, turn it into bytes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from arcspan.corpus.codec import Codec
from arcspan.corpus.numbering import Advance, Carry, renumber
from arcspan.corpus.units import Piece, Unit
from arcspan.document import DataError, Document
from arcspan.formats.names import compression
from arcspan.runtime.request import Request

if TYPE_CHECKING:
    from arcspan.runtime.parser import Parser


class Parsed(NamedTuple):
    """A unit with its documents parsed, and those that were raw text."""

    unit: Unit
    raw: list[Document]
    advance: Advance

    def numbered(self, carry: Carry) -> Unit:
        advance = Advance(gap=carry.gap)
        for document in self.raw:
            renumber(document, advance.apply(carry))
            advance = advance.then(document)
        return self.unit


def sift(unit: Unit, attempt: Callable[[list[Document]], object]) -> None:
    """Find what made `attempt` fail on a whole unit, and take out those records or sources."""
    for piece in unit:
        documents, piece.documents = piece.documents, []
        for document in documents:
            try:
                attempt([document])
                piece.documents.append(document)
            except DataError as error:
                fault = DataError(error.cause, error.source or document.source, error.line)
                if not piece.records:
                    piece.fail(fault)
                    break
                piece.faults.append(fault)


def documents_of(unit: Unit) -> list[Document]:
    return [document for piece in unit for document in piece.documents]


def hand_over(unit: Unit) -> Unit:
    """Leave only the counts of the documents, which have been written."""
    for piece in unit:
        piece.count = len(piece.documents)
        piece.words = sum(len(each) for document in piece.documents for each in document.sentences)
        piece.documents = []
    return unit


@dataclass
class Task:
    """It is sent to each worker, which then loads the model; so `load` must pickle."""

    load: Callable[[], Parser]
    request: Request
    codec: Codec

    @cached_property
    def _parser(self) -> Parser:
        return self.load()

    def _pipe(self, documents: list[Document]) -> list[Document]:
        return list(self._parser.pipe(documents, **self.request._asdict()))

    def parse(self, unit: Unit) -> Parsed:
        try:
            parsed = iter(self._pipe(documents_of(unit)))
        except DataError:
            sift(unit, self._pipe)
            parsed = iter(self._pipe(documents_of(unit)))
        raw, advance = [], Advance(restarts=unit[0].first)
        for piece in unit:
            for index, given in enumerate(piece.documents):
                piece.documents[index] = document = next(parsed)
                if given.segmentation != "words":
                    raw.append(document)
                    advance = advance.then(document)
        return Parsed(unit, raw, advance)

    def render(self, parsed: Parsed, carry: Carry) -> Unit:
        unit = parsed.numbered(Carry() if parsed.unit[0].first else carry)
        try:
            self._render(unit)
        except DataError:
            sift(unit, self.codec.chunk)
            self._render(unit)
        return hand_over(unit)

    def run(self, units: Iterable[Unit], carry: Carry) -> Iterator[tuple[Unit, Carry]]:
        """Yield each unit rendered, with the carry after it."""
        for parsed in map(self.parse, units):
            unit, carry = self.render(parsed, carry), parsed.advance.apply(carry)
            del parsed  # or two units' documents would be in memory at once
            yield unit, carry

    def _render(self, unit: Unit) -> None:
        whole: list[Piece] = []  # sources that share an output share a chunk, which packs better
        for piece in unit:
            piece.data = b""
            if piece.failure:
                continue
            if piece.target:
                codec = self.codec._replace(compression=compression(piece.target))
                render = codec.whole if piece.first and piece.last else codec.chunk
                piece.data = render(piece.documents)
            elif piece.last:
                whole.append(piece)
            else:
                piece.data = self.codec.chunk(piece.documents)
        if whole:
            whole[0].data = self.codec.chunk(documents_of(whole))
