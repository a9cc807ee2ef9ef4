"""Maps of vectors in two dimensions, with labels placed so that they do not cover each other."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from arcspan.document import UsageError
from arcspan.drawing import neutralise
from arcspan.drawing.plots import image_bytes, plot_style
from arcspan.kernels.arrays import Array, Floats
from arcspan.system.files import atomic_output
from arcspan.system.paths import FilePath

IMAGE_FORMATS = ("png", "svg", "pdf")
_FEWEST_FOR_TSNE = 12
_LONGEST_LABEL = 30
_INCHES, _POINTS = 7.5, 120  # a panel of this side holds this many points, and grows for more
_DOT = 5  # the radius that labels keep clear of, in pixels
_GAPS = (6, 16, 28, 44, 64)  # between a dot and its label; all but the first get a line
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#b5519a", "#a87400", "#5b4fc4")
_PLAIN = "#444444"
_CLASSES = {  # of Universal Dependencies and the Penn Treebank
    "tags": {
        "noun": "NOUN PROPN NN NNS NNP NNPS",
        "verb": "VERB AUX VB VBD VBG VBN VBP VBZ MD",
        "adjective": "ADJ JJ JJR JJS",
        "adverb": "ADV RB RBR RBS WRB",
        "punctuation": "PUNCT . , : `` '' -LRB- -RRB- -LSB- -RSB- HYPH NFP",
        "pronoun, determiner": "PRON DET PRP PRP$ WP WP$ WDT DT PDT EX",
    },
    "labels": {
        "core argument": "nsubj obj iobj",
        "clause": "csubj ccomp xcomp advcl acl parataxis",
        "modifier": "obl nmod appos nummod amod advmod",
        "function word": "aux cop mark det clf case cc",
        "multiword": "fixed flat compound goeswith",
    },
}

logger = logging.getLogger("arcspan")


class PlotPanel(NamedTuple):
    table: str  # words, tags or labels
    names: Sequence[str]
    units: Floats  # of length 1, so that distance follows the cosine


def _project(units: Floats, pca: bool, seed: int) -> Array:
    centred = units - units.mean(axis=0)
    left, singular, _ = np.linalg.svd(centred, full_matrices=False)
    points = np.pad(left * singular, ((0, 0), (0, 1)))[:, :2]
    if pca or not points.any():
        return points
    from sklearn.manifold import TSNE

    start = points / points[:, 0].std() * 1e-4
    start += np.random.default_rng(seed).normal(0, 1e-5, start.shape)
    perplexity = min(max(len(units) / 6, 4), 30)
    return TSNE(perplexity=perplexity, init=start, learning_rate=10).fit_transform(centred)


def _overlaps(boxes: Array, others: Array) -> Array:
    """The area that each box shares with the others. A box is its two opposite corners."""
    low = np.maximum(boxes[:, None, 0], others[:, 0])
    high = np.minimum(boxes[:, None, 1], others[:, 1])
    return np.maximum(high - low, 0).prod(axis=2).sum(axis=1)


def place_labels(dots: Array, sizes: Array, frame: Array) -> tuple[Array, Array]:
    """Each label's box, and whether it is far from its dot; all in pixels.

    A label takes the nearest free place around its dot, or else the one that covers least. The
    most crowded choose first, and then all choose again, knowing where the others are.
    """
    gaps = np.repeat(_GAPS, len(_SIDES))
    sides = np.tile(_SIDES, (len(_GAPS), 1))
    steps = sides * (gaps / np.linalg.norm(sides, axis=1))[:, None]
    boxes, far = np.zeros((len(dots), 2, 2)), np.zeros(len(dots), bool)
    marks = np.stack([dots - _DOT, dots + _DOT], axis=1)
    crowding = (np.linalg.norm(dots[:, None] - dots, axis=2) < _GAPS[-1]).sum(axis=1)
    for index in np.tile(np.argsort(-crowding, kind="stable"), 2):
        half = sizes[index] / 2
        centres = dots[index] + steps + sides * half
        places = np.stack([centres - half, centres + half], axis=1)
        others = np.delete(np.vstack([boxes, marks]), [index, len(dots) + index], axis=0)
        outside = sizes[index].prod() - _overlaps(places, frame[None])
        best = np.argmin(_overlaps(places, others) + outside + np.arange(len(places)) / 10)
        boxes[index], far[index] = places[best], gaps[best] > _GAPS[0]
    return boxes, far


def _scatter(axes: Axes, panel: PlotPanel, points: Array) -> list[str]:
    """Draw the dots, with a legend for the classes of tags or labels; return their colours."""
    (x, y), colours = points.T, np.full(len(points), _PLAIN)
    bases = [name.split("/")[0].split(":")[0] or name for name in panel.names]
    classes = _CLASSES.get(panel.table, {})
    for (name, members), colour in zip(classes.items(), _COLOURS, strict=False):
        if (chosen := np.isin(bases, members.split())).any():
            colours[chosen] = colour
            axes.scatter(x[chosen], y[chosen], s=16, color=colour, label=name)
    axes.scatter(x[colours == _PLAIN], y[colours == _PLAIN], s=16, color=_PLAIN)
    if (colours != _PLAIN).any():
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False)
    return colours.tolist()


def _draw(axes: Axes, panel: PlotPanel, pca: bool, seed: int) -> None:
    pca = pca or len(panel.names) < _FEWEST_FOR_TSNE
    points = _project(panel.units, pca, seed)
    colours = _scatter(axes, panel, points)
    axes.set(
        title=f"{panel.table.capitalize()} ({'PCA' if pca else 't-SNE'})", xticks=[], yticks=[]
    )
    axes.margins(0.09)
    axes.autoscale_view()
    axes.set_autoscale_on(False)
    names = [neutralise(x[:_LONGEST_LABEL]) + "…" * (len(x) > _LONGEST_LABEL) for x in panel.names]
    texts = [
        axes.text(0, 0, name, color=colour, size=9, ha="center", va="center")
        for name, colour in zip(names, colours, strict=True)
    ]
    dots, to_data = axes.transData.transform(points), axes.transData.inverted().transform
    sizes = np.array([text.get_window_extent().size for text in texts]) + np.array([4, 1])
    boxes, far = place_labels(dots, sizes, axes.bbox.get_points())
    for text, centre in zip(texts, to_data(boxes.mean(axis=1)), strict=True):
        text.set_position(centre)
    for dot, box in zip(dots[far], boxes[far], strict=True):
        axes.plot(*to_data([dot, dot.clip(*box)]).T, color="#aaaaaa", linewidth=0.6, zorder=0)


def _lacks_glyphs(figure: Figure) -> bool:
    """Whether a label has a character that is in none of matplotlib's chosen fonts."""
    families = matplotlib.rcParams["font.family"]
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in families]
    characters = {x for axes in figure.axes for label in axes.texts for x in label.get_text()}
    return not all(any(font.get_char_index(ord(x)) for font in fonts) for x in characters)


def draw(panels: Sequence[PlotPanel], path: FilePath | None, pca: bool, seed: int) -> Figure:
    """Draw the panels side by side, and save them in the format that `path` ends with."""
    format = "png" if path is None else Path(path).suffix[1:].lower()
    if format not in IMAGE_FORMATS:
        raise UsageError(f"the name of a plot must end in .{', .'.join(IMAGE_FORMATS)}")
    if seed < 0:
        raise UsageError("the seed must be 0 or more")
    inches = _INCHES * max(1, *(len(panel.names) / _POINTS for panel in panels)) ** 0.5
    with plot_style(), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(inches * len(panels), inches), dpi=100)
        FigureCanvasAgg(figure)
        figure.subplots_adjust(0.015, 0.08, 0.985, 0.95, wspace=0.03)
        for place, panel in enumerate(panels, 1):
            _draw(figure.add_subplot(1, len(panels), place), panel, pca, seed)
        if path is not None:
            with atomic_output(path) as file:
                file.write(image_bytes(figure, format, 130))
    if format != "svg" and _lacks_glyphs(figure):
        logger.warning("The font lacks some characters; an .svg plot uses the viewer's fonts.")
    return figure
