"""The table of language models on WikiText-2, and the n-gram model beside KenLM.

python -m benchmarks.families.language_models train models/5gram --config recipes/lm/5gram.toml
python -m benchmarks.families.language_models table models/5gram models/lstm
python -m benchmarks.families.language_models kenlm models/5gram
"""

from __future__ import annotations

import argparse
import gzip
import json
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import arcspan
from benchmarks.common import add_output_options, corpus, machine, markdown, model_name, publish

TEST = "lm/wikitext-2/test.txt.gz"
REPEATS = 7


def cost_file(model: str) -> Path:
    """Beside the model, whose own bytes must not depend on the clock."""
    return Path(model).with_name(f"{model_name(model)}.cost.json")


def train(model: str, options: list[str]) -> None:
    """Run `arcspan train`, and record its wall time and peak memory, start-up included."""
    command = [sys.executable, "-c", "from arcspan.cli import main; main()", "train", "-o", model]
    began = time.perf_counter()
    if status := subprocess.run([*command, *options]).returncode:
        sys.exit(status)
    cost = {
        "training_seconds": time.perf_counter() - began,
        "training_megabytes": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6,
        "training_cores": len(os.sched_getaffinity(0)),
    }
    cost_file(model).write_text(json.dumps(cost))
    print(cost)


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """The result, and the shortest time that it took."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return result, min(times)


def measure(path: str) -> dict[str, Any]:
    model = arcspan.load(path, threads=1)
    model.score("warm up")
    manifest = model.folder.manifest
    repeats = REPEATS if manifest.family == "ngram" else 1
    report, seconds = timed(lambda: model.evaluate(corpus(TEST)), repeats)
    return {
        "dev": next((scores["Perplexity"] for scores in manifest.scores.values()), math.nan),
        "test": report["Perplexity"],
        "tokens_per_second": report["TokenCount"] / seconds,
        **json.loads(cost_file(path).read_text()),
    }


def table(models: list[str]) -> tuple[dict[str, Any], str]:
    results = {model_name(path): measure(path) for path in models}
    rows = [["Model", "Dev", "Test", "Training, s", "Cores", "Peak MB", "Scoring, tokens/s"]]
    formats = {"dev": ".1f", "test": ".1f", "training_seconds": ",.0f", "training_cores": "d"}
    formats |= {"training_megabytes": ",.0f", "tokens_per_second": ",.0f"}
    for name, result in results.items():
        rows.append([name, *(format(result[key], spec) for key, spec in formats.items())])
    return results, markdown(rows)


def beside_kenlm(path: str) -> tuple[dict[str, Any], str]:
    """Both score each line of the uncompressed test file, once they are loaded."""
    import kenlm

    model = arcspan.load(path, threads=1)
    with tempfile.TemporaryDirectory() as folder:
        arpa, text = Path(folder, "model.arpa"), Path(folder, "test.txt")
        model.export(arpa)
        theirs = kenlm.Model(str(arpa))
        text.write_bytes(gzip.decompress(corpus(TEST).read_bytes()))
        tokens = model.evaluate(text)["TokenCount"]

        def with_kenlm() -> float:
            with text.open("rb") as lines:  # it takes bytes faster than strings
                return sum(map(theirs.score, lines))

        def with_arcspan() -> float:
            return sum(line.log_probability for line in model.score_file(text))

        results = {}
        for name, work, base in (("arcspan", with_arcspan, math.e), ("KenLM", with_kenlm, 10)):
            total, seconds = timed(work, REPEATS)
            perplexity = base ** (-total / tokens)
            results[name] = {"perplexity": perplexity, "tokens_per_second": tokens / seconds}
    rows = [["Scorer", "Perplexity", "Tokens/s"]]
    for name, result in results.items():
        rows.append([name, f"{result['perplexity']:.4f}", f"{result['tokens_per_second']:,.0f}"])
    ours, other = results.values()
    cost = json.loads(cost_file(path).read_text())
    checks = {
        "perplexity within 0.1%": abs(ours["perplexity"] / other["perplexity"] - 1) <= 0.001,
        "at least half as fast": ours["tokens_per_second"] >= other["tokens_per_second"] / 2,
        "trained within 30 s": cost["training_seconds"] <= 30,
        "trained within 1 GB": cost["training_megabytes"] <= 1000,
    }
    verdicts = "".join(f"\n{name}: {'yes' if met else 'NO'}" for name, met in checks.items())
    return {**results, "checks": checks}, f"{markdown(rows)}\n{verdicts}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    jobs = parser.add_subparsers(dest="job", required=True)
    training = jobs.add_parser("train", help="train a model, and record the cost beside it")
    training.add_argument("model")
    training.add_argument("options", nargs=argparse.REMAINDER, help="for `arcspan train`")
    for name, count, job in (("table", "+", "score models"), ("kenlm", None, "check an ngram")):
        measuring = jobs.add_parser(name, help=f"{job} that `train` made")
        measuring.add_argument("model", nargs=count)
        add_output_options(measuring)
    given = parser.parse_args()
    if given.job == "train":
        train(given.model, given.options)
    else:
        results, text = (table if given.job == "table" else beside_kenlm)(given.model)
        publish({"machine": machine(), "results": results}, text, given.json, given.output)


if __name__ == "__main__":
    main()
