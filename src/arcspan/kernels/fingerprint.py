"""A checksum of everything that goes into a kernel's machine code.

numba copies the functions that a kernel calls, and the values of the globals that it reads, into
its code. The checksum follows the same names, so it needs no list of files.
"""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.extending import is_jitted

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}  # known by their versions


def fingerprint(*values: Any) -> str:
    """Of kernels, numba's types and plain values. It is the same in every process."""
    return hashlib.sha256("\0".join(_describe(values, set())).encode()).hexdigest()


def _is_own(module: str | None) -> bool:
    return module is not None and module.partition(".")[0] not in _LIBRARIES


@cache
def source_checksum(module: str) -> str:
    """Of the module's file when this is first called for it; empty if it has no file."""
    try:
        return hashlib.sha256(Path(sys.modules[module].__file__ or "").read_bytes()).hexdigest()
    except (AttributeError, KeyError, OSError):
        return ""


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def _read_by(function: FunctionType) -> Iterator[Any]:
    """The function's code, and each global or attribute of a module that the code names."""
    names: set[str] = set()
    for code in _code_objects(function.__code__):
        names.update(code.co_names)
        yield code.co_code, code.co_names
        yield [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
    yield function.__defaults__, [cell.cell_contents for cell in function.__closure__ or ()]
    spaces = [function.__globals__]
    for space in spaces:  # grows with each module that is reached
        for name in sorted(names & space.keys()):
            value = space[name]
            yield name, value
            own = isinstance(value, ModuleType) and _is_own(value.__name__)
            if own and not any(vars(value) is known for known in spaces):
                spaces.append(vars(value))


def _describe(value: Any, seen: set[FunctionType]) -> Iterator[str]:
    parts: Any = ()
    if value is None or isinstance(value, int | float | str | bytes | np.generic):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple | list):
        yield f"{len(value)} items {getattr(value, '_fields', '')}"
        parts = value
    elif isinstance(value, set | frozenset):
        parts = [sorted(value, key=repr)]
    elif isinstance(value, dict):
        parts = [list(value.items())]
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif is_jitted(value):
        parts = value.py_func, value.targetoptions
    elif isinstance(value, types.BaseTuple):  # a named tuple's type does not print its fields
        parts = value.name, getattr(value, "instance_class", None), value.types
    elif hasattr(value, "__wrapped__"):  # an intrinsic
        parts = [value.__wrapped__]
    elif isinstance(value, FunctionType | type):
        yield f"{value.__module__}.{value.__qualname__}"
        if _is_own(value.__module__):
            yield source_checksum(value.__module__)
            if isinstance(value, FunctionType) and value not in seen:
                seen.add(value)
                parts = _read_by(value)
    else:
        yield repr(value)
        parts = [type(value)]
    for part in parts:
        yield from _describe(part, seen)
