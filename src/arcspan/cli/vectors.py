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

VectorSource = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="A model of word vectors, a file of them, a parser or a neural language model.",
    ),
]
Table = Annotated[
    str, typer.Option("--table", metavar="NAME", help="Of a parser: words, tags or labels.")
]
TopK = Annotated[int, typer.Option("--top-k", "-k", metavar="K", min=1, help="How many to list.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object from word to cosine.")]


def _print_cosines(found: list[tuple[str, float]], as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps({word: round(cosine, 6) for word, cosine in found}))
    elif found:
        show("\n".join(f"{cosine:6.3f}  {word}" for word, cosine in found))


@vectors.command()
def neighbours(
    model: VectorSource,
    word: Annotated[str, typer.Argument(metavar="WORD")],
    top_k: TopK = 10,
    table: Table = "words",
    as_json: Json = False,
    encoding: Encoding = None,
) -> None:
    """List the nearest words, by cosine."""
    _print_cosines(arcspan.Vectors.read(model, table, encoding).neighbours(word, top_k), as_json)


@vectors.command()
def analogy(
    model: VectorSource,
    words: Annotated[tuple[str, str, str], typer.Argument(metavar="A B C")],
    top_k: TopK = 10,
    table: Table = "words",
    as_json: Json = False,
    encoding: Encoding = None,
) -> None:
    """A is to B as C is to what? For example: man king woman."""
    _print_cosines(arcspan.Vectors.read(model, table, encoding).analogy(*words, top_k), as_json)


@vectors.command()
def phrases(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model of the recursive family.")],
    phrase: Annotated[str, typer.Argument(metavar="PHRASE")],
    inputs: Inputs = None,
    texts: Texts = None,
    top_k: TopK = 10,
    threads: Threads = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object from phrase to cosine.")
    ] = False,
    input_format: InputFormat = None,
    encoding: Encoding = None,
    text_field: TextField = "text",
) -> None:
    """List the nearest phrases of a corpus, by cosine."""
    from arcspan.formats.reading import check_input_options, read_any, read_string
    from arcspan.parsing.phrase_parser import PhraseEmbedder
    from arcspan.store.loading import open_model

    check_input_options(input_format, encoding)
    files = input_files(inputs, input_format, "-", text_field) if inputs or not texts else []
    found = open_model(model)
    if not issubclass(found.model_class(), PhraseEmbedder):
        raise UsageError(
            f"the model {model} gives phrases no vectors: this needs one of the family recursive"
        )
    explain_waiting(files)
    typed = (read_string(text, input_format or "text", "--text", None) for text in texts or ())
    read = (read_any(file, input_format, encoding, None, text_field) for file in files)
    corpus = chain.from_iterable(chain(typed, read))
    _print_cosines(found.load(threads).neighbours(phrase, corpus, top_k), as_json)


@vectors.command()
def plot(
    model: VectorSource,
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
    if table or words:
        sets = [arcspan.Vectors.read(model, table or "words", encoding)]
    else:
        sets = arcspan.Vectors.read_for_plot(model, encoding)
    with checked_output("vectors plot", output, overwrite, others=[model]):
        arcspan.Vectors.plot_together(sets, output, words or (), top_k=top_k, pca=pca, seed=seed)


@vectors.command()
def export(
    model: VectorSource,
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
