"""Progress: a bar on a terminal, and lines at a steady interval in a log."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

LINE_SECONDS = 30.0

logger = logging.getLogger("arcspan")
_activities: ContextVar[list[str]] = ContextVar("activities")  # nested; the last is the innermost


@contextmanager
def progress_lines(name: str) -> Iterator[None]:
    """Without a terminal, log the innermost `activity` or bar, or `name`, every `LINE_SECONDS`.

    A thread writes the lines, so that one long step cannot hold them up.
    """
    activities, began, ended = [name], time.monotonic(), threading.Event()

    def report() -> None:
        while not ended.wait(LINE_SECONDS):
            logger.info(f"[{timedelta(seconds=round(time.monotonic() - began))}] {activities[-1]}")

    reporter = threading.Thread(target=report, daemon=True)
    if not Console(stderr=True).is_terminal:
        reporter.start()
    token = _activities.set(activities)
    try:
        yield
    finally:
        _activities.reset(token)
        ended.set()
        if reporter.is_alive():
            reporter.join()


@contextmanager
def activity(name: str) -> Iterator[Callable[[str], None]]:
    """Name the work of a block for `progress_lines`. Yields a function that renames it."""
    activities = _activities.get([])
    level = len(activities)
    activities.append(name)
    try:
        yield lambda text: activities.__setitem__(level, text)
    finally:
        activities.pop()


@contextmanager
def progress_bar(name: str) -> Iterator[Callable[[float, str], None]]:
    """Yield a function that takes the fraction done and a remark. Only a terminal shows the bar."""
    console = Console(stderr=True)
    quiet = not console.is_terminal or not logger.isEnabledFor(logging.INFO)
    columns = BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    remarks = TextColumn("{task.description}", markup=False)
    bar = Progress(name, *columns, remarks, console=console, transient=True, disable=quiet)
    with bar, activity(name) as rename:
        task = bar.add_task("", total=1.0)

        def advance(done: float, remark: str) -> None:
            bar.update(task, completed=done, description=remark)
            rename(f"{name} {min(done, 1):.0%}  {remark}".rstrip())

        yield advance
