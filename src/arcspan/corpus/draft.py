"""An output file while it is written: hidden beside its place, where the next run finds it."""

from __future__ import annotations

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO

from arcspan.corpus.codec import Codec
from arcspan.formats.files import beside, create, publish, sync

_RECEIPT = "user.arcspan.run"


def size_of(path: Path) -> int | None:
    return path.stat().st_size if path.is_file() else None


def checksum_of(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


class Draft:
    """Chunks are added, the file is staged, the journal notes that, and only then is it renamed."""

    def __init__(self, path: Path, codec: Codec) -> None:
        self.path = Path(os.path.realpath(path))  # a symbolic link keeps pointing at the new file
        self.codec = codec
        self._staged = beside(self.path, "new")
        self._chunks = beside(self.path, "rows") if codec.spooled else self._staged
        self._file: IO[bytes] | None = None

    def holds(self, size: int) -> bool:
        return (size_of(self._chunks) or 0) >= size

    def write(self, offset: int, data: bytes) -> IO[bytes]:
        """What lies beyond stays until `stage`, as the journal may still count on it."""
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
        chunks = self.write(size, b"" if size else self.codec.empty())
        chunks.truncate()
        if self.codec.spooled:
            with create(self._staged, self.path) as file:
                self.codec.assemble(chunks, file)
                sync(file)
        self.sync()
        self.close()
        return self._staged.stat().st_size

    def stage_whole(self, data: bytes) -> int:
        """A small file is not worth waiting for the disk: a resumed run checks its size."""
        with create(self._staged, self.path) as file:
            return file.write(data)

    def checksum(self) -> int:
        return checksum_of(self._staged)

    def publish(self, receipt: bytes | None = None) -> None:
        """The file carries its `receipt` as an extended attribute, where the system has those."""
        if receipt and hasattr(os, "setxattr"):
            with suppress(OSError):
                os.setxattr(self._staged, _RECEIPT, _stamp(self._staged) + receipt)
        publish(self._staged, self.path)
        self.discard()

    def receipt(self) -> bytes:
        """What `publish` was given, unless the file has been changed since."""
        if hasattr(os, "getxattr"):
            with suppress(OSError):
                found, stamp = os.getxattr(self.path, _RECEIPT), _stamp(self.path)
                return found[len(stamp) :] if found.startswith(stamp) else b""
        return b""

    def recover(self, size: int) -> bool:
        """Whether the file that the journal calls finished is in place, after any rename due."""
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


def _stamp(path: Path) -> bytes:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}\n".encode()
