"""Decoding pictures in the common formats, and label maps, whose pixels are class numbers."""

from __future__ import annotations

import math
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from arcspan.document import DataError, UsageError
from arcspan.families.scene.picture_files import PictureFile

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_LONGEST_SIDE = 8  # of a reduced picture, as a multiple of the square root of its area
_SIDEWAYS = (5, 6, 7, 8)  # the orientations that swap width and height
_OPENING = threading.Lock()  # `catch_warnings` is not thread-safe

PictureInput = str | os.PathLike[str] | PictureFile | Image.Image | NDArray[Any]


class Picture(NamedTuple):
    """Upright and in RGB, perhaps reduced. `width` and `height` are those of the full size."""

    image: Image.Image
    width: int
    height: int


@contextmanager
def _opened(file: PictureFile) -> Iterator[Image.Image]:
    """Any error in the block is reported as a `DataError` that names the file."""
    with ExitStack() as stack:
        try:
            stream = stack.enter_context(file.open())
            with _OPENING, warnings.catch_warnings(action="ignore"):
                image = Image.open(stream, formats=_FORMATS)
            yield image
        except (DataError, MemoryError):
            raise
        except UnidentifiedImageError:
            kinds = "JPEG, PNG, BMP, GIF, TIFF, WebP or PNM"
            raise DataError(f"not a picture in {kinds}, or damaged", file.name) from None
        except Image.DecompressionBombError:
            limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
            cause = f"the picture is past the limit of {limit:,} pixels; scale it down"
            raise DataError(cause, file.name) from None
        except Exception as error:  # the decoders share no base class
            cause = getattr(error, "strerror", None) or f"the picture is damaged ({error})"
            raise DataError(cause, file.name) from None


def _in_rgb(image: Image.Image) -> Image.Image:
    """Transparent parts become white. Grey of over 8 bits is scaled by its highest value."""
    if image.mode.startswith(("I", "F")):
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(0)
        values *= 255 / (float(values.max()) or 1)
        image = Image.fromarray(values.round().astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _reduced(image: Image.Image, pixels: int, in_place: bool = False) -> Picture:
    """With `in_place`, a large JPEG is decoded at a smaller size, which changes `image`."""
    if not image.width * image.height:
        raise DataError("the picture has no pixels")
    full, longest = image.size, _LONGEST_SIDE * math.isqrt(pixels)
    scale = min(math.sqrt(pixels / math.prod(full)), 1)
    width, height = (min(round(side * scale) or 1, longest) for side in full)
    if in_place:
        image.draft(None, (2 * width, 2 * height))
    image.load()  # rotates a TIFF and drops its orientation tag, so this comes first
    if image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS:
        full, width, height = (full[1], full[0]), height, width
    image = _in_rgb(ImageOps.exif_transpose(image))
    return Picture(image.resize((width, height), Image.Resampling.BOX), *full)


def copy_picture(given: PictureInput) -> PictureInput:
    """Copy an array or image, since its owner may close it or fill it with the next frame."""
    if not isinstance(given, np.ndarray | Image.Image):
        return given
    try:
        return given.copy()
    except (OSError, SyntaxError, ValueError) as error:  # Pillow decodes only now
        name = os.fsdecode(getattr(given, "filename", "")) or None
        raise DataError(f"the picture is damaged or closed ({error})", name) from None


def read_picture(given: PictureInput, pixels: int) -> Picture:
    """A file, a Pillow image or an array, reduced to about `pixels` if it has more."""
    if isinstance(given, np.ndarray):
        if given.dtype != np.uint8 or given.ndim < 2 or given.shape[2:] not in ((), (3,), (4,)):
            raise UsageError(
                "a picture's array is uint8, of shape [height, width] or [height, width, 3 or 4], "
                f"not {given.dtype} {list(given.shape)}"
            )
        given = Image.fromarray(given)
    if isinstance(given, Image.Image):
        return _reduced(given, pixels)
    if isinstance(given, str | os.PathLike):
        given = PictureFile.at(given)
    if not isinstance(given, PictureFile):
        kind = type(given).__name__
        raise UsageError(f"a picture is a path, a Pillow image or an array, not {kind}")
    with _opened(given) as image:
        return _reduced(image, pixels, in_place=True)


def read_labels(file: PictureFile, width: int, height: int) -> NDArray[Any]:
    """The label of each pixel [height, width]: its grey value, or its index in the palette."""
    with _opened(file) as image:
        if image.format == "JPEG":
            raise DataError("JPEG blurs labels into each other; save them as PNG", file.name)
        upright = ImageOps.exif_transpose(image)
        labels = np.asarray(upright.getchannel(0) if image.mode in ("LA", "PA") else upright)
    if labels.ndim == 3:
        if (labels[..., :3] != labels[..., :1]).any():
            cause = "the labels are colours; save each pixel's class number as a grey value"
            raise DataError(cause, file.name)
        labels = labels[..., 0]
    if labels.dtype.kind == "f" or labels.min() < 0 or int(labels.max()) > 2**16 - 1:
        raise DataError("labels must be whole numbers from 0 to 65,535", file.name)
    if labels.shape != (height, width):
        turned = " once turned as its EXIF data says" * (labels.shape == (width, height))
        raise DataError(
            f"the labels are {labels.shape[1]} x {labels.shape[0]} pixels, and the picture is "
            f"{width} x {height}{turned}; make them the same size",
            file.name,
        )
    return labels.astype(np.uint16)
