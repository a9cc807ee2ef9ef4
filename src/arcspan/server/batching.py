"""Worker threads that parse off the event loop, and batch the requests that wait for them."""

from __future__ import annotations

import asyncio
import queue
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile
from tempfile import TemporaryFile
from typing import IO

from arcspan.document import Document
from arcspan.parsing.parser import POOL_CHARACTERS, Parser
from arcspan.parsing.request import Request

SPOOL_BYTES = 1 << 20  # a longer answer waits in a temporary file
Answer = bytes | IO[bytes]


@dataclass(eq=False)
class Job:
    """The work of one HTTP request.

    `documents` gives the parser's input, and `serialise` turns the parses into the bytes of the
    answer. Both are lazy, so only a part of a long text is in memory at a time. `documents` is
    called a second time if the job's batch fails.
    """

    parser: Parser
    characters: int
    documents: Callable[[], Iterable[Document]]
    serialise: Callable[[Iterator[Document]], Iterable[bytes]]
    media_type: str = "application/json"
    request: Request = field(default_factory=Request)
    wanted: bool = True  # once it is not, a waiting job is dropped and a running one stops

    def parse_alone(self) -> Iterator[Document]:
        yield from self.parser.pipe(self.documents(), **self.request._asdict())

    def answer(self, parsed: Iterator[Document]) -> Answer:
        """The whole answer is written before any is sent, since an error may come late."""
        pieces = takewhile(lambda _: self.wanted, self.serialise(parsed))
        held, size = [], 0
        for piece in pieces:
            held.append(piece)
            if (size := size + len(piece)) > SPOOL_BYTES:
                with ExitStack() as stack:
                    file = stack.enter_context(TemporaryFile())
                    file.writelines(chain(held, pieces))
                    file.flush()
                    stack.pop_all()
                return file
        return b"".join(held)


class Worker:
    """A thread that parses the waiting jobs together, and never waits for a batch to fill.

    It belongs to the running event loop, which it wakes once for each batch.
    """

    def __init__(self, name: str) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiting: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._results: dict[Job, asyncio.Future[Answer]] = {}  # only the event loop touches these
        threading.Thread(target=self._work, name=f"arcspan-{name}", daemon=True).start()

    async def run(self, job: Job) -> Answer:
        """Cancelling this drops the job, or stops it after its current part."""
        result = self._results[job] = self._loop.create_future()
        self._waiting.put(job)
        try:
            return await result
        finally:
            job.wanted = False
            del self._results[job]

    def close(self) -> None:
        self._waiting.put(None)

    def _work(self) -> None:
        while self._run_waiting():
            pass

    def _run_waiting(self) -> bool:
        """Run the next jobs, batched by parser and options. False once the worker is closed."""
        batches: dict[Hashable, list[Job]] = {}
        size = 0
        while job := self._waiting.get():
            if job.wanted:
                alone = job.characters >= POOL_CHARACTERS
                batches.setdefault(job if alone else (job.parser, job.request), []).append(job)
                size += job.characters
            if size >= POOL_CHARACTERS or self._waiting.empty():
                break
        for jobs in batches.values():
            outcomes = list(_outcomes(jobs))
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._deliver, jobs, outcomes)
        return job is not None

    def _deliver(self, jobs: list[Job], outcomes: list[Answer | Exception]) -> None:
        for job, outcome in zip(jobs, outcomes, strict=True):
            if (result := self._results.get(job)) and not result.done():
                if isinstance(outcome, Exception):
                    result.set_exception(outcome)
                else:
                    result.set_result(outcome)
            elif not isinstance(outcome, bytes | Exception):
                outcome.close()


def _outcomes(jobs: list[Job]) -> Iterator[Answer | Exception]:
    together = _parse_together(jobs) if len(jobs) > 1 else None
    for index, job in enumerate(jobs):
        try:
            yield job.answer(iter(together[index]) if together else job.parse_alone())
        except Exception as error:
            yield error


def _parse_together(jobs: list[Job]) -> list[list[Document]] | None:
    """Each job's parses, or None after any error: run alone, only the job at fault then fails."""
    try:
        given = [list(job.documents()) for job in jobs]
        parsed = jobs[0].parser.pipe(chain.from_iterable(given), **jobs[0].request._asdict())
        return [list(islice(parsed, len(documents))) for documents in given]
    except Exception:
        return None
