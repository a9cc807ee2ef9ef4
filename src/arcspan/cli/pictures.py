"""`arcspan predict` on pictures, and the files of their overlays."""

from __future__ import annotations

import os
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arcspan.document import UsageError
from arcspan.formats.files import atomic_output, is_stream
from arcspan.formats.names import is_standard, refuse_url
from arcspan.formats.picture_files import PictureFile, find_pictures
from arcspan.formats.pictures import is_own_png, png_bytes
from arcspan.formats.protection import check_replaceable, identity, refusal

if TYPE_CHECKING:
    from arcspan.families.composition.scene.model import SceneModel


def _check_overlays(
    pictures: Sequence[PictureFile], folder: str, output: str, overwrite: bool
) -> None:
    """Names must differ in more than letter case, since some file systems ignore that."""
    refuse_url(folder)
    if not folder or (Path(folder).exists() and not Path(folder).is_dir()):
        raise UsageError(f"--overlays needs the name of a folder, and {folder!r} is not one")
    inputs = {identity(picture.name) for picture in pictures}
    owners: dict[str, PictureFile] = {}
    for picture in pictures:
        path = Path(folder, picture.overlay)
        other = owners.setdefault(unicodedata.normalize("NFC", picture.overlay.casefold()), picture)
        if other is not picture:
            raise UsageError(
                f"the overlays of {other.name} and {picture.name} would collide, as {path}; "
                "rename one, or draw them into different folders"
            )
        if path.exists() and not overwrite:
            check_replaceable(path, is_input=identity(path) in inputs)
            if not is_own_png(path):
                raise refusal(path, "was not written by arcspan, and would be lost")
        if os.path.realpath(path) == os.path.realpath(output):
            raise UsageError(f"{output} would be both the output and an overlay; name another")


def _predictions(
    model: SceneModel, pictures: Iterator[PictureFile], overlays: str | None
) -> Iterator[dict[str, Any]]:
    ahead, behind = tee(pictures)
    for scene, picture in zip(model._scenes(ahead), behind, strict=True):
        fields = {"picture": picture.name}
        if overlays is not None:
            path = Path(overlays, picture.overlay)
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_output(path) as file:
                file.write(png_bytes(scene.overlay()))
            fields["overlay"] = str(path)
        yield fields | scene.prediction()


def of_pictures(
    model: SceneModel, names: Sequence[str], output: str, overlays: str | None, overwrite: bool
) -> tuple[list[str], Iterator[dict[str, Any]]]:
    """The pictures' names, and their predictions. No picture is decoded until those are read."""
    if any(map(is_standard, names)) and sys.stdin.isatty():
        raise UsageError("name a picture, or a folder or tar file of them")
    streams = {name: list(find_pictures(name)) for name in dict.fromkeys(names) if is_stream(name)}

    def pictures() -> Iterator[PictureFile]:
        return chain.from_iterable(streams.get(name) or find_pictures(name) for name in names)

    listed = [picture._replace(content=None) for picture in pictures()]
    if overlays is not None:
        _check_overlays(listed, overlays, output, overwrite)
    files = [picture.name for picture in listed] + ["-"] * ("-" in names)
    return files, _predictions(model, pictures(), overlays)
