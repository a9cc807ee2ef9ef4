"""`arcspan predict`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

import typer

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
from arcspan.formats.json_files import encode_record
from arcspan.formats.names import check_output_name
from arcspan.store.families import Kind
from arcspan.store.loading import open_model
from arcspan.store.predictor import PicturePredictor, Prediction, Predictor
from arcspan.system.files import atomic_output


def _text_predictions(
    model: Predictor,
    texts: list[str],
    files: list[str],
    format: str | None,
    encoding: str | None,
    text_field: str,
) -> Iterator[Prediction]:
    """For the texts given with -t, then for each input of the files."""
    for text, prediction in zip(texts, model.pipe(texts), strict=True):
        yield {"text": text} | prediction
    for file in files:
        yield from model.predict_file(file, format, encoding, text_field)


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
    loaded: Predictor = open_model(model).expect(Kind.PREDICTOR).load(threads, beam)
    if isinstance(loaded, PicturePredictor):
        if texts or format:
            raise UsageError("a scene model reads pictures: name them, and leave out -t and --from")
        files, predictions = loaded.predict_pictures(inputs or ["-"], output, overlays, overwrite)
    elif overlays is not None:
        family = loaded.folder.manifest.family
        raise UsageError(f"--overlays needs a scene model, and {model} is of the family {family}")
    else:
        files = input_files(inputs, format, output, text_field) if inputs or not texts else []
    with checked_output("predict", output, overwrite, inputs, files, [model]) as files:
        check_output_name(output, ("jsonl", "text"), "predict writes JSON Lines")
        if not isinstance(loaded, PicturePredictor):
            explain_waiting(files)
            predictions = _text_predictions(
                loaded, texts or [], files, format, encoding, text_field
            )
        with atomic_output(output) as file:
            for prediction in predictions:
                file.write(encode_record(prediction).encode())
