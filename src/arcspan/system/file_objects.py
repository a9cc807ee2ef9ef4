"""A file that the caller has opened, which stands in for a path and is never closed."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any, cast

from arcspan.document import DataError, UsageError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

PathOrFile = str | os.PathLike[str] | IO[str] | IO[bytes] | io.IOBase


class FileObject:
    """As a path it is the file's name, or a made-up one such as `<StringIO>`."""

    def __init__(self, file: Any, writing: bool) -> None:
        name = getattr(file, "name", None)
        name = os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else ""
        self._name = name if name not in ("", "-") else f"<{type(file).__name__}>"
        self._file = file
        self.named = not self._name.startswith("<")
        try:
            self.takes_text = _writes_text(file) if writing else isinstance(file.read(0), str)
        except (OSError, ValueError) as error:
            use = "writing" if writing else "reading"
            cause = "closed" if getattr(file, "closed", False) else f"not open for {use}"
            raise UsageError(f"{self._name} is {cause}") from error

    def __fspath__(self) -> str:
        return self._name

    @property
    def is_terminal(self) -> bool:
        return hasattr(self._file, "isatty") and bool(self._file.isatty())

    @property
    def is_plain(self) -> bool:
        """Whether `open` made it, so that bytes reach the file as they are."""
        binary = getattr(self._file, "buffer", self._file)
        return isinstance(getattr(binary, "raw", binary), io.FileIO)

    @contextmanager
    def _errors(self, done: str) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            remedy = 'open it with the right encoding, such as encoding="utf-8"'
            raise DataError(f"cannot be {done}: {error}; {remedy}", self._name) from None
        except (BrokenPipeError, MemoryError):
            raise
        except Exception as error:  # each kind of file has classes of its own
            cause = "it is closed" if getattr(self._file, "closed", False) else error
            raise DataError(f"cannot be {done}: {cause}", self._name) from error

    def read(self, size: int) -> bytes:
        """Up to `size` bytes, or that many characters in UTF-8."""
        with self._errors("read"):
            data = self._file.read(size)
            return bytes(data.encode("utf-8", "surrogateescape") if self.takes_text else data)

    def reader(self) -> IO[bytes]:
        """The bytes of a binary file, with a way to look ahead."""
        return io.BufferedReader(_Borrowed(self))

    def writer(self) -> IO[bytes]:
        return cast("IO[bytes]", _Borrowed(self))

    def write(self, data: bytes) -> int:
        with self._errors("written"):
            self._file.write(data.decode() if self.takes_text else data)
        return len(data)

    def flush(self) -> None:
        with self._errors("written"):
            if hasattr(self._file, "flush"):
                self._file.flush()


class _Borrowed(io.RawIOBase):
    """A view that a library cannot take for a path, and whose closing leaves the file open."""

    def __init__(self, file: FileObject) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def write(self, buffer: ReadableBuffer) -> int:
        return self._file.write(bytes(buffer))

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        data = self._file.read(len(view))
        view[: len(data)] = data
        return len(data)


def _writes_text(file: Any) -> bool:
    try:
        file.write(b"")
    except TypeError:
        file.write("")
        return True
    return False


def as_path(given: PathOrFile, *, writing: bool) -> str | os.PathLike[str]:
    """A path itself, or a `FileObject` for a file that is open for this use."""
    if isinstance(given, str | os.PathLike):
        return given
    if not hasattr(given, "write" if writing else "read"):
        raise UsageError(f"a path or an open file is needed, not {type(given).__name__}")
    return FileObject(given, writing)
