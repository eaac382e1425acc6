"""Names and counts as people type them. What has one meaning is taken, and the rest refused."""

import os
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal

from scopa_env.checks import check_int, show, unknown, wrong_type
from scopa_env.errors import ScopaError, WrongTypeError

_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,_'\u2019\s])\d{3}(?:\1\d{3})*|(?:\.\d{3}){2,})")
_SCALED = re.compile(r"([+-]?\d{1,30}(?:\.\d{1,30})?)\s?(?:([kmbg])|e\+?(\d\d?))?")
_POWERS = {"k": 3, "m": 6, "b": 9, "g": 9}
# 10.000 is ten in London and ten thousand in Rome.
_TWO_MEANINGS = re.compile(r"[1-9]\d{0,2}\.\d{3}\s?[kmbg]?")


def meant(text: str, names: Iterable[str]) -> str:
    """The name that differs from the text only in case, accents and punctuation; else the text."""
    return next((name for name in names if _bare(name) == _bare(text)), text)


def meant_unless_path(text: str, names: Iterable[str]) -> str:
    """Where a path may be given instead of a name, only the case is forgiven."""
    is_path = os.path.lexists(text)
    return text.lower() if text.lower() in names and not is_path else text


def check_name(kind: str, text: object, names: Iterable[str]) -> str:
    known = list(names)
    if isinstance(text, str) and (name := text if text in known else meant(text, known)) in known:
        return name
    raise ScopaError(unknown(kind, text, known))


def check_count(
    name: str, value: object, lowest: int | None = None, highest: int | None = None
) -> int:
    """An integer, a whole float such as 1e6, or text such as `10,000`, `2M` or `1e6`."""
    if isinstance(value, str):
        value = _read_count(name, value)
    # A smaller float may have been typed as 10.000, and a larger one has been rounded.
    elif isinstance(value, float) and value.is_integer() and 1000 <= value <= 2**53:
        value = int(value)
    return check_int(name, value, lowest, highest)


def _read_count(name: str, text: str) -> int:
    plain = text.strip().lower()
    if _GROUPED.fullmatch(plain):
        return int(re.sub(r"\D", "", plain))
    if _TWO_MEANINGS.fullmatch(plain):
        raise WrongTypeError(
            f"{name} must be an integer, and in {show(text)} the point could mark decimals or "
            "thousands: write it out in digits"
        )
    if scaled := _SCALED.fullmatch(plain):
        number = Decimal(f"{scaled[1]}e{_POWERS.get(scaled[2]) or scaled[3] or 0}")
        if number == int(number):
            return int(number)
    with suppress(ValueError):
        return int(plain)
    raise wrong_type(name, "an integer such as 5000, 10,000, 2M or 1e6", text)


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
