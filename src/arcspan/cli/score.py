"""`arcspan score`."""

from __future__ import annotations

from typing import Annotated

import typer

from arcspan.cli.options import Encoding
from arcspan.cli.reports import ByLabel, ByLength, IgnoreLabels, Json, print_report, split_labels


def score(
    gold: Annotated[str, typer.Argument(metavar="GOLD", help="The right analyses.")],
    system: Annotated[
        str,
        typer.Argument(metavar="SYSTEM", help="Analyses of the same text; - is standard input."),
    ],
    as_json: Json = False,
    by_label: ByLabel = False,
    by_length: ByLength = False,
    ignore_labels: IgnoreLabels = None,
    encoding: Encoding = None,
) -> None:
    """Score a file of CoNLL-U, trees or entities against a gold one."""
    from arcspan import scoring

    report = scoring.score(
        gold, system, ignore_labels=split_labels(ignore_labels), encoding=encoding
    )
    print_report(report, as_json, by_label, by_length)
