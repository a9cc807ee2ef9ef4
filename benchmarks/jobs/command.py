"""The rate of `arcspan parse` on a large file: beside `pipe` on one core, and on all cores.

The text is Topical-Chat, which no bundled model was trained or distilled on, repeated to the size
asked for. Words are counted at white space. The command's times include its start-up, and those of
`pipe` include neither that nor reading.
"""

from __future__ import annotations

import filecmp
import gzip
import os
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import arcspan
from arcspan.system.threads import usable_cores
from benchmarks.common import corpus, machine, markdown, positive, publish
from benchmarks.jobs.common import arguments, measured

PIPE, ONE, ALL = "`pipe`, one core", "The command, one core", "The command, all cores"


def write_text(path: Path, words: int) -> int:
    """Write whole lines until there are enough words, and return their number."""
    written = 0
    with (
        gzip.open(corpus("raw/chat-topical.txt.gz"), "rt", encoding="utf-8") as lines,
        path.open("w", encoding="utf-8") as file,
    ):
        for line in cycle(lines):
            file.write(line)
            if (written := written + len(line.split())) >= words:
                break
    return written


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def piped(model: str, source: Path) -> dict[str, float]:
    nlp, parts = arcspan.load(model, threads=1), list(arcspan.read(source))
    nlp(parts[0].text[:5000])  # loads the compiled code
    started, cpu_started = time.perf_counter(), time.process_time()
    deque(nlp.pipe(parts), 0)
    cpu_seconds = time.process_time() - cpu_started
    return {"seconds": time.perf_counter() - started, "cpu_seconds": cpu_seconds}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--words", type=positive, default=2_000_000)
    parser.add_argument("--rounds", type=positive, default=1, help="the fastest of them counts")
    parser.add_argument("--to", default="conllu", metavar="FORMAT")
    options = parser.parse_args()
    runs: dict[str, list[dict]] = {PIPE: [], ONE: [], ALL: []}
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "big.txt")
        one, every = (Path(folder, f"{name}.{options.to}") for name in ("one", "all"))
        words = write_text(source, options.words)
        for _ in range(options.rounds):
            with one_core():
                runs[PIPE].append(piped(options.model, source))
                runs[ONE].append(measured(source, "-m", options.model, "-o", one)._asdict())
            runs[ALL].append(measured(source, "-m", options.model, "-o", every)._asdict())
        same = filecmp.cmp(one, every, shallow=False)
    best = {name: min(each, key=lambda run: run["seconds"]) for name, each in runs.items()}
    share = best[PIPE]["seconds"] / best[ONE]["seconds"]
    speed_up = best[ONE]["seconds"] / best[ALL]["seconds"]
    remarks = {
        ONE: f"{share:.0%} of `pipe`'s rate",
        ALL: f"{speed_up:.2f} × on {usable_cores()}, {'the same' if same else 'OTHER'} bytes",
    }
    rows = [[f"{words:,} words", "Words/s", "Seconds", "CPU seconds", "Peak MB", ""]]
    for name, run in best.items():
        times = (f"{run[key]:.1f}" for key in ("seconds", "cpu_seconds"))
        memory = f"{run['megabytes']:.0f}" if name != PIPE else ""
        rows.append([name, f"{words / run['seconds']:,.0f}", *times, memory, remarks.get(name, "")])
    result = {"machine": machine(), "cores": usable_cores(), "words": words, "runs": runs}
    result |= {"share": share, "speed_up": speed_up, "same": same}
    publish(result, markdown(rows), options.json, options.output)


if __name__ == "__main__":
    main()
