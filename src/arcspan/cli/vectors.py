"""`arcspan vectors`."""

from __future__ import annotations

import json
from itertools import chain
from typing import Annotated

import typer

import arcspan
from arcspan.cli.guards import checked_output
from arcspan.cli.messages import show
from arcspan.cli.options import (
    Encoding,
    InputFormat,
    Inputs,
    Output,
    Overwrite,
    TextField,
    Texts,
    Threads,
    explain_waiting,
    input_files,
)
from arcspan.document import UsageError

vectors = typer.Typer(help="Query, plot and export word vectors, and find similar phrases.")

Source = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="A model of word vectors, a file of them, a parser or a neural language model.",
    ),
]
Table = Annotated[
    str, typer.Option("--table", metavar="NAME", help="Of a parser: words, tags or labels.")
]
Top = Annotated[int, typer.Option("--top-k", "-k", metavar="K", min=1, help="How many to list.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object from word to cosine.")]


def _list(found: list[tuple[str, float]], as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps({word: round(cosine, 6) for word, cosine in found}))
    elif found:
        show("\n".join(f"{cosine:6.3f}  {word}" for word, cosine in found))


@vectors.command()
def neighbours(
    model: Source,
    word: Annotated[str, typer.Argument(metavar="WORD")],
    top_k: Top = 10,
    table: Table = "words",
    as_json: Json = False,
    encoding: Encoding = None,
) -> None:
    """List the nearest words, by cosine."""
    _list(arcspan.Vectors.read(model, table, encoding).neighbours(word, top_k), as_json)


@vectors.command()
def analogy(
    model: Source,
    words: Annotated[tuple[str, str, str], typer.Argument(metavar="A B C")],
    top_k: Top = 10,
    table: Table = "words",
    as_json: Json = False,
    encoding: Encoding = None,
) -> None:
    """A is to B as C is to what? For example: man king woman."""
    _list(arcspan.Vectors.read(model, table, encoding).analogy(*words, top_k), as_json)


@vectors.command()
def phrases(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model of the recursive family.")],
    phrase: Annotated[str, typer.Argument(metavar="PHRASE")],
    inputs: Inputs = None,
    texts: Texts = None,
    top_k: Top = 10,
    threads: Threads = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object from phrase to cosine.")
    ] = False,
    input_format: InputFormat = None,
    encoding: Encoding = None,
    text_field: TextField = "text",
) -> None:
    """List the nearest phrases of a corpus, by cosine."""
    from arcspan.formats.reading import check_input_options, read_file, read_string
    from arcspan.runtime.folder import ModelFolder

    check_input_options(input_format, encoding)
    files = input_files(inputs, input_format, "-", text_field) if inputs or not texts else []
    if (family := ModelFolder.open(model).manifest.family) != "recursive":
        raise UsageError(
            f"the model {model} is of the family {family}, and this needs one of the family "
            "recursive, which gives phrases their vectors"
        )
    explain_waiting(files)
    typed = (read_string(text, input_format or "text", "--text", None) for text in texts or ())
    read = (
        read_file(file, input_format, encoding, None, guess=True, text_field=text_field)
        for file in files
    )
    corpus = chain.from_iterable(chain(typed, read))
    _list(arcspan.load(model, threads=threads).neighbours(phrase, corpus, top_k), as_json)


@vectors.command()
def plot(
    model: Source,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf file.")
    ],
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORD]...", help="Default: the most frequent.", show_default=False),
    ] = None,
    top_k: Annotated[
        int | None,
        typer.Option(
            "--top-k",
            "-k",
            metavar="K",
            help="The neighbours to add for each WORD, or else the frequent entries to show.",
        ),
    ] = None,
    table: Annotated[
        str | None,
        typer.Option(
            "--table",
            metavar="NAME",
            help="Of a parser: words, tags or labels. Default: tags and labels, without a WORD.",
        ),
    ] = None,
    pca: Annotated[
        bool, typer.Option("--pca", help="Project linearly, which keeps offsets, not by t-SNE.")
    ] = False,
    seed: Annotated[int, typer.Option("--seed", metavar="N", help="Of t-SNE.")] = 0,
    encoding: Encoding = None,
    overwrite: Overwrite = False,
) -> None:
    """Map words, or a parser's tags and labels, in two dimensions."""
    from arcspan.runtime.vectors.model import open_folder, plot
    from arcspan.runtime.vectors.tables import PARSER_FAMILIES

    folder = open_folder(model)
    if table or words or not folder or folder.manifest.family not in PARSER_FAMILIES:
        sets = [arcspan.Vectors.read(model, table or "words", encoding)]
    else:
        sets, faults = [], []
        for name in ("tags", "labels"):  # a parser may have learnt only one of them
            try:
                sets.append(arcspan.Vectors.read(model, name))
            except UsageError as fault:
                faults.append(fault)
        if not sets:
            raise faults[0]
    with checked_output("vectors plot", output, overwrite, others=[model]):
        plot(sets, output, words or (), top_k, pca, seed)


@vectors.command()
def export(
    model: Source,
    output: Output = "-",
    format: Annotated[
        str | None,
        typer.Option(
            "--to",
            metavar="FORMAT",
            help="word2vec (text), binary or glove. Default: binary for .bin, else word2vec.",
        ),
    ] = None,
    table: Table = "words",
    encoding: Encoding = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the vectors as a file that other tools read."""
    from arcspan.formats.vectors import Embeddings, vector_format, write_vectors

    format = vector_format(output, format)
    with checked_output("vectors export", output, overwrite, others=[model]):
        found = arcspan.Vectors.read(model, table, encoding)
        write_vectors(Embeddings(found.words, found.values), output, format)
