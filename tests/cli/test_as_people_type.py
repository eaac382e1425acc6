"""Names and counts as people type them, in flags, in configs and in Python."""

import json
from pathlib import Path

import pytest

import scopa_env
from scopa_agents import arena, load
from scopa_agents.specs import parse_spec
from scopa_env import Rules, ScopaError
from scopa_env.spelling import check_count
from scopa_train.config import TrainConfig
from tests.support.terminal import call_scopa


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("count", "spellings"),
    [
        (10_000, ["10000", "10,000", "10_000", "10 000", "10\u202f000", "10'000", "10k", " 10 K "]),
        (2_000_000, ["2M", "2m", "2e6", "2E+6", "2,000,000", "2.000.000", "2000k", 2e6]),
        (1_500, ["1.5k", "1.5e3", "1,500", "1500.0"]),
        (3_000_000_000, ["3B", "3G"]),
    ],
)
def test_a_count_with_one_meaning_is_taken(count, spellings):
    read = [check_count("steps", each) for each in spellings]
    assert read == [count] * len(spellings)
    assert set(map(type, read)) == {int}


@pytest.mark.parametrize(
    "typed",
    [
        *("10.000", 10.000, "1.500k", "1,500k", "1,5M", "1,00", "0,100", "1,000.000", "1,000 000"),
        *("2.5", "1.0001k", "1e-3", "1e999", "2MM", "many", "", "nan", "9" * 5000, 1e30, True),
    ],
    ids=lambda typed: str(typed)[:10],
)
def test_a_count_with_two_meanings_or_none_is_refused(typed):
    with pytest.raises(ScopaError, match="steps must be an integer"):
        check_count("steps", typed)


@pytest.mark.parametrize(
    ("typed", "preset"),
    [
        ("Scopone", "scopone"),
        ("scopa d'assi", "scopa_d_assi"),
        ("Scopa d\u2019Assi", "scopa_d_assi"),
        ("re-bello", "re_bello"),
        ("Hoyle's", "hoyles"),
    ],
)
def test_a_variant_is_taken_however_it_is_spelled(typed, preset):
    assert Rules.preset(typed) == scopa_env.env(variant=typed).rules == Rules.preset(preset)
    assert TrainConfig(variant=typed) == TrainConfig(variant=preset)


def test_flags_configs_and_python_agree(monkeypatch, capsys):
    expected = arena.match("greedy", "random", Rules.preset("scopone", capture="fifteen"), 1000, 1)
    rules = Rules.preset("Scopone", capture="Fifteen")
    assert arena.match("Greedy", "RANDOM", rules, "1,000", 1) == expected
    assert arena.match("greedy", "random", rules, 1e3, 1) == expected
    flags = ["--variant", "Scopone", "--rule", "capture=Fifteen", "--deals", "1k", "--seed", 1]
    printed = call_scopa(monkeypatch, capsys, "match", "Greedy", "Random", *flags, "--json")[1]
    assert json.loads(printed)["margins"] == expected.margins.tolist()
    status, _, errors = call_scopa(monkeypatch, capsys, "train", "--steps", "10.000")
    assert status == 2
    assert "decimals or thousands" in errors

    Path("t.toml").write_text("variant = 'Scopa a 15'\ndeals = '10,000'\nmove_time = '2.5'")
    settings = arena.read_config("t.toml")
    assert (settings["rules"], settings["deals"]) == (Rules(capture="fifteen"), 10_000)
    assert settings["move_time"] == 2.5
    Path("t.toml").write_text("steps = 1e6\nopponent = 'Pool'\ninit = 'PPO'")
    assert TrainConfig.from_toml("t.toml") == TrainConfig(steps="1M", opponent="pool", init="ppo")
    assert load("ISMCTS:iterations=10,000,seed=1").iterations == 10_000


def test_a_folder_or_file_keeps_its_meaning():
    Path("Greedy").mkdir()
    Path("PPO").touch()
    assert parse_spec("Greedy").kind == "run"
    assert parse_spec("Random:Bot").kind == "module"
    assert TrainConfig(init="PPO").init == "PPO"
    with pytest.raises(ScopaError, match="unknown agent"):
        parse_spec("PPO")
