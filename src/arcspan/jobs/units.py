"""Cutting sources into units of work.

The cuts depend only on the input, so the output is the same for any number of workers. A unit holds
either whole sources, perhaps followed by the start of a long one, or a single later portion of a
long source. So when a long source fails and is dropped, the other sources keep their cuts.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from arcspan.document import DataError, Document, UsageError
from arcspan.formats import limits
from arcspan.formats.encoding import Meter
from arcspan.formats.identifiers import UniqueIds
from arcspan.formats.records import cost
from arcspan.jobs.sources import Reader, Source
from arcspan.system.paths import source_name

UNIT_CHARACTERS = 50_000


class Position(NamedTuple):
    """How far a source has been read: the count of documents and bad records, and its `Meter`."""

    items: int = 0
    bytes: int = 0
    crc: int = 0


@dataclass(slots=True)
class Portion:
    """The portion of one source that lies in one unit. Encoding replaces `documents` by `data`."""

    index: int  # of the source
    target: str = ""  # the source's own output file, if the output is a folder
    digest: str = ""  # of the source's content, if it has a target
    records: bool = False  # whether the source holds records, which are skipped one by one
    first: bool = True  # whether the source starts in this portion
    last: bool = False  # whether it ends here
    end: Position = field(default_factory=Position)
    documents: list[Document] = field(default_factory=list)
    faults: list[DataError] = field(default_factory=list)  # one for each bad record
    failure: DataError | None = None  # why the whole source is skipped
    data: bytes = b""
    count: int = 0  # of documents
    words: int = 0

    def fail(self, error: DataError) -> None:
        self.failure, self.last, self.documents = error, True, []

    def following(self) -> Portion:
        return Portion(self.index, self.target, self.digest, self.records, first=False)


Unit = list[Portion]


def _skip(items: Iterable[object], start: Position, meter: Meter, source: Source) -> None:
    """Skip the items that an earlier run parsed, and check that a pipe gives the same ones."""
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

    The ids of raw text start with its file's name, but a saved parse may have any ids. So if a
    source holds saved parses, a resumed run reads the finished sources again to learn their ids.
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
    """Cut the sources whose indices are in `order`. The first is read from `start` on.

    The caller may add an index to `dropped` at any time, and that source is then read no further.
    Ray passes `size`, in characters. Its workers cannot number sentences across units, so the parts
    of a document then stay in one unit.
    """
    unit: Unit = []
    held, limit = 0, (size or UNIT_CHARACTERS) // reader.shrink
    for index, meter, items in _scans(sources, order, reader):
        source = sources[index]
        if held >= limit:
            yield unit
            unit, held = [], 0
        digest = source.digest() if source.target else ""
        portion = Portion(index, source.target, digest, reader.has_records(source))
        count = 0
        try:
            if start and start.items:
                portion.first, count = False, start.items
                _skip(items, start, meter, source)
            for item in items:
                if held >= limit and not (size and isinstance(item, Document) and item.part):
                    yield [*unit, portion]
                    unit, held, portion = [], 0, portion.following()
                    if index in dropped:
                        break
                if isinstance(item, Document):
                    portion.documents.append(item)
                else:
                    portion.faults.append(item)
                count += 1
                held += cost(item) if isinstance(item, Document) else limits.DOCUMENT_COST
                portion.end = Position(count, meter.bytes, meter.crc)
        except DataError as error:
            portion.fail(error)
        portion.last, start = True, None
        unit.append(portion)
        held = held + limits.DOCUMENT_COST if portion.first else limit
    if unit:
        yield unit
