"""What `arcspan search` prints: the options that choose a report, and its lines."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from arcspan.cli.search_inputs import SearchInputs
from arcspan.document import UsageError
from arcspan.formats.names import check_output_name
from arcspan.patterns import Match, Pattern, reports
from arcspan.patterns.concordance import concordance
from arcspan.patterns.tables.counts import count_table
from arcspan.patterns.tables.frequencies import frequency_table
from arcspan.patterns.tables.keys import DocumentKey, Key
from arcspan.patterns.tables.match_table import match_table
from arcspan.patterns.tables.pattern_file import PatternFile

TABLES = ("tsv", "csv")
_FILE_FORMATS = ("text", *TABLES, "trees", "conllu", "iob2")  # those that an extension can name
_FORMATS = (*_FILE_FORMATS, "kwic")
_KWIC_CELLS = 50
_PLACE_CELLS = 30  # what a terminal's line keeps for the place and the gaps


def report_format(output: str, given: str | None, count: bool, table: str | None) -> str:
    """One of the formats, or "count". `table` is the option that asks for a table, if any."""
    if given is not None and given not in _FORMATS:
        raise UsageError(f"unknown output format {given!r}; choose from {', '.join(_FORMATS)}")
    if table and given not in (None, *TABLES):
        raise UsageError(f"{table} gives a table, so --to is tsv or csv")
    if table:
        named = given or check_output_name(output, (*TABLES, "text"), f"{table} gives a table")
        return "csv" if named == "csv" else "tsv"
    if count and given:
        raise UsageError("--count prints a number, so it does not go with --to")
    if count:
        check_output_name(output, ("text",))
        return "count"
    return given or check_output_name(output, _FILE_FORMATS) or "text"


@dataclass(frozen=True)
class Report:
    query: Pattern | PatternFile
    format: str
    keys: Sequence[Key]
    every: bool
    enhanced: bool
    limit: int | None
    width: int | None

    def __post_init__(self) -> None:
        if self.width and self.format != "kwic":
            raise UsageError("--width is that of a concordance, so it needs --to kwic")
        if isinstance(self.query, Pattern):
            self.query.check_graph(self.enhanced)
        elif self.limit:
            raise UsageError("--patterns counts all matches, so it does not go with --limit")
        elif self.enhanced and all(x.language == "tregex" for _, x in self.query.patterns):
            raise UsageError("--enhanced concerns Semgrex, and all of these patterns are Tregex")

    def lines(self, inputs: SearchInputs, terminal: bool) -> Iterable[str]:
        query, how = self.query, {"every": self.every, "enhanced": self.enhanced}
        inputs.check_fields(self.keys)
        if isinstance(query, PatternFile):
            keys = [key for key in self.keys if isinstance(key, DocumentKey)]
            return count_table(query, inputs, keys, self.format, **how)
        if self.keys:
            return frequency_table(query, inputs, self.keys, self.format, limit=self.limit, **how)
        if self.format == "count" and not self.limit:
            counts = (
                query.count(x.sources, format=x.format, encoding=x.encoding, **how) for x in inputs
            )
            return [f"{sum(counts)}\n"]
        found = (
            query.search(x.sources, format=x.format, encoding=x.encoding, **how) for x in inputs
        )
        return self._listed(query, islice(chain.from_iterable(found), self.limit), inputs, terminal)

    def _listed(
        self, pattern: Pattern, matches: Iterator[Match], inputs: SearchInputs, terminal: bool
    ) -> Iterable[str]:
        files = sum(source.text is None for source in inputs.sources) > 1
        colour = terminal and not os.environ.get("NO_COLOR")
        match self.format:
            case "count":
                return [f"{sum(1 for _ in matches)}\n"]
            case "tsv" | "csv":
                return match_table(matches, pattern, self.format, fields=bool(inputs.with_fields()))
            case "trees":
                return reports.subtrees(matches, pattern.language == "tregex")
            case "conllu":
                return reports.sentences(matches, self.enhanced)
            case "iob2":
                return reports.tagged_sentences(matches)
            case "kwic":
                fitting = max(20, (shutil.get_terminal_size().columns - _PLACE_CELLS) // 2)
                cells = self.width or (fitting if terminal else _KWIC_CELLS)
                return concordance(matches, cells, files=files, colour=colour)
        return reports.marked(matches, files=files, colour=colour)
