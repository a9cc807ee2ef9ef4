"""`arcspan models`."""

from __future__ import annotations

from typing import Annotated

import typer

from arcspan.cli.messages import show, tell
from arcspan.document import ModelError


def models(
    model: Annotated[
        str | None,
        typer.Argument(metavar="MODEL", help="A model's name or folder.", show_default=False),
    ] = None,
) -> None:
    """List the bundled and installed models, or show one model's card."""
    from arcspan.store.finding import holds_model, named_models
    from arcspan.store.folder import ModelFolder

    if model is not None:
        show("\n".join(ModelFolder.open(model).card.expandtabs().rstrip().splitlines()))
        return
    rows = [("Name", "Family", "Size", "Description")]
    for name, named in named_models().items():
        try:
            folder = ModelFolder.open(named.full_name)
        except ModelError as error:
            tell(f"Left out: {error}")
            continue
        if named.package and holds_model(name):
            tell(
                f"Here {name} names the folder ./{name}; the installed model is {named.full_name}."
            )
        manifest = folder.manifest
        rows.append((name, manifest.family, f"{folder.size / 1e6:.1f} MB", manifest.description))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        show("  ".join(map(str.ljust, row, widths)).rstrip())
