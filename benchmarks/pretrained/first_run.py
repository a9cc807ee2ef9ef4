"""How long a first run compiles: `arcspan parse` with an empty cache, less the same run again.

    python -m benchmarks.pretrained.first_run en-fast en-greedy --checkouts . ../before

The text is 2,000 words, enough to need the search under rules. Times are processor seconds, and
medians over rounds in which the checkouts take turns.
"""

from __future__ import annotations

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.common import add_output_options, machine, markdown, positive, publish
from benchmarks.pretrained.speed import ONE_THREAD
from benchmarks.pretrained.texts import held_out


def compile_seconds(checkout: Path, model: str, text: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "src")
        shutil.copytree(checkout / "src", source, ignore=shutil.ignore_patterns("*.nbk"))
        places = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "TMPDIR"), folder)
        environment = os.environ | ONE_THREAD | places | {"PYTHONPATH": str(source)}
        command = [
            sys.executable,
            "-c",
            "from arcspan.cli import main; main()",
            "parse",
            "-m",
            model,
        ]

        def run() -> float:
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            subprocess.run(
                command, input=text.encode(), env=environment, capture_output=True, check=True
            )
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

        return run() - run()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--checkouts", nargs="+", type=Path, default=[Path()], metavar="FOLDER")
    parser.add_argument("--rounds", type=positive, default=3, help="default: %(default)s")
    add_output_options(parser)
    options = parser.parse_args()
    text, seconds = "\n\n".join(held_out("dev", 2000)), {}
    for model in options.models:
        rounds = [
            [compile_seconds(checkout, model, text) for checkout in options.checkouts]
            for _ in range(options.rounds)
        ]
        seconds[model] = [round(median(each), 1) for each in zip(*rounds, strict=True)]
    rows = [[model, *map(str, each)] for model, each in seconds.items()]
    table = markdown([["Seconds of compiling", *map(str, options.checkouts)], *rows])
    publish({"machine": machine(), "seconds": seconds}, table, options.json, options.output)


if __name__ == "__main__":
    main()
