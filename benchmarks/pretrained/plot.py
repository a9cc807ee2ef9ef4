"""Draw accuracy against speed from the results that speed.py and accuracy.py saved."""

from __future__ import annotations

import argparse
import io
import json
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from benchmarks.common import RESULTS, write_atomically

IMAGE = Path(__file__).parents[2] / "docs" / "images" / "accuracy-speed.svg"

# Published LAS on EWT test from raw text, each on the UD release named beside it.
STANZA_LAS, STANZA_SPEED = 86.77, 0.09  # UD 2.12; the speed is published too, in times spaCy
UDPIPE_LAS = 77.0  # UD 2.5
WITHOUT_SPEED = (("UDPipe 2", 89.91, "bottom"), ("Trankit large", 89.40, "top"))  # UD 2.17, 2.5
CAVEAT = (
    "Published scores are on UD 2.5 to 2.17. "
    "Stanza's published speed is relative to spaCy's large model."
)

BLUE, GREY, PALE = "#0b5cad", "#555555", "#e6e6e6"
MEASURED = {"marker": "o", "markersize": 10, "color": BLUE, "linestyle": ""}
PUBLISHED = MEASURED | {"marker": "s", "markersize": 8, "color": GREY, "markerfacecolor": "white"}
MIXED = PUBLISHED | {"fillstyle": "left", "markerfacecolor": BLUE, "markerfacecoloralt": "white"}
LEVEL = {"color": GREY, "linestyle": ":", "linewidth": 1}
TICKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)


def read_results(folder: Path) -> tuple[dict[str, float], dict[str, float]]:
    """By parser, its speed in times spaCy, and its LAS on EWT test."""
    speeds, scores = {}, {}
    for path in sorted(folder.glob("*.json")):
        result = json.loads(path.read_bytes())
        if result.get("benchmark") == "speed":
            speeds |= {name: each["times_spacy"] for name, each in result["parsers"].items()}
        elif result.get("benchmark") == "accuracy" and result["split"] == "test":
            for name, model in result["models"].items():
                if ewt := model.get("dependencies", {}).get("EWT"):
                    scores[name] = ewt["LAS"]
    return speeds, scores


def mark(axes: Axes, name: str, speed: float, las: float, style: dict[str, Any]) -> None:
    """A point, labelled above if it is arcspan's and high, so as to clear the lines and others."""
    axes.plot(speed, las, zorder=3, **style)
    above = style is MEASURED and las > min(level for _, level, _ in WITHOUT_SPEED)
    axes.annotate(
        f"{name}\n{las:.1f}, {speed:.{1 if speed >= 1 else 2}f}×",
        (speed, las),
        xytext=(0, 10 if above else -10),
        textcoords="offset points",
        ha="center",
        va="bottom" if above else "top",
        color=style["color"],
        fontweight="bold" if style is MEASURED else "normal",
    )


def draw(speeds: dict[str, float], scores: dict[str, float]) -> Figure:
    figure = Figure(figsize=(7.6, 4.8), layout="constrained", facecolor="white")
    axes = figure.subplots()
    points = [(f"arcspan {name}", speeds[name], las, MEASURED) for name, las in scores.items()]
    points.append(("Stanza", STANZA_SPEED, STANZA_LAS, PUBLISHED))
    legend = {"Measured": MEASURED, "Published": PUBLISHED}
    if "UDPipe 1" in speeds:
        points.append(("UDPipe 1", speeds["UDPipe 1"], UDPIPE_LAS, MIXED))
        legend["Speed measured, LAS published"] = MIXED
    legend["LAS published, no speed"] = LEVEL
    for point in points:
        mark(axes, *point)

    across, up = [1.0, *(point[1] for point in points)], [point[2] for point in points]
    up += [las for _, las, _ in WITHOUT_SPEED]
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}×" for tick in TICKS])
    axes.set(xlim=(min(across) / 1.8, max(across) * 2.2), ylim=(min(up) - 2.5, max(up) + 2.5))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5]))
    for name, las, side in WITHOUT_SPEED:
        axes.axhline(las, **LEVEL)
        axes.annotate(
            f"{name} {las:.1f}",
            (0.01, las),
            xytext=(0, 1 if side == "bottom" else -3),
            xycoords=axes.get_yaxis_transform(),
            textcoords="offset points",
            va=side,
            color=GREY,
            fontsize=9,
        )
    axes.axvline(1, color=BLUE, linewidth=1)
    place = {"transform": axes.get_xaxis_transform(), "color": BLUE, "fontsize": 9}
    axes.text(1.05, 0.3, "spaCy en_core_web_sm\nmeasured; no UD score", **place)

    axes.set_xlabel("Speed from raw text on one core, relative to spaCy (log scale)")
    axes.set_ylabel("LAS on UD English EWT test, from raw text")
    axes.grid(color=PALE, linewidth=0.6)
    axes.spines[["top", "right"]].set_visible(False)
    handles = [Line2D([], [], label=label, **style) for label, style in legend.items()]
    key = figure.legend(
        handles=handles, loc="outside lower center", ncols=4, frameon=False, fontsize=9
    )
    key.set_title(CAVEAT, {"size": 8})
    key.get_title().set_color(GREY)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS, metavar="FOLDER")
    parser.add_argument("-o", "--output", type=Path, default=IMAGE, help="an .svg or .png file")
    options = parser.parse_args()
    kind = options.output.suffix.lower().lstrip(".")
    if kind not in ("svg", "png"):
        parser.error("the output must be named *.svg or *.png")
    speeds, scores = read_results(options.results)
    scores = {name: las for name, las in scores.items() if name in speeds}
    if not scores:
        raise SystemExit(f"No model has both a speed and an EWT test score in {options.results}.")
    matplotlib.rcParams["svg.hashsalt"] = "arcspan"  # with no date, equal results give equal bytes
    image = io.BytesIO()
    draw(speeds, scores).savefig(image, format=kind, dpi=130, metadata={"Date": None})
    write_atomically(options.output, image.getvalue())


if __name__ == "__main__":
    main()
