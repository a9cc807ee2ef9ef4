"""Compiled kernels on disk, in place of numba's own cache.

That one misses changes in other files, fails on a damaged file, and reads no folder that it cannot
write to. numba has no public way to replace it, so this module uses private names of numba, whose
version `pyproject.toml` bounds.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

import arcspan
from arcspan.kernels import compiler, lowering, simd
from arcspan.kernels.fingerprint import fingerprint, source_checksum

_UNUSED_SECONDS = 30 * 24 * 3600  # after which a file is deleted, when another is saved beside it
_DIGEST_BYTES = hashlib.sha256().digest_size
# These shape every kernel's code, also where it does not name them.
_TOOLS = [source_checksum(module.__name__) for module in (compiler, lowering, simd)]


def _private_folder() -> Path:
    """A temporary folder that only this user can write to, since the cache holds code."""
    user = os.getuid() if hasattr(os, "getuid") else 0  # Windows has a temporary folder per user
    folder = Path(tempfile.gettempdir()) / f"arcspan-cache-{user}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    shared = os.name == "posix" and (status.st_uid != user or status.st_mode & 0o077)
    if shared or not stat.S_ISDIR(status.st_mode):
        raise PermissionError(f"{folder} is not private")
    return folder


def _places(source: Path, name: str) -> Iterator[Path]:
    """Where a kernel's file may lie, in order of preference."""
    shared_name = f"{fingerprint(str(source))[:8]}-{name}"  # in folders that serve many installs
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, "arcspan", shared_name)
    yield source.parent / "__pycache__" / name
    from platformdirs import user_cache_path

    with suppress(RuntimeError):  # the user has no home
        yield user_cache_path("arcspan", appauthor=False) / "kernels" / shared_name
    with suppress(OSError):
        yield _private_folder() / shared_name


def _delete_unused(folder: Path) -> None:
    for path in folder.glob("*.nb?"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                path.unlink()


class KernelCache(NullCache):  # type: ignore[misc]
    """A file for each signature of a kernel: a digest, then the pickled code.

    The digest covers the code and all that it was compiled from. A file that is stale, damaged or
    half written fails that check, and is written again.
    """

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher
        self._source = Path(dispatcher.py_func.__code__.co_filename).absolute()
        source_checksum(dispatcher.py_func.__module__)  # now, before an upgrade can replace it

    def _name(self, signature: Any) -> str:
        processor = self._dispatcher.targetctx.codegen().magic_tuple()
        variant = fingerprint(str(signature), processor, sys.implementation.cache_tag)
        return f"{self._source.stem}.{self._dispatcher.py_func.__name__}-{variant[:16]}.nbk"

    def _digest(self, signature: Any, code: bytes) -> bytes:
        versions = [library.__version__ for library in (arcspan, llvmlite, numba, np)]
        origin = fingerprint(self._dispatcher, signature, self._name(signature), versions, _TOOLS)
        return hashlib.sha256(origin.encode() + code).digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in _places(self._source, self._name(signature)):
            try:
                content = path.read_bytes()
            except OSError:
                continue
            digest, code = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
            if digest == self._digest(signature, code):
                with suppress(OSError):
                    os.utime(path)  # marks it as used
                # numba would load all the compiler's registries here: a third of start-up.
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # the code holds addresses of this process
            return
        code = dumps(result._reduce())
        for path in _places(self._source, self._name(signature)):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(self._digest(signature, code) + code)
                _delete_unused(path.parent)
                return


def use_cache(dispatcher: Any) -> None:
    dispatcher._cache = KernelCache(dispatcher)
