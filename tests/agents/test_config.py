from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from scopa_agents.config import check_arguments, parse_assignments, read_toml
from scopa_env import ScopaError


@dataclass
class Settings:
    count: int = 1
    rate: float = 1.0
    is_on: bool = False
    folder: Path | None = None
    sizes: tuple[int, ...] = ()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    path = tmp_path / "settings.toml"
    path.write_text('name = "Niccolò"\ncount = 3\n', encoding, newline=newline)
    assert read_toml(path) == {"name": "Niccolò", "count": 3}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "cannot read"),
        (b"count = ", "not valid TOML"),
        (b'a = 1\nname = "Niccol\xf2"', "line 2: not UTF-8"),
        (b"#" * 1_000_001, "over 1 MB"),
        (b"a = " + b"[" * 50_000, "nested too deeply"),
    ],
    ids=["missing", "syntax", "latin-1", "huge", "nested"],
)
def test_a_bad_file_is_explained(tmp_path, data, cause):
    path = tmp_path / "settings.toml"
    if data:
        path.write_bytes(data)
    with pytest.raises(ScopaError, match=cause):
        read_toml(path)


def test_assignments_become_values():
    values = parse_assignments(["a=1", " b = 2.5 ", "c=OFF", "d=None", "e=x=y"])
    assert values == {"a": 1, "b": 2.5, "c": False, "d": None, "e": "x=y"}
    assert type(values["a"]) is int


def test_arguments_take_their_annotated_types():
    given = {"count": np.int64(2), "rate": 3, "folder": "runs", "sizes": [1, 2]}
    checked = check_arguments(Settings, given)
    assert checked == {"count": 2, "rate": 3.0, "folder": Path("runs"), "sizes": (1, 2)}
    assert (type(checked["count"]), type(checked["rate"])) == (int, float)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"cuont": 1}, "did you mean 'count'"),
        ({"count": True}, "count must be an integer"),
        ({"count": 1.5}, "count must be an integer"),
        ({"rate": "fast"}, "rate must be a number"),
        ({"is_on": 1}, "true or false"),
        ({"sizes": [1, "two"]}, "each of sizes"),
    ],
)
def test_a_wrong_argument_is_named(given, cause):
    with pytest.raises(ScopaError, match=cause):
        check_arguments(Settings, given)
