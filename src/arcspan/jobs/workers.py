"""Whether units are parsed in this process or by workers, and by how many.

Threads start at once and share a model, but the GIL limits them. Workers use their cores fully, but
each takes a second to start and has a model of its own. So by default only a large input gets them.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from arcspan.formats.names import detect_format
from arcspan.jobs.parsing import Numbering, UnitParser, documents_of
from arcspan.jobs.sources import Reader, Source
from arcspan.jobs.units import Unit
from arcspan.system.paths import compression, is_standard
from arcspan.system.quotas import memory_quota
from arcspan.system.threads import default_threads

if TYPE_CHECKING:
    from arcspan.parsing.parser import Parser

LARGE_CHARACTERS = 2_000_000
# 1 for other formats.
_CHARACTERS_PER_BYTE = {"conllu": 0.1, "iob2": 0.3, "trees": 0.3, "parquet": 2.0}
_COMPRESSION_RATIO = 3
# A generous guess at a worker's memory: so much, and a multiple of the model's files.
_WORKER_BYTES, _MODEL_COPIES = 400_000_000, 4


class Workers(NamedTuple):
    """Processes that each call `load`. If `optional`, only a large input is worth starting them."""

    processes: int
    load: Callable[[], Parser]
    optional: bool = False


def default_count(model_bytes: int) -> int:
    """A worker for each core, up to four, as far as the memory holds them beside their parent."""
    fitting = memory_quota() / (_WORKER_BYTES + _MODEL_COPIES * model_bytes) - 1
    return max(int(min(default_threads(), fitting)), 1)


def _characters(source: Source, reader: Reader) -> float:
    """About how much text a source holds; 0 for a pipe."""
    size = source.size() if source.text is None else len(source.text)
    if source.text is None and is_standard(source.name):
        with suppress(OSError):  # the shell may have opened a file
            size = os.fstat(sys.stdin.fileno()).st_size
    packing = _COMPRESSION_RATIO if compression(source.name) else 1
    format = reader.format or detect_format(source.name) or "text"
    return size * packing * _CHARACTERS_PER_BYTE.get(format, 1)


def is_large(sources: Iterable[Source], reader: Reader) -> bool:
    return sum(_characters(source, reader) for source in sources) >= LARGE_CHARACTERS


def _until_large(units: Iterator[Unit]) -> Iterator[Unit]:
    """The first units of a pipe: until much has come, and faster than it is parsed."""
    characters, waiting = 0, 0.0
    started = asked = time.monotonic()
    for unit in units:
        waiting += time.monotonic() - asked
        characters += sum(len(document.text) for document in documents_of(unit))
        yield unit
        asked = time.monotonic()
        if characters >= LARGE_CHARACTERS and waiting <= (asked - started) / 2:
            return


def encoded_units(
    unit_parser: UnitParser, units: Iterator[Unit], numbering: Numbering, workers: Workers
) -> Generator[tuple[Unit, Numbering]]:
    """`UnitParser.run`, here or in workers. Optional ones take over if the input proves large."""
    if workers.processes == 1 or workers.optional:
        here = units if workers.processes == 1 else _until_large(units)
        for result in unit_parser.run(here, numbering):
            _, numbering = result
            yield result
    first = list(islice(units, workers.processes))
    count, units = len(first), chain(iter(first), units)
    del first
    if count < 2:  # at most one worker starts for each unit, and none for just one
        yield from unit_parser.run(units, numbering)
    else:
        from arcspan.jobs.pool import in_workers

        yield from in_workers(replace(unit_parser, load=workers.load), units, numbering, count)
