"""What a `scene` model finds in one picture, and the overlay that shows it."""

from __future__ import annotations

import colorsys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from arcspan.drawing.cells import neutralise
from arcspan.families.scene.pictures import PictureInput, read_picture
from arcspan.families.scene.superpixels import Superpixels
from arcspan.kernels.arrays import Array, Floats, Ints

_OVERLAY_PIXELS = 2048 * 2048
_COLOURS = (
    *("#4fc3f7", "#d32f2f", "#ffee58", "#7b1fa2", "#f48fb1", "#2e9e44"),
    *("#ff8f00", "#795548", "#1a3fd6", "#b2ff59", "#00897b", "#ff00e6"),
)
_GOLDEN = 0.618034  # steps of this much of the colour wheel stay far from all earlier ones
_TINT = 0.55
_LEAST_WIDTH = 240  # pixels, so that the legend fits below a tiny picture
_LONGEST_NAME = 30


def class_colour(number: int) -> str:
    if number < len(_COLOURS):
        return _COLOURS[number]
    parts = colorsys.hls_to_rgb(number * _GOLDEN % 1, (0.3, 0.5, 0.75)[number % 3], 0.7)
    return "#" + bytes(round(255 * part) for part in parts).hex()


def _borders(grid: Array) -> Array:
    borders = np.zeros(grid.shape, bool)
    borders[1:] = grid[1:] != grid[:-1]
    borders[:, 1:] |= grid[:, 1:] != grid[:, :-1]
    return borders


def _with_legend(image: Image.Image, entries: Sequence[tuple[str, str]]) -> Image.Image:
    width = max(image.width, _LEAST_WIDTH)
    size = max(width // 50, 12)
    font, gap, line = ImageFont.load_default(size), size // 2, size * 3 // 2
    placed, x, y = [], gap, image.height + gap
    for name, colour in entries:
        name = neutralise(name)[:_LONGEST_NAME]
        length = line + round(font.getlength(name))
        if x > gap and x + length > width:
            x, y = gap, y + line
        placed.append((x, y, name, colour))
        x += length + size
    canvas = Image.new("RGB", (width, y + line), "white")
    canvas.paste(image)
    pen = ImageDraw.Draw(canvas)
    for x, y, name, colour in placed:
        pen.rectangle((x, y, x + size, y + size), colour)
        pen.text((x + line, y - size // 8), name, "black", font)
    return canvas


def _draw_overlay(image: Image.Image, classes: Array, names: Sequence[str]) -> Image.Image:
    """`classes` [height, width] holds indices into `names`. The legend lists those that occur."""
    colours = [class_colour(number) for number in range(len(names))]
    paint = np.array([ImageColor.getrgb(colour) for colour in colours], np.uint8)[classes]
    tints = Image.fromarray(paint)
    tinted = Image.blend(image.convert("L").convert("RGB"), tints, _TINT)
    tinted.paste(tints, mask=Image.fromarray(_borders(classes)))
    present = np.flatnonzero(np.bincount(classes.ravel())).tolist()
    return _with_legend(tinted, [(names[number], colours[number]) for number in present])


class SceneParse(NamedTuple):
    probabilities: Floats  # [regions, classes]
    pairs: Ints  # the tree of merges
    classes: Ints  # of each node, from its own vector alone
    scores: Floats  # of each merge


class Scene:
    """The result for one picture. Its arrays have the full size of the upright picture."""

    def __init__(
        self, picture: PictureInput, regions: Superpixels, parse: SceneParse, names: Sequence[str]
    ) -> None:
        self._picture, self._regions, self._parse, self._names = picture, regions, parse, names
        self._best = parse.probabilities.argmax(1).astype(np.int16)

    def regions(self) -> Array:
        """Each pixel's index in the prediction's `regions`."""
        return self._regions.enlarged(self._regions.width, self._regions.height)

    def classes(self) -> Array:
        """Each pixel's index in the model's `classes`."""
        return self._best[self.regions()]

    def overlay(self) -> Image.Image:
        """The picture in the colours of its classes, above a legend."""
        image = read_picture(self._picture, _OVERLAY_PIXELS).image
        return _draw_overlay(image, self._best[self._regions.enlarged(*image.size)], self._names)

    def prediction(self) -> dict[str, Any]:
        """The dictionary that calling the model gives."""
        names, parse = self._names, self._parse
        areas, boxes = self._regions.areas_and_boxes()
        shares = np.bincount(self._best, areas) / areas.sum()
        ranked = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)].tolist()
        regions = self._best, parse.probabilities.max(1), areas, boxes
        merges = parse.pairs, parse.classes[len(areas) :], parse.scores
        return {
            "width": self._regions.width,
            "height": self._regions.height,
            "classes": [
                {"label": names[at], "share": round(shares.item(at), 4), "colour": class_colour(at)}
                for at in ranked
            ],
            "regions": [
                {
                    "label": names[at],
                    "probability": round(probability, 4),
                    "pixels": area,
                    "box": box,
                }
                for at, probability, area, box in zip(*(x.tolist() for x in regions), strict=True)
            ],
            "merges": [
                {"children": pair, "label": names[at], "score": round(score, 4)}
                for pair, at, score in zip(*(x.tolist() for x in merges), strict=True)
            ],
        }
