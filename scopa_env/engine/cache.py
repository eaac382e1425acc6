"""Compiled kernels on disk, where a stale, foreign or damaged one can never be loaded.

numba's own cache watches only the file that defines a function, and trusts what it reads. Here a
file's name follows from the source of the kernel's module and of every project module that it
imports, from the arguments' types and from the processor, or the GPU and its compiler. Its
contents begin with a checksum.
"""

import ast
import hashlib
import os
import pickle
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.sigutils import normalize_signature

_PACKAGES = ("scopa_env", "scopa_agents", "scopa_train")
_CHECKSUM_SIZE = hashlib.sha256().digest_size


class KernelCache(NullCache):  # type: ignore[misc]
    """A full disk, a damaged file or two writers at once cost a compilation, and nothing more."""

    def __init__(self, module: str, name: str) -> None:
        self._name = name
        # Now, since the source on disk may be edited or upgraded while this process runs.
        self._folder = _folder(module)

    def read(self, key: Any) -> Any:
        """What was written under a key, or None."""
        if (path := self._path(key)) is None:
            return None
        try:
            data = path.read_bytes()
        except OSError:
            return None
        checksum, code = data[:_CHECKSUM_SIZE], data[_CHECKSUM_SIZE:]
        return pickle.loads(code) if checksum == _checksum(path, code) else None

    def write(self, key: Any, packed: Any) -> None:
        if (path := self._path(key)) is not None:
            code = serialize.dumps(packed)
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(_checksum(path, code) + code)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        packed = self.read(_key(signature, context.codegen()))
        return packed and self.unpack(context, packed)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._folder and not compiled.library.has_dynamic_globals:
            self.write(_key(signature, compiled.codegen), self.pack(compiled))

    def pack(self, compiled: Any) -> Any:
        return compiled._reduce()

    def unpack(self, context: Any, packed: Any) -> Any:
        return CompileResult._rebuild(context, *packed)

    def _path(self, key: Any) -> Path | None:
        digest = hashlib.sha256(repr((key, numba.__version__, sys.version_info[:2])).encode())
        return self._folder and self._folder / f"{self._name}-{digest.hexdigest()[:24]}.nbc"


def _key(signature: Any, codegen: Any) -> Any:
    return [str(each) for each in normalize_signature(signature)[0]], codegen.magic_tuple()


def _checksum(path: Path, code: bytes) -> bytes:
    """It covers the names too, so that a file is good in its own place only."""
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + code).digest()


@cache
def _folder(module: str) -> Path | None:
    """None where there is no source to go by: then each process compiles for itself."""
    if _source_file(module) is None:
        return None
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("scopa-env")
    return Path(root, f"{module}-{_fingerprint(module)}").absolute()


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
