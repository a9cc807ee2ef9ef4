"""`arcspan evaluate`."""

from __future__ import annotations

from typing import Annotated

import typer

import arcspan
from arcspan.cli.options import Beam, Device, Encoding, Threads
from arcspan.cli.reports import ByLabel, ByLength, IgnoreLabels, Json, print_report, split_labels
from arcspan.store.model import CPU


def evaluate(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model's name or folder.")],
    gold: Annotated[
        str, typer.Argument(metavar="GOLD", help="Test data; for a parser, CoNLL-U, trees or iob2.")
    ],
    gold_tokens: Annotated[
        bool,
        typer.Option(
            "--gold-tokens",
            help="Parse the gold sentences and words, not the raw text. Tree files always are.",
        ),
    ] = False,
    gold_tags: Annotated[
        bool,
        typer.Option(
            "--gold-tags", help="Give a transition-based model the gold words with their tags."
        ),
    ] = False,
    max_words: Annotated[
        int | None,
        typer.Option(
            "--max-words",
            metavar="N",
            min=1,
            help="Leave out longer sentences, and parse the gold words of the rest.",
        ),
    ] = None,
    enhanced: Annotated[
        bool, typer.Option("--enhanced", help="Also score enhanced dependencies: ELAS and EULAS.")
    ] = False,
    beam: Beam = None,
    threads: Threads = None,
    device: Device = CPU,
    as_json: Json = False,
    by_label: ByLabel = False,
    by_length: ByLength = False,
    ignore_labels: IgnoreLabels = None,
    encoding: Encoding = None,
) -> None:
    """Run a model on test data and score it."""
    report = arcspan.evaluate(
        arcspan.load(model, threads=threads, beam=beam, device=device),
        gold,
        gold_tokens=gold_tokens,
        gold_tags=gold_tags,
        ignore_labels=split_labels(ignore_labels),
        max_words=max_words,
        enhanced=enhanced,
        encoding=encoding,
    )
    print_report(report, as_json, by_label, by_length)
