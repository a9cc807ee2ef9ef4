"""How much faster several jobs are than one job with one thread, start-up included."""

from __future__ import annotations

import tempfile
from pathlib import Path

from benchmarks.common import machine, markdown, positive, publish
from benchmarks.jobs.common import (
    arguments,
    contents,
    measured,
    warm_up,
    words_parsed,
    write_files,
    write_line,
)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--words", type=positive, default=1_000_000)
    parser.add_argument("--jobs", type=positive, default=2)
    options = parser.parse_args()
    warm_up(options.model)
    results = {}
    rows = [
        ["Input", "1 job, words/s", f"{options.jobs} jobs", "Speed-up", "CPU time", "Same bytes"]
    ]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        inputs = {
            "Many files": write_files(folder / "texts", options.words),
            "One file": write_line(folder / "line.txt", options.words),
        }
        for name, source in inputs.items():
            outputs = [folder / f"{name} {run}" for run in "ab"]
            one, many = (
                measured(
                    source, "-m", options.model, "-o", f"{output}/", "-j", jobs, "--threads", 1
                )
                for output, jobs in zip(outputs, (1, options.jobs), strict=True)
            )
            results[name] = result = {
                "words": (words := words_parsed(one)),
                "one": words / one.seconds,
                "many": words / many.seconds,
                "speed_up": one.seconds / many.seconds,
                "cpu_ratio": many.cpu_seconds / one.cpu_seconds,
                "same": contents(outputs[0]) == contents(outputs[1]),
            }
            cells = "{one:,.0f}|{many:,.0f}|{speed_up:.2f}|{cpu_ratio:.2f} ×|{same}"
            rows.append([name, *cells.format(**result).split("|")])
    publish({"machine": machine(), "inputs": results}, markdown(rows), options.json, options.output)


if __name__ == "__main__":
    main()
