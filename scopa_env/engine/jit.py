"""The decorators that compile kernels."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba

from scopa_env.engine.compiler import compile_callee, compile_kernel
from scopa_env.errors import ScopaError

Function = TypeVar("Function", bound=Callable[..., Any])

_CONFIG: Any = numba.config
_OPTIONS = {
    "nopython": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # Left unset, these two would be those of whichever caller is compiled first.
    "fastmath": False,
    "forceinline": False,
    "_nrt": False,  # counting references to array arguments would cost more than the rules do
}


def kernel(function: Function) -> Function:
    """Compile a function that Python or other kernels call. It cannot allocate arrays."""
    return _compile(function, nogil=True)


def inlined(function: Function) -> Function:
    """Compile a small function into each kernel that calls it. Python cannot call it."""
    return _compile(function, compile_callee, forceinline=True)


def direct(*argument_types: Any) -> Callable[[Function], Function]:
    """Compile a kernel that Python calls at every move, as `module.name(...)`, with these types.

    Working out the arguments' types would cost numba more than the move does, so the first call
    puts the machine code itself under the function's name. It keeps the GIL.
    """

    def decorate(function: Function) -> Function:
        if _CONFIG.DISABLE_JIT:
            return _refusing(function)
        dispatcher: Any = _compile(function)

        def first_call(*arguments: Any) -> Any:
            compiled = function.__globals__[function.__name__] = dispatcher.compile(argument_types)
            return compiled(*arguments)

        return cast(Function, first_call)

    return decorate


def _compile(
    function: Function, compiler: Callable[..., Any] = compile_kernel, **options: Any
) -> Function:
    if _CONFIG.DISABLE_JIT:
        return _refusing(function)
    return cast(Function, compiler(function, _OPTIONS | options))


def _refusing(function: Function) -> Function:
    """Importing still works, so that a user's own code can be debugged beside ours."""

    @wraps(function)
    def refuse(*_arguments: Any) -> None:
        raise ScopaError("scopa-env runs as compiled code only: unset NUMBA_DISABLE_JIT")

    return cast(Function, refuse)
