"""What the benchmarks of jobs share: real text of a given size, and measured runs. Linux only."""

from __future__ import annotations

import argparse
import gzip
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import add_output_options, corpus

PARSE = [sys.executable, "-c", "from arcspan.cli import main; main()", "parse"]
TEXTS = ("wikipedia", "wikinews", "oanc-nonfiction", "fiction", "stackexchange")
_WORD = re.compile(r"\w+|[^\w\s]")


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peaks of the process and of all below it, summed
    status: int
    messages: str


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", default="en-fast")
    add_output_options(parser)
    return parser


def _passages(name: str, words: int) -> Iterator[str]:
    while True:
        with gzip.open(corpus(f"raw/{name}.txt.gz"), "rt", encoding="utf-8") as file:
            held, count = [], 0
            for line in file:
                held.append(line)
                count += len(_WORD.findall(line))
                if count >= words:
                    yield "".join(held)
                    held, count = [], 0


def documents(words: int, each: int = 1000) -> Iterator[str]:
    """Texts of about `each` words, from every genre in turn. Punctuation counts as words."""
    for genre in cycle([_passages(name, each) for name in TEXTS]):
        if words <= 0:
            return
        text = next(genre)
        words -= len(_WORD.findall(text))
        yield text


def write_files(folder: Path, words: int) -> Path:
    for number, text in enumerate(documents(words)):
        path = folder / f"{number // 1000:03}" / f"{number:06}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    return folder


def write_line(path: Path, words: int) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(" ".join(text.split()) + " " for text in documents(words))
    return path


def contents(path: Path) -> dict[str, bytes]:
    """A file, or all that is below a folder."""
    files = [path] if path.is_file() else filter(Path.is_file, path.rglob("*"))
    return {str(file.relative_to(path)): file.read_bytes() for file in files}


def _note_peaks(process: int, peaks: dict[int, int]) -> None:
    pending = [process]
    while pending:
        id = pending.pop()
        with suppress(OSError):
            if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{id}/status").read_text()):
                peaks[id] = int(peak[1])
            pending += map(int, Path(f"/proc/{id}/task/{id}/children").read_text().split())


def measured(*options: object, program: list[str] = PARSE, check: bool = True) -> Run:
    """Run a command to its end. Its messages must be few, as they wait in a pipe."""
    started, peaks = time.perf_counter(), {}
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([*program, *map(str, options)], text=True, **pipes) as process:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            _note_peaks(process.pid, peaks)
            time.sleep(0.05)
        seconds = time.perf_counter() - started
        process.returncode = status = os.waitstatus_to_exitcode(ended[1])
        messages, usage = process.stderr.read(), ended[2]
    if check and status:
        raise SystemExit(messages)
    kilobytes = max(sum(peaks.values()), usage.ru_maxrss)
    return Run(seconds, usage.ru_utime + usage.ru_stime, kilobytes / 1024, status, messages)


def warm_up(model: str) -> None:
    """The first run ever compiles the search code."""
    measured("-m", model, "-t", "Owls hunt at night. They don't rest.")


def words_parsed(run: Run) -> int:
    return int(re.findall(r"Parsed ([\d,]+) word", run.messages)[-1].replace(",", ""))
