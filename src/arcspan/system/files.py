"""Files and folders that appear whole or not at all, and locks on them."""

from __future__ import annotations

import errno
import os
import shutil
import stat
import sys
import zlib
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from arcspan.document import ArcspanError, UsageError
from arcspan.system.file_objects import FileObject
from arcspan.system.paths import FilePath, compression, is_standard, refuse_url

_LEVELS = {"gz": 6}  # gzip's default; xopen's is the fastest level, which compresses much worse
_READ: deque[tuple[int, int, int]] = deque(maxlen=10_000)  # the last files that were read


def cache_folder() -> Path:
    """The documented folder on every system. `platformdirs` has another on macOS and Windows."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "arcspan"


def _version(path: FilePath) -> tuple[int, int, int] | None:
    with suppress(OSError, ValueError):
        status = Path(path).stat()
        return status.st_dev, status.st_ino, status.st_mtime_ns
    return None


def note_reading(path: FilePath) -> None:
    if version := _version(path):
        _READ.append(version)


def was_read(path: FilePath) -> bool:
    """Whether this process has read documents from the file as it is now."""
    return _version(path) in _READ.copy()


def beside(path: Path, role: str) -> Path:
    """A hidden name next to `path`, the same each time, for a draft, a journal or a lock."""
    return path.with_name(f".{path.name[:40]}.{zlib.crc32(os.fsencode(path.name)):08x}.{role}~")


def _temporary(path: Path) -> Path:
    return path.with_name(f".{path.name[:40]}.{os.urandom(6).hex()}~")


@contextmanager
def locked(lock: Path, output: FilePath) -> Iterator[None]:
    """Hold the file `lock`, or refuse because another run is writing `output`.

    The system frees the lock however the process ends. Its folder must exist.
    """
    from filelock import FileLock, Timeout

    lock.parent.stat()  # filelock would create it
    held = FileLock(lock, blocking=False)
    try:
        held.acquire()
    except Timeout:
        raise ArcspanError(f"another run is writing {os.fspath(output)}") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses, and there filelock removes it
            lock.unlink()
        held.release()


@contextmanager
def atomic_output(path: FilePath) -> Iterator[IO[bytes]]:
    """Give a binary file that takes the name `path` only when the block ends without an error.

    "-" is standard output; it, devices, named pipes and file objects are written directly. A path
    that ends in `.gz`, `.bz2`, `.xz` or `.zst` is compressed.
    """
    if isinstance(path, FileObject):
        if compression(path) and path.is_plain:
            cause = "is named as compressed, but opened as a plain file; pass its path"
            raise UsageError(f"{os.fspath(path)} {cause}")
        yield path.writer()
        path.flush()
        return
    with open_output(path) as file, packing(file, compression(path)) as packed:
        yield packed


@contextmanager
def packing(file: IO[bytes], method: str | None) -> Iterator[IO[bytes]]:
    """Compress into `file`, reproducibly: on one thread, with no name or time in the header."""
    if method is None:
        yield file
        return
    from xopen import xopen

    with xopen(file, "wb", _LEVELS.get(method), threads=0, format=method) as packed:
        yield packed


@contextmanager
def atomic_folder(path: FilePath, replaces: Collection[str] | None = None) -> Iterator[Path]:
    """Give an empty folder that takes the name `path` when the block ends without an error.

    An existing folder at `path` is deleted. If `replaces` is given, only the files that it names
    are deleted; the others move into the new folder, unless that has a file of the same name.
    """
    refuse_url(path)
    target = Path(os.path.realpath(path))
    fresh, old = _temporary(target), _temporary(target)
    fresh.mkdir(parents=True)
    try:
        yield fresh
        for file in filter(Path.is_file, fresh.iterdir()):
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, fresh)
            target.rename(old)
        fresh.rename(target)
    except BaseException:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(fresh, ignore_errors=True)
        raise
    if replaces is not None and old.exists():
        for file in list(old.iterdir()):
            if file.name not in replaces and not os.path.lexists(target / file.name):
                file.rename(target / file.name)
    shutil.rmtree(old, ignore_errors=True)


def create(draft: Path, target: Path, mode: str = "wb") -> IO[bytes]:
    """Open a draft of `target`, readable by no more people than the file that it will replace."""
    file = draft.open(mode)
    with suppress(OSError):
        draft.chmod(stat.S_IMODE(target.stat().st_mode) | stat.S_IRUSR | stat.S_IWUSR)
    return file


def sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())


def publish(draft: Path, target: Path) -> None:
    """Rename a finished draft to `target` atomically, keeping the permissions of `target`."""
    with suppress(OSError):
        shutil.copymode(target, draft)
    draft.replace(target)


def is_stream(path: FilePath) -> bool:
    """Whether a path names what cannot be replaced or read twice, such as a pipe or a device."""
    if isinstance(path, FileObject):
        return True
    named = Path(path)
    # /dev/stdout may lead to a regular file that the shell opened: replacing it would lose data.
    if is_standard(path) or named.as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):
        return True
    try:
        return stat.S_IFMT(named.stat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
    except (OSError, ValueError):  # opening it will say what is wrong
        return False


class _TextOutput:
    """A binary view of a standard output that takes only text, as in a notebook."""

    def write(self, data: bytes) -> int:
        return sys.stdout.write(data.decode("utf-8"))

    def flush(self) -> None:
        sys.stdout.flush()


@contextmanager
def open_output(path: FilePath) -> Iterator[IO[bytes]]:
    """`atomic_output`, but never compressed."""
    if is_standard(path):
        sys.stdout.flush()
        stream = cast("IO[bytes]", getattr(sys.stdout, "buffer", None) or _TextOutput())
        yield stream
        stream.flush()
        return
    refuse_url(path)
    named = Path(path)
    if os.fspath(path).endswith(("/", os.sep)) or named.is_dir():
        raise IsADirectoryError(errno.EISDIR, "it names a folder, not a file", os.fspath(path))
    if is_stream(path):
        with named.open("ab") as file:
            yield file
        return
    target = Path(os.path.realpath(named))  # a symbolic link keeps pointing at the new file
    temporary = _temporary(target)
    try:
        with create(temporary, target, "xb") as file:
            yield file
            sync(file)
        publish(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            temporary.unlink()
        if isinstance(error, OSError) and error.filename in (None, os.fspath(temporary)):
            error.filename = os.fspath(path)
        raise
