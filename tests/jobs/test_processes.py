"""Real workers, real kills and real pipes."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from jobs.texts import CORPUS, prose, save, tree

from arcspan.formats import limits
from arcspan.jobs import units

linux = pytest.mark.skipif(sys.platform != "linux", reason="finds workers in /proc")


# A shell's background job ignores SIGINT, and its children inherit that.
INTERRUPTIBLE = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
PAUSING = """
import itertools, os
from arcspan.jobs.report import Progress

def pause_at_the_third_unit(*_, units=itertools.count(1)):
    if next(units) == 3:
        os.write(1, b"paused\\n")
        os.read(0, 1)

Progress.update = pause_at_the_third_unit
"""


def start(line, prelude=""):
    """A process that cuts its input as this one does."""
    code = prelude + (
        "from arcspan.cli import main; from arcspan.jobs import units; "
        f"units.UNIT_CHARACTERS = {units.UNIT_CHARACTERS}; "
        f"units.limits.PART_CHARACTERS = {limits.PART_CHARACTERS}; main()"
    )
    arguments = [sys.executable, "-c", code, "parse", *line.split()]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(arguments, start_new_session=True, **pipes)


def workers_once_paused(process):
    """The run goes on when its standard input is closed."""
    assert process.stdout.readline() == b"paused\n", process.stderr.read()
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return [int(x) for x in children if b"spawn_main" in Path(f"/proc/{x}/cmdline").read_bytes()]


def test_workers_give_the_bytes_of_one_job(parse):
    save(CORPUS | {"bad.txt": b"\xff", "z.txt": prose(150)}, "in")
    one = parse("in --enhanced -o one.jsonl.gz")
    two = parse("in --enhanced -o two.jsonl.gz --jobs 2")
    assert (two.status, two.err.splitlines()) == (1, one.err.splitlines()[-2:])
    assert Path("two.jsonl.gz").read_bytes() == Path("one.jsonl.gz").read_bytes()


def test_an_error_in_a_worker_is_one_line_and_leaves_nothing(parse):
    save(CORPUS, "in")
    status, _, err = parse("in -o out/ --jobs 2 --beam 2")
    assert (status, Path("out").exists()) == (2, False)
    assert err.startswith("Error: a beam needs a model such as en-greedy") and err.count("\n") == 1


@linux
@pytest.mark.slow
def test_a_run_survives_kills_and_no_worker_outlives_it(parse):
    save({"in/x.txt": prose(500)})
    assert parse("in -o expected/").status == 0
    hint = b"Stopped. The same command with --resume goes on from here.\n"
    died = b"Error: a worker process died; it may have run out of memory\n"
    for victim, status, said in [
        ("parent", -9, b""),
        ("worker", 1, hint + died),
        ("all", 130, hint),
    ]:
        with start("in -o out/ --jobs 2 --resume", INTERRUPTIBLE + PAUSING) as process:
            workers = workers_once_paused(process)
            if victim == "all":
                os.killpg(process.pid, signal.SIGINT)
            else:
                os.kill(process.pid if victim == "parent" else workers[0], signal.SIGKILL)
            # The workers hold the pipes too, so these end only when every process has.
            out, err = process.communicate(timeout=120)
        assert (out, re.sub(rb"\AResuming at \d+%.\n", b"", err)) == (b"", said)
        assert (process.returncode, len(workers)) == (status, 2)
        assert not list(Path("out").glob("*.conllu"))
    assert parse("in -o out/ --resume").status == 0
    assert tree("out") == tree("expected")


@linux
def test_a_closed_pipe_ends_the_workers_quietly(parse):
    save({"x.txt": prose(500)})
    with start("x.txt --jobs 2") as process:
        assert process.stdout.readline() == b"# newdoc id = x\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@linux
def test_a_full_device_is_one_line(parse):
    message = "Error: /dev/full: cannot be written: No space left on device\n"
    assert parse("a.txt -o /dev/full") == (1, "", message)
