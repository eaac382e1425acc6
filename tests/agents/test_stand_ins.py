"""An agent plays the game that it was meant for, or the result says otherwise."""

import json
import shutil
from pathlib import Path

import gymnasium
import pytest

from scopa_agents import arena, load, solving
from scopa_agents.networks.agents import UntrainedRulesWarning
from scopa_agents.networks.pretrained import WEIGHTS
from scopa_agents.networks.runs import Run
from scopa_env import Rules, ScopaError
from scopa_train import exploit, train
from tests.support.terminal import call_scopa
from tests.support.training import TINY

UNTRAINED = ["--variant", "escoba", "--rule", "misere=true", "--target", 1, "--seed", 1]
NAMED = "stand-in network: scopa_a_perdere, trained for scopa_a_perdere"

pytestmark = pytest.mark.filterwarnings(
    "ignore::scopa_agents.networks.agents.UntrainedRulesWarning"
)


@pytest.fixture(autouse=True)
def own(tmp_path, monkeypatch):
    """The rules of the run `runs/mine`, which are Escoba's."""
    monkeypatch.chdir(tmp_path)
    rules = Run.open(shutil.copytree(WEIGHTS / "escoba", "runs/mine")).rules
    assert rules.capture == "fifteen"
    return rules


@pytest.fixture
def scopa(monkeypatch, capsys):
    def call(*words):
        status, printed, errors = call_scopa(monkeypatch, capsys, *words)
        assert not status, errors
        return printed

    return call


@pytest.mark.parametrize("spec", ["runs/mine", "me=runs/mine", "champion:effort=9,run=runs/mine"])
def test_a_run_plays_under_its_own_rules(own, spec):
    for agent in (spec, load(spec)):
        result = arena.match("greedy", agent, deals=1, seed=1)
        assert result.rules == own
        assert "stand-in" not in "".join(result.specs)


def test_so_it_does_in_every_function(own):
    assert (
        arena.compare("runs/mine", "greedy", deals=1, appraiser="ismcts:iterations=9").rules == own
    )
    assert arena.tournament(iter(["runs/*", "greedy"]), deals=1, workers=1).rules == own
    Path("runs/t.toml").write_text("agents = ['./mine', 'greedy']")
    assert arena.read_config("runs/t.toml")["rules"] == own
    tiny = WEIGHTS / "scopa_tiny"
    assert solving.exploitability(tiny) == solving.exploitability(tiny, "scopa_tiny")


def test_so_it_does_in_an_environment_of_version_1(own):
    league = {"greedy": 1, "runs/mine": 1}
    assert gymnasium.make("scopa_agents:Scopa-v1", opponent=league).unwrapped.rules == own
    assert gymnasium.make_vec("scopa_agents:Scopa-v1", 2, opponent="runs/mine").rules == own
    assert gymnasium.make("scopa_agents:Scopa-v0", opponent=league).unwrapped.rules == Rules()


def test_so_it_does_in_training(own):
    settings = TINY | {"hidden": None, "steps": 1}
    assert Run.open(train(init="runs/mine", out="more", **settings).folder).rules == own
    assert Run.open(exploit("runs/mine", 2, out="response", **TINY, steps=1).folder).rules == own
    shutil.rmtree("runs/mine")
    assert Run.open(train(out="more", resume=True, steps=2000).folder).rules == own


def test_flags_change_a_runs_rules_field_by_field_and_a_variant_replaces_them(scopa):
    def rules_of(*words):
        flags = ["--deals", 1, "--workers", 1, "--json"]
        return Rules(**json.loads(scopa(*words, "runs/mine", "greedy", *flags))["rules"])

    Path("t.toml").write_text("agents = ['random', 'greedy']\ntarget = 2")
    assert rules_of("match", "--target", 2) == Rules.preset("escoba", target=2)
    assert rules_of("tournament", "--target", 2) == Rules.preset("escoba", target=2)
    assert rules_of("tournament", "--config", "t.toml") == Rules.preset("escoba", target=2)
    assert rules_of("match", "--variant", "scopa") == Rules()


def test_runs_of_different_rules_meet_only_under_given_ones():
    with pytest.raises(ScopaError, match=r"mine \(escoba.* and .* \(napola.* different rules"):
        arena.match("runs/mine", WEIGHTS / "napola")
    (note,) = arena.match("runs/mine", WEIGHTS / "napola", "napola", deals=1).notes
    assert "stand-in network: mine, trained for escoba" in note


def test_a_match_names_a_stand_in_wherever_it_reports(scopa):
    words = ["match", "ppo", "greedy", *UNTRAINED, "--deals", 2, "--workers", 1, "--out", "out"]
    assert NAMED in scopa(*words)
    assert NAMED in scopa(*words, "--json")
    assert all(NAMED in Path("out", name).read_text() for name in ("results.json", "report.html"))


def test_a_tournament_names_a_stand_in_wherever_it_reports(scopa):
    flags = [*UNTRAINED, "--deals", 2, "--workers", 1, "--out", "out"]
    assert NAMED in scopa("tournament", "ppo", "greedy", *flags)
    assert NAMED in scopa("tournament", "--out", "out")
    for name in ("results.json", "report.html", "standings.csv"):
        assert NAMED in Path("out", name).read_text("utf-8")


def test_a_comparison_and_a_review_name_a_stand_in(scopa):
    judge = "champion:effort=9"
    scopa("match", "random", "greedy", *UNTRAINED, "--deals", 1, "--record", "games.jsonl")
    for words in (
        ["compare", "random", "greedy", *UNTRAINED, "--deals", 1, "--appraiser", judge],
        ["replay", "games.jsonl", "--agent", judge],
    ):
        assert NAMED in " ".join(scopa(*words).split())
        assert NAMED in json.loads(scopa(*words, "--json"))["notes"][0]


def test_an_object_an_evaluation_and_an_environment_tell_of_a_stand_in():
    rules = Rules(misere=True, napola=True)
    assert NAMED in arena.match(load("ppo"), "greedy", rules, deals=1).notes[0]
    assert NAMED in train(rules=rules, eval_opponent="ppo", steps=1, out="a", **TINY).notes[0]
    games = gymnasium.make("scopa_agents:Scopa-v1", opponent="runs/mine", variant="scopa", seat=1)
    with pytest.warns(UntrainedRulesWarning, match="mine was trained for .*fifteen"):
        games.reset(seed=1)
