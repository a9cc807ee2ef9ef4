"""Finding the files below a folder."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Container
from pathlib import Path

from arcspan.document import DataError
from arcspan.formats.names import FilePath, detect_format
from arcspan.formats.reading import INPUT_FORMATS, read
from arcspan.formats.records import MissingField

_GENERAL_FORMATS = ("csv", "tsv", "json")  # these hold all kinds of things besides text
_NOTICE = re.compile(r"(?:licen[cs]e|copying|readme|notice|contributing)(?![a-z])", re.IGNORECASE)

logger = logging.getLogger("arcspan")


def walk(
    folder: FilePath,
    *,
    without: str | None = None,
    follow: Container[str] = (),
    hidden: bool = False,
    warn: bool = True,
) -> list[str]:
    """The files below a folder in sorted order, without the subfolder `without`.

    Names that start with a dot count only with `hidden`. Of links to folders, only those at the top
    whose names are in `follow` are entered; `warn` names the others. A broken link and a subfolder
    that cannot be listed are kept, so that reading reports the fault.
    """
    top, found = os.fspath(folder), list[str]()
    skipped = without and os.path.realpath(without)

    def unlisted(error: OSError) -> None:
        if error.filename == top:
            raise error
        found.append(str(Path(error.filename)))

    def shown(names: list[str]) -> list[str]:
        return sorted(name for name in names if hidden or not name.startswith("."))

    def enters(parent: str, name: str) -> bool:
        path = Path(parent, name)
        if os.path.realpath(path) == skipped:
            return False
        if path.is_symlink() and not (parent == top and name in follow):
            if warn:
                logger.warning(f"{path}: passed over this link to a folder; name it to include it.")
            return False
        return True

    for parent, folders, names in os.walk(top, onerror=unlisted, followlinks=True):
        folders[:] = [name for name in shown(folders) if enters(parent, name)]
        for path in (str(Path(parent, name)) for name in shown(names)):
            if os.path.isfile(path) or not os.path.exists(path):  # noqa: PTH110, PTH113
                found.append(path)
    return sorted(found, key=lambda name: name.replace(os.sep, "\0"))


def _lacks_text(name: str, text_field: str) -> bool:
    """Whether a table or a JSON file is about something else, as an index of the texts is."""
    try:
        next(read(name, text_field=text_field), None)
    except DataError as error:
        return isinstance(error, MissingField)
    return False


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

    A README or a licence is left out unless `notices` is true and the folder holds no treebank.
    Beside files of other formats, so is CSV, TSV or JSON without the `text_field`. The messages
    about such files end with `remedy`.
    """
    files = found = walk(folder, without=output)
    if not format:
        formats = set(map(detect_format, found)).intersection(INPUT_FORMATS)
        with_notices = notices and formats.isdisjoint(("conllu", "trees"))
        mixed = not formats.issubset(_GENERAL_FORMATS)

        def wanted(name: str) -> bool:
            kind = detect_format(name)
            if kind == "text":
                return with_notices or not _NOTICE.match(Path(name).name)
            if kind in _GENERAL_FORMATS and mixed and text_field:
                return not _lacks_text(name, text_field)
            return kind in INPUT_FORMATS or os.path.isdir(name)  # noqa: PTH112 (Path's can raise)

        files = list(filter(wanted, found))
    if not files:
        hint = f" with a known extension, such as .txt{remedy}" if found else ""
        raise DataError(f"the folder holds no files{hint}", folder)
    written = output and os.path.realpath(output)
    if others := [x for x in set(found).difference(files) if os.path.realpath(x) != written]:
        logger.warning(
            "%s: passed over %d file(s) with an unknown extension or without data, such as %s%s.",
            folder,
            len(others),
            os.path.relpath(min(others), folder),
            remedy,
        )
    return files
