"""Finding pictures, and their labels, in folders and tar files. Nothing is extracted to disk."""

from __future__ import annotations

import io
import logging
import lzma
import os
import sys
import tarfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from arcspan.document import DataError
from arcspan.formats.files import is_stream
from arcspan.formats.folders import walk
from arcspan.formats.names import FilePath, is_standard, source_name

OVERLAY = ".overlay.png"
_EXTENSIONS = tuple(".jpg .jpeg .png .bmp .gif .tif .tiff .webp .ppm .pgm .pbm".split())  # noqa: SIM905
_TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_IMAGES, _LABELS = "images", "labels"
_LAYOUT = f"a folder or a tar file that holds {_IMAGES}/ and {_LABELS}/"
_LARGEST_MEMBER = 2**30  # bytes

logger = logging.getLogger("arcspan")


class PictureFile(NamedTuple):
    """`name` is its path, unless its `content` is here. `place` is its path below an input."""

    name: str
    place: PurePosixPath
    content: bytes | None = None

    @classmethod
    def at(cls, path: FilePath) -> PictureFile:
        """A stream is read at once, since it cannot be read again."""
        if is_standard(path):
            return cls(source_name(path), PurePosixPath("stdin"), sys.stdin.buffer.read())
        content = Path(path).read_bytes() if is_stream(path) else None
        return cls(os.fspath(path), PurePosixPath(Path(path).name), content)

    def open(self) -> IO[bytes]:
        return Path(self.name).open("rb") if self.content is None else io.BytesIO(self.content)

    @property
    def overlay(self) -> str:
        return str(self.place.with_name(self.place.stem + OVERLAY))


Wanted = Callable[[PurePosixPath], bool]


def _is_picture(place: PurePosixPath) -> bool:
    name, hidden = place.name.lower(), any(part.startswith(".") for part in place.parts)
    return name.endswith(_EXTENSIONS) and not name.endswith(OVERLAY) and not hidden


def _in_folder(folder: str, wanted: Wanted) -> Iterator[PictureFile]:
    for name in walk(folder, follow=(_IMAGES, _LABELS)):
        place = PurePosixPath(Path(name).relative_to(folder).as_posix())
        if Path(name).is_dir():
            raise DataError("the folder cannot be listed", name)
        if _is_picture(place) and wanted(place):
            yield PictureFile(name, place)


def _in_tar(path: str, wanted: Wanted) -> Iterator[PictureFile]:
    try:
        if is_stream(path) or not tarfile.is_tarfile(path):
            raise DataError(f"not a tar file, or damaged; a set of pictures is {_LAYOUT}", path)
        with tarfile.open(path) as tar:
            for member in tar:
                parts = (part for part in member.name.replace("\\", "/").split("/") if part != "..")
                place = PurePosixPath(*(part.replace(":", "_") for part in parts))
                if not (_is_picture(place) and wanted(place)):
                    continue
                if member.size > _LARGEST_MEMBER:
                    raise DataError("past the limit of 1 GiB for a picture", f"{path}/{place}")
                if file := tar.extractfile(member):
                    yield PictureFile(f"{path}/{place}", place, file.read())
    except (KeyError, RecursionError):
        cause = "a link in the tar file leads to none of its files; pack it with tar -h"
        raise DataError(cause, path) from None
    except (tarfile.TarError, EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or f"the tar file is damaged ({error})"
        raise DataError(cause, path) from None


def _members(path: str, wanted: Wanted) -> Iterator[PictureFile]:
    if not os.path.exists(path):  # noqa: PTH110 (Path's can raise)
        raise DataError("no such file or folder", path)
    return _in_folder(path, wanted) if Path(path).is_dir() else _in_tar(path, wanted)


def find_pictures(path: str) -> Iterator[PictureFile]:
    """A file, or the pictures in a folder or tar file, without hidden ones, overlays and labels."""
    if is_stream(path) or (os.path.isfile(path) and not path.lower().endswith(_TARS)):  # noqa: PTH113
        yield PictureFile.at(path)
        return
    found = False
    for file in _members(path, lambda place: _LABELS not in place.parts[:-1]):
        found = True
        yield file
    if not found:
        raise DataError(f"holds no pictures ({', '.join(_EXTENSIONS)})", path)


def _role(place: PurePosixPath) -> tuple[str, PurePosixPath, PurePosixPath]:
    """`images` or `labels`, the folder in which that lies, and the path below it with no ending."""
    for at, part in enumerate(place.parts[:-1]):
        if part in (_IMAGES, _LABELS):
            below = PurePosixPath(*place.parts[at + 1 :])
            return part, PurePosixPath(*place.parts[:at]), below.with_suffix("")
    return "", place, place


def _pair_up(path: str) -> dict[PurePosixPath, PictureFile]:
    """Each picture's labels, by the picture's place. Those of a tar file are held, undecoded."""
    places: list[PurePosixPath] = []

    def is_label(place: PurePosixPath) -> bool:
        if role := _role(place)[0]:
            places.append(place)
        return role == _LABELS

    labels = {_role(file.place)[2]: file for file in _members(path, is_label)}
    if len(tops := sorted({str(_role(place)[1]) for place in places})) > 1:
        raise DataError(f"holds several sets of pictures ({', '.join(tops[:5])}); name one", path)
    seen: dict[object, PurePosixPath] = {}
    for place in places:
        if (other := seen.setdefault(_role(place), place)) is not place:
            raise DataError(f"{other} and {place} have the same name; remove one", path)
    pictures = {place: _role(place)[2] for place in places if _role(place)[0] == _IMAGES}
    if not pictures or not labels:
        missing = _LABELS if pictures else _IMAGES
        raise DataError(f"has no pictures in {missing}/; a set of pictures is {_LAYOUT}", path)
    for place, key in pictures.items():
        if key not in labels:
            raise DataError(f"{place} has no labels; add {_LABELS}/{key}.png, or remove it", path)
    if spare := len(labels) - len(pictures):
        logger.warning(f"{path}: passed over {spare:,} file(s) of labels with no picture.")
    return {place: labels[key] for place, key in pictures.items()}


def find_labelled(path: str) -> Iterator[tuple[PictureFile, PictureFile]]:
    """Each `images/NAME.*` with its `labels/NAME.*`. The pairing is checked before the first."""
    labels = _pair_up(path)
    for picture in _members(path, labels.__contains__):
        yield picture, labels[picture.place]
