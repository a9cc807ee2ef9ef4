"""`arcspan convert`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Annotated

import typer

from arcspan.cli.guards import checked_output
from arcspan.cli.options import (
    Confidence,
    Encoding,
    Enhanced,
    InputFormat,
    Inputs,
    Offsets,
    Output,
    OutputFormat,
    Overwrite,
    Spaces,
    TextField,
    Without,
    explain_waiting,
    file_ids,
    input_files,
)
from arcspan.document import DataError, Document, Sentence, UsageError
from arcspan.enhanced.given import enhance_given
from arcspan.formats import read_sentences, writing
from arcspan.formats.options import WriteOptions
from arcspan.formats.reading import check_input_options, read_any
from arcspan.formats.trees import attach_trees
from arcspan.system.paths import is_standard, source_name


def convert(
    inputs: Inputs = None,
    output: Output = "-",
    input_format: InputFormat = None,
    output_format: OutputFormat = None,
    trees: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Bracketed trees to add, one for each sentence."),
    ] = None,
    enhanced: Enhanced = False,
    encoding: Encoding = None,
    text_field: TextField = "text",
    confidence: Confidence = False,
    offsets: Offsets = False,
    spaces: Spaces = False,
    without: Without = None,
    overwrite: Overwrite = False,
) -> None:
    """Convert between formats, without parsing."""
    check_input_options(input_format, encoding)
    written = writing.output_format(output, output_format)
    given = WriteOptions(confidence, offsets, enhanced=enhanced, spaces=spaces)
    needed = [] if trees is None else [("constituency", "--trees")]
    options = writing.output_options(output, written, given, without or (), needed)
    files = input_files(inputs, input_format, output, text_field)
    if trees is not None:
        input_files([trees], "trees")
        if is_standard(trees) and any(map(is_standard, files)):
            raise UsageError("standard input cannot give both the sentences and --trees")
    with checked_output("convert", output, overwrite, inputs, files, [trees]) as files:
        explain_waiting(files)
        documents: Iterable[Document] = (
            document
            for file, id in zip(files, file_ids(files), strict=True)
            for document in read_any(file, input_format, encoding, id, text_field)
        )
        if trees is not None:
            tree_sentences = read_sentences(trees, "trees", encoding=encoding)
            documents = _with_trees(documents, tree_sentences, source_name(trees))
        if enhanced:
            documents = map(_enhanced, documents)
        writing.write_file(documents, output, written, options)


def _enhanced(document: Document) -> Document:
    if not document.sentences and document.text.strip():
        cause = "holds raw text, which has no trees to enhance: use `arcspan parse --enhanced`"
        raise DataError(cause, document.source)
    for sentence in document.sentences:
        enhance_given(sentence, document.source)
    return document


def _with_trees(
    documents: Iterable[Document], trees: Iterable[Sentence], source: str
) -> Iterator[Document]:
    """Give each sentence the next tree. One `attach_trees` counts through all the documents."""
    current: list[Sentence] = []

    def sentences() -> Iterator[Sentence]:
        while current:
            yield current.pop()

    joined = attach_trees(sentences(), trees, source)
    for document in documents:
        current += filter(len, reversed(writing.require_sentences(document, "trees").sentences))
        yield replace(document, sentences=list(islice(joined, len(current))))
    next(joined, None)  # fails if trees are left over
