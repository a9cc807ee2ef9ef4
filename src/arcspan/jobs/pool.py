"""The worker processes, which parse and encode units in parallel.

A worker parses a unit, keeps the documents, and reports the unit's `Increment`. When all earlier
units have been parsed, the parent sends it the `Numbering` at which the unit starts, and it encodes
the unit. Meanwhile it parses the next one. Parses never cross a pipe: unpickling and encoding them
in the parent would limit the speed-up to a few jobs.

`ProcessPoolExecutor` is not used because it waits for ever if a worker is killed while it sends a
large result, and because Python warns of its leaked semaphores when the parent is killed.
"""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from multiprocessing.connection import Connection, wait
from queue import SimpleQueue
from typing import Any, cast

from arcspan.document import ArcspanError
from arcspan.formats import limits
from arcspan.jobs.parsing import Increment, Numbering, ParsedUnit, UnitParser, documents_of
from arcspan.jobs.units import Unit
from arcspan.system.garbage import rare_collections
from arcspan.system.processes import WORKER_DIED

_UNITS_AHEAD = 4  # the most units, for each worker, that are sent but not yet written
_WARM_UP = -1  # in place of a unit's number
_SAMPLE_CHARACTERS = 3000

Task = str | Unit | Numbering  # asks a worker to warm up on a text, to parse, or to encode
logger = logging.getLogger("arcspan")


class _Forwarder(logging.Handler):
    """Sends a worker's messages to the parent, which owns the terminal and the progress bar."""

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            self._connection.send((record.levelno, record.getMessage()))


def _serve(unit_parser: UnitParser, connection: Connection, level: int) -> None:
    """The main function of a worker. It sends its messages from `level` up to the parent."""
    requests: SimpleQueue[tuple[int, Task]] = SimpleQueue()

    def listen() -> None:
        """Read at once, so that the parent never blocks in `send`. Exit when the parent ends."""
        try:
            while True:
                requests.put(connection.recv())
        finally:
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=listen, daemon=True).start()
    logger.setLevel(level)
    logger.addHandler(_Forwarder(connection))
    held: dict[int, ParsedUnit] = {}

    def perform(number: int, request: Task) -> Increment | Unit | None:
        if isinstance(request, str):
            unit_parser.warm_up(request)
            return None
        if isinstance(request, Numbering):
            return unit_parser.encode(held.pop(number), request)
        held[number] = unit_parser.parse(request)
        return held[number].increment()

    with rare_collections() as collect_if_due:
        while True:
            number, request = requests.get()
            answer: Increment | Unit | Exception | None
            try:
                answer = perform(number, request)
            except Exception as error:
                error.add_note(traceback.format_exc())
                answer = error
            with suppress(OSError):
                connection.send((number, answer))
            if isinstance(request, Numbering):
                collect_if_due()


@contextmanager
def _ignoring_interrupts() -> Iterator[None]:
    """Processes started in this block ignore Ctrl-C even while they import their modules."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


@contextmanager
def _workers(unit_parser: UnitParser, count: int) -> Iterator[list[Connection]]:
    context = multiprocessing.get_context("spawn")
    processes, connections = [], []
    try:
        for index in range(count):
            level = logging.WARNING if index else logging.INFO  # one notice of compiling is enough
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(unit_parser, theirs, level), daemon=True)
            with _ignoring_interrupts(), theirs:
                process.start()
            processes.append(process)
            connections.append(ours)
        yield connections
    finally:
        for process in processes:
            process.kill()
        for process, connection in zip(processes, connections, strict=True):
            process.join()
            connection.close()


def _dispatch(
    workers: list[Connection], units: Iterator[Unit], numbering: Numbering
) -> Iterator[tuple[Unit, Numbering]]:
    """Hand out the units, and yield them in their order once they are encoded."""
    idle = list(workers)
    parsed: dict[int, tuple[Connection, Increment]] = {}  # each dict is keyed by the unit's number
    after: dict[int, Numbering] = {}
    encoded: dict[int, Unit] = {}
    sent = numbered = written = 0  # how many units have reached each stage
    upcoming = next(units, None)  # read ahead, so that no worker waits for the disk
    while upcoming or written < sent:
        while upcoming and idle and sent < written + _UNITS_AHEAD * len(workers):
            _send(idle.pop(), sent, upcoming)
            sent, upcoming = sent + 1, next(units, None)
        if written in encoded:
            yield encoded.pop(written), after.pop(written)
            written += 1
            continue
        for worker in cast("list[Connection]", wait(workers)):
            number, answer = _receive(worker)
            if isinstance(answer, Increment):
                parsed[number] = worker, answer
                idle.append(worker)
            elif answer is not None:
                encoded[number] = answer
        while numbered in parsed:
            worker, increment = parsed.pop(numbered)
            _send(worker, numbered, numbering)
            after[numbered] = numbering = increment.apply(numbering)
            numbered += 1


def _send(worker: Connection, number: int, request: Task) -> None:
    try:
        worker.send((number, request))
    except OSError:
        raise ArcspanError(WORKER_DIED) from None


def _receive(worker: Connection) -> tuple[int, Any]:
    """A unit's number and the answer about it. The answer is None if a message came instead."""
    try:
        number, answer = worker.recv()
    except (EOFError, OSError):
        raise ArcspanError(WORKER_DIED) from None
    if isinstance(answer, Exception):
        raise answer
    if isinstance(answer, str):
        logger.log(number, "%s", answer)
        return number, None
    return number, answer


def _warmed_quietly(worker: Connection) -> bool:
    """Wait for a warm-up. False if the worker had a message, which says that it is compiling."""
    quiet = True
    while _receive(worker)[0] != _WARM_UP:
        quiet = False
    return quiet


def _warm_up(workers: list[Connection], unit: Unit) -> None:
    """Have all workers load the model, and one compile the kernels, which the others then read."""
    first, *others = workers
    text = "\n\n".join(["Owls hunt.", *(document.text for document in documents_of(unit))])
    for worker in workers:
        _send(worker, _WARM_UP, text[:_SAMPLE_CHARACTERS] if worker is first else "")
    if not _warmed_quietly(first):  # few sentences need the rarer kernels
        _send(first, _WARM_UP, text[: limits.PART_CHARACTERS])
        _warmed_quietly(first)
    for worker in others:
        _warmed_quietly(worker)


def in_workers(
    unit_parser: UnitParser, units: Iterator[Unit], numbering: Numbering, count: int
) -> Iterator[tuple[Unit, Numbering]]:
    """Like `UnitParser.run`, for one unit or more."""
    with _workers(unit_parser, count) as workers:
        first = next(units)
        _warm_up(workers, first)
        units = chain(iter([first]), units)
        del first
        yield from _dispatch(workers, units, numbering)
