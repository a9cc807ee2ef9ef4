"""`arcspan search`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arcspan.cli.guards import checked_output
from arcspan.cli.inputs import shared_sources
from arcspan.cli.messages import tell
from arcspan.cli.options import (
    Encoding,
    InputFormat,
    Inputs,
    LineBreakMode,
    Output,
    Overwrite,
    TextField,
    Texts,
    decoded,
    explain_waiting,
    input_files,
)
from arcspan.document import DataError, Document, UsageError
from arcspan.formats import detect_format
from arcspan.formats.identifiers import UniqueIds, with_unique_ids
from arcspan.formats.names import check_output_name
from arcspan.formats.reading import check_input_options, read_any, read_string
from arcspan.formats.safe_text import encode
from arcspan.jobs.sources import Reader, Source
from arcspan.parsing.request import LineBreaks, check_line_breaks
from arcspan.store.finding import DEFAULT_MODEL
from arcspan.system.files import atomic_output
from arcspan.system.paths import is_standard

if TYPE_CHECKING:
    from arcspan.parsing.parser import Parser
    from arcspan.patterns import Match, Pattern
    from arcspan.patterns.blocks import Sources


def search(
    pattern: Annotated[
        str,
        typer.Argument(
            metavar="PATTERN",
            help="Tregex, such as '@NP < PP', or Semgrex, such as '{upos:VERB} >obj {}=object'.",
        ),
    ],
    inputs: Inputs = None,
    texts: Texts = None,
    count: Annotated[
        bool, typer.Option("--count", "-c", help="Print only the number of matching nodes.")
    ] = False,
    output: Output = "-",
    output_format: Annotated[
        str | None,
        typer.Option(
            "--to",
            metavar="FORMAT",
            help="text (each match marked in its sentence), tsv, csv, trees (the matching "
            "subtrees), conllu or iob2 (the matching sentences). Default: by extension, else "
            "text.",
        ),
    ] = None,
    every: Annotated[
        bool, typer.Option("--every", help="Match a node once for each choice of the named nodes.")
    ] = False,
    enhanced: Annotated[
        bool,
        typer.Option(
            "--enhanced",
            help="Semgrex follows the enhanced graph: the input's DEPS, or else what rules make.",
        ),
    ] = False,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after this many matches.")
    ] = None,
    model: Annotated[
        str, typer.Option("--model", "-m", metavar="MODEL", help="The model that parses raw text.")
    ] = DEFAULT_MODEL,
    parse: Annotated[
        bool, typer.Option("--parse", help="Parse annotated input too, in place of its own trees.")
    ] = False,
    input_format: InputFormat = None,
    encoding: Encoding = None,
    text_field: TextField = "text",
    line_breaks: LineBreakMode = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Find Tregex or Semgrex patterns in parsed files, or in raw text."""
    from arcspan.patterns import Pattern
    from arcspan.patterns.blocks import MissingTrees

    compiled = Pattern(decoded(pattern, "PATTERN"))
    compiled.check_graph(enhanced)
    check_input_options(input_format, encoding)
    mode = check_line_breaks(line_breaks)
    written = _output_format(output, output_format, count)
    files = input_files(inputs, input_format, output, text_field) if inputs or not texts else []

    @cache
    def parser() -> Parser:
        from arcspan.api import load_parser

        return load_parser(model)

    def opened(source: Source, reader: Reader) -> Sources:
        kind = input_format or detect_format(source.name)
        if source.text is not None:
            documents = read_string(source.text, kind or "text", source.name, source.id)
        elif kind in ("trees", "conllu") and not parse:
            return source.name
        else:
            documents = read_any(source.name, input_format, encoding, source.id, text_field)
        unique = ids.apply if reader.shared else with_unique_ids
        documents = unique(documents, reader.prefix(source), source.rivals)
        return _parsed(documents, parser, parse or kind == "tokens", mode)

    def lines(files: list[str]) -> Iterable[str]:
        found = shared_sources(texts or (), files)
        # Only whole sentences need the file's name in an id: a match has a field for it.
        reader = Reader(input_format, shared=len(found) > 1 and written in ("conllu", "iob2"))
        sources = (opened(source, reader) for source in found)
        how: dict[str, Any] = {"every": every, "enhanced": enhanced}
        how |= {"format": input_format, "encoding": encoding}
        if count and not limit:
            return [f"{sum(compiled.count(each, **how) for each in sources)}\n"]
        matches = islice(chain.from_iterable(compiled.search(x, **how) for x in sources), limit)
        if count:
            return [f"{sum(1 for _ in matches)}\n"]
        return _lines(compiled, matches, written, len(files) > 1, terminal, enhanced)

    terminal = is_standard(output) and sys.stdout.isatty()
    try:
        with (
            closing(UniqueIds()) as ids,
            checked_output("search", output, overwrite, inputs, files) as files,
            atomic_output(output) as stream,
        ):
            explain_waiting(files)
            for line in lines(files):
                stream.write(encode(line, terminal=terminal and written != "text"))
                if terminal:
                    stream.flush()
    except MissingTrees as error:
        parsed = parse or parser.cache_info().currsize
        hint = f"the model {model} makes none" if parsed else "--parse parses the input first"
        raise DataError(f"{error.cause}; {hint}", error.source) from None
    if model != DEFAULT_MODEL and not parser.cache_info().currsize:
        tell(f"The model {model} was not used: annotated input is parsed only with --parse.")


def _output_format(output: str, given: str | None, count: bool) -> str:
    from arcspan.patterns.reports import FORMATS

    if given is not None and count:
        raise UsageError("--count prints a number, so it does not go with --to")
    if given is not None and given not in FORMATS:
        raise UsageError(f"unknown output format {given!r}; choose from {', '.join(FORMATS)}")
    return given or check_output_name(output, ("text",) if count else FORMATS) or "text"


def _parsed(
    documents: Iterator[Document], parser: Callable[[], Parser], always: bool, mode: LineBreaks
) -> Iterator[Document]:
    for raw, group in groupby(documents, lambda each: always or each.segmentation != "words"):
        parse = partial(parser().pipe, line_breaks=mode) if raw else iter
        yield from parse(group)


def _lines(
    pattern: Pattern,
    matches: Iterator[Match],
    format: str,
    files: bool,
    terminal: bool,
    enhanced: bool,
) -> Iterator[str]:
    from arcspan.patterns import reports

    if format in ("tsv", "csv"):
        return reports.table(matches, pattern.names + pattern.relation_names, format)
    if format == "trees":
        return reports.subtrees(matches, pattern.language == "tregex")
    if format == "conllu":
        return reports.sentences(matches, enhanced)
    if format == "iob2":
        return reports.tagged_sentences(matches)
    return reports.marked(matches, files=files, colour=terminal and not os.environ.get("NO_COLOR"))
