"""Compile kernels, and cache them so that a stale one can never be loaded.

numba's own cache watches only the file that defines a function. Here each module's kernels are
kept in a folder named after its source and that of every project module it imports.
"""

import ast
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.caching import FunctionCache
from numba.core.sigutils import normalize_signature

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGES = ("scopa_env", "scopa_agents", "scopa_train")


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
        dispatcher: Any = _compile(function)

        def first_call(*arguments: Any) -> Any:
            compiled = function.__globals__[function.__name__] = dispatcher.compile(argument_types)
            return compiled(*arguments)

        return cast(Function, first_call)

    return decorate


class _DispensableCache(FunctionCache):  # type: ignore[misc]
    """A full disk or a damaged file costs a compilation, and nothing more."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that save at once can leave one signature's code under another's name.
        wanted = tuple(normalize_signature(signature)[0])
        return compiled if compiled is not None and compiled.signature.args == wanted else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, compiled)


def _compile(function: Function, **options: Any) -> Function:
    # Counting references to array arguments would cost more than the rules do.
    jit = numba.njit(error_model="numpy", no_cfunc_wrapper=True, _nrt=False, **options)
    dispatcher: Any = jit(function)
    folder = _cache_folder(function.__module__)
    if folder is not None:
        config: Any = numba.config
        users_folder, config.CACHE_DIR = config.CACHE_DIR, folder
        try:
            dispatcher._cache = _DispensableCache(function)
        finally:
            config.CACHE_DIR = users_folder
    return cast(Function, dispatcher)


@cache
def _cache_folder(module: str) -> str | None:
    """A writable folder for this very source, or None: then each process compiles for itself."""
    if _source_file(module) is None:
        return None
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("scopa-env")
    folder = Path(root, f"{module}-{_fingerprint(module)}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return str(folder)


def _fingerprint(module: str) -> str:
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name], imports = _read(name)
            waiting.extend(imports)
    return hashlib.sha256(b"\0".join(sources[name] for name in sorted(sources))).hexdigest()[:16]


@cache
def _read(module: str) -> tuple[bytes, tuple[str, ...]]:
    """A module's source, and the dotted names that it imports."""
    path = _source_file(module)
    if path is None:
        return b"", ()
    source = path.read_bytes()
    names: list[str] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return source, tuple(name for name in names if name.startswith(_PACKAGES))


def _source_file(module: str) -> Path | None:
    package, *parts = module.split(".")
    if package not in _PACKAGES:
        return None
    base = Path(sys.modules[package].__path__[0], *parts)
    return next((p for p in (base / "__init__.py", base.with_suffix(".py")) if p.is_file()), None)
