"""The one way in which arcspan compiles a function with numba."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn, TypeVar, overload

import numba
from llvmlite.binding import get_host_cpu_features
from numba.core import codegen, event

from arcspan.document import UsageError
from arcspan.kernels.cache import use_cache
from arcspan.kernels.compiler import Compiler

Function = TypeVar("Function", bound=Callable[..., Any])

# numba would otherwise also build a C entry point for each function, which nothing here calls.
# Left unset, `fastmath` is inherited from the first caller, and cached for all the others.
_DEFAULTS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False}


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause, once. numba sends this event only after a miss in its cache."""

    def __init__(self) -> None:
        self.functions: set[Callable[..., Any]] = set()
        self.given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func in self.functions:
            self.given = True
            logging.getLogger("arcspan").info(
                "The first run compiles arcspan's inner loops, which takes some seconds."
            )

    def on_end(self, ended: Any) -> None:
        """The end of compiling needs no message."""


_NOTICE = _CompileNotice()
event.register("numba:compile", _NOTICE)


def has_instructions(name: str) -> bool:
    """Whether this processor has a set of instructions, under LLVM's name for it."""
    return bool(get_host_cpu_features().get(name))


def compiles_for(name: str) -> bool:
    """Whether kernels use a set of instructions. With `NUMBA_CPU_NAME=generic` they use none."""
    features = numba.config.CPU_FEATURES
    if features is None:
        features = codegen.get_host_cpu_features()  # less AVX, where numba has turned that off
    return f"+{name}" in features.split(",")


def _refuse(*arguments: Any, **keywords: Any) -> NoReturn:
    """Kernels rely on LLVM's instructions and on integers that wrap, so Python cannot run them."""
    raise UsageError("arcspan's inner loops only run compiled: unset NUMBA_DISABLE_JIT")


def _compile(function: Function, **options: Any) -> Any:
    if numba.config.DISABLE_JIT:
        return _refuse
    _NOTICE.functions.add(function)
    dispatcher = numba.njit(function, pipeline_class=Compiler, **(_DEFAULTS | options))
    use_cache(dispatcher)
    return dispatcher


@overload
def compiled(function: Function, /) -> Function: ...
@overload
def compiled(**options: Any) -> Callable[[Function], Function]: ...
def compiled(function: Any = None, /, **options: Any) -> Any:
    """Compile a function at its first call, without the GIL, and cache the code where possible.

    Use it bare, or with options for `numba.njit`. Division by zero follows NumPy, not Python.
    """
    return partial(_compile, **options) if function is None else _compile(function, **options)
