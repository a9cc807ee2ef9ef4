"""Worker threads that parse off the event loop, and batch the requests that wait for them."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain, islice
from tempfile import SpooledTemporaryFile
from typing import IO

from arcspan.document import Document
from arcspan.parsing.parser import POOL_CHARACTERS, Parser
from arcspan.parsing.request import Request

SPOOL_BYTES = 1 << 20  # a longer answer waits in a temporary file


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
    result: Future[IO[bytes]] = field(default_factory=Future)
    wanted: bool = True

    def abandon(self) -> None:
        """Cancel a waiting job, or stop a running one after its current part."""
        self.wanted = False
        self.result.cancel()

    def parse_alone(self) -> Iterator[Document]:
        yield from self.parser.pipe(self.documents(), **self.request._asdict())

    def write_answer(self, parsed: Iterator[Document]) -> None:
        """Write the whole answer before any is sent, since an error may come late in the input."""
        try:
            with ExitStack() as stack:
                answer = stack.enter_context(SpooledTemporaryFile(SPOOL_BYTES))
                for piece in self.serialise(parsed):
                    if not self.wanted:
                        raise CancelledError
                    answer.write(piece)
                stack.pop_all()
        except Exception as error:
            self.result.set_exception(error)
        else:
            self.result.set_result(answer)


class Worker:
    """A thread that parses the waiting jobs together, and never waits for a batch to fill."""

    def __init__(self, name: str) -> None:
        self._waiting: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        threading.Thread(target=self._work, name=f"arcspan-{name}", daemon=True).start()

    def submit(self, job: Job) -> None:
        self._waiting.put(job)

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
            if job.result.set_running_or_notify_cancel():
                alone = job.characters >= POOL_CHARACTERS
                batches.setdefault(job if alone else (job.parser, job.request), []).append(job)
                size += job.characters
            if size >= POOL_CHARACTERS or self._waiting.empty():
                break
        for jobs in batches.values():
            together = _parse_together(jobs) if len(jobs) > 1 else None
            for index, each in enumerate(jobs):
                each.write_answer(iter(together[index]) if together else each.parse_alone())
        return job is not None


def _parse_together(jobs: list[Job]) -> list[list[Document]] | None:
    """Each job's parses, or None after any error: run alone, only the job at fault then fails."""
    try:
        given = [list(job.documents()) for job in jobs]
        parsed = jobs[0].parser.pipe(chain.from_iterable(given), **jobs[0].request._asdict())
        return [list(islice(parsed, len(documents))) for documents in given]
    except Exception:
        return None
