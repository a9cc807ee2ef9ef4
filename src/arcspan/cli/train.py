"""`arcspan train`."""

from __future__ import annotations

from functools import partial
from typing import Annotated, Any

import typer

import arcspan
from arcspan.cli.data import offer_fetch
from arcspan.cli.options import Encoding
from arcspan.datasets.paths import MissingTreebank
from arcspan.store.families import DEFAULT_FAMILY, FAMILIES
from arcspan.system.memory import limit_kernel_caches, reuse_large_blocks

_FAMILY_HELP = f"{', '.join(FAMILIES)}. Default: that of --config or --init, else {DEFAULT_FAMILY}."


def _option(name: str, metavar: str, description: str) -> Any:
    return typer.Option(*name.split(), metavar=metavar, help=description, show_default=False)


def train(
    output: Annotated[str, _option("--output -o", "FOLDER", "The folder for the model.")],
    family: Annotated[
        str | None,
        typer.Argument(metavar="FAMILY", help=_FAMILY_HELP, show_default=False),
    ] = None,
    train: Annotated[
        list[str] | None, _option("--train", "FILE", "Data to learn from. Repeatable.")
    ] = None,
    dev: Annotated[
        list[str] | None,
        _option("--dev", "FILE", "Data that picks the best weights, and is scored. Repeatable."),
    ] = None,
    config: Annotated[str | None, _option("--config", "TOML", "A recipe: a file of keys.")] = None,
    settings: Annotated[
        list[str] | None,
        _option("--set", "KEY=VALUE", "Change one key, such as training.epochs=5. Repeatable."),
    ] = None,
    minutes: Annotated[
        float | None, _option("--minutes", "N", "Fit the whole run into this many minutes.")
    ] = None,
    init: Annotated[
        str | None, _option("--init", "MODEL", "Start from this model, and adapt it.")
    ] = None,
    teacher: Annotated[
        str | None, _option("--teacher", "MODEL", "A model whose parses are learnt first.")
    ] = None,
    unlabelled: Annotated[
        list[str] | None, _option("--unlabelled", "FILE", "Text for the teacher. Repeatable.")
    ] = None,
    seed: Annotated[int | None, _option("--seed", "N", "Default: 0.")] = None,
    device: Annotated[str | None, _option("--device", "NAME", "cpu (default) or cuda.")] = None,
    encoding: Encoding = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the last checkpoint of this command.")
    ] = False,
    overwrite: Annotated[
        bool,
        typer.Option(
            "--overwrite", help="Replace a model or an unfinished run; other files are kept."
        ),
    ] = False,
) -> None:
    """Train a model of any family."""
    from arcspan.training.configuration import parse_setting

    limit_kernel_caches()
    reuse_large_blocks()
    run = partial(
        arcspan.train,
        family,
        output=output,
        train=train or (),
        dev=dev or (),
        config=config,
        settings=dict(map(parse_setting, settings or [])),
        minutes=minutes,
        init=init,
        teacher=teacher,
        unlabelled=unlabelled or (),
        seed=seed,
        device=device,
        encoding=encoding,
        resume=resume,
        overwrite=overwrite,
    )
    while True:
        try:
            run()
            return
        except MissingTreebank as missing:
            if not offer_fetch(missing.treebank):
                raise
