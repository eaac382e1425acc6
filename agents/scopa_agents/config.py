"""Settings as users write them: in TOML files, and as `key=value` on a command line."""

import inspect
import tomllib
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from scopa_env import ScopaError
from scopa_env.checks import show, unknown, wrong_type
from scopa_env.files import NOT_TEXT, UNDECODED, open_text
from scopa_env.spelling import check_count

MAX_CONFIG_BYTES = 1_000_000

_WORDS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
_TYPE_NAMES: dict[Any, str] = {
    bool: "true or false",
    int: "an integer",
    float: "a number",
    str: "text",
    Path: "a path",
    list: "a list",
    tuple: "a list",
    dict: "a table",
}


def read_text(path: Path) -> str:
    """A small text file, as any editor saves it: with a byte-order mark or CRLF too."""
    try:
        with open_text(path) as file:
            text = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise ScopaError(f"cannot read {path}: {error.strerror}") from None
    if len(text.encode(errors="replace")) > MAX_CONFIG_BYTES:
        raise ScopaError(f"{path} is over 1 MB, too large to be a file of settings")
    if UNDECODED in text:
        line = text.count("\n", 0, text.index(UNDECODED)) + 1
        raise ScopaError(f"{path}, line {line}: {NOT_TEXT}")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ScopaError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise ScopaError(f"{path} is not valid TOML: it is nested too deeply") from None


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Read `key=value` texts. Numbers, true, false and none become such; the rest stays text."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not key or not equals:
            raise ScopaError(f"{show(assignment)} should be written as key=value")
        if key in values:
            raise ScopaError(f"{show(key)} is given twice")
        values[key] = _parse_value(text)
    return values


def _parse_value(text: str) -> Any:
    if text.lower() == "none":
        return None
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text


def check_arguments(
    target: Callable[..., Any], given: Mapping[str, Any], kind: str = "key"
) -> dict[str, Any]:
    """Check settings against the annotated parameters of a class (a dataclass too) or function."""
    signature = inspect.signature(target, eval_str=True).parameters
    parameters = {name: p for name, p in signature.items() if p.kind != p.POSITIONAL_ONLY}
    for name in given:
        if name not in parameters:
            raise ScopaError(unknown(kind, name, parameters))
    return {
        name: check_type(name, value, parameters[name].annotation) for name, value in given.items()
    }


def check_type(name: str, value: Any, annotation: Any) -> Any:
    """The value as the annotation wants it: 1 does for a float, and text for a path or a number."""
    value = value.item() if isinstance(value, np.generic) else value
    is_union = typing.get_origin(annotation) in (types.UnionType, typing.Union)
    choices = typing.get_args(annotation) if is_union else (annotation,)
    kinds = [typing.get_origin(choice) or choice for choice in choices]
    for choice, kind in zip(choices, kinds, strict=True):
        if kind is Any:
            return value
        if kind in (list, tuple) and isinstance(value, list | tuple):
            item = (*typing.get_args(choice), Any)[0]
            return kind(check_type(f"each of {name}", each, item) for each in value)
        if isinstance(value, kind) and (kind is bool or not isinstance(value, bool)):
            return value
    if float in kinds and type(value) is int:
        return float(str(value))  # too large for a float, it is infinite
    if float in kinds and isinstance(value, str):
        with suppress(ValueError):
            return float(value)
    if int in kinds and isinstance(value, str | float):
        return check_count(name, value)
    if Path in kinds and isinstance(value, str):
        return Path(value)
    expected = " or ".join(_TYPE_NAMES[kind] for kind in kinds if kind in _TYPE_NAMES)
    raise wrong_type(name, expected or str(annotation), value)
