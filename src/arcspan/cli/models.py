"""`arcspan models`."""

from __future__ import annotations

from typing import Annotated

import typer

from arcspan.cli.messages import show


def models(
    model: Annotated[
        str | None,
        typer.Argument(metavar="MODEL", help="A bundled model or a folder.", show_default=False),
    ] = None,
) -> None:
    """List the bundled models, or show one model's card."""
    from arcspan.store.finding import named_models
    from arcspan.store.folder import ModelFolder

    if model is not None:
        show("\n".join(ModelFolder.open(model).card.expandtabs().rstrip().splitlines()))
        return
    rows = [("Name", "Family", "Size", "Description")]
    for name in named_models():
        folder = ModelFolder.open(name)
        manifest = folder.manifest
        rows.append((name, manifest.family, f"{folder.size / 1e6:.1f} MB", manifest.description))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        show("  ".join(map(str.ljust, row, widths)).rstrip())
