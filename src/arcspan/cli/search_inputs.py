"""The inputs of `arcspan search`: read as they are stored, or parsed on the way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from arcspan.document import Document
from arcspan.formats import detect_format
from arcspan.formats.identifiers import UniqueIds, with_unique_ids
from arcspan.formats.reading import read_any, read_string
from arcspan.formats.records import RECORD_FORMATS
from arcspan.jobs.sources import Reader, Source
from arcspan.parsing.request import LineBreaks
from arcspan.patterns.origins import origin_of
from arcspan.patterns.tables.groups import Input
from arcspan.patterns.tables.keys import FieldCheck, Key
from arcspan.system.paths import source_name

if TYPE_CHECKING:
    from arcspan.parsing.parser import Parser
    from arcspan.patterns.blocks import Sources


@dataclass
class SearchInputs:
    """`parser` is loaded when the first text needs it. With `parse`, every input does."""

    sources: Sequence[Source]
    reader: Reader
    model: str
    parse: bool
    line_breaks: LineBreaks
    parser: Parser | None = None

    def __iter__(self) -> Iterator[Input]:
        with closing(UniqueIds()) as ids:
            for source in self.sources:
                name = source_name(source.name) if source.text is None else source.id or "text1"
                opened = self._opened(source, ids)
                yield Input(name, opened, self.reader.format, self.reader.encoding)

    def with_fields(self) -> list[Source]:
        """The sources that are in a format with fields, or in one that is not yet known."""
        return [x for x in self.sources if self._format(x) in (None, "conllu", *RECORD_FORMATS)]

    def check_fields(self, keys: Sequence[Key]) -> None:
        """Before any parsing, refuse a field that no record has. A stream cannot be read twice."""
        check, sources = FieldCheck(keys), self.with_fields()
        if not check.missing or any(source.streamed for source in sources):
            return
        for source in sources:
            for document in self._read(source):
                check.see(origin_of(document))
                if not check.missing:
                    return
        check.refuse_missing()

    def _format(self, source: Source) -> str | None:
        return self.reader.format or (detect_format(source.name) if source.text is None else "text")

    def _read(self, source: Source) -> Iterator[Document]:
        reader = self.reader
        if source.text is not None:
            return read_string(source.text, reader.format or "text", source.name, source.id)
        return read_any(source.name, reader.format, reader.encoding, source.id, reader.text_field)

    def _opened(self, source: Source, ids: UniqueIds) -> Sources:
        kind = self._format(source)
        if source.text is None and kind in ("trees", "conllu") and not self.parse:
            return source.name
        unique = ids.apply if self.reader.shared else with_unique_ids
        documents = unique(self._read(source), self.reader.prefix(source), source.rivals)
        return self._parsed(documents, self.parse or kind == "tokens")

    def _parsed(self, documents: Iterator[Document], always: bool) -> Iterator[Document]:
        for raw, group in groupby(documents, lambda each: always or each.segmentation != "words"):
            parse = partial(self._loaded().pipe, line_breaks=self.line_breaks) if raw else iter
            yield from parse(group)

    def _loaded(self) -> Parser:
        from arcspan.api import load_parser

        self.parser = self.parser or load_parser(self.model)
        return self.parser
