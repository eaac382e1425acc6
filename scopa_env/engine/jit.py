"""The decorators that compile kernels."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba

from scopa_env.engine.cache import KernelCache
from scopa_env.errors import ScopaError

Function = TypeVar("Function", bound=Callable[..., Any])

_CONFIG: Any = numba.config


def kernel(function: Function) -> Function:
    """Compile a function that Python or other kernels call. It cannot allocate arrays."""
    return _compile(function, nogil=True)


def inlined(function: Function) -> Function:
    """Compile a small function into each kernel that calls it. Python cannot call it."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def vectorized(function: Function) -> Function:
    """Compile a kernel whose floating-point sums may be reordered to use SIMD instructions."""
    return _compile(function, nogil=True, fastmath={"reassoc", "contract", "nsz", "arcp"})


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


def _compile(function: Function, **options: Any) -> Function:
    if _CONFIG.DISABLE_JIT:
        return _refusing(function)
    # Counting references to array arguments would cost more than the rules do.
    jit = numba.njit(error_model="numpy", no_cfunc_wrapper=True, _nrt=False, **options)
    dispatcher: Any = jit(function)
    dispatcher._cache = KernelCache(function.__module__, function.__qualname__)
    return cast(Function, dispatcher)


def _refusing(function: Function) -> Function:
    """Importing still works, so that a user's own code can be debugged beside ours."""

    @wraps(function)
    def refuse(*_arguments: Any) -> None:
        raise ScopaError("scopa-env runs as compiled code only: unset NUMBA_DISABLE_JIT")

    return cast(Function, refuse)
