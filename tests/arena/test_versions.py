"""Earlier versions of `ppo` and `champion` stay playable. The files in data/ are 0.2.0's own."""

import json
import pickle
import zipfile

import pytest

from scopa_agents import arena, load
from scopa_agents.versions import LATEST
from scopa_env import Game, ScopaError
from tests.support.arena import ROOT, restore
from tests.support.terminal import run_scopa

PLAYED = json.loads((ROOT / "tests/data/play-0.2.0.json").read_text())
ENTRANTS = ["ppo", "slow=champion:effort=200", "pair=ppo + greedy"]


def self_play(agent, variant):
    game, moves = Game(variant, seed=3), []
    while not game.over:
        moves.append(agent.act(game.view()))
        game.play(moves[-1])
    return " ".join(map(str, moves))


def play(agents, deals, **settings):
    return arena.tournament(agents, "scopetta", deals, seed=1, workers=1, **settings)


@pytest.mark.parametrize("game", PLAYED)
def test_version_0_2_0_makes_the_moves_of_that_release(game):
    name, variant = game.split()
    assert self_play(load(f"{name}:version=0.2.0"), variant) == PLAYED[game]


@pytest.mark.parametrize(("name", "options"), [("ppo", ""), ("champion", ",effort=100")])
def test_a_pickled_agent_keeps_its_version(name, options):
    with zipfile.ZipFile(ROOT / "tests/data/pickles-0.2.0.zip") as archive:
        stored = pickle.loads(archive.read(f"agent-{name}.pickle"))
    stored.reset(0)
    old, new = (load(f"{name}:version={each}{options}") for each in ("0.2.0", LATEST))
    twin = pickle.loads(pickle.dumps(new))
    games = [self_play(agent, "scopetta") for agent in (stored, old, twin, new)]
    assert games[0] == games[1] != games[2] == games[3]


def test_a_tournament_of_0_2_0_goes_on_with_the_agents_that_began_it(tmp_path):
    restore("tournament-0.2.0-networks.sql", tmp_path)
    play(ENTRANTS, 3, out=tmp_path)
    result = play([*ENTRANTS, "new=ppo"], 4, out=tmp_path)
    margins = {(each.first, each.second): each.margin for each in result.pairings}
    margins |= {pair[::-1]: -margin for pair, margin in margins.items()}
    as_0_2_0_plays_it = {("slow", "ppo"): 0.625, ("slow", "pair"): 1.75, ("ppo", "pair"): 2.0}
    assert as_0_2_0_plays_it.items() <= margins.items()
    assert {each.name: each.spec for each in result.standings} == {
        "ppo": "ppo:version=0.2.0",
        "slow": "champion:effort=200,version=0.2.0",
        "pair": "ppo:version=0.2.0 + greedy",
        "new": f"ppo:version={LATEST}",
    }
    assert "ppo played as ppo:version=0.2.0." in (tmp_path / "report.html").read_text("utf-8")


def test_another_version_needs_its_games_replayed(tmp_path):
    restore("tournament-0.2.0-networks.sql", tmp_path)
    with pytest.raises(ScopaError, match="'ppo' has changed"):
        play([f"ppo=ppo:version={LATEST}", *ENTRANTS[1:]], 2, out=tmp_path)
    specs = [each.spec for each in play(ENTRANTS, 2, out=tmp_path, replace="ppo").standings]
    assert {f"ppo:version={LATEST}", "ppo:version=0.2.0 + greedy"} < set(specs)


def test_a_tournament_of_0_2_0_goes_on_with_built_in_agents_given_as_objects(tmp_path):
    restore("tournament-0.2.0-objects.sql", tmp_path)
    with pytest.raises(ScopaError, match="'net' has changed"):
        play({"net": load("ppo"), "g": load("greedy")}, 3, out=tmp_path)
    agents = {"net": load("ppo:version=0.2.0"), "g": load("greedy")}
    resumed = play(agents, 3, out=tmp_path)
    assert resumed.pairings == play(["net=ppo:version=0.2.0", "g=greedy"], 3).pairings
    with pytest.raises(ScopaError, match="'net' has changed"):
        play(agents | {"net": load("ppo:version=0.2.0,temperature=1")}, 4, out=tmp_path)


def test_a_match_names_the_version_that_played(tmp_path, monkeypatch, capsys):
    result = arena.match("ppo", load("ppo:version=0.2.0"), deals=2, seed=1)
    assert result.specs == (f"ppo:version={LATEST}", "PpoAgent object version=0.2.0")
    arguments = ["match", "ppo", "ppo:version=0.2.0", "--deals", "2", "--out", str(tmp_path)]
    shown = run_scopa(monkeypatch, capsys, arguments)
    for text in (shown, (tmp_path / "report.html").read_text("utf-8")):
        assert text.count("played as") == text.count(f"ppo played as ppo:version={LATEST}.") == 1
    stored = json.loads((tmp_path / "results.json").read_text())
    assert stored["specs"] == [f"ppo:version={LATEST}", "ppo:version=0.2.0"]
