"""A run on one machine, from its sources to its summary."""

from __future__ import annotations

import hashlib
import logging
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain

import msgspec

from arcspan.corpus.journal import Settings
from arcspan.corpus.numbering import Carry
from arcspan.corpus.outputs import Output
from arcspan.corpus.report import Progress, Tally, report_faults
from arcspan.corpus.sources import Reader
from arcspan.corpus.task import Task
from arcspan.corpus.units import Unit, cut_units
from arcspan.document import ArcspanError, DataError, UsageError
from arcspan.runtime.folder import ModelFolder

logger = logging.getLogger("arcspan")


def settings_of(model: str, beam: int | None, reader: Reader, task: Task, version: str) -> Settings:
    """A model is known by its content, wherever its folder is."""
    manifest = ModelFolder.open(model).manifest
    content = manifest.family, manifest.configuration, manifest.checksums, manifest.checksum
    return {
        "arcspan's version": version,
        "the model's checksum": hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:16],
        "--from": reader.format,
        "--to": task.codec.format,
        "--encoding": reader.encoding,
        "--text-field": reader.text_field,
        "--confidence": task.codec.options.confidence,
        "--offsets": task.codec.options.offsets,
        "--beam": beam,
        "--keep": ",".join(sorted(task.request.keep)),
        "--best": task.request.best,
        "--line-breaks": task.request.line_breaks,
    }


@contextmanager
def bar_if(wanted: bool) -> Iterator[Callable[[float, str], None] | None]:
    if wanted and sys.stderr.isatty():
        from arcspan.runtime.progress import progress_bar

        with progress_bar("Parsing") as bar:
            yield bar
    else:
        yield None


def _rendered(
    task: Task, units: Iterator[Unit], carry: Carry, jobs: int
) -> Generator[tuple[Unit, Carry]]:
    if jobs == 1:
        yield from task.run(units, carry)
    else:
        from arcspan.corpus.pool import in_workers

        yield from in_workers(task, units, carry, jobs)


def _work(
    output: Output, groups: list[Sequence[int]], reader: Reader, task: Task, jobs: int
) -> None:
    sources, mark = output.sources, output.mark
    total = sum(source.size() for source in sources)
    done = total - sum(sources[index].size() for index in chain(*groups))
    if not any(groups):
        logger.info("Nothing is left to parse.")
    elif done or mark.position.items:
        share = f" at {100 * min(done + mark.position.bytes, total) // total}%" if total else ""
        logger.info("Resuming%s.", share)
    dropped: set[int] = set()
    starts = chain([mark.position], [None] * len(groups))
    units = chain.from_iterable(
        cut_units(sources, group, reader, next(starts), dropped) for group in groups
    )
    typed = any(source.streamed for source in sources) and sys.stdin.isatty()
    quick = all(source.text is not None for source in sources)
    with (
        bar_if(not (task.codec.options.terminal or typed or quick)) as bar,
        closing(_rendered(task, units, mark.carry, jobs)) as results,
    ):
        progress = Progress(total, done + mark.position.bytes, bar)
        for unit, carry in results:
            if unit[0].index in dropped:
                continue
            for piece in unit:
                if piece.failure:
                    if len(sources) == 1 and not piece.target:
                        output.forget()
                        raise piece.failure
                    dropped.add(piece.index)
                report_faults(piece, output.mark.current.bad_records)
                output.add(piece)
                done += sources[piece.index].size() if piece.last else 0
            output.mark.carry = carry
            output.checkpoint()
            progress.update(done + output.mark.position.bytes, sum(piece.words for piece in unit))


def run(
    output: Output, reader: Reader, task: Task, settings: Settings, *, jobs: int, resume: bool
) -> Tally:
    """Parse the output's sources into it. A fault in a run's only file ends the run."""
    try:
        with ExitStack() as stack:
            groups = output.open(stack, settings, resume)
            if resume:
                (output.mark.before + output.mark.current).repeat_messages()
            _work(output, groups, reader, task, jobs)
            return output.finish()
    except BrokenPipeError:
        raise
    except (OSError, ArcspanError, MemoryError, KeyboardInterrupt) as error:
        if output.journal and output.journal.steps and not isinstance(error, UsageError):
            logger.warning("Stopped. The same command with --resume goes on from here.")
        if isinstance(error, OSError) and output.name != "-":
            raise DataError(f"cannot be written: {error.strerror or error}", output.name) from error
        raise
