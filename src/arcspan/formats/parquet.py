"""Parquet: each row is a saved document, or a user's record with a text to parse.

A file's schema must be known before its first row is written, but it depends on all the records.
So documents first go to a spool file in chunks, each with its own schema. A stopped run can also
resume from its spool.
"""

from __future__ import annotations

import io
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from arcspan.document import DataError, Document
from arcspan.formats import limits
from arcspan.formats.arrow import (
    common_types,
    plain_type,
    retyped,
    row_document,
    table_of,
    types_in,
)
from arcspan.formats.encoding import Meter, read_blocks
from arcspan.formats.options import ReadOptions
from arcspan.formats.records import Row, cost, find_text_field, record_documents
from arcspan.system.files import is_stream
from arcspan.system.paths import FilePath, source_name

_MAGIC = b"PAR1"
_BATCH_ROWS = 16  # few, because a row may be a book
_GROUP_BYTES = 16 << 20  # the size of a row group in memory
_LENGTH_BYTES = 8


@contextmanager
def _seekable(path: FilePath, meter: Meter) -> Iterator[IO[bytes]]:
    """The file itself, or a copy of what a pipe or a compressed file gives."""
    if not is_stream(path) and Path(path).is_file():
        with Path(path).open("rb") as file:
            if file.read(len(_MAGIC)) == _MAGIC:
                yield file
                return
    with tempfile.TemporaryFile() as copy:
        for block in read_blocks(path, meter):
            if not copy.tell() and not block.startswith(_MAGIC):
                raise DataError("is not a Parquet file; name its format with --from")
            copy.write(block)
        yield copy


def _plain(batch: Any) -> Any:
    """The batch, with each column cast to a type whose values are plain Python data."""
    for index, field in enumerate(batch.schema):
        column = batch.column(index)
        if isinstance(field.type, pa.FixedShapeTensorType):
            tensors = [each.to_numpy().tolist() if each.is_valid else None for each in column]
            column = pa.array(tensors, plain_type(field.type))
        elif isinstance(field.type, pa.ExtensionType):
            column = column.storage
        elif "[ns" in str(field.type):
            column = column.cast(plain_type(field.type), safe=False)
        else:
            continue
        batch = batch.set_column(index, field.name, column)
    return batch


def _values(batch: Any, step: int) -> Iterator[dict[str, Any] | DataError]:
    """The rows, converted `step` at a time. A row that Python cannot hold gives a fault."""
    for start in range(0, len(batch), step):
        rows = batch.slice(start, step)
        try:
            yield from rows.to_pylist()
        except (ValueError, OverflowError) as error:
            if len(rows) > 1:
                yield from _values(rows, 1)
            elif isinstance(error, UnicodeError):
                yield DataError("a string is not valid UTF-8")
            else:
                yield DataError(f"a value cannot be read: {error}")


def _rows(path: FilePath, options: ReadOptions, meter: Meter) -> Iterator[Row | DataError]:
    try:
        with _seekable(path, meter) as file:
            size = meter.bytes or os.fstat(file.fileno()).st_size
            reader = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            names = reader.schema_arrow.names
            saved = "arcspan" in names
            field = None if saved else find_text_field(names, options.text_field, "table")
            types = {
                name: plain_type(kind)
                for name, kind in types_in(reader.schema_arrow).items()
                if name != field
            }
            count, step = 0, 1 if saved else _BATCH_ROWS  # a parse is far larger in Python
            for batch in map(_plain, reader.iter_batches(_BATCH_ROWS, use_threads=False)):
                for row in _values(batch, step):
                    count += 1
                    meter.bytes = size * count // reader.metadata.num_rows
                    yield row if isinstance(row, DataError) else Row.of(row, types)
    except DataError as error:
        raise error.at(source_name(path)) from None
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise DataError(f"cannot be read as Parquet: {reason}", source_name(path)) from None


def scan_parquet(
    path: FilePath, options: ReadOptions, meter: Meter
) -> Iterator[Document | DataError]:
    """Yield the documents of each row, or the fault found instead."""
    source = source_name(path)
    for number, row in enumerate(_rows(path, options, meter), 1):
        try:
            if isinstance(row, DataError):
                raise row
            if "arcspan" in row:
                yield row_document(row, source)
            else:
                yield from list(record_documents(row, number, source, options))
        except DataError as error:
            yield error.at(f"{source}, row {number}")


def holds_records(path: FilePath) -> bool:
    """Whether a file is a table of a user's records, and not of saved documents."""
    try:
        with _seekable(path, Meter()) as file:
            return "arcspan" not in pq.read_schema(file).names
    except (DataError, pa.ArrowException, OSError):
        return False


def chunk_of(documents: Sequence[Document]) -> bytes:
    """Documents as one chunk of a spool: a length, and then an Arrow stream."""
    table, sink = table_of(documents), io.BytesIO()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return sink.tell().to_bytes(_LENGTH_BYTES) + sink.getvalue()


def _chunks(spool: IO[bytes]) -> Iterator[Any]:
    spool.seek(0)
    options = pa.ipc.IpcReadOptions(use_threads=False)
    while length := spool.read(_LENGTH_BYTES):
        yield pa.ipc.open_stream(spool.read(int.from_bytes(length)), options=options)


def write_tables(tables: Iterable[Any], schema: Any, file: IO[bytes]) -> None:
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        held, size = [], 0
        for table in tables:
            held.append(table)
            size += table.nbytes
            if size >= _GROUP_BYTES:
                writer.write_table(pa.concat_tables(held))
                held, size = [], 0
        if held:
            writer.write_table(pa.concat_tables(held))


def assemble(spool: IO[bytes], file: IO[bytes]) -> None:
    """Write the chunks of a spool as one Parquet file."""
    types = common_types(types_in(chunk.schema) for chunk in _chunks(spool))
    tables = (retyped(chunk.read_all(), types) for chunk in _chunks(spool))
    write_tables(tables, table_of([], types).schema, file)


def write_parquet(documents: Iterable[Document], file: IO[bytes]) -> None:
    with tempfile.TemporaryFile() as spool:
        held, size = [], 0
        for document in documents:
            held.append(document)
            size += cost(document)
            if size >= limits.PART_CHARACTERS:
                spool.write(chunk_of(held))
                held, size = [], 0
        if held:
            spool.write(chunk_of(held))
        assemble(spool, file)
