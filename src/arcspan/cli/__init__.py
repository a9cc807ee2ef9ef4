"""The `arcspan` command: the table of its subcommands, and how errors reach the user."""

from __future__ import annotations

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Annotated, NoReturn

import typer

import arcspan
from arcspan.cli.guards import ARGUMENTS
from arcspan.cli.messages import MessageHandler, tell
from arcspan.document import ArcspanError, UsageError

# Each is the function, or the group of commands, of that name in the module of that name.
# `--help` lists them in this order.
COMMANDS = (
    "parse",
    "train",
    "evaluate",
    "score",
    "predict",
    "convert",
    "validate",
    "search",
    "show",
    "serve",
    "models",
    "data",
    "lm",
    "vectors",
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"arcspan {arcspan.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Dependency and constituency trees from raw text."""


def build_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name in names:
        command = getattr(import_module(f"arcspan.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, no_args_is_help=True)
        else:
            app.command(name)(command)
    return app


@contextmanager
def _messages_on_standard_error() -> Iterator[None]:
    logger, handler = logging.getLogger("arcspan"), MessageHandler()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _fail(message: object, status: int) -> NoReturn:
    tell(f"Error: {message}")
    sys.exit(status)


def _abandon_output() -> None:
    """If standard output is broken, keep Python from complaining about it again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line and exit: 0 done, 1 bad data or a failed job, 2 bad usage."""
    if arguments is None:  # and so the process is the command's own
        atexit.register(gc.freeze)  # or the collections at exit take a tenth of a short run
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    ARGUMENTS.set(arguments)
    try:
        # Importing only the command that was named keeps start-up short.
        app = build_app(arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS)
        with _messages_on_standard_error():
            app(arguments, prog_name="arcspan")
    except ArcspanError as error:
        _fail(error, 2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:
        _abandon_output()
        sys.exit(1)
    except OSError as error:
        _abandon_output()
        _fail(
            f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error, 1
        )
    except MemoryError:
        _fail("out of memory", 1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
