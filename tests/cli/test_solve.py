import json
import re

import pytest

from scopa_agents import solving
from tests.support.terminal import run_scopa

TINY = ["--variant", "scopa_tiny"]


def test_solve_gives_the_value_in_words_and_as_json(monkeypatch, capsys):
    assert "margin is -1.368" in run_scopa(monkeypatch, capsys, ["solve", *TINY])
    result = json.loads(run_scopa(monkeypatch, capsys, ["solve", *TINY, "--json"]))
    assert (result["value"], result["decisions"]) == (solving.solve("scopa_tiny").value, 196)


def test_a_value_short_of_the_tolerance_is_given_as_bounds(monkeypatch, capsys):
    printed = run_scopa(monkeypatch, capsys, ["solve", *TINY, "--iterations", "1"])
    low, high = map(float, re.search(r"somewhere from (\S+) to (\S+)", printed).groups())
    assert low < solving.solve("scopa_tiny").value < high


def test_an_exact_response_needs_no_training(monkeypatch, capsys):
    command, expected = (
        ["exploit", "greedy", *TINY, "--exact"],
        solving.exploitability("greedy", "scopa_tiny"),
    )
    assert f"is {expected:.4f} points" in run_scopa(monkeypatch, capsys, command)
    result = json.loads(run_scopa(monkeypatch, capsys, [*command, "--json"]))
    assert (result["exploitability"], result["exact"]) == (expected, True)


def test_a_figure_from_samples_is_not_called_exact(monkeypatch, capsys):
    command = ["exploit", "ismcts:iterations=3", *TINY, "--exact"]
    assert "no exact figure" in run_scopa(monkeypatch, capsys, command, status=2)
    command += ["--samples", "2"]
    assert "is estimated at" in run_scopa(monkeypatch, capsys, command)
    assert json.loads(run_scopa(monkeypatch, capsys, [*command, "--json"]))["exact"] is False


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["solve"], "too large to solve"),
        (["solve", *TINY, "--rule", "ranks=5"], "do not deal evenly"),
        (["solve", *TINY, "--tolerance", "-1"], "tolerance must be 0 or more"),
        (["exploit", "greedy", "--exact"], "too large to solve"),
        (["exploit", "greedy", *TINY, "--exact", "--minutes", "1"], "takes no --minutes"),
        (["exploit", "greedy", *TINY, "--exact", "--deals", "2"], "takes no --deals"),
        (["exploit", "greedy", *TINY, "--samples", "2"], "needs --exact"),
    ],
)
def test_a_mistake_gets_one_line(monkeypatch, capsys, arguments, cause):
    (line,) = run_scopa(monkeypatch, capsys, arguments, status=2).splitlines()
    assert cause in line
