"""`arcspan lm`: the commands of language models."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arcspan.cli.guards import checked_output
from arcspan.cli.messages import show
from arcspan.cli.options import (
    Encoding,
    Inputs,
    Output,
    Overwrite,
    Texts,
    explain_waiting,
    input_files,
)
from arcspan.document import UsageError
from arcspan.drawing import neutralise
from arcspan.formats.csv_writer import DELIMITERS, cell
from arcspan.formats.names import check_output_name, detect_format
from arcspan.store.families import Kind
from arcspan.store.loading import open_model
from arcspan.system.files import atomic_output

if TYPE_CHECKING:
    from arcspan import LanguageModel

lm = typer.Typer(help="Score, predict and write text with a language model.")

Model = Annotated[str, typer.Argument(metavar="MODEL", help="A model's folder, or an ARPA file.")]
Prompt = Annotated[
    str, typer.Option("--prompt", "-p", metavar="TEXT", help="The text so far, split at spaces.")
]
Seed = Annotated[int, typer.Option("--seed", metavar="N", min=0, max=2**32, help="Of the draws.")]
JsonLines = Annotated[bool, typer.Option("--json", help="Print a JSON object for each row.")]
_PLOT_FORMATS = ("png", "svg", "pdf")


def _load(model: str) -> LanguageModel:
    return open_model(model).expect(Kind.LANGUAGE_MODEL).load()


def _print_rows(
    rows: Iterable[tuple[Any, ...]], columns: dict[str, str], as_json: bool, output: str = "-"
) -> None:
    """`columns` maps each heading to its % format. Only the first column may hold text."""
    delimiter = DELIMITERS.get(detect_format(output) or "")
    escape = partial(cell, delimiter=delimiter) if delimiter else neutralise
    delimiter = delimiter or "\t"
    template = delimiter.join(columns.values()) + "\n"
    with atomic_output(output) as file:
        heading = "" if as_json else delimiter.join(columns) + "\n"
        for row in rows:
            if as_json:
                line = json.dumps(dict(zip(columns, row, strict=True))) + "\n"
            elif isinstance(row[0], str):
                line = template % (escape(row[0]), *row[1:])
            else:
                line = template % row
            file.write((heading + line).encode())  # no heading is printed for a refused input
            heading = ""


@lm.command()
def score(
    model: Model,
    inputs: Inputs = None,
    texts: Texts = None,
    output: Output = "-",
    words: Annotated[bool, typer.Option("--words", help="Print a row for each token.")] = False,
    carry: Annotated[
        bool,
        typer.Option("--carry", help="Let a recurrent model remember the lines before each."),
    ] = False,
    as_json: JsonLines = False,
    encoding: Encoding = None,
    overwrite: Overwrite = False,
) -> None:
    """Print each line's natural log probability and perplexity."""
    files = input_files(inputs, "tokens", output) if inputs or not texts else []
    with checked_output("lm score", output, overwrite, inputs, files, [model]) as files:
        kinds = ("jsonl", "text") if as_json else ("tsv", "csv", "jsonl", "text")
        as_json = check_output_name(output, kinds) == "jsonl" or as_json
        loaded = _load(model)
        explain_waiting(files)
        if words:
            tokens = loaded.score_tokens(texts or (), files, encoding=encoding, carry=carry)
            _print_rows(tokens, {"word": "%s", "log_probability": "%.4f"}, as_json, output)
        else:
            scores = loaded.score_lines(texts or (), files, encoding=encoding, carry=carry)
            lines = ((*line, line.perplexity) for line in scores)
            columns = {
                "log_probability": "%.4f",
                "tokens": "%d",
                "unknown": "%d",
                "perplexity": "%.2f",
            }
            _print_rows(lines, columns, as_json, output)


@lm.command("next")
def next_words(
    model: Model,
    prompt: Prompt = "",
    top_k: Annotated[
        int, typer.Option("--top-k", "-k", metavar="K", min=0, help="Words to list; 0 for all.")
    ] = 10,
    as_json: JsonLines = False,
) -> None:
    """List the likeliest next words, with their probabilities."""
    rows = _load(model).next(prompt, top_k=top_k or None).items()
    _print_rows(rows, {"word": "%s", "probability": "%.6g"}, as_json)


@lm.command()
def generate(
    model: Model,
    prompt: Prompt = "",
    length: Annotated[
        int, typer.Option("--length", "-n", metavar="N", min=0, help="Tokens to add.")
    ] = 50,
    temperature: Annotated[
        float,
        typer.Option(
            "--temperature", metavar="T", min=0, help="Lower is safer; 0 takes the likeliest word."
        ),
    ] = 1.0,
    top_k: Annotated[
        int,
        typer.Option(
            "--top-k", "-k", metavar="K", min=0, help="Draw from the K likeliest words; 0 for all."
        ),
    ] = 0,
    seed: Seed = 0,
) -> None:
    """Continue a prompt with words drawn from the model."""
    loaded = _load(model)
    show(
        loaded.generate(
            prompt, length=length, temperature=temperature, top_k=top_k or None, seed=seed
        )
    )


@lm.command()
def gradients(
    models: Annotated[list[str], typer.Argument(metavar="MODEL", help="recurrent-lm models.")],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="The plot: .png, .svg or .pdf."),
    ] = None,
    distance: Annotated[
        int, typer.Option("--distance", metavar="N", min=1, max=1000, help="Steps to look back.")
    ] = 50,
    seed: Seed = 0,
    as_json: JsonLines = False,
    overwrite: Overwrite = False,
) -> None:
    """Print and plot gradient size against distance in time."""
    format = Path(output or "").suffix.lower()[1:]
    if output is not None and format not in _PLOT_FORMATS:
        raise UsageError(f"the plot's name must end in .{', .'.join(_PLOT_FORMATS)}")
    names, sizes = [], []
    for model in (models := list(dict.fromkeys(models))):
        loaded = _load(model)
        names.append(loaded.architecture)
        sizes.append(loaded.gradients(distance, seed=seed))
    curves = {
        neutralise(f"{name} ({model})") if names.count(name) > 1 else name: curve
        for model, name, curve in zip(models, names, sizes, strict=True)
    }
    if output:
        from arcspan.drawing.plots import gradient_curves

        with checked_output("lm gradients", output, overwrite), atomic_output(output) as file:
            file.write(gradient_curves(curves, format))
    rows = zip(range(1, distance + 1), *curves.values(), strict=True)
    _print_rows(rows, {"distance": "%d"} | dict.fromkeys(curves, "%.3e"), as_json)


@lm.command()
def export(
    model: Model,
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="May end in .gz.")],
    overwrite: Overwrite = False,
) -> None:
    """Write an ngram model as an ARPA file. `arcspan train ngram --train FILE` imports one."""
    _load(model).export(output, overwrite=overwrite)
