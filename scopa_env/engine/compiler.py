"""Compiling a function that kernels call to LLVM's IR alone.

numba would optimize each one and make machine code of it, and then do both again in every caller,
at every level. Here that happens once, in the kernel that Python calls.
"""

import gc
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, compile_result
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral

from scopa_env.engine.cache import KernelCache

# Passes for what no kernel has: closures, expressions on whole arrays, unrolled tuples.
_NEEDLESS = {
    "inline_closure_likes",
    "nopython_rewrites",
    "with_lifting",
    "inline_inlinables",
    "literal_unroll",
    "LiteralPropagation",
}


class _UnoptimizedLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """Left to the caller."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _linkable(context: Any, library: Any, description: Any, signature: Any) -> Any:
    """A result that other kernels can call, and Python cannot."""

    def entry_point(*_arguments: Any) -> None:
        raise TypeError(f"only kernels can call {description.qualname}")

    context.insert_user_function(entry_point, description, [library])
    return compile_result(
        target_context=context,
        entry_point=entry_point,
        library=library,
        fndesc=description,
        signature=signature,
        objectmode=False,
        lifted=(),
    )


class _KernelCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0].name() not in _NEEDLESS]
        pipeline.finalize()
        return [pipeline]


class _CalleeCompiler(_KernelCompiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.flags.no_compile = True
        self.state.library = library = _UnoptimizedLibrary(context.codegen(), function.__name__)
        compiled = super().compile_extra(function)
        library.finalize()
        return _linkable(context, library, compiled.fndesc, compiled.signature)


class _CalleeCache(KernelCache):
    def pack(self, compiled: Any) -> Any:
        compiled.fndesc.typemap = compiled.fndesc.calltypes = None
        return compiled.library.serialize_using_bitcode()[2], compiled.fndesc, compiled.signature

    def unpack(self, context: Any, packed: Any) -> Any:
        bitcode, description, signature = packed
        library = _UnoptimizedLibrary(context.codegen(), description.qualname)
        library._final_module, library._finalized = llvm.parse_bitcode(bitcode), True
        return _linkable(context, library, description, signature)


class _Callee(CPUDispatcher):  # type: ignore[misc]
    def add_overload(self, compiled: Any) -> None:
        self.overloads[tuple(compiled.signature.args)] = compiled

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """numba would compile it anew for each constant, and for each width of integer."""
        plain = map(unliteral, arguments)
        widened = [numba.int64 if each in types.signed_domain else each for each in plain]
        return super().get_call_template(tuple(widened), keywords)


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    callee: Any

    def compile(self, signature: Any) -> Any:
        """Collecting garbage meanwhile would take a tenth of the time, and find little."""
        collects = gc.isenabled()
        gc.disable()
        try:
            return super().compile(signature)
        finally:
            if collects:
                gc.enable()

    @property
    def _numba_type_(self) -> Any:
        """Other kernels see the callee in its place."""
        return self.callee._numba_type_


def compile_callee(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    options = options | {"no_cpython_wrapper": True, "nogil": False}
    callee: Any = _Callee(function, {}, options, _CalleeCompiler)
    callee._cache = _CalleeCache(function.__module__, f"{function.__qualname__}.callee")
    return callee


def compile_kernel(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    kernel = _Kernel(function, {}, options, _KernelCompiler)
    kernel.callee = compile_callee(function, options)
    kernel._cache = KernelCache(function.__module__, function.__qualname__)
    return kernel
