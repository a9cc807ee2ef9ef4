"""Cutting sources into units of work. The cuts depend on the input alone.

A unit holds whole sources, and perhaps then the start of a long one; or else one further stretch of
a long one. So giving up a long source, whenever that happens, moves no other source's cuts.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from arcspan.corpus.sources import Reader, Source
from arcspan.document import DataError, Document, UsageError
from arcspan.formats import limits
from arcspan.formats.decoding import Meter
from arcspan.formats.names import source_name
from arcspan.formats.records import cost

UNIT_CHARACTERS = 50_000


class Position(NamedTuple):
    """How far a source has been read: documents and faults, and its `Meter` after them."""

    items: int = 0
    bytes: int = 0
    crc: int = 0


@dataclass(slots=True)
class Piece:
    """What one unit holds of one source. A `Task` replaces its documents with `data`."""

    index: int
    target: str = ""
    digest: str = ""
    records: bool = False
    first: bool = True
    last: bool = False
    end: Position = field(default_factory=Position)
    documents: list[Document] = field(default_factory=list)
    faults: list[DataError] = field(default_factory=list)  # of records
    failure: DataError | None = None  # of the whole source
    data: bytes = b""
    count: int = 0  # of documents
    words: int = 0

    def fail(self, error: DataError) -> None:
        self.failure, self.last, self.documents = error, True, []

    def following(self) -> Piece:
        return Piece(self.index, self.target, self.digest, self.records, first=False)


Unit = list[Piece]


def _skip(items: Iterable[object], start: Position, meter: Meter, source: Source) -> None:
    """Pass over what is done. A pipe's content can be compared with the last run's only now."""
    count = sum(1 for _ in islice(items, start.items))
    if source.streamed and Position(count, meter.bytes, meter.crc) != start:
        raise UsageError(
            f"cannot resume: {source_name(source.name)} does not give what it gave before; "
            "without --resume the run starts again"
        )


def cut_units(
    sources: Sequence[Source],
    order: Iterable[int],
    reader: Reader,
    start: Position | None = None,
    dropped: Container[int] = (),
    size: int | None = None,
) -> Iterator[Unit]:
    """The units of the sources in `order`, the first from `start` on.

    A source whose index turns up in `dropped` is read no further. With a `size` of their own, the
    units are for workers that share nothing, so no document's parts are separated.
    """
    unit: Unit = []
    held, most = 0, (size or UNIT_CHARACTERS) // reader.shrink
    for index in order:
        source, meter = sources[index], Meter()
        if held >= most:
            yield unit
            unit, held = [], 0
        digest = source.digest() if source.target else ""
        piece = Piece(index, source.target, digest, reader.has_records(source))
        count = 0
        try:
            items = reader.scan(source, meter)
            if start and start.items:
                piece.first, count = False, start.items
                _skip(items, start, meter, source)
            for item in items:
                if held >= most and not (size and isinstance(item, Document) and item.part):
                    yield [*unit, piece]
                    unit, held, piece = [], 0, piece.following()
                    if index in dropped:
                        break
                if isinstance(item, Document):
                    piece.documents.append(item)
                else:
                    piece.faults.append(item)
                count += 1
                held += cost(item) if isinstance(item, Document) else limits.DOCUMENT_COST
                piece.end = Position(count, meter.bytes, meter.crc)
        except DataError as error:
            piece.fail(error)
        piece.last, start = True, None
        unit.append(piece)
        held = held + limits.DOCUMENT_COST if piece.first else most
    if unit:
        yield unit
