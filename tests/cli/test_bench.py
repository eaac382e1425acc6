"""`scopa bench`, and the way that it counts. Nothing here asserts a time."""

import json
from functools import partial
from itertools import count

import pytest

import scopa_env
from scopa_cli import benchmark
from scopa_env import PRESETS
from tests.support.terminal import call_scopa


@pytest.fixture
def bench(monkeypatch, capsys):
    monkeypatch.setattr(benchmark, "GAMES_FOR_THREADS", 64)
    monkeypatch.setattr(benchmark, "BATCH_SIZES", (1, 64))
    return partial(call_scopa, monkeypatch, capsys, "bench")


def test_json_is_one_object_with_every_row(bench):
    status, out, _ = bench("--seconds=0.001", "--full", "--json", "--players=3")
    result = json.loads(out)
    assert (status, result["version"], result["rules"]) == (0, 2, {"players": 3})
    assert list(result["interfaces"]) == list(benchmark.INTERFACES)
    assert (list(result["presets"]), list(result["batch_sizes"])) == (list(PRESETS), ["1", "64"])
    layout = scopa_env.BatchEnv(1, players=3).layout
    assert result["bytes_per_game"]["returned"] == 4 * layout.size + layout.actions + 8 + 3 * 4 + 3


def test_the_table_names_each_interface(bench):
    status, out, _ = bench("--seconds=0.001")
    assert status == 0
    assert all(label in out for label in benchmark.INTERFACES.values())


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "inf", "soon"])
def test_a_bad_duration_gives_one_line(bench, seconds):
    status, out, err = bench(f"--seconds={seconds}")
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert "--seconds" in err


def test_workloads_take_turns_and_the_first_call_is_not_timed():
    ticks, calls = count(), []
    workloads = {name: lambda name=name: calls.append(name) or 100 for name in "ab"}
    rates = benchmark.measure(workloads, seconds=4, repeats=2, clock=lambda: next(ticks))
    assert "".join(calls) == "ababab"
    assert rates["a"] == {"median": 50, "lowest": 50, "highest": 50}


def test_the_aec_loop_counts_real_actions_only():
    class Counting(scopa_env.ScopaEnv):
        actions = 0

        def step(self, action):
            self.actions += action is not None
            super().step(action)

    env = Counting()
    assert benchmark.aec_steps(env)() == env.actions


@pytest.mark.parametrize(
    ("rate", "text"), [(12.0, "12.0"), (297_400, "297k"), (999_800, "1.00M"), (11.62e6, "11.6M")]
)
def test_rates_have_three_figures(rate, text):
    assert benchmark.spell_rate(rate) == text
