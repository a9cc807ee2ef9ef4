"""Cutting sources into units of work. The cuts depend on the input alone.

A unit holds whole sources, and perhaps then the start of a long one; or else one further stretch of
a long one. So giving up a long source, whenever that happens, moves no other source's cuts.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from arcspan.corpus.sources import Reader, Source
from arcspan.document import DataError, Document, UsageError
from arcspan.formats import limits
from arcspan.formats.decoding import Meter
from arcspan.formats.identifiers import UniqueIds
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


def _scans(
    sources: Sequence[Source], order: Sequence[int], reader: Reader
) -> Iterator[tuple[int, Meter, Iterator[Document | DataError]]]:
    """Each source's index and items. No sentence id repeats among sources that share an output.

    The ids of raw text start with its file's name, but a saved parse may have any. So where there
    is one, a resumed run reads the finished sources again, to learn which ids they took.
    """
    with closing(UniqueIds()) as ids:
        finished = sources[: order[0]] if reader.shared and order else []
        if finished and any(map(reader.has_parses, sources)):
            for source in (each for each in finished if not each.streamed):
                with suppress(DataError):
                    deque(reader.scan(source, Meter(), ids), 0)
        for index in order:
            meter = Meter()
            yield index, meter, reader.scan(sources[index], meter, ids if reader.shared else None)


def cut_units(
    sources: Sequence[Source],
    order: Sequence[int],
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
    for index, meter, items in _scans(sources, order, reader):
        source = sources[index]
        if held >= most:
            yield unit
            unit, held = [], 0
        digest = source.digest() if source.target else ""
        piece = Piece(index, source.target, digest, reader.has_records(source))
        count = 0
        try:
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
