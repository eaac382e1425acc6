"""Validating settings with pydantic, as people write them, and wording what is wrong.

A setting's type and bounds are its annotation, such as `Annotated[int, Field(ge=1)]`. Left to
itself, pydantic would take True for 1 and 10.000 for 10, and refuse `10,000`.
"""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    FiniteFloat,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
)

from scopa_env.checks import check_bool, check_int, show, unknown, wrong_type
from scopa_env.errors import ScopaError, WrongTypeError
from scopa_env.spelling import check_count, check_name

# `strict` takes no text for a number, and `lax` takes "10,000" or "2M". `text` is for flags and
# the like, where all is text: it also reads yes and no, none, and lists such as 256,64.
Mode = Literal["strict", "lax", "text"]

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[FiniteFloat, Field(gt=0)]
NonNegative = Annotated[FiniteFloat, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]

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


def one_of(names: Iterable[str]) -> BeforeValidator:
    """For `Annotated[str, ...]`: one of these names, in any case and with any punctuation."""
    return BeforeValidator(lambda value, info: check_name(info.context, value, names))


def validate(name: str, value: Any, annotation: Any, mode: Mode = "lax") -> Any:
    """The value as the annotation wants it. Otherwise a `ScopaError` names the cause."""
    value = value.item() if isinstance(value, np.generic) else value
    if mode == "text" and str(value).lower() == "none" and NoneType in _members(annotation):
        return None
    try:
        return _adapter(annotation, mode).validate_python(value, context=name)
    except ValidationError as error:
        raise _explained(name, value, annotation, mode, error) from None


def validate_all(
    given: Mapping[str, Any], annotations: Mapping[str, Any], kind: str = "key", mode: Mode = "lax"
) -> dict[str, Any]:
    """`kind` is what to call a name that has no annotation."""
    check_keys(given, annotations, kind)
    return {name: validate(name, value, annotations[name], mode) for name, value in given.items()}


def validate_fields(settings: Any, mode: Mode = "lax") -> None:
    """For a dataclass's `__post_init__`: put each field's validated value in its place."""
    for name, annotation in field_types(settings).items():
        value = validate(name, getattr(settings, name), annotation, mode)
        object.__setattr__(settings, name, value)


def field_types(settings: Any) -> dict[str, Any]:
    """The annotations of a dataclass, or of an instance of one."""
    return {each.name: each.type for each in dataclasses.fields(settings)}


def check_keys(names: Iterable[str], known: Mapping[str, Any], kind: str = "key") -> None:
    for name in names:
        if name not in known:
            raise WrongTypeError(unknown(kind, name, known))


@cache
def _adapter(annotation: Any, mode: Mode) -> TypeAdapter[Any]:
    return TypeAdapter(_with_readers(annotation, mode))


def _with_readers(annotation: Any, mode: Mode) -> Any:
    """The annotation with `_read` in front of each number, switch and list in it."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    inner = tuple(_with_readers(each, mode) for each in arguments)
    reader = BeforeValidator(partial(_read, origin or annotation, mode))
    if origin is Annotated:
        return Annotated[inner[0], *arguments[1:]]
    if origin in (Union, UnionType):
        if len(set(arguments) - {NoneType}) == 1:
            return Union[*inner]
        text_last = sorted(inner, key=lambda each: each is str)  # digits are a number, if they may
        return Annotated[Union[*text_last], Field(union_mode="left_to_right")]
    if origin in (list, tuple, dict):
        return Annotated[origin[inner], reader]
    return Annotated[annotation, reader] if annotation in (bool, int, float) else annotation


def _read(kind: Any, mode: Mode, value: Any, info: ValidationInfo) -> Any:
    name, is_text = str(info.context), isinstance(value, str)
    if kind is int:
        return check_int(name, value) if mode == "strict" else check_count(name, value)
    if kind is bool and not (is_text and mode == "text"):
        return check_bool(name, value)
    if kind is float and (isinstance(value, bool | np.bool_) or (is_text and mode == "strict")):
        raise wrong_type(name, "a number", value)
    if kind is float and isinstance(value, int):
        return float(str(value))  # too large for a float, it is infinite
    if kind in (list, tuple) and is_text and mode == "text":
        return [each.strip() for each in value.strip("[]").rstrip(", ").split(",")]
    return value


def _members(annotation: Any) -> Iterator[Any]:
    """The types that an annotation allows, and the constraints on them."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        for each in get_args(annotation):
            yield from _members(each)
    else:
        yield from getattr(annotation, "metadata", [annotation])


def _explained(
    name: str, value: Any, annotation: Any, mode: Mode, error: ValidationError
) -> ScopaError:
    problem, members = error.errors()[0], list(_members(annotation))
    kinds = {get_origin(each) or each: each for each in members}
    expected = list(dict.fromkeys(_TYPE_NAMES[kind] for kind in kinds if kind in _TYPE_NAMES))
    for each in error.errors():
        if each["loc"] and isinstance(each["loc"][-1], int) and kinds.keys() & {list, tuple}:
            item = get_args(kinds.get(list) or kinds[tuple])[0]
            validate(f"each of {name}", each["input"], item, mode)
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, ScopaError) and len(expected) == 1:
        return cause
    if problem["type"] == "finite_number":
        return ScopaError(f"{name} must be a finite number, not {problem['input']}")
    if problem["type"].startswith(("greater_than", "less_than")):
        return ScopaError(f"{name} must be {_bounds(members)}, not {problem['input']}")
    if expected:
        return wrong_type(name, " or ".join(expected), value)
    return ScopaError(f"{name} cannot be {show(value)}: {problem['msg']}")


def _bounds(members: list[Any]) -> str:
    words = {"ge": "at least {}", "gt": "above {}", "le": "at most {}", "lt": "below {}"}
    found = {key: getattr(each, key) for key in words for each in members if hasattr(each, key)}
    if found.keys() == {"ge", "le"}:
        return "from {ge} to {le}".format_map(found)
    if found == {"ge": 0}:
        return "0 or more"
    return " and ".join(words[key].format(bound) for key, bound in found.items())
