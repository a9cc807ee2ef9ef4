"""The options that the benchmarks of the languages share."""

from __future__ import annotations

import argparse

import arcspan
from arcspan.store.folder import ModelFolder
from arcspan.store.packages import LANGUAGES_PACKAGE
from benchmarks.common import add_output_options
from benchmarks.languages.treebanks import TREEBANKS


def argument_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "languages",
        nargs="*",
        default=list(TREEBANKS),
        metavar="CODE[=FOLDER]",
        help=f"default: {' '.join(TREEBANKS)}; without a folder, the model of {LANGUAGES_PACKAGE}",
    )
    parser.add_argument("--split", choices=("dev", "test"), default="test", help="default: test")
    add_output_options(parser)
    return parser


def chosen_models(arguments: list[str]) -> dict[str, str]:
    """Each language's model. A missing one is refused before any work is done."""
    models: dict[str, str] = {}
    for argument in arguments:
        code, _, folder = argument.partition("=")
        if code not in TREEBANKS:
            raise SystemExit(f"There is no language {code}: choose from {', '.join(TREEBANKS)}.")
        if code in models:
            raise SystemExit(f"Results are filed by language, and {code} is named twice.")
        # A folder named after the language would win over the bare code.
        models[code] = folder or f"{LANGUAGES_PACKAGE}:{code}"
        try:
            ModelFolder.open(models[code])
        except arcspan.ArcspanError as error:
            raise SystemExit(f"Error: {error}") from None
    return models
