"""Line plots, by matplotlib: a run's learning curves, and a gradient's size against distance."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.figure import Figure


def plot_style() -> AbstractContextManager[None]:
    """Text stays text, and an SVG file's ids repeat from run to run."""
    return matplotlib.rc_context(
        {"svg.fonttype": "none", "svg.hashsalt": "", "text.parse_math": False}
    )


def image_bytes(figure: Figure, format: str, dpi: int) -> bytes:
    """The image has no date in it, so that the same plot gives the same bytes."""
    image = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    figure.savefig(image, format=format, dpi=dpi, metadata=undated)
    return image.getvalue()


def learning_curves(history: Mapping[str, Sequence[Mapping[str, Any]]]) -> bytes:
    """An SVG image with the loss and the dev scores of each stage."""
    with plot_style():
        figure = Figure(figsize=(4.5 * len(history), 6), layout="constrained")
        axes = figure.subplots(2, len(history), sharex="col", squeeze=False)
        for (stage, points), (above, below) in zip(history.items(), axes.T, strict=True):
            steps = [point["step"] for point in points]
            above.plot(steps, [point["loss"] for point in points], marker=".", color="black")
            above.set(title=stage, ylabel="training loss")
            below.set(xlabel="updates", ylabel="dev score")
            for name in points[0]["scores"]:
                below.plot(
                    steps, [point["scores"][name] for point in points], marker=".", label=name
                )
            if points[0]["scores"]:
                below.legend(fontsize="small")
        return image_bytes(figure, "svg", 100)


def gradient_curves(curves: Mapping[str, Sequence[float]], format: str) -> bytes:
    """An image with one line for each named list of norms."""
    with plot_style():
        figure = Figure(figsize=(6.4, 4), layout="constrained")
        axes = figure.subplots()
        lines = [axes.plot(range(1, len(norms) + 1), norms)[0] for norms in curves.values()]
        axes.set_yscale("log", nonpositive="mask")
        axes.yaxis.set_major_formatter("{x:.0e}")  # the usual labels are written in mathtext
        axes.yaxis.set_minor_formatter("")
        axes.set(xlabel="steps before the prediction", ylabel="norm of the loss's gradient")
        axes.grid(alpha=0.3)
        axes.legend(lines, list(curves))
        return image_bytes(figure, format, 150)
