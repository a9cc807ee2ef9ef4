"""A parallel `map` over processes. They are spawned, as a fork of ONNX Runtime or CUDA can hang."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from arcspan.document import ArcspanError

T = TypeVar("T")
R = TypeVar("R")

WORKER_DIED = "a worker process died; it may have run out of memory"


def _end_with_parent() -> None:
    """Make this worker exit when its parent does, even if the parent is killed."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # on Ctrl-C, end without a traceback
    threading.Thread(target=watch, daemon=True).start()


def spread(work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """Like `map`, with a few items pending for each worker. One worker means no new process."""
    if workers == 1:
        yield from map(work, items)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _end_with_parent)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool:
        raise ArcspanError(WORKER_DIED) from None
    finally:
        pool.shutdown(cancel_futures=True)
