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
from arcspan.system.files import is_stream
from arcspan.system.folders import walk
from arcspan.system.paths import FilePath, is_standard, source_name

OVERLAY = ".overlay.png"
_EXTENSIONS = tuple(".jpg .jpeg .png .bmp .gif .tif .tiff .webp .ppm .pgm .pbm".split())  # noqa: SIM905
_TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_IMAGES, _LABELS = "images", "labels"
_LAYOUT = f"a folder or a tar file that holds {_IMAGES}/ and {_LABELS}/"
_LARGEST_MEMBER = 2**30  # bytes

logger = logging.getLogger("arcspan")


class PictureFile(NamedTuple):
    """A file on disk, or the `content` of a stream or of a tar file's member.

    `name` is what messages call it. `relative` is its path below the folder or tar file.
    """

    name: str
    relative: PurePosixPath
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
        """The path of its overlay, below the folder of overlays."""
        return str(self.relative.with_name(self.relative.stem + OVERLAY))


def _is_picture(relative: PurePosixPath) -> bool:
    name, hidden = relative.name.lower(), any(part.startswith(".") for part in relative.parts)
    return name.endswith(_EXTENSIONS) and not name.endswith(OVERLAY) and not hidden


def _in_folder(folder: str, wanted: Callable[[PurePosixPath], bool]) -> Iterator[PictureFile]:
    for name in walk(folder, follow=(_IMAGES, _LABELS)):
        relative = PurePosixPath(Path(name).relative_to(folder).as_posix())
        if Path(name).is_dir():
            raise DataError("the folder cannot be listed", name)
        if _is_picture(relative) and wanted(relative):
            yield PictureFile(name, relative)


def _in_tar(path: str, wanted: Callable[[PurePosixPath], bool]) -> Iterator[PictureFile]:
    try:
        if is_stream(path) or not tarfile.is_tarfile(path):
            raise DataError(f"not a tar file, or damaged; a set of pictures is {_LAYOUT}", path)
        with tarfile.open(path) as tar:
            for member in tar:
                parts = (part for part in member.name.replace("\\", "/").split("/") if part != "..")
                relative = PurePosixPath(*(part.replace(":", "_") for part in parts))
                if not (_is_picture(relative) and wanted(relative)):
                    continue
                if member.size > _LARGEST_MEMBER:
                    raise DataError("past the limit of 1 GiB for a picture", f"{path}/{relative}")
                if file := tar.extractfile(member):
                    yield PictureFile(f"{path}/{relative}", relative, file.read())
    except (KeyError, RecursionError):
        cause = "a link in the tar file leads to none of its files; pack it with tar -h"
        raise DataError(cause, path) from None
    except (tarfile.TarError, EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or f"the tar file is damaged ({error})"
        raise DataError(cause, path) from None


def _members(path: str, wanted: Callable[[PurePosixPath], bool]) -> Iterator[PictureFile]:
    if not os.path.exists(path):  # noqa: PTH110 (Path's can raise)
        raise DataError("no such file or folder", path)
    return _in_folder(path, wanted) if Path(path).is_dir() else _in_tar(path, wanted)


def find_pictures(path: str) -> Iterator[PictureFile]:
    """A file, or the pictures in a folder or tar file, without hidden ones, overlays and labels."""
    if is_stream(path) or (os.path.isfile(path) and not path.lower().endswith(_TARS)):  # noqa: PTH113
        yield PictureFile.at(path)
        return
    found = False
    for file in _members(path, lambda relative: _LABELS not in relative.parts[:-1]):
        found = True
        yield file
    if not found:
        raise DataError(f"holds no pictures ({', '.join(_EXTENSIONS)})", path)


class _Role(NamedTuple):
    """A path `root/kind/stem.*` in a set of labelled pictures."""

    root: str
    kind: str  # images or labels
    stem: PurePosixPath


def _role(relative: PurePosixPath) -> _Role | None:
    for at, part in enumerate(relative.parts[:-1]):
        if part in (_IMAGES, _LABELS):
            stem = PurePosixPath(*relative.parts[at + 1 :]).with_suffix("")
            return _Role(str(PurePosixPath(*relative.parts[:at])), part, stem)
    return None


def _pair_up(path: str) -> dict[PurePosixPath, PictureFile]:
    """Each picture's labels, by the picture's relative path. Only labels keep their content."""
    found = [
        (role, file if role.kind == _LABELS else file._replace(content=None))
        for file in _members(path, lambda relative: _role(relative) is not None)
        if (role := _role(file.relative))
    ]
    if len(roots := sorted({role.root for role, _ in found})) > 1:
        raise DataError(f"holds several sets of pictures ({', '.join(roots[:5])}); name one", path)
    files: dict[str, dict[PurePosixPath, PictureFile]] = {_IMAGES: {}, _LABELS: {}}
    for role, file in found:
        if (other := files[role.kind].setdefault(role.stem, file)) is not file:
            cause = f"{other.relative} and {file.relative} have the same name; remove one"
            raise DataError(cause, path)
    for kind, members in files.items():
        if not members:
            raise DataError(f"has no pictures in {kind}/; a set of pictures is {_LAYOUT}", path)
    pictures, labels = files[_IMAGES], files[_LABELS]
    for stem, picture in pictures.items():
        if stem not in labels:
            cause = f"{picture.relative} has no labels; add {_LABELS}/{stem}.png, or remove it"
            raise DataError(cause, path)
    if spare := len(labels) - len(pictures):
        logger.warning(f"{path}: passed over {spare:,} file(s) of labels with no picture.")
    return {picture.relative: labels[stem] for stem, picture in pictures.items()}


def find_labelled(path: str) -> Iterator[tuple[PictureFile, PictureFile]]:
    """Each `images/NAME.*` with its `labels/NAME.*`. All pairs are checked before the first."""
    labels = _pair_up(path)
    for picture in _members(path, labels.__contains__):
        yield picture, labels[picture.relative]
