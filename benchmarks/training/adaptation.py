"""What 500 CRAFT trees gain on CRAFT dev, and what they cost on MASC and EWT dev.

    python -m benchmarks.training.adaptation [MODEL] [--trees N]

The trees are spread evenly over CRAFT train. Training is given no dev data.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path

import arcspan

TREES = 18_951  # in CRAFT train
SCORED = {
    "CRAFT dev F1": ("$ARCSPAN_DATA/const/craft/dev.trees.gz", "F1"),
    "MASC dev F1": ("$ARCSPAN_DATA/const/masc/dev.trees.gz", "F1"),
    "EWT dev LAS": ("$ARCSPAN_DATA/ud/en_ewt/dev.conllu.gz", "LAS"),
}


def report(name: str, parser: arcspan.Parser) -> None:
    scores = (
        f"{title} {arcspan.evaluate(parser, path)[key]:.2f}"
        for title, (path, key) in SCORED.items()
    )
    print(name, *scores, sep="  ", flush=True)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("model", nargs="?", default="en-fast")
    options.add_argument("--trees", type=int, default=500)
    arguments = options.parse_args()
    report("before", arcspan.load(arguments.model))
    source = {"path": "$ARCSPAN_DATA/const/craft/train.trees.gz", "share": arguments.trees / TREES}
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        adapted = arcspan.train(
            init=arguments.model, config={"train": [source]}, output=Path(folder) / "model"
        )
        report(f"after {time.monotonic() - began:.0f} s", adapted)


if __name__ == "__main__":
    main()
