"""Building an output file from chunks.

Workers encode the chunks independently of each other. A file can be truncated between any two
chunks, which is how a stopped run resumes and how a bad source is taken out again.
"""

from __future__ import annotations

import io
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from arcspan.document import Document
from arcspan.formats.options import WriteOptions
from arcspan.formats.writing import encoded, header
from arcspan.system.files import beside, create, packing, publish, sync

_RECEIPT = "user.arcspan.run"  # the name of an extended attribute


class ChunkEncoder(NamedTuple):
    """Encodes documents as chunks of an output format.

    The chunks of a text format are concatenated, and each is compressed on its own. Those of
    Parquet are gathered in a spool file, from which `assemble` makes the output.
    """

    format: str
    options: WriteOptions
    compression: str | None = None

    @property
    def spooled(self) -> bool:
        """Whether the chunks go to a spool file and not straight into the output."""
        return self.format == "parquet"

    def _compressed(self, data: bytes) -> bytes:
        file = io.BytesIO()
        with packing(file, self.compression) as packed:
            packed.write(data)
        return file.getvalue()

    def chunk(self, documents: Sequence[Document]) -> bytes:
        if self.spooled:
            from arcspan.formats.parquet import chunk_of

            return chunk_of(documents) if documents else b""
        data = b"".join(encoded(documents, self.format, self.options))
        return data and self._compressed(data)

    def header(self) -> bytes:
        data = header(self.format)
        return data and self._compressed(data)

    def separator(self) -> bytes:
        """The bytes between two chunks."""
        return self._compressed(b"\n\n") if self.format == "pretty" else b""

    def empty(self) -> bytes:
        """The bytes of an output that has no chunks."""
        return b"" if self.spooled else self._compressed(header(self.format))

    def assemble(self, spool: IO[bytes], file: IO[bytes]) -> None:
        from arcspan.formats.parquet import assemble

        with packing(file, self.compression) as packed:
            assemble(spool, packed)

    def whole_file(self, documents: Sequence[Document]) -> bytes:
        data = self.header() + self.chunk(documents) or self.empty()
        if not self.spooled:
            return data
        file = io.BytesIO()
        self.assemble(io.BytesIO(data), file)
        return file.getvalue()


def size_of(path: Path) -> int | None:
    return path.stat().st_size if path.is_file() else None


def checksum_of(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


class Draft:
    """An unfinished output file, under a hidden name at which a resumed run finds it.

    The order of the steps makes a kill at any moment safe: `write` the chunks, `stage` the complete
    file, record that in the journal, and only then `publish` the file under its name.
    """

    def __init__(self, path: Path, encoder: ChunkEncoder) -> None:
        self.path = Path(os.path.realpath(path))  # a symbolic link keeps pointing at the new file
        self.encoder = encoder
        self._staged = beside(self.path, "new")
        self._chunks = beside(self.path, "rows") if encoder.spooled else self._staged
        self._file: IO[bytes] | None = None

    def holds(self, size: int) -> bool:
        """Whether an earlier run left at least `size` bytes of chunks."""
        return (size_of(self._chunks) or 0) >= size

    def write(self, offset: int, data: bytes) -> IO[bytes]:
        """This does not truncate, because the journal's last line may refer to later bytes."""
        if self._file is None:
            self._file = create(self._chunks, self.path, "r+b" if offset else "w+b")
        self._file.seek(offset)
        self._file.write(data)
        return self._file

    def sync(self) -> None:
        if self._file:
            sync(self._file)

    def stage(self, size: int) -> int:
        """Make the file from the first `size` bytes of chunks, and return its size."""
        chunks = self.write(size, b"" if size else self.encoder.empty())
        chunks.truncate()
        if self.encoder.spooled:
            with create(self._staged, self.path) as file:
                self.encoder.assemble(chunks, file)
                sync(file)
        self.sync()
        self.close()
        return self._staged.stat().st_size

    def stage_whole(self, data: bytes) -> int:
        """Stage a small file without a slow `fsync`. A resumed run checks the file's size."""
        with create(self._staged, self.path) as file:
            return file.write(data)

    def checksum(self) -> int:
        return checksum_of(self._staged)

    def publish(self, receipt: bytes | None = None) -> None:
        """Rename the staged file, and store `receipt` in an extended attribute where that works.

        A single output file keeps no journal, so only its receipt tells `--resume` that it is done.
        """
        if receipt and hasattr(os, "setxattr"):
            with suppress(OSError):
                os.setxattr(self._staged, _RECEIPT, _size_and_time(self._staged) + receipt)
        publish(self._staged, self.path)
        self.discard()

    def receipt(self) -> bytes:
        """The receipt that `publish` stored; empty if there is none or the file has changed."""
        if hasattr(os, "getxattr"):
            with suppress(OSError):
                found, stamp = os.getxattr(self.path, _RECEIPT), _size_and_time(self.path)
                return found[len(stamp) :] if found.startswith(stamp) else b""
        return b""

    def recover(self, size: int) -> bool:
        """Publish a staged file that a kill left. Return whether an output of `size` is there."""
        if size_of(self._staged) == size:
            self.publish()
        if size_of(self.path) != size:
            return False
        self.discard()
        return True

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # a full disk has been reported already
                self._file.close()
        self._file = None

    def discard(self) -> None:
        self.close()
        for path in {self._chunks, self._staged}:
            path.unlink(missing_ok=True)


def _size_and_time(path: Path) -> bytes:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}\n".encode()
