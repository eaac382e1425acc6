"""The config, from Python, from TOML and from flags."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from scopa_agents.networks.pretrained import WEIGHTS
from scopa_agents.networks.runs import Run
from scopa_env import Rules, ScopaError
from scopa_train import TrainConfig, train
from tests.support.terminal import run_scopa
from tests.support.training import TINY

TOML = "steps = 500\nhidden = [16, 8]\ngames = 16\neval_deals = 4\n\n[rules]\nnapola = true\n"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning_rat": 1}, "unknown key 'learning_rat'; did you mean 'learning_rate'"),
        ({"games": "many"}, "games must be an integer"),
        ({"games": True}, "games must be an integer"),
        ({"hidden": [64, 0]}, "each of hidden must be from 1 to 1024"),
        ({"steps": 0}, "steps must be at least 1"),
        ({"minutes": float("nan")}, "minutes must be a finite number"),
        ({"minutes": 10**400}, "minutes must be a finite number"),
        ({"init": "~no-such-user/run"}, r"~no-such-user[/\\]run is not a training run"),
        ({"minutes": -1}, "minutes must be above 0"),
        ({"minutes": 1, "steps": 1}, "minutes or steps, not both"),
        ({"gae_lambda": 1.5}, "gae_lambda must be from 0 to 1"),
        ({"variant": "scopetto"}, "did you mean 'scopetta'"),
        ({"rules": {"variant": "scopa"}}, "unknown rule 'variant'"),
        ({"napola": True}, "napola is a rule"),
        ({"network": "mlp", "init": "ppo"}, "has the network 'moves', whose weights do not fit"),
        ({"opponent": "gredy"}, "did you mean 'greedy'"),
        ({"eval_opponent": "gredy"}, "did you mean 'greedy'"),
        ({"network": "mpl"}, "did you mean 'mlp'"),
        ({"device": "gpu"}, "unknown device 'gpu'"),
        ({"device": "cuda:99"}, "'cuda:99' is not available"),
        ({"lookahead": True, "network": "mlp"}, "lookahead needs a network that sees moves"),
        ({"playouts": True, "network": "mlp"}, "playouts needs a network that sees moves"),
        ({"playouts": True, "rules": {"players": 3}}, "playouts needs two sides"),
        ({"playouts": True, "opponent": "pool"}, "playouts needs opponent = 'self'"),
        ({"playouts": True, "lookahead": True}, "lookahead or playouts, not both"),
        ({"init": str(WEIGHTS / "scopa_large"), "features": 1}, "with features = 2, not 1"),
        ({"reward": "wins"}, "did you mean 'win'"),
        ({"reward": "win", "playouts": True}, "playouts needs reward = 'margin'"),
        ({"opponent": []}, "the pool of opponents is empty"),
        ({"opponent": {"greedy": -1}}, "a weight in a pool must be finite and at least 0"),
        ({"opponent": ["greedy", "gredy"]}, "did you mean 'greedy'"),
        ({"opponent": 3}, "an agent must be a spec"),
        ({"opponent": ("greedy", "ppo")}, "mixed partnership"),
        ({"init": "greedy:checkpoint=best"}, "is not a training run"),
        ({"features": 3}, "unknown features version 3"),
        ({"weight_decay": -1}, "weight_decay must be 0 or more"),
        ({"resume": True}, "is not a training run"),
    ],
)
def test_a_bad_setting_is_named_and_nothing_is_written(tmp_path, settings, message):
    with pytest.raises(ScopaError, match=message):
        train(out=tmp_path / "run", **TINY | settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "run.toml").write_bytes(TOML.replace("\n", "\r\n").encode(encoding))
    expected = TrainConfig(
        steps=500, hidden=(16, 8), games=16, eval_deals=4, rules={"napola": True}
    )
    assert TrainConfig.from_toml(tmp_path / "run.toml") == expected


def test_a_file_needs_to_make_sense_only_with_its_overrides(tmp_path):
    path = tmp_path / "run.toml"
    path.write_text("opponent_share = 0.25\n[rules]\nteams = true\n")
    assert TrainConfig.from_toml(path, variant="scopone", opponent="pool").opponent_share == 0.25
    with pytest.raises(ScopaError, match=r"run\.toml: teams need four players"):
        TrainConfig.from_toml(path)
    with pytest.raises(ScopaError, match=r"^games must be"):
        TrainConfig.from_toml(path, variant="scopone", games=0)


@pytest.mark.parametrize("rules", [Rules(players=3), {"players": np.int64(3)}])
def test_rules_may_be_given_as_python_has_them(rules):
    config = TrainConfig(**json.loads(json.dumps(TrainConfig(rules=rules).settings())))
    assert config.game_rules == Rules(players=3)


@pytest.mark.parametrize(
    ("settings", "processes", "games"),
    [
        ({"steps": 1}, 1, 32),
        ({"steps": 614_400}, 1, 128),
        ({"steps": 614_400, "variant": "scopone"}, 2, 64),
        ({"steps": 10**400}, 1, 1024),
        ({"steps": 10**9, "device": "cuda"}, 1, 16_384),
        ({"minutes": 0.25}, 1, 256),
        ({"minutes": 1}, 2, 1024),
        ({}, 1, 1024),
        ({"steps": 1, "init": "ppo"}, 1, 1024),
        ({"steps": 1, "minibatches": 32, "threads": 2}, 1, 64),
        ({"steps": 1, "games": 500}, 1, 500),
    ],
)
def test_the_default_batch_follows_the_budget(settings, processes, games):
    assert TrainConfig(**settings).batch_games(processes) == games


def test_a_run_keeps_its_batch_when_its_budget_grows(tmp_path):
    config = TrainConfig(minutes=60, hidden=(8,), eval_deals=2, out=tmp_path)
    assert train(config, steps=1).steps == 32 * 36
    train(config, steps=10**8, resume=True, callback=lambda _: True)
    assert Run.open(tmp_path).read().progress["steps"] == 2 * 32 * 36


def test_flags_override_the_file(tmp_path, monkeypatch, capsys):
    (tmp_path / "run.toml").write_text(TOML)
    flags = [f"--config={tmp_path / 'run.toml'}", f"--out={tmp_path / 'run'}", "--players=3"]
    flags += ["--minutes=0.001", "--set", "hidden=12,6", "--json"]
    result = json.loads(run_scopa(monkeypatch, capsys, ["train", *flags]))
    run = Run.open(Path(result["folder"]))
    assert run.rules == Rules(players=3, napola=True)
    assert (run.info.hidden, run.info.config["steps"]) == ([12, 6], None)
    assert result["steps"] == run.read().progress["steps"] > 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["train", "--rule", "name=1"], "unknown rule 'name'"),
        (["match", "greedy", "random", "--rule", "cls=1"], "unknown rule 'cls'"),
        (["train", "--set", "progress=1"], "unknown key 'progress'"),
        (["train", "--set", "hidden=a,b"], "each of hidden must be an integer"),
        (["train", "--config", "nowhere.toml"], "cannot read nowhere.toml"),
        (["train", "--resume"], "name the run's folder with --out"),
        (["exploit", "gredy"], "did you mean 'greedy'"),
    ],
)
def test_a_mistake_on_the_command_line_is_one_line(monkeypatch, capsys, flags, message):
    (line,) = run_scopa(monkeypatch, capsys, flags, status=2).splitlines()
    assert message in line


def test_training_leaves_torchs_own_settings_alone(tmp_path):
    threads, chance = torch.get_num_threads(), torch.get_rng_state()
    train(out=tmp_path, steps=1, **TINY)
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), chance)
