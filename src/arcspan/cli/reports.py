"""The options and the output that the scoring commands share."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from arcspan.scoring import Report

Json = Annotated[bool, typer.Option("--json", help="Print the scores as one flat JSON object.")]
ByLabel = Annotated[
    bool,
    typer.Option(
        "--by-label", help="Add scores for each relation, phrase label, entity type or class."
    ),
]
ByLength = Annotated[bool, typer.Option("--by-length", help="Add scores by sentence length.")]
IgnoreLabels = Annotated[
    str | None,
    typer.Option(
        "--ignore-labels", metavar="LABELS", help="Phrase labels not to score, such as NML,NX,NAC."
    ),
]


def split_labels(labels: str | None) -> list[str]:
    """The labels that `--ignore-labels` names."""
    return (labels or "").replace(",", " ").split()


def print_report(
    report: Report, as_json: bool = False, by_label: bool = False, by_length: bool = False
) -> None:
    if as_json:
        typer.echo(json.dumps(report.flatten(by_label, by_length)))
    else:
        typer.echo(report.render(by_label, by_length))
