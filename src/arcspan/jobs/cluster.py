"""A run on Ray Data. Tasks read files into units; actors parse each unit into a Parquet file.

A file is named after its unit, and renamed into place. So a unit that Ray runs again after losing a
worker cannot appear twice, and a resumed run sees which units are done.
"""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from arcspan.document import ArcspanError, DataError, Document, UsageError
from arcspan.formats.arrow import Types, common_types, field_types, table_of
from arcspan.formats.encoding import Meter
from arcspan.formats.parquet import write_tables
from arcspan.jobs.journal import FOLDER_JOURNAL, Journal, RunSettings
from arcspan.jobs.parsing import Numbering, UnitParser, documents_of, keep_only_counts, skip_failing
from arcspan.jobs.report import Progress, Summary, report_faults, terminal_bar
from arcspan.jobs.sources import Reader, Source, joint_digest
from arcspan.jobs.units import Portion, Unit, cut_units
from arcspan.system.files import atomic_output

UNIT_CHARACTERS = (100_000, 2_000_000)  # a larger corpus gets larger files
_UNITS_WANTED = 2000
_SAMPLED_FILES, _SAMPLED_RECORDS = 50, 1000  # read to choose the columns for the fields


def check_empty(folder: str, resume: bool) -> None:
    path = Path(folder)
    if path.exists() and not path.is_dir():
        raise UsageError(f"with --ray the output is a folder, and {folder} is a file")
    if path.is_dir() and any(path.iterdir()) and not (resume and (path / FOLDER_JOURNAL).exists()):
        raise UsageError(
            f"the output folder {folder} is not empty, and Ray would add to what is there; "
            "name a new folder, or use --resume to finish a stopped run"
        )


def _sampled_types(sources: Sequence[Source], reader: Reader) -> Iterator[Types]:
    for source in sources[:: -(-len(sources) // _SAMPLED_FILES)]:
        with suppress(DataError):
            items = islice(reader.scan(source, Meter()), _SAMPLED_RECORDS)
            yield field_types([item.record for item in items if isinstance(item, Document)])


def _part_path(folder: Path, index: int, number: int) -> Path:
    return folder / f"part-{index:05}-{number:05}.parquet"


def _not_shared(folder: Path) -> ArcspanError:
    return ArcspanError(
        f"the output folder {folder} is not shared with Ray's workers; "
        "name a folder that every node sees at the same path"
    )


def _check_arrived(path: Path) -> None:
    """A network file system may show another node's new file only once its folder is listed."""
    if not path.exists() and path not in path.parent.iterdir():
        raise _not_shared(path.parent)


def _read(batch: dict[str, Any], reader: Reader, size: int) -> Iterator[dict[str, list[bytes]]]:
    """Yield a row for each unit: its number in its source, its size in bytes, and its content."""
    for index, source in map(pickle.loads, batch["source"]):
        before = 0
        for number, (portion,) in enumerate(cut_units([source], [0], reader, size=size)):
            portion.index, read = index, max(portion.end.bytes - before, 0)
            before += read
            yield {"unit": [pickle.dumps((number, read, portion))]}


class _Worker:
    """The Ray actor. It writes each unit's file itself, and returns only the counts."""

    def __init__(self, unit_parser: UnitParser, types: Types, folder: Path) -> None:
        self._unit_parser, self._types, self._folder = unit_parser, types, folder

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[bytes]]:
        return {"result": [pickle.dumps(self._attempt(row)) for row in batch["unit"]]}

    def _attempt(self, row: bytes) -> tuple[int, int, Portion] | ArcspanError:
        """Errors are returned and not raised, because Ray would wrap them in a traceback."""
        number, read, portion = pickle.loads(row)
        path = _part_path(self._folder, portion.index, number)
        try:
            if not (self._folder / FOLDER_JOURNAL).exists():
                return _not_shared(self._folder)
            if not (path.exists() and self._recount(portion, path)):
                self._write(self._unit_parser.parse([portion]).numbered(Numbering()), path)
            return number, read, portion
        except ArcspanError as error:
            return error
        except OSError as error:
            return DataError(f"cannot be written: {error.strerror or error}", str(path))

    def _recount(self, portion: Portion, path: Path) -> bool:
        """Take the counts from an earlier run's file.

        Return False if that run skipped records: the unit is then parsed again to report them.
        """
        sentences = pq.ParquetFile(path).read(["sentences.list.element.words.list.element.id"])
        if len(sentences) != len(portion.documents):
            return False
        words = pc.list_flatten(pc.struct_field(pc.list_flatten(sentences.column(0)), "words"))
        portion.count, portion.words, portion.documents = len(sentences), len(words), []
        return True

    def _write(self, unit: Unit, path: Path) -> None:
        try:
            table = table_of(documents_of(unit), self._types)
        except DataError:
            skip_failing(unit, table_of)
            table = table_of(documents_of(unit), self._types)
        if len(table):
            with atomic_output(path) as file:
                write_tables([table], table.schema, file)
        keep_only_counts(unit)


def _results(
    sources: Sequence[Source],
    reader: Reader,
    unit_parser: UnitParser,
    folder: Path,
    actors: int,
    size: int,
) -> Iterator[tuple[int, Portion]]:
    import ray

    types = common_types(_sampled_types(sources, reader))
    rows = pa.table({"source": list(map(pickle.dumps, enumerate(sources)))})
    step = -(-len(rows) // (_UNITS_WANTED // 10))
    dataset = ray.data.from_arrow([rows.slice(start, step) for start in range(0, len(rows), step)])
    context = dataset.context
    context.enable_progress_bars = context.print_on_execution_start = False
    context.target_min_block_size = context.target_max_block_size = 1  # a unit is a block
    # Asking for other resources than the actors keeps Ray from fusing the reading into them,
    # which would give each file to a single actor.
    units = dataset.map_batches(_read, batch_size=None, fn_args=(reader, size), num_cpus=0.5)
    results = units.map_batches(
        _Worker,
        batch_size=None,
        fn_constructor_args=(unit_parser, types, folder),
        compute=ray.data.ActorPoolStrategy(size=actors),
        num_cpus=1,
    )
    try:
        for batch in results.iter_batches(batch_size=None, prefetch_batches=0):
            for result in map(pickle.loads, batch["result"]):
                if isinstance(result, ArcspanError):
                    raise result
                number, read, portion = result
                if portion.count:
                    _check_arrived(_part_path(folder, portion.index, number))
                yield read, portion
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise ArcspanError(f"the Ray job failed: {cause}; --resume goes on from here") from error


def run_on_ray(
    output: str,
    sources: Sequence[Source],
    reader: Reader,
    unit_parser: UnitParser,
    settings: RunSettings,
    actors: int,
) -> Summary:
    """Ray must be connected, and every node must see the sources and the folder."""
    folder = Path(output).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    sources = [source._replace(name=str(Path(source.name).absolute())) for source in sources]
    total = sum(source.size() for source in sources)
    size = min(max(total // _UNITS_WANTED, UNIT_CHARACTERS[0]), UNIT_CHARACTERS[1])
    settings = settings | {"--ray": True, "the input's checksum": joint_digest(sources)}
    journal = Journal(folder / FOLDER_JOURNAL, output)
    summaries: dict[int, Summary] = {}
    try:
        list(journal.replay(settings))  # checks the settings, which are all that it holds
        with terminal_bar(True) as bar:
            progress, done = Progress(total, 0, bar), 0
            for read, portion in _results(sources, reader, unit_parser, folder, actors, size):
                earlier = summaries.get(portion.index, Summary())
                report_faults(portion, earlier.bad_records)
                summaries[portion.index] = earlier + Summary.of(portion)
                done += read
                progress.update(done, portion.words)
        for index in [index for index, summary in summaries.items() if summary.bad_files]:
            summaries[index] = Summary(bad_files=1)
            for path in folder.glob(f"part-{index:05}-*.parquet"):
                path.unlink()
        for path in folder.glob(".part-*~"):  # of workers that died as they wrote
            path.unlink(missing_ok=True)
    finally:
        journal.close(remove=not journal.steps and not any(folder.glob("part-*")))
    return sum(summaries.values(), Summary())
