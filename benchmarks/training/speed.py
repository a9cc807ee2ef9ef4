"""Words learnt in a second on one core, and peak memory, when a model is adapted to EWT.

    python -m benchmarks.training.speed en-fast en-accurate [--updates N]

Each run is `arcspan train --init` with its defaults and mixed precision. The rate is of the updates
alone.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile

from benchmarks.common import corpus, markdown, positive

BATCH_WORDS = 500


def measure(model: str, updates: int) -> list[str]:
    settings = {"tokenizer": model, "rehearse": "false", "training.mixed_precision": "true"}
    settings |= {"training.updates": str(updates), "training.batch_words": str(BATCH_WORDS)}
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", "from arcspan.cli import main; main()", "train"]
        command += ["--init", model, "--train", str(corpus("ud/en_ewt/train.conllu.gz"))]
        command += ["-o", f"{folder}/model", *(f"--set={k}={v}" for k, v in settings.items())]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as run:
            log = run.stderr.read() if run.stderr else ""
            usage = os.wait4(run.pid, 0)[2]
    if not (seconds := re.findall(r"^training 100% +(\d+) s", log, re.M)):
        raise SystemExit(log)
    rate = updates * BATCH_WORDS / max(int(seconds[-1]), 1)
    return [model, f"{rate:,.0f}", f"{usage.ru_maxrss / 1e6:.1f} GB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+")
    parser.add_argument("--updates", type=positive, default=150, help="default: %(default)s")
    options = parser.parse_args()
    rows = [measure(model, options.updates) for model in options.models]
    print(markdown([["Model", "Words/s", "Peak memory"], *rows]))


if __name__ == "__main__":
    main()
