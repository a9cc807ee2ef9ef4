"""Time arcspan beside spaCy and UDPipe 1, from raw text, on one core. Linux only.

    python -m benchmarks.pretrained.speed en-fast en-greedy --spacy-python spacy/bin/python

Each round runs every parser once, in a new process, on the same paragraphs, which its warm-up has
not seen. Figures are medians over the rounds. For all parsers a word is what white space separates,
so the count does not depend on a tokenizer; counting tokens would give nearly a fifth more.

arcspan does everything that its model can. spaCy runs without `ner`; UDPipe tokenizes, tags and
parses with its defaults. No parser writes output.
"""

from __future__ import annotations

import argparse
import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks.common import (
    add_output_options,
    corpus,
    machine,
    markdown,
    model_name,
    positive,
    publish,
)

SPACY, UDPIPE = "spaCy", "UDPipe 1"
WARM_UP_WORDS = 2000
ONE_THREAD = dict.fromkeys(
    (f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "RAYON")), "1"
)
QUIET = 0.95  # a run that got less of its core than this was disturbed

Record = dict[str, Any]


class Entrant(NamedTuple):
    name: str
    tool: str
    model: str
    python: str = sys.executable


def count_words(paragraphs: list[str]) -> int:
    return sum(len(paragraph.split()) for paragraph in paragraphs)


def draw_paragraphs(sizes: list[int]) -> list[list[str]]:
    """Disjoint samples of about these many words, each with an equal share of every genre."""
    generator = random.Random(0)
    files = sorted(corpus("raw").glob("*.txt.gz"))
    if not files:
        raise SystemExit(f"{corpus('raw')} holds no *.txt.gz file.")
    samples: list[list[str]] = [[] for _ in sizes]
    for path in files:
        lines = gzip.decompress(path.read_bytes()).decode().split("\n")
        paragraphs = list(dict.fromkeys(filter(str.strip, lines)))
        generator.shuffle(paragraphs)
        for sample, size in zip(samples, sizes, strict=True):
            wanted = size / len(files)
            while wanted > 0 and paragraphs:
                sample.append(paragraphs.pop())
                wanted -= len(sample[-1].split())
    for sample in samples:
        generator.shuffle(sample)
    return samples


def run_once(entrant: Entrant, texts: Path, batch_size: int) -> Record:
    script = Path(__file__).with_name("speed_run.py")
    command = [entrant.python, script, entrant.tool, entrant.model, texts, str(batch_size)]
    started = time.perf_counter()
    try:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | ONE_THREAD)
    except OSError as error:
        raise SystemExit(f"{entrant.python}: {error.strerror}") from None
    with process:
        assert process.stdout
        process.stdout.readline()
        start_up = time.perf_counter() - started
        output = process.stdout.read()
    if process.returncode:
        hint = "; --spacy-python names an interpreter that has it" * (entrant.tool == "spacy")
        raise SystemExit(f"{entrant.name} failed{hint}.")
    return json.loads(output.splitlines()[-1]) | {"start_up_seconds": start_up}


def run_rounds(
    entrants: list[Entrant], warm_up: list[str], timed: list[str], rounds: int, batch_size: int
) -> dict[str, list[Record]]:
    runs: dict[str, list[Record]] = {entrant.name: [] for entrant in entrants}
    with tempfile.TemporaryDirectory() as folder:
        texts = Path(folder, "texts.json")
        # An untimed run fills the disk cache, and the caches of byte code and of compiled code.
        texts.write_text(json.dumps([warm_up, []]))
        for entrant in entrants:
            run_once(entrant, texts, batch_size)
        texts.write_text(json.dumps([warm_up, timed]))
        for number in range(rounds):
            first = number % len(entrants)
            for entrant in entrants[first:] + entrants[:first]:
                run = run_once(entrant, texts, batch_size)
                runs[entrant.name].append(run)
                progress = f"round {number + 1} of {rounds}: {entrant.name} {run['seconds']:.2f} s"
                print(progress, file=sys.stderr)
    return runs


def summarise(runs: list[Record], words: int) -> Record:
    speeds = [round(words / run["seconds"]) for run in runs]
    return {
        "words_per_second": median(speeds),
        "words_per_second_by_round": speeds,
        "start_up_seconds": round(median(run["start_up_seconds"] for run in runs), 3),
        "peak_megabytes": round(median(run["peak_megabytes"] for run in runs), 1),
        "least_share_of_core": round(min(r["processor_seconds"] / r["seconds"] for r in runs), 3),
        **{key: runs[0][key] for key in ("words_found", "versions", "imports_torch")},
    }


def render(result: Record) -> str:
    rows = [["Parser", "Words/s", "Range", "Times spaCy", "First parse", "Peak memory"]]
    notes = [
        f"{result['words']:,} words (counted at white space) in {result['paragraphs']:,} "
        f"paragraphs; medians of {result['rounds']} rounds; one core of {result['machine']['cpu']}."
    ]
    for name, parser in result["parsers"].items():
        speeds = parser["words_per_second_by_round"]
        rows.append(
            [
                name,
                f"{parser['words_per_second']:,.0f}",
                f"{min(speeds):,} to {max(speeds):,}",
                f"{parser['times_spacy']:.2f}",
                f"{parser['start_up_seconds']:.2f} s",
                f"{parser['peak_megabytes']:.0f} MB",
            ]
        )
        notes.append(f"{name}: {', '.join(map(' '.join, parser['versions'].items()))}.")
        if (share := parser["least_share_of_core"]) < QUIET:
            notes.append(f"Warning: the machine was busy; {name} once got {share:.0%} of its core.")
        if parser["imports_torch"]:
            notes.append(f"Warning: {name} imported PyTorch, which costs it time and memory.")
    return "\n".join([markdown(rows), "", *notes])


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, default = parser.add_argument, " (default: %(default)s)"
    add("models", nargs="*", default=["en-fast"], metavar="MODEL", help="names or folders")
    add("--spacy-python", default=sys.executable, metavar="PYTHON", help="spaCy's interpreter")
    add("--spacy-batch", type=positive, default=32, metavar="N", help="paragraphs" + default)
    add("--udpipe", metavar="FILE", help="also time this model, made by train_udpipe.py")
    add("--words", type=positive, default=25_000, metavar="N", help="in each run" + default)
    add("--rounds", type=positive, default=3, metavar="N", help="runs of each parser" + default)
    cores = sorted(os.sched_getaffinity(0))
    add("--core", type=int, choices=cores, default=cores[-1], metavar="N", help="to use" + default)
    add_output_options(parser)
    return parser.parse_args()


def main() -> None:
    options = read_options()
    entrants = [Entrant(model_name(model), "arcspan", model) for model in options.models]
    entrants.append(Entrant(SPACY, "spacy", "en_core_web_sm", options.spacy_python))
    if options.udpipe:
        entrants.append(Entrant(UDPIPE, "udpipe", options.udpipe))
    if len({entrant.name for entrant in entrants}) < len(entrants):
        raise SystemExit("Results are filed by name, and two of the models have the same one.")
    warm_up, timed = draw_paragraphs([WARM_UP_WORDS, options.words])
    words = count_words(timed)
    os.sched_setaffinity(0, {options.core})  # the runs inherit it
    runs = run_rounds(entrants, warm_up, timed, options.rounds, options.spacy_batch)
    parsers = {name: summarise(each, words) for name, each in runs.items()}
    for parser in parsers.values():
        ratio = parser["words_per_second"] / parsers[SPACY]["words_per_second"]
        parser["times_spacy"] = round(ratio, 3)
    result = {
        "benchmark": "speed",
        "machine": machine(),
        "words": words,
        "paragraphs": len(timed),
        "rounds": options.rounds,
        "spacy_batch": options.spacy_batch,
        "parsers": parsers,
    }
    publish(result, render(result), options.json, options.output)


if __name__ == "__main__":
    main()
