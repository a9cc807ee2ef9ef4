"""Options that several commands share, and the files that their arguments name."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from arcspan.cli.messages import tell
from arcspan.document import DataError, UsageError
from arcspan.formats import INPUT_FORMATS, OUTPUT_FORMATS
from arcspan.formats.folders import data_files
from arcspan.formats.identifiers import id_stem
from arcspan.formats.names import document_id
from arcspan.system.paths import is_standard


def decoded(argument: str, name: str, hint: str = "") -> str:
    """The argument, with any bytes that the locale could not decode read as UTF-8."""
    try:
        return argument.encode("utf-8", "surrogateescape").decode("utf-8")
    except UnicodeError:
        raise DataError(f"is not valid UTF-8{hint}", name) from None


def _decoded_texts(texts: list[str] | None) -> list[str]:
    hint = "; put the text in a file and name its encoding with --encoding"
    return [decoded(text, "--text", hint) for text in texts or []]


Inputs = Annotated[
    list[str] | None,
    typer.Argument(metavar="FILE or FOLDER", help="Default: standard input.", show_default=False),
]
Texts = Annotated[
    list[str] | None,
    typer.Option(
        "--text", "-t", metavar="TEXT", callback=_decoded_texts, help="An input itself. Repeatable."
    ),
]
Output = Annotated[
    str,
    typer.Option(
        "--output", "-o", metavar="FILE", help="Default: standard output.", show_default=False
    ),
]
Overwrite = Annotated[
    bool,
    typer.Option(
        "--overwrite",
        help="Replace an output even if it is an input, raw text, part of a model or protected.",
    ),
]
InputFormat = Annotated[
    str | None,
    typer.Option(
        "--from", metavar="FORMAT", help=f"{', '.join(INPUT_FORMATS)}. Default: by extension."
    ),
]
OutputFormat = Annotated[
    str | None,
    typer.Option(
        "--to",
        metavar="FORMAT",
        help=f"{', '.join(OUTPUT_FORMATS)}. "
        "Default: by extension, else pretty on a terminal and conllu in a pipe.",
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(
        "--encoding",
        metavar="NAME",
        help="The encoding of input that is not UTF-8, such as cp1252.",
    ),
]
TextField = Annotated[
    str,
    typer.Option(
        "--text-field",
        metavar="NAME",
        help="The field of records, or the column of a table, that holds the text.",
    ),
]
LineBreakMode = Annotated[
    str,
    typer.Option(
        "--line-breaks",
        metavar="MODE",
        help="A single line break in raw text: auto (the model judges), space, or sentence.",
    ),
]
Beam = Annotated[
    int | None,
    typer.Option(
        "--beam",
        metavar="K",
        help="The candidates that a model with a beam keeps as it searches. Default: as trained.",
    ),
]
Threads = Annotated[
    int | None,
    typer.Option(
        "--threads", min=1, metavar="N", help="The most threads that a process computes with."
    ),
]
Device = Annotated[
    str,
    typer.Option(
        "--device",
        metavar="NAME",
        help="cpu, or for a model with a transformer such as en-accurate, cuda or cuda:N.",
    ),
]
Enhanced = Annotated[
    bool,
    typer.Option(
        "--enhanced", help="Fill DEPS with enhanced dependencies, by rules over the tree."
    ),
]
Confidence = Annotated[
    bool, typer.Option("--confidence", help="Write the confidence of each arc, phrase and entity.")
]
Offsets = Annotated[
    bool, typer.Option("--offsets", help="Write each token's character offsets as TokenRange.")
]
Spaces = Annotated[
    bool, typer.Option("--spaces", help="Record the text's exact white space as SpacesAfter.")
]
Without = Annotated[
    list[str] | None,
    typer.Option(
        "--without",
        metavar="LAYERS",
        help="Annotation to leave out, such as constituency or ner,xpos or confidence.",
    ),
]


def input_files(
    names: Sequence[str] | None,
    format: str | None,
    output: str = "-",
    text_field: str | None = None,
) -> list[str]:
    """The files that arguments name, checked before any work starts; "-" if there are none.

    A folder gives its `data_files`, without those of an output folder.
    """
    files = []
    for name in names or ["-"]:
        # Unlike Path's tests, these take a text that is too long to be a name.
        if not is_standard(name) and os.path.isdir(name):  # noqa: PTH112
            files += _folder_files(name, format, output, text_field)
        elif is_standard(name) or os.path.exists(name):  # noqa: PTH110
            files.append(name)
        else:
            hint = "; to parse a text itself, put -t before it" * (" " in name and "/" not in name)
            raise DataError(f"no such file or folder{hint}", name)
    return files


def explain_waiting(files: Sequence[str]) -> None:
    """Say so if the command will read the keyboard, since it would seem to hang."""
    if "-" in files and sys.stdin.isatty():
        tell("Reading standard input; end it with Ctrl-D.")


def file_ids(files: Sequence[str]) -> list[str | None]:
    """A document id for each file, from its name, with `.2`, `.3` and so on to tell them apart."""
    if len(files) == 1:
        return [document_id(files[0])]
    ids: list[str | None] = []
    used: dict[str, int] = {}
    for file in files:
        candidate = name = id_stem(document_id(file) or "stdin")
        while candidate in used:
            used[name] += 1
            candidate = f"{name}.{used[name]}"
        used[candidate] = 1
        ids.append(candidate)
    return ids


def _folder_files(
    folder: str, format: str | None, output: str, text_field: str | None
) -> list[str]:
    written = None if is_standard(output) else output
    if written and os.path.realpath(written) == os.path.realpath(folder):
        raise UsageError(
            f"{output} is both an input and the output, so the next run would take the results for "
            f"input; name another folder, such as {Path(output, 'parsed')}{os.sep}"
        )
    remedy = "; --from includes them"
    return data_files(folder, format, output=written, text_field=text_field, remedy=remedy)
