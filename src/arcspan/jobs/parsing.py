"""A worker's two steps for each unit: parsing it, and encoding the parses as bytes.

The steps are separate because sentence ids count on through a long document. A unit's ids are known
only when all earlier units have been parsed, perhaps by other workers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING, NamedTuple

from arcspan.document import DataError, Document
from arcspan.formats.identifiers import id_stem, renumber
from arcspan.formats.writing import prepared
from arcspan.jobs.chunks import ChunkEncoder
from arcspan.jobs.units import Portion, Unit
from arcspan.parsing.request import Request
from arcspan.system.paths import compression

if TYPE_CHECKING:
    from arcspan.parsing.parser import Parser

_LONGEST_GAP = 100


class Numbering(NamedTuple):
    """How many sentences the current document has so far, and the white space after the last.

    The white space decides whether the next sentence starts a paragraph.
    """

    sentences: int = 0
    gap: str = ""

    def after(self, document: Document) -> Numbering:
        gap = document.final_space[-_LONGEST_GAP:]
        earlier = self.sentences if document.part else 0
        return Numbering(earlier + len(document.sentences), gap)


class Increment(NamedTuple):
    """How many sentences a unit adds to its document, so that later units can number theirs."""

    added: Numbering
    restarts: bool  # a new document starts in the unit, so earlier sentences do not count

    def apply(self, before: Numbering) -> Numbering:
        earlier = 0 if self.restarts else before.sentences
        return Numbering(earlier + self.added.sentences, self.added.gap)


def _renumber(document: Document, before: Numbering) -> None:
    """Correct `sent_id` and `newpar` in a part that was parsed without the parts before it."""
    from arcspan.parsing.tokenizer.atoms import PARAGRAPH, gap_kind

    if not (document.part and before.sentences and document.sentences):
        return
    renumber(document.sentences, document.id_stem or id_stem(document.id), before.sentences + 1)
    first = document.sentences[0]
    if gap_kind(before.gap + document.text[: first.offsets[0]]) != PARAGRAPH:
        for parse in (first, *first.alternatives):
            parse.comments = [comment for comment in parse.comments if comment != "# newpar"]


class ParsedUnit(NamedTuple):
    unit: Unit
    from_raw_text: list[Document]  # the other documents came with sentence ids of their own

    def increment(self) -> Increment:
        added = reduce(Numbering.after, self.from_raw_text, Numbering())
        restarts = self.unit[0].first or any(not each.part for each in self.from_raw_text)
        return Increment(added, restarts)

    def numbered(self, before: Numbering) -> Unit:
        """The unit with its final sentence ids. `before` is where the previous unit ended."""
        numbering = Numbering() if self.unit[0].first else before
        for document in self.from_raw_text:
            _renumber(document, numbering)
            numbering = numbering.after(document)
        return self.unit


def documents_of(unit: Unit) -> list[Document]:
    return [document for portion in unit for document in portion.documents]


def skip_failing(unit: Unit, attempt: Callable[[list[Document]], object]) -> None:
    """Try each document alone. Where `attempt` fails, skip the record, or else its whole source."""
    for portion in unit:
        documents, portion.documents = portion.documents, []
        for document in documents:
            try:
                attempt([document])
                portion.documents.append(document)
            except DataError as error:
                fault = DataError(error.cause, error.source or document.source, error.line)
                if not portion.records:
                    portion.fail(fault)
                    break
                portion.faults.append(fault)


def keep_only_counts(unit: Unit) -> Unit:
    """Drop the documents once they are encoded, so that they are not sent to the parent."""
    for portion in unit:
        portion.count = len(portion.documents)
        portion.words = sum(
            len(each.columns.form) for document in portion.documents for each in document.sentences
        )
        portion.documents = []
    return unit


@dataclass
class UnitParser:
    """Parses and encodes units. Each worker gets a copy and calls `load`, which must pickle."""

    load: Callable[[], Parser]
    request: Request
    encoder: ChunkEncoder

    @cached_property
    def _parser(self) -> Parser:
        return self.load()

    def _pipe(self, documents: list[Document]) -> list[Document]:
        return list(self._parser.pipe(documents, **self.request._asdict()))

    def warm_up(self, sample: str) -> None:
        """Load the model, and compile the kernels that a sample of text needs."""
        parser = self._parser
        if sample:
            with suppress(DataError):
                parser(sample, best=self.request.best)

    def parse(self, unit: Unit) -> ParsedUnit:
        try:
            parsed = iter(self._pipe(documents_of(unit)))
        except DataError:
            skip_failing(unit, self._pipe)
            parsed = iter(self._pipe(documents_of(unit)))
        from_raw_text = []
        for portion in unit:
            for index, given in enumerate(portion.documents):
                portion.documents[index] = document = prepared(next(parsed), self.encoder.options)
                if given.segmentation != "words":
                    from_raw_text.append(document)
        return ParsedUnit(unit, from_raw_text)

    def encode(self, parsed: ParsedUnit, before: Numbering) -> Unit:
        """The unit, with its documents replaced by the bytes to write."""
        unit = parsed.numbered(before)
        try:
            self._encode(unit)
        except DataError:
            skip_failing(unit, self.encoder.chunk)
            self._encode(unit)
        return keep_only_counts(unit)

    def run(self, units: Iterable[Unit], numbering: Numbering) -> Iterator[tuple[Unit, Numbering]]:
        """Take both steps in this process. Yield each encoded unit and the numbering after it."""
        for parsed in map(self.parse, units):
            before, numbering = numbering, parsed.increment().apply(numbering)
            unit = self.encode(parsed, before)
            del parsed  # or two units' documents would be in memory at once
            yield unit, numbering

    def _encode(self, unit: Unit) -> None:
        ended: list[Portion] = []  # these sources share one chunk, which compresses better
        for portion in unit:
            portion.data = b""
            if portion.failure:
                continue
            if portion.target:
                encoder = self.encoder._replace(compression=compression(portion.target))
                encode = encoder.whole_file if portion.first and portion.last else encoder.chunk
                portion.data = encode(portion.documents)
            elif portion.last:
                ended.append(portion)
            else:  # a chunk of its own, so that it can be taken out if the source fails later
                portion.data = self.encoder.chunk(portion.documents)
        if ended:
            ended[0].data = self.encoder.chunk(documents_of(ended))
