"""Checks of what users pass in, shared by every public entry point."""

import difflib
import hashlib
import importlib
import operator
import os
import reprlib
import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from scopa_env.errors import MissingLibraryError, ScopaError, WrongTypeError

Choice = TypeVar("Choice")


def show(value: object) -> str:
    """A value for an error message: escaped, and cut short if it is long."""
    shortened = reprlib.Repr()
    shortened.maxstring = shortened.maxother = 80
    return shortened.repr(value)


def unknown(kind: str, name: object, known: Iterable[object]) -> str:
    """The message for a name that does not exist, with the nearest one that does."""
    names = [str(each) for each in known]
    nearest = difflib.get_close_matches(str(name).lower()[:100], names, n=1, cutoff=0.5)
    if nearest:
        return f"unknown {kind} {show(name)}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {show(name)}; choose from: {', '.join(names) or '(none)'}"


def wrong_type(name: str, expected: str, value: object) -> WrongTypeError:
    return WrongTypeError(f"{name} must be {expected}, not {type(value).__name__} {show(value)}")


def check_choice(name: str, value: Choice, choices: Sequence[object]) -> Choice:
    if not isinstance(value, str | None) or value not in choices:
        raise ScopaError(unknown(name, value, choices))
    return value


def check_int(name: str, value: Any, lowest: int | None = None, highest: int | None = None) -> int:
    """Any Python or numpy integer within the bounds. A bool or a float is refused."""
    if isinstance(value, bool | np.bool_):
        raise wrong_type(name, "an integer", value)
    try:
        number = operator.index(value)
    except TypeError:
        raise wrong_type(name, "an integer", value) from None
    if (lowest is not None and number < lowest) or (highest is not None and number > highest):
        bounds = f"at least {lowest}" if highest is None else f"from {lowest} to {highest}"
        raise ScopaError(f"{name} must be {bounds}, not {number}")
    return number


def check_bool(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise wrong_type(name, "true or false", value)
    return bool(value)


def check_list(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes) or not np.iterable(values):
        raise wrong_type(name, "a list", values)
    return list(values)


def check_path(name: str, path: object) -> Path:
    """With `~` read as a shell reads it: `~games` stays as it is, unless there is such a user."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise wrong_type(name, "a path", path)
    top, expand = "".join(Path(path).parts[:1]), os.path.expanduser  # Path.expanduser would raise
    # Windows would make up a home folder for any name.
    return Path(expand(path) if top == "~" or os.path.isdir(expand(top)) else path)  # noqa: PTH112


def check_seed(seed: object) -> int:
    """A seed of 0 or more. For None, a fresh one that JSON readers hold exactly."""
    return secrets.randbits(53) if seed is None else check_int("seed", seed, 0)


def seed_bits(seed: int) -> int:
    """A checked seed as the int64 that kernels take. Seeds beyond 64 bits are hashed."""
    if seed >> 64:
        digest = hashlib.blake2b(hex(seed).encode(), digest_size=8).digest()
        return int.from_bytes(digest, "little", signed=True)
    return seed - (seed >> 63 << 64)


def public_seed(bits: Any) -> int:
    """The seed that `seed_bits` turns into this int64."""
    return int(bits) % (1 << 64)


def require(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra of this package brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingLibraryError(
            f"this needs {error.name or module}, which is not installed: "
            f'run pip install ".[{extra}]" in the scopa-env folder'
        ) from error
