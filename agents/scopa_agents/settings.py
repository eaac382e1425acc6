"""Reading settings: from TOML and JSON files, and as `key=value` on a command line."""

import inspect
import json
import tomllib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from scopa_env import ScopaError
from scopa_env.checks import show, wrong_type
from scopa_env.files import NOT_TEXT, UNDECODED, open_text
from scopa_env.settings import validate, validate_all

MAX_CONFIG_BYTES = 1_000_000

_CONSTANTS = {"true": True, "false": False, "none": None}
_SWITCHES = {"on": True, "yes": True, "off": False, "no": False}
_PLAIN_TYPES = (bool, int, float, str, bool | None, int | None, float | None, str | None)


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


def parse_versioned(path: Path, text: str, expected: str, readable: int) -> dict[str, Any]:
    """The other fields of a JSON object whose `format` and `version` must be these."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ScopaError(f"{path} is damaged, or not a {expected} file: {error}") from None
    if not isinstance(fields, dict) or fields.pop("format", None) != expected:
        raise ScopaError(f"{path} is not a {expected} file")
    version = fields.pop("version", None)
    if not isinstance(version, int):
        raise ScopaError(f"{path} is damaged: {wrong_type('version', 'an integer', version)}")
    if version != readable:
        raise ScopaError(
            f"{path} has format version {version!r}, and this scopa-env reads {readable}: "
            "upgrade it"
        )
    return fields


def parse_assignments(assignments: Iterable[str]) -> dict[str, str]:
    """Split `key=value` texts. What a value means depends on the setting that takes it."""
    texts: dict[str, str] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not key or not equals:
            raise ScopaError(f"{show(assignment)} should be written as key=value")
        if key in texts:
            raise ScopaError(f"{show(key)} is given twice")
        texts[key] = text
    return texts


def parse_options(
    target: Callable[..., Any], texts: Mapping[str, str], kind: str = "option"
) -> dict[str, Any]:
    """The arguments for one of our own classes or functions, by its annotations."""
    parameters = inspect.signature(target, eval_str=True).parameters.values()
    annotations = {p.name: p.annotation for p in parameters if p.kind != p.POSITIONAL_ONLY}
    return validate_all(texts, annotations, kind, "text")


def parse_user_options(target: Callable[..., Any], texts: Mapping[str, str]) -> dict[str, Any]:
    """The arguments for a user's class, which may say little or nothing about their types."""
    parameters: Mapping[str, inspect.Parameter] = {}
    with suppress(Exception):  # it may have no signature, or annotations that cannot be evaluated
        parameters = inspect.signature(target).parameters
        parameters = inspect.signature(target, eval_str=True).parameters
    return {name: _user_option(name, text, parameters.get(name)) for name, text in texts.items()}


def _user_option(name: str, text: str, parameter: inspect.Parameter | None) -> Any:
    if parameter and parameter.annotation in _PLAIN_TYPES:
        annotation = parameter.annotation
        annotation = annotation | None if parameter.default is None else annotation
        return validate(name, text, annotation, "text")
    return guess_value(text, may_be_switch=bool(parameter and isinstance(parameter.default, int)))


def guess_value(text: Any, may_be_switch: bool = True) -> Any:
    """Numbers, true, false and none become such, and for a switch so do yes, no, on and off."""
    if not isinstance(text, str):  # a spec that 0.3.0 pickled holds values
        return text
    words = _CONSTANTS | _SWITCHES if may_be_switch else _CONSTANTS
    if text.lower() in words:
        return words[text.lower()]
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return text
