"""Time and peak memory for a corpus and one ten times as large, as many files and as one line."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from benchmarks.common import machine, markdown, positive, publish
from benchmarks.jobs.common import (
    arguments,
    measured,
    warm_up,
    words_parsed,
    write_files,
    write_line,
)

SHAPES = {"files": ("texts", write_files), "line": ("line.txt", write_line)}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--words", type=positive, default=1_000_000, help="of the smaller corpus")
    parser.add_argument("--jobs", type=positive, default=2)
    parser.add_argument("--shape", choices=SHAPES, action="append")
    options = parser.parse_args()
    warm_up(options.model)
    results = []
    rows = [["Input", "Words", "Seconds", "CPU seconds", "Peak MB", "Time grew", "Memory grew"]]
    for shape in options.shape or SHAPES:
        name, write = SHAPES[shape]
        first = None
        for words in (options.words, 10 * options.words):
            folder = Path(tempfile.mkdtemp())
            try:
                source, output = write(folder / name, words), f"{folder}/parsed/"
                run = measured(
                    source, "-m", options.model, "-o", output, "-j", options.jobs, "--threads", 1
                )
            finally:
                shutil.rmtree(folder)
            results.append({"shape": shape, "words": words_parsed(run)} | run._asdict())
            row = [
                shape,
                f"{words_parsed(run):,}",
                *(f"{figure:.1f}" for figure in run[:3]),
                "",
                "",
            ]
            if first:
                growth = run.megabytes / first.megabytes - 1
                row[-2:] = f"{run.seconds / first.seconds:.1f} ×", f"{growth:+.1%}"
            rows.append(row)
            first = run
    publish({"machine": machine(), "runs": results}, markdown(rows), options.json, options.output)


if __name__ == "__main__":
    main()
