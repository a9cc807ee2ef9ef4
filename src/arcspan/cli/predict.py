"""`arcspan predict`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any

import typer

from arcspan import api
from arcspan.cli.guards import checked_output
from arcspan.cli.options import (
    Beam,
    Encoding,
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
from arcspan.formats.files import atomic_output
from arcspan.formats.jsonl import encode_record
from arcspan.formats.names import check_output_name


def _of_texts(
    model: Any, texts: list[str], files: list[str], *how: str | None
) -> Iterator[dict[str, Any]]:
    typed = zip(texts, model.pipe(texts), strict=True)
    return chain(
        ({"text": text} | prediction for text, prediction in typed),
        chain.from_iterable(model._predict_file(file, *how) for file in files),
    )


def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model's folder.")],
    inputs: Inputs = None,
    texts: Texts = None,
    output: Output = "-",
    format: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="FORMAT",
            help="lines, jsonl, json, csv or tsv; for sentiment also trees or conllu. "
            "Default: by extension, else lines.",
        ),
    ] = None,
    overlays: Annotated[
        str | None,
        typer.Option(
            "--overlays",
            metavar="FOLDER",
            help="With a scene model, also draw each picture's classes, as NAME.overlay.png.",
        ),
    ] = None,
    text_field: TextField = "text",
    beam: Beam = None,
    threads: Threads = None,
    encoding: Encoding = None,
    overwrite: Overwrite = False,
) -> None:
    """Run a model that is not a parser, and write a JSON object for each text or picture."""
    api.check_kind(model, api.PREDICTOR)
    loaded = api.load(model, threads=threads, beam=beam)
    if (family := loaded.folder.manifest.family) == "scene":
        from arcspan.cli.pictures import of_pictures

        if texts or format:
            raise UsageError("a scene model reads pictures: name them, and leave out -t and --from")
        files, predictions = of_pictures(loaded, inputs or ["-"], output, overlays, overwrite)
    elif overlays is not None:
        raise UsageError(f"--overlays needs a scene model, and {model} is of the family {family}")
    else:
        files = input_files(inputs, format, output, text_field) if inputs or not texts else []
    with checked_output("predict", output, overwrite, inputs, files, [model]) as files:
        check_output_name(output, ("jsonl", "text"), "predict writes JSON Lines")
        if family != "scene":
            explain_waiting(files)
            predictions = _of_texts(loaded, texts or [], files, format, encoding, text_field)
        with atomic_output(output) as file:
            for prediction in predictions:
                file.write(encode_record(prediction).encode())
