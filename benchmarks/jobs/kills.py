"""Kill a run at random moments, resume it each time, and compare it with an uninterrupted run."""

from __future__ import annotations

import random
import signal
import subprocess
import tempfile
from pathlib import Path

from benchmarks.common import markdown, positive, publish
from benchmarks.jobs.common import (
    PARSE,
    arguments,
    contents,
    measured,
    warm_up,
    write_files,
    write_line,
)

OUTPUTS = {"a folder": "", "one .conllu.gz": "all.conllu.gz", "one .parquet": "all.parquet"}


def killed_after(seconds: float, options: list[str]) -> bool:
    """Whether the run was still going. Only the parent is killed; the workers must follow it."""
    with subprocess.Popen([*PARSE, *options], stderr=subprocess.PIPE, text=True) as process:
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            process.kill()
        _, messages = process.communicate(timeout=60)  # the workers hold this pipe too
    if process.returncode not in (0, -signal.SIGKILL):
        raise SystemExit(messages)
    return process.returncode != 0


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--words", type=positive, default=200_000)
    parser.add_argument("--kills", type=positive, default=20, help="in all, at least")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    choose, each = random.Random(options.seed), -(-options.kills // len(OUTPUTS))
    warm_up(options.model)
    results, rows = {}, [["Output", "Kills", "Of those, with work to resume", "Same bytes"]]
    with tempfile.TemporaryDirectory() as temporary:
        texts = write_files(Path(temporary, "texts"), options.words // 2)
        write_line(texts / "000" / "000020-long.txt", options.words // 2)
        start = measured("-m", options.model, "-t", "Owls hunt.").seconds
        for label, name in OUTPUTS.items():

            def command(folder: Path, jobs: int, name: str = name) -> list[str]:
                folder.mkdir(exist_ok=True)
                return [str(texts), "-m", options.model, "-o", f"{folder}/{name}", "-j", str(jobs)]

            whole = Path(temporary, label)
            seconds = measured(*command(whole, 1)).seconds
            longest = min(2 * start + 2 * seconds / each, seconds)
            kills = resumable = rounds = 0
            same = True
            while kills < each:  # a run that ends too soon is compared, and another begins
                rounds += 1
                folder = Path(temporary, f"{label} {rounds}")
                while kills < each and killed_after(
                    choose.uniform(0, longest),
                    [*command(folder, choose.choice([1, 2])), "--resume"],
                ):
                    kills += 1
                    resumable += any(x.read_bytes().count(b"\n") > 1 for x in folder.glob(".*run*"))
                measured(*command(folder, 2), "--resume")
                same &= contents(folder) == contents(whole)
            results[label] = {"kills": kills, "resumable": resumable, "same": same}
            rows.append([label, str(kills), str(resumable), str(same)])
    publish(results, markdown(rows), options.json, options.output)
    raise SystemExit(not all(result["same"] for result in results.values()))


if __name__ == "__main__":
    main()
