"""`arcspan data`."""

from __future__ import annotations

import os
import sys
from typing import Annotated

import typer

from arcspan.cli.messages import show, tell
from arcspan.datasets import ud
from arcspan.datasets.paths import fetched_folder, part_file, parts_of
from arcspan.document import UsageError
from arcspan.system.progress import progress_bar

_LICENCE_LINES = 20

data = typer.Typer(help="Fetch Universal Dependencies treebanks, and list those fetched.")


def _describe(treebank: ud.Treebank) -> None:
    folder, fields = treebank.folder, ud.metadata(treebank.folder)
    for part in parts_of(str(folder)):
        show(f"{part}: {part_file(folder, part)}")
    show(f"Source: {ud.source(folder)}")
    if "Contributors" in fields:
        show(f"Contributors: {fields['Contributors']}")
    lines = ud.licence(folder).splitlines()
    stated = f"see {folder / ud.LICENCE}" if lines else "none is stated; ask the treebank's makers"
    show(f"Licence: {fields.get('License', stated)}")
    if lines:
        more = [f"... continued in {folder / ud.LICENCE}"] * (len(lines) > _LICENCE_LINES)
        show("\n".join(["", *lines[:_LICENCE_LINES], *more]).expandtabs())
    if fields.get("Includes text", "").lower() == "no":
        tell(f"This treebank comes without its words: {folder / ud.README} says how to add them.")


@data.command()
def fetch(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="Such as ud/pt_bosque or UD_Portuguese-Bosque.")
    ],
    release: Annotated[
        str | None,
        typer.Option(
            "--release", metavar="VERSION", help="Such as 2.14, or a commit. Default: the latest."
        ),
    ] = None,
    mirror: Annotated[
        str,
        typer.Option(
            "--mirror",
            metavar="URL",
            envvar=ud.MIRROR_VARIABLE,
            help="Where REPOSITORY/archive/VERSION.tar.gz is found.",
        ),
    ] = ud.REPOSITORIES,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Fetch again, and replace the copy in the cache.")
    ] = False,
) -> None:
    """Download a treebank into the user's cache, and show its licence."""
    treebank = ud.Treebank.named(name)
    url = treebank.url(release or ud.LATEST, mirror)
    if overwrite or not treebank.folder.exists():
        with progress_bar(treebank.name) as advance:
            ud.fetch(treebank, url, advance)
        tell(f"Fetched {treebank.name}.")
    elif release and ud.source(treebank.folder).rpartition("/")[2] != url.rpartition("/")[2]:
        raise UsageError(f"another release of {treebank.name} is in the cache: pass --overwrite")
    else:
        tell(f"{treebank.name} is in the cache already; --overwrite fetches it again.")
    _describe(treebank)


def offer_fetch(name: str) -> bool:
    """On a terminal, ask whether to fetch a missing treebank. True if it is there afterwards."""
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        return False
    treebank, mirror = (
        ud.Treebank.named(name),
        os.environ.get(ud.MIRROR_VARIABLE) or ud.REPOSITORIES,
    )
    if treebank.name != name.lower():  # it would be stored under another name
        return False
    source = f"{mirror.rstrip('/')}/{treebank.repository}"
    if not typer.confirm(f"{name} is not here yet. Fetch it from {source}?", True, err=True):
        return False
    fetch(name, mirror=mirror)
    return True


@data.command("list")
def list_fetched() -> None:
    """List the treebanks in the cache, with their parts and licences."""
    folders = sorted(fetched_folder().glob("ud/[!.]*"))
    for folder in folders:
        licence = ud.metadata(folder).get("License", "")
        show(f"ud/{folder.name}  {', '.join(parts_of(str(folder)))}  {licence}".rstrip())
    if not folders:
        tell("Nothing is fetched yet: try arcspan data fetch ud/pt_bosque")
