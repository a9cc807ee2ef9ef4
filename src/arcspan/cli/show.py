"""`arcspan show`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from functools import partial
from itertools import chain, groupby, islice
from pathlib import PurePath
from typing import Annotated

import typer

from arcspan.cli.guards import checked_output
from arcspan.cli.inputs import read_sources, shared_sources
from arcspan.cli.options import (
    Encoding,
    InputFormat,
    Inputs,
    LineBreakMode,
    Output,
    Overwrite,
    TextField,
    Texts,
    explain_waiting,
    input_files,
)
from arcspan.cli.sentence_selection import Selection, alone
from arcspan.document import Document, UsageError
from arcspan.document.ranking import first_parses, repeated
from arcspan.drawing.entries import Subject, entries, legend
from arcspan.drawing.layers import CONSTITUENCY, DEPENDENCY
from arcspan.drawing.marks import THRESHOLD
from arcspan.drawing.pages import PAGE_WIDTH, Page, html_page, svg_page
from arcspan.drawing.pictures import Style, checked_width
from arcspan.drawing.tables import Block
from arcspan.enhanced.on_demand import with_graph
from arcspan.formats import detect_format, read_sentences
from arcspan.formats.names import document_id
from arcspan.formats.reading import check_input_options, read_any
from arcspan.jobs.sources import Reader
from arcspan.parsing.request import LineBreaks, check_line_breaks
from arcspan.scoring.error_report import ErrorReport
from arcspan.store import families
from arcspan.store.finding import DEFAULT_MODEL
from arcspan.store.loading import open_model
from arcspan.store.predictor import TreeLabeller
from arcspan.system.files import atomic_output
from arcspan.system.paths import extension, is_standard, source_name

_EXTENSIONS = {".svg": "svg", ".html": "html", ".htm": "html"}


class TreeKind(StrEnum):
    DEPENDENCY = DEPENDENCY
    CONSTITUENCY = CONSTITUENCY


class PageFormat(StrEnum):
    SVG = "svg"
    HTML = "html"


def show(
    inputs: Inputs = None,
    texts: Texts = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            "-m",
            metavar="MODEL",
            help="Parses raw text. If named, it parses treebanks anew. A sentiment model colours "
            f"the nodes. Default: {DEFAULT_MODEL}.",
        ),
    ] = None,
    output: Output = "-",
    input_format: InputFormat = None,
    page: Annotated[
        PageFormat | None, typer.Option("--to", help="Default: by extension, and svg in a pipe.")
    ] = None,
    encoding: Encoding = None,
    text_field: TextField = "text",
    line_breaks: LineBreakMode = "auto",
    numbers: Annotated[
        list[str] | None,
        typer.Option("--sentence", "-s", metavar="N", help="Only these, from 1: 3 or 1,5-9,20-."),
    ] = None,
    ids: Annotated[
        list[str] | None,
        typer.Option("--id", metavar="ID", help="Only the sentence with this id. Repeatable."),
    ] = None,
    tree: Annotated[TreeKind | None, typer.Option(help="Only this kind. Default: both.")] = None,
    enhanced: Annotated[
        bool,
        typer.Option(
            "--enhanced",
            help="Also the enhanced graph: the input's DEPS, or else what rules make. With "
            "--gold it is compared.",
        ),
    ] = False,
    gold: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Mark and score the differences from this analysis."),
    ] = None,
    only_differences: Annotated[
        bool, typer.Option("--only-differences", help="Only the sentences that differ from --gold.")
    ] = False,
    no_summary: Annotated[
        bool, typer.Option("--no-summary", help="With --gold, leave out the summary and scores.")
    ] = False,
    width: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="PIXELS",
            help=f"Wrap wider drawings; 0: never. Default: {PAGE_WIDTH} in HTML or with --gold.",
        ),
    ] = None,
    threshold: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="P", help="Dash what has a lower confidence than this."),
    ] = THRESHOLD,
    overwrite: Overwrite = False,
) -> None:
    """Draw trees as SVG or HTML."""
    check_input_options(input_format, encoding)
    mode = check_line_breaks(line_breaks)
    if gold is None and (only_differences or no_summary):
        option = "--only-differences" if only_differences else "--no-summary"
        raise UsageError(f"{option} needs --gold FILE, the analysis to compare with")
    if enhanced and tree == TreeKind.CONSTITUENCY:
        raise UsageError(
            "--enhanced draws dependencies, so it does not go with --tree constituency"
        )
    page = page or _page_format(output)
    if width is None and (gold is not None or page == PageFormat.HTML):
        width = PAGE_WIDTH
    style = Style(tree, threshold, enhanced and gold is None, checked_width(width))
    selection = Selection(numbers or [], ids or [])
    texts = texts or []
    files = input_files(inputs, input_format, output, text_field) if inputs or not texts else []
    if gold is not None and is_standard(gold) and "-" in files:
        raise UsageError("the input and --gold cannot both be standard input")
    with checked_output("show", output, overwrite, inputs, files, [gold]) as files:
        explain_waiting(files)
        reader = Reader(input_format, encoding, shared=len(texts) > 1)
        documents: Iterable[Document] = chain(
            read_sources(shared_sources(texts, []), reader),
            *(read_any(x, input_format, encoding, document_id(x), text_field) for x in files),
        )
        parses = repeated if gold is None else first_parses  # the gold has each sentence once
        if gold is not None and model is not None:
            documents = map(_without_entities, documents)
        parsed = _parsed(documents, input_format, model, mode)
        sentences = chain.from_iterable(parses(document.sentences) for document in parsed)
        source = source_name(files[0]) if len(files) == 1 and not texts else "the input"
        graphed = partial(with_graph, source=source) if enhanced else lambda sentence: sentence
        summary: list[Block] = []
        if gold is None:
            found = selection.of(alone(sentences), source)
            subjects: Iterable[Subject] = (Subject(x.number, graphed(x.system[0])) for x in found)
        else:
            expected, names = read_sentences(gold, encoding=encoding), (source_name(gold), source)
            system, select = map(graphed, sentences), partial(selection.of, source=source)
            report = ErrorReport(system, expected, names, tree, select, whole=not no_summary)
            chosen = [x for x in report.chosen if report.differs(x) or not only_differences]
            subjects = report.subjects(chosen)
            if not no_summary:
                summary = report.summary(chosen)
            elif not chosen:
                summary = ["No differences in what was compared."]
        drawn = entries(subjects, style, source)
        content = Page(
            chain(list(islice(drawn, 1)), drawn),  # fail on bad input before writing anything
            PurePath(source).name if source in files else "Trees",
            legend(style, gold and PurePath(source_name(gold)).name),
            style.width,
            summary,
            switch=gold is not None and not only_differences,
        )
        parts = html_page(content) if page == PageFormat.HTML else svg_page(content)
        with atomic_output(output) as file:
            for part in parts:
                file.write(part.encode())


def _page_format(output: str) -> PageFormat:
    if is_standard(output):
        if sys.stdout.isatty():
            raise UsageError(
                "name a file to draw in: -o trees.svg or -o trees.html "
                "(parse and convert draw in the terminal)"
            )
        return PageFormat.SVG
    if extension(output) not in _EXTENSIONS:
        raise UsageError(
            f"cannot tell what to write in {output}: end its name with .svg or .html, or use --to "
            "(rsvg-convert or Inkscape turns SVG into PDF or PNG)"
        )
    return PageFormat(_EXTENSIONS[extension(output)])


def _without_entities(document: Document) -> Document:
    """A model that finds no entities would pass on the input's, which may be the gold's."""
    for sentence in document.sentences:
        for word in sentence.words if any(sentence.columns.ner) else ():
            word.ner = None
    return document


def _annotator(model: str, mode: LineBreaks) -> Callable[[Iterable[Document]], Iterator[Document]]:
    stored = open_model(model)
    if stored.family.kind == families.Kind.PREDICTOR and issubclass(
        stored.model_class(), TreeLabeller
    ):
        if mode != "auto":
            raise UsageError("--line-breaks is for parsers: parse the text first, and show that")
        return stored.load().annotate
    return partial(stored.expect(families.Kind.PARSER).load().pipe, line_breaks=mode)


def _parsed(
    documents: Iterable[Document], format: str | None, model: str | None, mode: LineBreaks
) -> Iterator[Document]:
    """A model is loaded only if something needs parsing."""

    def needs_parsing(document: Document) -> bool:
        split = (format or detect_format(document.source or "")) == "tokens"
        return model is not None or split or document.segmentation != "words"

    annotate = None
    for needed, run in groupby(documents, needs_parsing):
        if needed:
            annotate = annotate or _annotator(model or DEFAULT_MODEL, mode)
            yield from annotate(run)
        else:
            yield from run
