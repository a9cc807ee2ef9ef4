"""`arcspan show`."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from functools import partial
from itertools import chain, groupby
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
from arcspan.document import DataError, Document, UsageError
from arcspan.document.ranking import first_parses, repeated
from arcspan.document.sentiment import is_sentiment_tree
from arcspan.drawing import pictures
from arcspan.drawing.constituency import sentiment_legend
from arcspan.drawing.marks import THRESHOLD
from arcspan.drawing.pages import Entry, html_page, svg_page
from arcspan.enhanced.on_demand import with_graph
from arcspan.formats import detect_format, read_sentences
from arcspan.formats.names import document_id
from arcspan.formats.reading import check_input_options, read_any
from arcspan.jobs.sources import Reader
from arcspan.parsing.request import LineBreaks, check_line_breaks
from arcspan.scoring.alignment import Passage, passages
from arcspan.store import families
from arcspan.store.finding import DEFAULT_MODEL
from arcspan.store.loading import open_model
from arcspan.store.predictor import TreeLabeller
from arcspan.system.files import atomic_output
from arcspan.system.paths import extension, is_standard, source_name

_EXTENSIONS = {".svg": "svg", ".html": "html", ".htm": "html"}
_RANGE = re.compile(r"\s*([1-9]\d{0,17})(?:(-)([1-9]\d{0,17})?)?\s*")


class TreeKind(StrEnum):
    DEPENDENCY = pictures.DEPENDENCY
    CONSTITUENCY = pictures.CONSTITUENCY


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
            help="Also the enhanced graph: the input's DEPS, or else what rules make.",
        ),
    ] = False,
    gold: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Highlight where this analysis of the text differs."),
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
    if enhanced and gold is not None:
        raise UsageError("--enhanced does not go with --gold: both draw below the words")
    if enhanced and tree == TreeKind.CONSTITUENCY:
        raise UsageError(
            "--enhanced draws dependencies, so it does not go with --tree constituency"
        )
    page = page or _page_format(output)
    selection = _Selection(numbers or [], ids or [])
    texts = texts or []
    files = input_files(inputs, input_format, output, text_field) if inputs or not texts else []
    if gold is not None and is_standard(gold) and "-" in files:
        raise UsageError("the input and --gold cannot both be standard input")
    with checked_output("show", output, overwrite, inputs, files, [gold]) as files:
        explain_waiting(files)
        reader = Reader(input_format, encoding, shared=len(texts) > 1)
        documents = chain(
            read_sources(shared_sources(texts, []), reader),
            *(read_any(x, input_format, encoding, document_id(x), text_field) for x in files),
        )
        parses = repeated if gold is None else first_parses  # the gold has each sentence once
        parsed = _parsed(documents, input_format, model, mode)
        sentences = chain.from_iterable(parses(document.sentences) for document in parsed)
        source = source_name(files[0]) if len(files) == 1 and not texts else "the input"
        if gold is None:
            found: Iterable[Passage] = (Passage(n, [s], [], {}) for n, s in enumerate(sentences, 1))
        else:
            expected = read_sentences(gold, encoding=encoding)
            found = passages(sentences, expected, (source_name(gold), source))
        entries = _entries(selection.of(found, source), tree, threshold, enhanced, source)
        entries = chain([next(entries)], entries)  # fail on bad input before writing anything
        title = PurePath(source).name if source in files else "Trees"
        legend = _legend(threshold, gold, enhanced)
        parts = html_page(entries, title, legend) if page == PageFormat.HTML else svg_page(entries)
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


def _legend(threshold: float, gold: str | None, enhanced: bool) -> str:
    legend = "Point at a word or a label for its details."
    if threshold:
        legend += f" Dashed: a confidence below {threshold:g}."
    if gold is not None:
        legend += f" Bold red: differs from {PurePath(source_name(gold)).name}."
        legend += " Bold blue, below: what that has instead."
    if enhanced:
        legend += " Bold green: labels of the enhanced graph, and below the words the arcs that it"
        legend += " adds. In brackets: an arc that it lacks."
    return legend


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


class _Selection:
    """The sentences that `--sentence` and `--id` name; all if they name none."""

    def __init__(self, numbers: Sequence[str], ids: Sequence[str]) -> None:
        self._ids = frozenset(ids)
        self._ranges = []
        for part in chain.from_iterable(each.split(",") for each in numbers):
            match = _RANGE.fullmatch(part)
            last = match and int(match[3] or (sys.maxsize - 1 if match[2] else match[1]))
            if not match or not last or last < int(match[1]):
                raise UsageError(
                    f"--sentence takes numbers from 1, as in 3 or 1,5-9,20-, not {part!r}; "
                    "--id takes a sentence's id"
                )
            self._ranges.append(range(int(match[1]), last + 1))

    def of(self, found: Iterable[Passage], source: str) -> Iterator[Passage]:
        """The selected passages. Reading stops once all of them have been seen."""
        everything = not self._ranges and not self._ids
        last = max((each[-1] for each in self._ranges), default=0)
        unseen, count = set(self._ids), 0
        for passage in found:
            count = passage.number + len(passage.system) - 1
            ids = self._ids.intersection(s.id for s in (*passage.system, *passage.gold))
            unseen -= ids
            numbered = any(r.start <= count and passage.number < r.stop for r in self._ranges)
            if everything or ids or numbered:
                yield passage
            if not everything and not unseen and count >= last:
                return
        if not count:
            raise DataError("there are no sentences to draw", source)
        if unseen:
            raise DataError(f"no sentence has the id {min(unseen)}", source)
        if beyond := [each.start for each in self._ranges if each.start > count]:
            raise DataError(f"there is no sentence {min(beyond)}: the last is {count}", source)


def _entries(
    found: Iterable[Passage], tree: TreeKind | None, threshold: float, enhanced: bool, source: str
) -> Iterator[Entry]:
    drawn = explained = False
    for number, system, gold, pairs in found:
        shown = [with_graph(each, source) for each in system] if enhanced else system
        analyses = pictures.analyse(shown, gold, pairs)
        if figures := pictures.draw(*analyses, tree, threshold, enhanced):
            drawn = True
            if not explained and is_sentiment_tree(system[0].brackets):
                explained, figures = True, [sentiment_legend(), *figures]
            yield Entry(number, system[0].id, " ".join(each.text for each in system), figures)
    if not drawn:
        kind = f"{tree} tree" if tree else "tree"
        raise DataError(f"there is no {kind} to draw; -m MODEL parses the words anew", source)
