"""Time arcspan beside spaCy and UDPipe 1, from raw text, on one core. Linux only.

    python -m benchmarks.pretrained.speed en-fast en-greedy --spacy-python spacy/bin/python

Each round runs every parser once, in a new process, on the same paragraphs of the test sets. No
model was trained or distilled on those, and the warm-up is other text. The models named with
`--calls`, and spaCy, also run with a call for each sentence. Figures are medians over the rounds.
For all parsers a word is what white space separates; counting tokens would give a sixth more.

arcspan does everything that its model can. spaCy runs without `ner`; UDPipe tokenizes, tags and
parses with its defaults. No parser writes output.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks.common import (
    add_output_options,
    machine,
    markdown,
    model_name,
    positive,
    publish,
)
from benchmarks.pretrained.texts import count_words, held_out, raw_samples

SPACY, UDPIPE = "spaCy", "UDPipe 1"
CALLS = ", a call for each sentence"  # ends the name of such an entrant
WARM_UP_WORDS = 2000
ONE_THREAD = dict.fromkeys(
    (f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "RAYON")), "1"
)
QUIET = 0.95  # a run that got less of its core than this was disturbed

Record = dict[str, Any]
Texts = tuple[list[str], dict[str, list[str]]]  # the warm-up, and what each mode is timed on


class Entrant(NamedTuple):
    name: str
    tool: str
    model: str
    python: str = sys.executable

    @property
    def mode(self) -> str:
        return "calls" if self.name.endswith(CALLS) else "pipe"


def run_once(entrant: Entrant, texts: Path, batch_size: int) -> Record:
    script = Path(__file__).with_name("speed_run.py")
    command = [entrant.python, script, entrant.tool, entrant.model, entrant.mode, texts]
    command.append(str(batch_size))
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


def run_rounds(work: dict[Entrant, Texts], rounds: int, batch_size: int) -> dict[str, list[Record]]:
    entrants = list(work)
    runs: dict[str, list[Record]] = {entrant.name: [] for entrant in entrants}
    with tempfile.TemporaryDirectory() as folder:
        texts = Path(folder, "texts.json")
        # An untimed run fills the disk cache, and the caches of byte code and of compiled code.
        for entrant, (warm_up, timed) in work.items():
            texts.write_text(json.dumps([warm_up, {mode: [] for mode in timed}]))
            run_once(entrant, texts, batch_size)
        for number in range(rounds):
            first = number % len(entrants)
            for entrant in entrants[first:] + entrants[:first]:
                texts.write_text(json.dumps(work[entrant]))
                run = run_once(entrant, texts, batch_size)
                runs[entrant.name].append(run)
                progress = f"round {number + 1} of {rounds}: {entrant.name} {run['seconds']:.2f} s"
                print(progress, file=sys.stderr)
    return runs


def summarise(runs: list[Record], words: int, clock: str = "seconds") -> Record:
    speeds = [round(words / run[clock]) for run in runs]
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
    add("--calls", nargs="*", default=[], metavar="MODEL", help="also call these on each sentence")
    add("--split", choices=["dev", "test"], default="test", help="of the text" + default)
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
    called = [
        x for x in entrants if x.model in options.calls or (options.calls and x.name == SPACY)
    ]
    entrants += [entrant._replace(name=entrant.name + CALLS) for entrant in called]
    if len({entrant.name for entrant in entrants}) < len(entrants):
        raise SystemExit("Results are filed by name, and two of the models have the same one.")
    (warm_up,) = raw_samples([WARM_UP_WORDS])
    timed = {x: held_out(options.split, options.words, x == "calls") for x in ("pipe", "calls")}
    os.sched_setaffinity(0, {options.core})  # the runs inherit it
    runs = run_rounds(
        dict.fromkeys(entrants, (warm_up, timed)), options.rounds, options.spacy_batch
    )
    parsers = {x.name: summarise(runs[x.name], count_words(timed[x.mode])) for x in entrants}
    for name, parser in parsers.items():
        spacy = parsers[SPACY + CALLS * name.endswith(CALLS)]
        parser["times_spacy"] = round(parser["words_per_second"] / spacy["words_per_second"], 3)
    result = {
        "benchmark": "speed",
        "machine": machine(),
        "split": options.split,
        "words": count_words(timed["pipe"]),
        "paragraphs": len(timed["pipe"]),
        "sentences": len(timed["calls"]),
        "rounds": options.rounds,
        "spacy_batch": options.spacy_batch,
        "parsers": parsers,
    }
    publish(result, render(result), options.json, options.output)


if __name__ == "__main__":
    main()
