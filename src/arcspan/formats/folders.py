"""Choosing the files of a folder that hold data."""

from __future__ import annotations

import logging
import os
import re
from pathlib import Path

from arcspan.document import DataError
from arcspan.formats.encoding import read_text
from arcspan.formats.names import TREEBANK_FORMATS, detect_format
from arcspan.formats.reading import INPUT_FORMATS, read
from arcspan.formats.records import MissingField, WordTable
from arcspan.system.folders import walk
from arcspan.system.paths import extension

_GENERAL_FORMATS = ("csv", "tsv", "json")  # these hold all kinds of things besides text
_MARKDOWN = (".md", ".markdown")
_OBJECT = re.compile(r"\s*+\[?\s*+\{")
_NOTICE = re.compile(r"(?:licen[cs]e|copying|readme|notice|contributing)(?![a-z])", re.IGNORECASE)

logger = logging.getLogger("arcspan")


def _lacks_text(name: str, text_field: str) -> bool:
    """Whether a table or a JSON file holds something else, such as an index or a list of labels."""
    encoding = "latin-1" if text_field.isascii() else None  # any bytes are valid Latin-1
    try:
        if detect_format(name) == "json" and not _OBJECT.match(next(read_text(name, encoding), "")):
            return True
        next(read(name, encoding=encoding, text_field=text_field), None)
    except DataError as error:
        return isinstance(error, MissingField | WordTable)
    return False


def _is_notice(name: str) -> bool:
    return detect_format(name) == "text" and bool(_NOTICE.match(Path(name).name))


def data_files(
    folder: str,
    format: str | None = None,
    *,
    output: str | None = None,
    notices: bool = True,
    remedy: str = "",
    text_field: str | None = None,
) -> list[str]:
    """The files below a folder whose extension names a format; all of them if `format` is given.

    Left out are: a README or a licence, unless `notices` is true and the folder is one of plain
    texts; Markdown beside a treebank; and beside files of other formats, CSV, TSV or JSON without
    the `text_field`. The messages about such files end with `remedy`.
    """
    files = found = walk(folder, without=output)
    written = output and os.path.realpath(output)
    inputs = {name for name in found if not written or os.path.realpath(name) != written}
    if not format:  # an earlier output must not change what is chosen
        formats = {detect_format(x) for x in inputs if not _is_notice(x)} & set(INPUT_FORMATS)
        treebank = not formats.isdisjoint(TREEBANK_FORMATS)
        with_notices = notices and not treebank and ("text" in formats or not formats)
        mixed = not formats.issubset(_GENERAL_FORMATS)

        def wanted(name: str) -> bool:
            kind = detect_format(name)
            if _is_notice(name):
                return with_notices
            if treebank and extension(name) in _MARKDOWN:
                return False
            if kind in _GENERAL_FORMATS and mixed and text_field:
                return not _lacks_text(name, text_field)
            return kind in INPUT_FORMATS or os.path.isdir(name)  # noqa: PTH112 (Path's can raise)

        files = list(filter(wanted, found))
    if not files:
        hint = f" with a known extension, such as .txt{remedy}" if found else ""
        raise DataError(f"the folder holds no files{hint}", folder)
    if others := inputs.difference(files):
        logger.warning(
            "%s: passed over %d file(s) with an unknown extension or without data, such as %s%s.",
            folder,
            len(others),
            os.path.relpath(min(others), folder),
            remedy,
        )
    return files
