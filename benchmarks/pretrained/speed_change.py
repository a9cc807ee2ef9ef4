"""How much a change speeds up or slows down parsing, to about a per cent. Linux only.

    git worktree add ../before COMMIT
    python -m benchmarks.pretrained.speed_change ../before en-fast en-greedy

On a shared processor, rates drift by more than most changes matter. So the two checkouts stay
loaded on one core and take turns on the same samples, and the figure is the median of their ratios.
"""

from __future__ import annotations

import argparse
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import quantiles
from typing import Any

from benchmarks.common import add_output_options, machine, markdown, positive, publish
from benchmarks.pretrained.speed import ONE_THREAD
from benchmarks.pretrained.texts import raw_samples


def _use(checkout: Path) -> None:
    sys.path.insert(0, str(checkout / "src"))


@cache
def _load(model: str) -> Any:
    import arcspan  # of the checkout that this process was given

    return arcspan.load(model, threads=1)


def _seconds(model: str, paragraphs: list[str]) -> float:
    nlp = _load(model)
    started = time.process_time()
    for _ in nlp.pipe(paragraphs):
        pass
    return time.process_time() - started


def speed_ratios(other: Path, model: str, samples: list[list[str]]) -> list[float]:
    """This checkout's speed over the other's, on each sample but the first, which warms them up."""
    with (
        ProcessPoolExecutor(1, get_context("spawn"), _use, (other,)) as theirs,
        ProcessPoolExecutor(1, get_context("spawn"), _use, (Path(__file__).parents[2],)) as ours,
    ):
        ratios = []
        for number, sample in enumerate(samples):
            order = (theirs, ours) if number % 2 else (ours, theirs)
            seconds = {side: side.submit(_seconds, model, sample).result() for side in order}
            ratios.append(seconds[theirs] / seconds[ours])
    return ratios[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("models", nargs="+", metavar="MODEL", help="a name or a folder")
    parser.add_argument("--words", type=positive, default=5000, help="in each sample")
    parser.add_argument("--samples", type=positive, default=240)
    add_output_options(parser)
    options = parser.parse_args()
    if not (options.other / "src" / "arcspan").is_dir():
        parser.error(f"{options.other} is not a checkout of arcspan")
    os.environ |= ONE_THREAD
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    samples = raw_samples([options.words] * (options.samples + 1))
    quartiles = {x: quantiles(speed_ratios(options.other, x, samples)) for x in options.models}
    rows = [[model, *(f"{x - 1:+.1%}" for x in three)] for model, three in quartiles.items()]
    table = markdown([["Change in speed", "Lower quartile", "Median", "Upper quartile"], *rows])
    publish({"machine": machine(), "quartiles": quartiles}, table, options.json, options.output)


if __name__ == "__main__":
    main()
