"""The check of `-o`, which every command makes before it starts to work."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from itertools import pairwise
from pathlib import Path

from arcspan.document import UsageError
from arcspan.formats.protection import guarded
from arcspan.system.paths import extension

ARGUMENTS: ContextVar[Sequence[str]] = ContextVar("arguments", default=())


def _starts_pattern(output: str, first: str) -> bool:
    """Whether `-o OUTPUT FIRST` may be the shell's expansion of `-o *.conllu`."""

    def letters(name: str) -> str:  # most locales sort by these alone
        return "".join(filter(str.isalnum, name.casefold()))

    return (
        (output, first) in pairwise(ARGUMENTS.get())
        and os.path.isfile(first)  # noqa: PTH113 (Path's can raise)
        and (Path(output).parent, extension(output)) == (Path(first).parent, extension(first))
        and (output < first or letters(output) < letters(first))
    )


def checked_output(
    command: str,
    output: str,
    overwrite: bool,
    inputs: Sequence[str] | None = None,
    files: Sequence[str] = (),
    others: Iterable[str | None] = (),
) -> AbstractContextManager[list[str]]:
    """Guard the block that writes `output`, and give it the files to read.

    `inputs` are the command's arguments, and `files` what they stand for. `others` are what else
    it reads, such as a model.
    """
    if not output:
        raise UsageError("the name after -o is empty")
    doubt = None
    if inputs and _starts_pattern(output, inputs[0]):
        doubt = " (is the output's name missing before a pattern with *?)"
    return guarded(
        output,
        command,
        overwrite=overwrite,
        named=inputs or files,
        files=files,
        others=list(filter(None, others)),
        doubt=doubt,
    )
