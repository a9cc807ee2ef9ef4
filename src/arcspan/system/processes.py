"""A parallel `map` over processes. They are spawned, as a fork of ONNX Runtime or CUDA can hang."""

from __future__ import annotations

import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, TypeVar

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


def _result_file(work: Callable[[T], Any], item: T, folder: str) -> Path:
    """Results go by file, as the pool waits for ever if a worker dies while sending a big one."""
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        pickle.dump(work(item), file, pickle.HIGHEST_PROTOCOL)
    return Path(file.name)


def _take(task: Future[Path]) -> Any:
    path = task.result()
    result = pickle.loads(path.read_bytes())
    path.unlink()
    return result


def spread(work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """Like `map`, with a few items pending for each worker. One worker means no new process."""
    if workers == 1:
        yield from map(work, items)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _end_with_parent)
    pending: deque[Future[Path]] = deque()
    with tempfile.TemporaryDirectory(prefix="arcspan-") as folder:
        try:
            for item in items:
                pending.append(pool.submit(_result_file, work, item, folder))
                if len(pending) > 3 * workers:
                    yield _take(pending.popleft())
            while pending:
                yield _take(pending.popleft())
        except BrokenProcessPool:
            raise ArcspanError(WORKER_DIED) from None
        finally:
            pool.shutdown(cancel_futures=True)
