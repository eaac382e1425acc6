"""The oldest libraries that are allowed. `make test-oldest` puts them first on the path."""

import json
import os
import re
import subprocess
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.arena import SCOPA

ROOT = Path(__file__).parents[2]
OLDEST = dict(re.findall(r"(\S+)==(\S+)", (ROOT / "constraints-oldest.txt").read_text()))

only_there = pytest.mark.skipif("EXPECT_OLDEST" not in os.environ, reason="run make test-oldest")


def test_the_versions_that_are_tried_are_the_floors():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    floors = dict(re.match(r"([\w-]+)>=([\d.]+)", each).groups() for each in wanted)
    for name in OLDEST.keys() - {"commonmark", "llvmlite"}:
        assert f"{OLDEST[name]}.".startswith(f"{floors[name]}.")


@only_there
def test_they_are_the_ones_in_use():
    assert {name: version(name) for name in OLDEST} == OLDEST


@only_there
def test_a_tournament_with_champion(tmp_path):
    command = [*SCOPA, "tournament", "champion:effort=100", "random", "--deals=20", "--seed=1"]
    done = subprocess.run([*command, f"--out={tmp_path}", "--json"], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["standings"][0]["name"].startswith("champion")
