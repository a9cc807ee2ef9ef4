"""Finding data: in the folder that `ARCSPAN_DATA` names, or else in the user's cache."""

from __future__ import annotations

import os
import re
from pathlib import Path

from arcspan.document import UsageError
from arcspan.system.files import cache_folder

PARTS = ("train", "dev", "test")
_VARIABLE = re.compile(r"\$(?:ARCSPAN_DATA|\{ARCSPAN_DATA\})/")
_TREEBANK = re.compile(r"ud/[\w-]+(?=/|$)")


def fetched_folder() -> Path:
    return cache_folder() / "data"


def part_file(folder: Path, part: str) -> Path:
    return folder / f"{part}.conllu.gz"


def _find(name: str) -> str:
    roots = [*map(Path, filter(None, [os.environ.get("ARCSPAN_DATA")])), fetched_folder()]
    for root in roots:
        for spelt in (name, name.lower()):  # a fetched treebank's name is in lower case
            if (root / spelt).exists():
                return str(root / spelt)
    if (treebank := _TREEBANK.match(name)) and not any((r / treebank[0]).exists() for r in roots):
        raise UsageError(f"{name} is not here yet: run arcspan data fetch {treebank[0]}")
    searched = " or ".join(map(str, roots))
    raise UsageError(f"there is no {name} in {searched}; ARCSPAN_DATA names the folder of corpora")


def locate(path: str) -> str:
    """Expand `~` and environment variables, and find what `ud/...` or `$ARCSPAN_DATA/...` names."""
    if variable := _VARIABLE.match(path):
        return _find(path[variable.end() :])
    if _TREEBANK.match(path) and not Path(path).exists():
        return _find(path)
    expanded = os.path.expandvars(os.path.expanduser(path))  # noqa: PTH111 (Path's can raise)
    if expanded.startswith("$") and not Path(expanded).exists():
        raise UsageError(f"{path} starts with an environment variable that is not set")
    return expanded


def _files(folder: Path, part: str) -> list[Path]:
    """The file that `fetch` wrote for a part, or else its files in a clone of a UD repository."""
    if part_file(folder, part).is_file():
        return [part_file(folder, part)]
    return sorted(folder.glob(f"*-ud-{part}*.conllu"))


def parts_of(path: str) -> list[str]:
    """The parts of a treebank's folder, such as `ud/pt_bosque`; none for any other path."""
    folder = Path(locate(path))
    return [part for part in PARTS if _files(folder, part)]


def choose_part(path: str, part: str) -> str:
    """For a treebank's folder, the file of that part; any other path as it is."""
    if not (parts := parts_of(path)):
        return path
    if part not in parts:
        raise UsageError(f"{path} has no {part} part, only {' and '.join(parts)}")
    first, *others = _files(Path(locate(path)), part)
    if others:
        names = ", ".join(file.name for file in (first, *others))
        raise UsageError(f"the {part} part of {path} is in several files; join them: {names}")
    return Path(path, first.name).as_posix()
