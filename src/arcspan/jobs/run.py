"""A run on one machine, from its sources to its summary."""

from __future__ import annotations

import hashlib
import logging
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import chain

import msgspec

from arcspan.document import ArcspanError, DataError, UsageError
from arcspan.jobs.journal import RunSettings
from arcspan.jobs.outputs import Output
from arcspan.jobs.parsing import UnitParser
from arcspan.jobs.report import Progress, Summary, report_faults, terminal_bar
from arcspan.jobs.sources import Reader
from arcspan.jobs.units import cut_units
from arcspan.jobs.workers import Workers, encoded_units, is_large
from arcspan.store.folder import Manifest
from arcspan.store.model import CPU, LoadOptions
from arcspan.system.garbage import rare_collections

logger = logging.getLogger("arcspan")


class _WithoutRepeats(logging.Filter):
    """Drops a message that equals the last one, since a writer gives its warning for each unit."""

    last = ""

    def filter(self, record: logging.LogRecord) -> bool:
        previous, self.last = self.last, record.getMessage()
        return self.last != previous


def settings_of(
    manifest: Manifest, options: LoadOptions, reader: Reader, unit_parser: UnitParser, version: str
) -> RunSettings:
    """The settings that must be unchanged for `--resume`. A model is identified by its content."""
    content = manifest.family, manifest.configuration, manifest.checksums, manifest.checksum
    return {
        "arcspan's version": version,
        "the model's checksum": hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:16],
        "--from": reader.format,
        "--to": unit_parser.encoder.format,
        "--encoding": reader.encoding,
        "--text-field": reader.text_field,
        "--confidence": unit_parser.encoder.options.confidence,
        "--offsets": unit_parser.encoder.options.offsets,
        "--spaces": unit_parser.encoder.options.spaces or None,
        "--without": ",".join(sorted(unit_parser.encoder.options.without)) or None,
        "--beam": options.beam,
        "--device": None if options.device == CPU else options.device,
        "--keep": ",".join(sorted(unit_parser.request.keep)),
        "--best": unit_parser.request.best,
        "--line-breaks": unit_parser.request.line_breaks,
        "--enhanced": unit_parser.request.enhanced or None,
    }


def _parse_groups(
    output: Output,
    groups: list[Sequence[int]],
    reader: Reader,
    unit_parser: UnitParser,
    workers: Workers,
) -> None:
    """Parse the groups of sources that `output.open` returned, and write each unit."""
    sources, cursor = output.sources, output.cursor
    total = sum(source.size() for source in sources)
    done = total - sum(sources[index].size() for index in chain(*groups))
    if not any(groups):
        logger.info("Nothing is left to parse.")
    elif done or cursor.position.items:
        share = f" at {100 * min(done + cursor.position.bytes, total) // total}%" if total else ""
        logger.info("Resuming%s.", share)
    start = cursor.position  # in the first source of the first group
    dropped: set[int] = set()  # sources that failed, of which workers may still hold units
    units = chain.from_iterable(
        cut_units(sources, group, reader, None if number else start, dropped)
        for number, group in enumerate(groups)
    )
    if workers.optional and is_large((sources[index] for index in chain(*groups)), reader):
        workers = workers._replace(optional=False)
    typed = any(source.streamed for source in sources) and sys.stdin.isatty()
    quick = all(source.text is not None for source in sources)
    with (
        rare_collections() as collect_if_due,
        terminal_bar(not (unit_parser.encoder.options.terminal or typed or quick)) as bar,
        closing(encoded_units(unit_parser, units, cursor.numbering, workers)) as results,
    ):
        progress = Progress(total, done + cursor.position.bytes, bar)
        for unit, numbering in results:
            if unit[0].index in dropped:
                continue
            for portion in unit:
                if portion.failure:
                    if len(sources) == 1 and not portion.target:
                        output.forget()
                        raise portion.failure
                    dropped.add(portion.index)
                report_faults(portion, output.cursor.current.bad_records)
                output.add(portion)
                done += sources[portion.index].size() if portion.last else 0
            output.cursor.numbering = numbering
            output.checkpoint()
            words = sum(portion.words for portion in unit)
            progress.update(done + output.cursor.position.bytes, words)
            collect_if_due()


def run(
    output: Output,
    reader: Reader,
    unit_parser: UnitParser,
    settings: RunSettings,
    *,
    workers: Workers,
    resume: bool,
) -> Summary:
    """Parse the output's sources into it. A bad file is skipped, unless it is the only one."""
    try:
        with ExitStack() as stack:
            logger.addFilter(once := _WithoutRepeats())
            stack.callback(logger.removeFilter, once)
            groups = output.open(stack, settings, resume)
            if resume:
                (output.cursor.before + output.cursor.current).repeat_messages()
            _parse_groups(output, groups, reader, unit_parser, workers)
            return output.finish()
    except BrokenPipeError:
        raise
    except (OSError, ArcspanError, MemoryError, KeyboardInterrupt) as error:
        if output.journal and output.journal.steps and not isinstance(error, UsageError):
            logger.warning("Stopped. The same command with --resume goes on from here.")
        if isinstance(error, OSError) and output.name != "-":
            raise DataError(f"cannot be written: {error.strerror or error}", output.name) from error
        raise
