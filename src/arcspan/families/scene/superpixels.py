"""Cutting a picture into superpixels, and describing each by colour, texture and geometry."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from skimage.color import rgb2lab
from skimage.segmentation import slic

from arcspan.families.scene.pictures import PictureInput, read_picture
from arcspan.kernels.arrays import Array, Floats, Ints

_COMPACTNESS = 0.2  # against colours scaled to [0, 1]
_ROUNDS = 3
_SCALES = (1, 2, 4, 8)  # of Gaussian blurs, in pixels
_DIRECTIONS = 8
_SHADES = 8
_STRIP = 2**20  # pixels of the full size that are counted at once


class Superpixels(NamedTuple):
    """The regions of one picture, whose full size is `width` by `height`."""

    grid: Array  # each pixel's region, at the reduced size
    features: Floats  # [regions, features]
    edges: Ints  # [pairs, 2]: the regions that touch
    width: int
    height: int

    def _nearest(self, size: int, axis: int) -> Ints:
        return (2 * np.arange(size) + 1) * self.grid.shape[axis] // (2 * size)

    def enlarged(self, width: int, height: int, rows: slice = slice(None)) -> Array:
        """Each pixel's region in a picture of that size."""
        return self.grid[self._nearest(height, 0)[rows]].take(self._nearest(width, 1), axis=1)

    def areas_and_boxes(self) -> tuple[Ints, Ints]:
        """At full size, each region's pixels, and its box [left, top, right, bottom)."""
        down, across = self._nearest(self.height, 0), self._nearest(self.width, 1)
        areas = np.outer(np.bincount(down), np.bincount(across))
        found = ndimage.find_objects(self.grid + 1)
        sides = np.array([(x.start, y.start, x.stop, y.stop) for y, x in found])
        sides[:, ::2] = across.searchsorted(sides[:, ::2])
        sides[:, 1::2] = down.searchsorted(sides[:, 1::2])
        return np.bincount(self.grid.ravel(), areas.ravel()).astype(np.int64), sides

    def tally(self, classes: Array, count: int) -> Ints:
        """How many pixels of each class each region has, given each pixel's class at full size."""
        cells, step = len(self.features) * count, max(_STRIP // self.width, 1)
        total = np.zeros(cells, np.int64)
        for rows in (slice(top, top + step) for top in range(0, self.height, step)):
            regions = self.enlarged(self.width, self.height, rows).astype(np.int64)
            total += np.bincount((regions * count + classes[rows]).ravel(), minlength=cells)
        return total.reshape(-1, count)


class _RegionAverages:
    """Means, deviations and histograms of pixel values, for each region."""

    def __init__(self, grid: Ints) -> None:
        self._regions = grid.ravel()
        # Where each run of pixels of one region starts.
        self._runs = np.flatnonzero(np.diff(self._regions, prepend=-1))
        self._owners = self._regions[self._runs]
        self.areas = np.bincount(self._regions)

    def mean(self, values: Array) -> Array:
        return np.bincount(self._owners, np.add.reduceat(values.ravel(), self._runs)) / self.areas

    def moments(self, values: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation."""
        mean = self.mean(values)
        return mean, np.sqrt(np.maximum(self.mean(values * values) - mean**2, 0))

    def histogram(self, bins: Array, count: int, weights: Array | None = None) -> Array:
        """`[count, regions]`: each bin's pixels, or their weights, as a share of the region."""
        cells = self._regions * count + bins.ravel()
        flat = None if weights is None else weights.ravel()
        return np.bincount(cells, flat, len(self.areas) * count).reshape(-1, count).T / self.areas


def _colour(averages: _RegionAverages, lab: Floats) -> Iterator[Array]:
    """Absolute colour, and colour relative to the picture, which depends less on the lighting."""
    for channel in lab:
        mean, deviation = averages.moments(channel)
        yield from (mean, np.log1p(deviation), (mean - channel.mean()) / (channel.std() + 1))
        around = ndimage.uniform_filter(channel, 2 * _SCALES[-1] + 1)
        yield mean - averages.mean(around)
    levels = (lab[0] * 2.55).astype(np.uint8)
    ranks = np.cumsum(np.bincount(levels.ravel(), minlength=256)) / (levels.size + 1)
    yield from np.sqrt(averages.histogram((ranks * _SHADES).astype(np.int64)[levels], _SHADES))


def _texture(averages: _RegionAverages, light: Floats) -> Iterator[Array]:
    """At each scale: what the next blur removes, and the strength and directions of edges."""
    finer, blurred = light, 0
    for scale in _SCALES:
        coarser = ndimage.gaussian_filter(finer, math.sqrt(scale**2 - blurred**2), truncate=2.5)
        detail, deviation = averages.moments(finer - coarser)
        yield from (np.arcsinh(detail), np.log(deviation + 0.05))
        padded = np.pad(finer, 1, "edge")
        down, across = padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]
        strength = np.sqrt(down * down + across * across)
        mean, deviation = averages.moments(strength)
        yield from (np.log(mean + 0.05), deviation / (mean + 0.05))
        yield from (averages.mean(down) / (mean + 0.05), averages.mean(across) / (mean + 0.05))
        turns = np.rint(np.arctan2(down, across) * (_DIRECTIONS / math.pi)).astype(np.int8)
        directions = averages.histogram(turns % _DIRECTIONS, _DIRECTIONS, strength)
        yield from np.sqrt(directions / (mean + 0.05))
        finer, blurred = coarser, scale


def _geometry(averages: _RegionAverages, height: int, width: int) -> Iterator[Array]:
    rows, columns = np.indices((height, width)) + 0.5
    (y, tall), (x, wide) = averages.moments(rows / height), averages.moments(columns / width)
    slant = averages.mean(rows * columns) / (height * width) - x * y
    area = averages.areas / (height * width)
    yield from (x, y, abs(x - 0.5), abs(y - 0.5), tall, wide, np.log(area))
    yield from (slant / (tall * wide + 1e-6), tall * wide / area)


def _edges(grid: Ints) -> Ints:
    count, codes = int(grid.max()) + 1, []
    for one, other in ((grid[1:], grid[:-1]), (grid[:, 1:], grid[:, :-1])):
        border = one != other
        one, other = one[border], other[border]
        codes.append(np.minimum(one, other) * count + np.maximum(one, other))
    return np.stack(np.divmod(np.unique(np.concatenate(codes)), count), axis=1)


def find_superpixels(given: PictureInput, pixels: int, count: int) -> Superpixels:
    """About `count` regions by SLIC (Achanta and others 2012), in a copy reduced to `pixels`."""
    image, width, height = read_picture(given, pixels)
    lab = rgb2lab(np.asarray(image, np.float32) / 255)
    grid = slic(
        lab, count, _COMPACTNESS, _ROUNDS, convert2lab=False, min_size_factor=0.25, start_label=0
    ).astype(np.int64)
    averages, channels = _RegionAverages(grid), np.ascontiguousarray(lab.transpose(2, 0, 1))
    columns = (
        *_colour(averages, channels),
        *_texture(averages, channels[0]),
        *_geometry(averages, *grid.shape),
    )
    features = np.stack(columns, axis=1, dtype=np.float32)
    return Superpixels(grid.astype(np.int16), features, _edges(grid), width, height)
