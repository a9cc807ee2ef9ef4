"""`arcspan serve`."""

from __future__ import annotations

import gc
import logging
import os
import signal
import sys
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arcspan.cli.messages import tell
from arcspan.cli.options import Device
from arcspan.document import ArcspanError, UsageError
from arcspan.store.families import Kind
from arcspan.store.finding import DEFAULT_MODEL, bundled_models, named_models
from arcspan.store.loading import open_model
from arcspan.store.model import CPU
from arcspan.system.extras import require

if TYPE_CHECKING:
    from arcspan.parsing.parser import Parser


def _load(named: dict[str, str], threads: int | None, device: str) -> dict[str, Parser]:
    """The models that can use the device do so. If none can, the first is refused."""
    found = {id: open_model(model).expect(Kind.PARSER) for id, model in named.items()}
    moved = [id for id, model in found.items() if model.can_use_device()] or found
    return {
        id: model.load(threads, device=device if id in moved else CPU)
        for id, model in found.items()
    }


def _load_installed(threads: int | None, device: str) -> dict[str, Parser]:
    """The parsers of installed packages. Nobody named them, so one that fails is left out."""
    parsers = {}
    for id, named in named_models().items():
        try:
            if named.package and (model := open_model(named.full_name)).family.kind == Kind.PARSER:
                parsers[id] = model.load(threads, device=device if model.can_use_device() else CPU)
        except ArcspanError as error:
            tell(f"Not serving {id}: {error}")
    return parsers


def serve(
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            "-m",
            metavar="MODEL",
            help="A model's name or folder. Repeatable, and the first is the default. "
            "Default: all the bundled and installed parsers, en-fast first.",
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    max_body: Annotated[
        float, typer.Option(min=0.001, max=1000, metavar="MB", help="A larger request gets 413.")
    ] = 10,
    max_queue: Annotated[
        int, typer.Option(min=1, metavar="N", help="The most open requests; one more gets 503.")
    ] = 128,
    threads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most threads for one batch.")
    ] = None,
    device: Device = CPU,
) -> None:
    """Serve a JSON API, UDPipe's REST protocol, and a page that draws trees."""
    require("serve", "the server")
    from arcspan.server.app import create_app
    from arcspan.server.running import address, listen, make_server

    named: dict[str, str] = {}
    for model in dict.fromkeys(models or [DEFAULT_MODEL, *bundled_models()]):
        id = Path(os.path.abspath(model)).name  # noqa: PTH100 (a link keeps its own name)
        if named.setdefault(id, model) != model:
            raise UsageError(f"{named[id]} and {model} would both have the id {id}; rename one")
    with listen(host, port) as listener:
        parsers = _load(named, threads, device)
        if not models:
            parsers |= _load_installed(threads, device)
        for parser in parsers.values():
            parser("This loads the compiled code.")
        server = make_server(create_app(parsers, round(max_body * 1e6), max_queue))
        # A malformed form is reported to the client, and need not be logged too.
        logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
        gc.freeze()
        gc.set_threshold(50_000)  # so that a batch's parses are gone before anything scans them
        sys.setswitchinterval(0.001)  # lets a small request take the GIL from a large one
        if not ip_address(listener.getsockname()[0]).is_loopback:
            tell("Anyone who can reach this machine can use the server: it has no password.")
        if device != CPU:
            moved = (id for id, parser in parsers.items() if parser.options.device == device)
            tell(f"The device {device} runs {', '.join(moved)}.")
        tell(f"Serving {', '.join(parsers)} at {address(listener)} (stop with Ctrl-C).")
        try:
            server.run([listener])
        except KeyboardInterrupt:
            # A thread may be inside ONNX Runtime, which aborts if Python shuts down around it.
            os._exit(128 + signal.SIGINT)
