"""The tables in the docs are those that the code and the stored measurements give."""

import dataclasses
import json
from pathlib import Path

import pytest
from cogapp import Cog

from scopa_env import Rules

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/environment.md",
        "docs/performance.md",
        "docs/rules.md",
        "docs/solving.md",
        "docs/strength.md",
    ],
)
def test_generated_tables_are_up_to_date(page):
    status = Cog().main(["cog", "--check", "-U", "-I", str(ROOT / "benchmarks"), str(ROOT / page)])
    assert status == 0, f"run: cog -r -I benchmarks {page}"


def test_every_rule_is_documented_with_its_default():
    page = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
    for field in dataclasses.fields(Rules):
        default = json.dumps(field.default) if isinstance(field.default, str) else field.default
        assert f"| `{field.name}` | `{default}` |" in page
