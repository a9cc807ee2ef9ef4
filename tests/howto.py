"""Runs the commands of a page of the manual, so that the page cannot go stale."""

import contextlib
import io
import re
import shlex
from pathlib import Path

from arcspan.cli import main

DOCS = Path(__file__).parent.parent / "docs"


def commands(page):
    """The lines of the page's `sh` blocks that call arcspan; `console` blocks are only shown."""
    blocks = re.findall(r"^```sh\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("arcspan ")]


def run_command(arguments, folder):
    """Run arcspan in `folder`, require it to succeed, and return its standard output."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in "12")
    with contextlib.chdir(folder), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main(arguments)
        except SystemExit as stopped:
            assert not stopped.code, f"{shlex.join(arguments)}\n{err.buffer.getvalue().decode()}"
    return out.buffer.getvalue().decode()


def run_page(page, folder, extra=lambda arguments: []):
    """Run the page's commands in `folder`, and return what each printed, by its line.

    `extra` gives further arguments for a command, such as settings that make training quick.
    """
    printed = {}
    for line in commands(page):
        arguments = shlex.split(line, comments=True)[1:]
        printed[line] = run_command([*arguments, *extra(arguments)], folder)
    assert printed, f"{page} has no command to run"
    return printed
