"""The processor time and the memory that a container or a batch job is allowed, on Linux."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

MEMBERSHIPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")


def _folders(controller: str) -> Iterator[Path]:
    """This process's control groups and those above them, in versions 1 and 2."""
    with suppress(OSError, ValueError):
        for line in MEMBERSHIPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = PurePosixPath(name.lstrip("/"))
                yield from (GROUPS / controllers / each for each in (group, *group.parents))


def _settings(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for each group that sets a limit in them."""
    for folder in _folders(controller):
        with suppress(OSError, ValueError):  # no limit is written as "max", or as -1
            numbers = [int(x) for name in names for x in (folder / name).read_text().split()]
            if min(numbers) > 0:
                yield numbers


def core_quota() -> float:
    """How many cores' time the process may use; infinite if there is no quota."""
    found = *_settings("cpu", "cpu.max"), *_settings("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min((quota / period for quota, period in found), default=math.inf)


def memory_quota() -> float:
    """The bytes of memory that the process and its children may use; infinite if unknown."""
    found = [*_settings("memory", "memory.max"), *_settings("memory", "memory.limit_in_bytes")]
    if hasattr(os, "sysconf"):
        found.append([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")])
    return min((limit for (limit,) in found), default=math.inf)
