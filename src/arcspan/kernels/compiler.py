"""numba's compiler, with less to compile.

numba makes machine code for every function that a kernel calls, its own `max`, `min` and `np.empty`
for each type among them, and then optimises all of that again inside the kernel. Here a called
function only becomes LLVM's intermediate code, and those three are a few instructions in place.

This uses private names of numba, whose version `pyproject.toml` bounds.
"""

from __future__ import annotations

import operator
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numba import types
from numba.core import cgutils, compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
from numba.extending import intrinsic, is_jitted

from arcspan.kernels.lowering import Lowering
from arcspan.system.garbage import collector_paused

# numba's own passes, less those for closures, `with`, literals and arithmetic on whole arrays.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.InlineOverloads,
    typed_passes.IRLegalization,
    Lowering,
    typed_passes.NoPythonBackend,
)


def _extreme(beats: Any) -> Any:
    from numba.cpython.builtins import do_minmax  # slow to import, and not needed to load code

    def typed(typing: Any, *values: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            items = cgutils.unpack_tuple(builder, arguments[0])
            return do_minmax(context, builder, list(signature.args[0]), items, beats)

        values = tuple(map(types.unliteral, values))
        return typing.unify_types(*values)(types.StarArgTuple(values)), emit

    return intrinsic(typed)


def _empty(typing: Any, shape: Any, kind: Any) -> Any:
    """In a kernel, `np.empty` must be given the type of its elements."""
    from numba.np.arrayobj import _empty_nd_impl, _parse_empty_args

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        layout = _parse_empty_args(context, builder, signature, arguments)
        return _empty_nd_impl(context, builder, *layout)._getvalue()

    dimensions = len(shape) if isinstance(shape, types.BaseTuple) else 1
    return types.Array(kind.dtype, dimensions, "C")(shape, kind), emit


@cache
def _replacements() -> dict[str, Any]:
    numpy = ModuleType("numpy")
    vars(numpy).update(vars(np), empty=intrinsic(_empty))
    return {"max": _extreme(operator.gt), "min": _extreme(operator.lt), "np": numpy}


class _Typing:
    """numba's typing context, remembering what type each operator gives for its operands."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, kinds: Any, keywords: Any) -> Any:
        if getattr(getattr(function, "typing_key", None), "__module__", "") == "_operator":
            return _operator_type(self._context, function, tuple(kinds))
        return self._context.resolve_function_type(function, kinds, keywords)


@cache
def _operator_type(context: Any, function: Any, kinds: tuple[Any, ...]) -> Any:
    return context.resolve_function_type(function, kinds, {})


class _MachineCode(JITCodeLibrary):  # type: ignore[misc]
    """Optimised once, as a whole. Loops are unrolled only where some part has `fastmath=True`."""

    unrolls = False

    def add_linking_library(self, library: Any) -> None:
        super().add_linking_library(library)
        self.unrolls |= getattr(library, "unrolls", False)

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=3 if self.unrolls else 2)
        tuning.loop_vectorization = True
        tuning.loop_unrolling = tuning.loop_interleaving = self.unrolls
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _IntermediateCode(_MachineCode):
    """A function for kernels to link in. It is optimised, and becomes machine code, in them."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _inner_version(kernel: Any, kinds: tuple[Any, ...]) -> Any:
    flags, target = compiler.Flags(), kernel.targetctx
    kernel.targetdescr.options.parse_as_flags(flags, kernel.targetoptions)
    flags.no_compile = flags.no_cpython_wrapper = True
    library = _IntermediateCode(target.codegen(), kernel.py_func.__name__)
    return compiler.compile_extra(
        kernel.typingctx, target, kernel.py_func, kinds, None, flags, {}, library, Compiler
    )


@cache
def _inner_call(kernel: Any) -> Any:
    def typed(typing: Any, *kinds: Any) -> Any:
        inner = _inner_version(kernel, tuple(map(types.unliteral, kinds)))

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            context.add_linking_libs([inner.library])
            values = cgutils.unpack_tuple(builder, arguments[0])
            return context.call_internal(builder, inner.fndesc, inner.signature, values)

        return inner.signature.return_type(types.StarArgTuple(inner.signature.args)), emit

    return intrinsic(typed)


class Compiler(compiler.CompilerBase):  # type: ignore[misc]
    """Compiles a copy of the function, whose global names lead to the cheaper forms."""

    def compile_extra(self, function: Any) -> Any:
        names = function.__globals__
        kernels = [name for name in function.__code__.co_names if is_jitted(names.get(name))]
        calls = {name: _inner_call(names[name]) for name in kernels}
        copy = FunctionType(function.__code__, names | _replacements() | calls)
        state = self.state
        state.typingctx.refresh()  # to learn of any new intrinsic
        state.typingctx = _Typing(state.typingctx)
        if state.library is None:
            state.library = _MachineCode(state.targetctx.codegen(), function.__name__)
            state.library.enable_object_caching()
        state.library.unrolls = "fast" in state.flags.fastmath.flags
        with collector_paused():
            return super().compile_extra(copy)

    def define_pipelines(self) -> list[Any]:
        pipeline = PassManager("nopython")
        for step in _PASSES:
            pipeline.add_pass(step)
        pipeline.finalize()
        return [pipeline]
