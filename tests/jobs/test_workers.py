"""When a run without `--jobs` starts workers."""

from types import SimpleNamespace

import pytest
from jobs.texts import prose, save

from arcspan.jobs import pool, run, workers

LONG, SHORT = prose(100), prose(30)  # on either side of the limit that is set below


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(workers, "LARGE_CHARACTERS", 2000)
    monkeypatch.setattr(workers, "default_threads", lambda: 4)
    monkeypatch.setattr(workers, "memory_quota", lambda: 10**10)


@pytest.fixture
def started(monkeypatch):
    """For each pool that a run asks for: its size, and the sentences that were parsed before it."""
    pools = []

    def in_this_process(unit_parser, units, numbering, count):
        pools.append((count, numbering.sentences))
        return unit_parser.run(units, numbering)

    monkeypatch.setattr(pool, "in_workers", in_this_process)
    return pools


@pytest.mark.parametrize(
    ("line", "pools"),
    [
        ("long.txt", [(4, 0)]),
        ("folder -o out/", [(4, 0)]),
        ("short.txt", []),
        ("long.txt --threads 2", []),
        ("long.txt --jobs 1", []),
        ("short.txt --jobs 2", [(2, 0)]),
    ],
)
def test_only_a_large_input_gets_workers_unasked(parse, started, line, pools):
    save({"long.txt": LONG, "short.txt": SHORT, "folder/a.txt": SHORT, "folder/b.txt": SHORT})
    assert (parse(line).status, started) == (0, pools)


@pytest.mark.parametrize(("gigabytes", "count"), [(0.3, 1), (1, 1), (1.5, 2), (64, 4)])
def test_workers_fit_into_the_memory(monkeypatch, gigabytes, count):
    monkeypatch.setattr(workers, "memory_quota", lambda: gigabytes * 1e9)
    assert workers.default_count(15_000_000) == count


def test_workers_take_over_a_long_pipe_but_not_a_slow_one(parse, started, monkeypatch):
    clock, cut_units = [0.0], run.cut_units

    def slowly(*arguments):
        for unit in cut_units(*arguments):
            clock[0] += 60
            yield unit

    monkeypatch.setattr(workers, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    with monkeypatch.context() as patched:
        patched.setattr(run, "cut_units", slowly)
        slow = parse("", stdin=LONG)
    assert not started
    assert parse("", stdin=LONG) == slow
    ((count, sentences),) = started
    assert count == 4 and 30 < sentences < 100
