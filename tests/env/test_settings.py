"""One validator serves every kind of setting, as values and as typed text."""

import pickle
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pytest
from pydantic import Field

from scopa_env import Rules, ScopaError
from scopa_env.settings import Count, NonNegative, Positive, Share, one_of, validate

WIDTHS = tuple[Annotated[int, Field(ge=1, le=9)], ...] | None


@pytest.mark.parametrize(
    ("annotation", "mode", "given", "expected"),
    [
        (Count, "lax", "10,000", 10_000),
        (Count | None, "lax", 1e6, 10**6),
        (int, "strict", np.int8(3), 3),
        (int, "lax", 10**30, 10**30),
        (bool, "strict", np.True_, True),
        (float, "lax", 3, 3.0),
        (Share, "lax", "0.5", 0.5),
        (Path | None, "lax", "none", Path("none")),
        (Path | None, "text", "None", None),
        (Path, "lax", "caf\udce9", Path("caf\udce9")),
        (str, "lax", "caf\udce9", "caf\udce9"),
        (bool | None, "text", "Yes", True),
        (str, "text", "no", "no"),
        (str, "text", "none", "none"),
        (str | int, "text", "12", 12),
        (str | int, "text", "best", "best"),
        (bool | list[str] | None, "lax", ["a"], ["a"]),
        (WIDTHS, "text", "[4, 2]", (4, 2)),
        (WIDTHS, "lax", [4, np.int64(2)], (4, 2)),
        (Annotated[str, one_of(["re_bello"])], "strict", "Re Bello", "re_bello"),
    ],
)
def test_a_value_with_one_meaning_is_taken(annotation, mode, given, expected):
    found = validate("x", given, annotation, mode)
    assert (found, type(found)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("annotation", "mode", "given", "message"),
    [
        (Count, "lax", True, "x must be an integer, not bool True"),
        (Count, "lax", 10.000, "x must be an integer, not float"),
        (Count, "text", "10.000", "x must be an integer, and .* decimals or thousands"),
        (Count, "strict", "3", "x must be an integer, not str"),
        (Count | None, "text", "0", "x must be at least 1, not 0$"),
        (float, "lax", True, "x must be a number, not bool"),
        (float, "text", "0,5", "x must be a number, not str '0,5'"),
        (Positive, "lax", 0, "x must be above 0, not 0"),
        (Positive | None, "lax", 10**400, "x must be a finite number"),
        (NonNegative, "lax", float("nan"), "x must be a finite number"),
        (NonNegative, "lax", -1, "x must be 0 or more, not -1"),
        (Share, "lax", 1.5, "x must be from 0 to 1, not 1.5"),
        (Share, "lax", float("nan"), "x must be from 0 to 1, not nan"),
        (bool, "lax", 1, "x must be true or false, not int 1"),
        (bool, "text", "maybe", "x must be true or false, not str 'maybe'"),
        (str, "lax", 1, "x must be text, not int 1"),
        (dict[str, Any], "lax", "a", "x must be a table"),
        (bool | list[str], "lax", 3, "x must be true or false or a list"),
        (bool | list[str], "lax", [3], "each of x must be text"),
        (WIDTHS, "lax", [4, 10], "each of x must be from 1 to 9, not 10"),
        (WIDTHS, "lax", "4", "x must be a list"),
        (Annotated[str, one_of(["win"])], "lax", "wins", "unknown x 'wins'; did you mean 'win'"),
    ],
)
def test_a_wrong_value_is_explained(annotation, mode, given, message):
    with pytest.raises(ScopaError, match=f"^{message}"):
        validate("x", given, annotation, mode)


def test_rules_are_still_a_plain_dataclass():
    rules = replace(Rules(napola=True), target=np.int64(11))
    assert pickle.loads(pickle.dumps(rules)) == Rules(napola=True, target=11)
    with pytest.raises(ScopaError, match="target must be from 1 to 100"):
        replace(rules, target=0)
