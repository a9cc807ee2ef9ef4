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
_PIECE = re.compile(rf"(.+-ud-(?:{'|'.join(PARTS)}))(?:-\w+)+\.conllu")
_ALL_PIECES = "-*.conllu"


class MissingTreebank(UsageError):
    """A treebank that `arcspan data fetch` would get. Its arguments are the path and its name."""

    def __str__(self) -> str:
        return "{} is not here yet: run arcspan data fetch {}".format(*self.args)

    @property
    def treebank(self) -> str:
        return self.args[1]


def fetched_folder() -> Path:
    return cache_folder() / "data"


def part_file(folder: Path, part: str) -> Path:
    return folder / f"{part}.conllu.gz"


def pieces(path: str) -> list[str]:
    """The files that a path such as `de_hdt-ud-train-*.conllu` stands for; any other is itself."""
    if not path.endswith(_ALL_PIECES):
        return [path]
    stem = Path(path).name.removesuffix(_ALL_PIECES)
    files = sorted(Path(path).parent.glob("*.conllu"))
    return [str(x) for x in files if (m := _PIECE.fullmatch(x.name)) and m[1] == stem] or [path]


def _exists(path: str | Path) -> bool:
    return Path(pieces(str(path))[0]).exists()


def _find(name: str) -> str:
    roots = [*map(Path, filter(None, [os.environ.get("ARCSPAN_DATA")])), fetched_folder()]
    for root in roots:
        for spelt in (name, name.lower()):  # a fetched treebank's name is in lower case
            if _exists(root / spelt):
                return str(root / spelt)
    if treebank := _TREEBANK.match(name):
        spellings = treebank[0], treebank[0].lower()
        if not any((root / spelt).exists() for root in roots for spelt in spellings):
            raise MissingTreebank(name, treebank[0])
    searched = " or ".join(map(str, roots))
    raise UsageError(f"there is no {name} in {searched}; ARCSPAN_DATA names the folder of corpora")


def locate(path: str) -> str:
    """Expand `~` and environment variables, and find what `ud/...` or `$ARCSPAN_DATA/...` names."""
    if variable := _VARIABLE.match(path):
        return _find(path[variable.end() :])
    if _TREEBANK.match(path) and not _exists(path):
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
    """For a treebank's folder, the file of that part; any other path as it is.

    A part in several files gets one path, which `pieces` expands.
    """
    if not (parts := parts_of(path)):
        return path
    if part not in parts:
        raise UsageError(f"{path} has no {part} part, only {' and '.join(parts)}")
    names = [file.name for file in _files(Path(locate(path)), part)]
    wholes = {_PIECE.sub(r"\1.conllu", name) for name in names}
    if len(wholes) > 1:
        raise UsageError(
            f"{path} holds several {part} parts; name one of these files: {', '.join(names)}"
        )
    (whole,) = wholes
    if whole in names or len(names) == 1:  # the pieces may have been joined already
        return Path(path, whole if whole in names else names[0]).as_posix()
    return Path(path, whole.removesuffix(".conllu") + _ALL_PIECES).as_posix()
