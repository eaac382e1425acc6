"""`heuristic`, `ismcts`, `ppo` and `champion`."""

import copy
import pickle
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scopa_agents import arena, load
from scopa_agents.networks.agents import UntrainedRulesWarning
from scopa_agents.networks.pretrained import WEIGHTS, pretrained_run
from scopa_agents.networks.runs import Run
from scopa_env import (
    PRESETS,
    Game,
    Move,
    Rules,
    ScopaError,
    game_from_position,
    sample_game,
    to_position,
    view_from_position,
)
from scopa_train import TrainConfig
from tests.support.arena import ENVIRONMENT
from tests.support.games import after, best_play, played
from tests.support.setups import random_rules

QUICK = ["heuristic", "ismcts:iterations=30", "ppo", "champion:effort=50"]
CONFIGS = Path(__file__).parents[2] / "train" / "configs"
any_rules = pytest.mark.filterwarnings("ignore::scopa_agents.networks.agents.UntrainedRulesWarning")


@any_rules
@pytest.mark.parametrize("spec", QUICK)
def test_every_agent_plays_legally_under_any_rules(spec):
    agent = load(spec)
    for seed in range(25):
        game = Game(random_rules(random.Random(seed), longest_target=5), seed)
        while not game.over:
            game.play(agent.act(game.view()))  # refuses an illegal move
        assert game.rounds


@pytest.mark.parametrize("spec", QUICK)
@pytest.mark.parametrize("variant", ["scopa", "scopetta"])
def test_a_move_depends_on_the_view_and_the_seed_alone(spec, variant):
    agent = load(spec)
    twin = pickle.loads(pickle.dumps(copy.deepcopy(agent)))
    for moves in range(0, 36, 5):
        view = played(variant, moves, moves).view()
        agent.reset(moves), twin.reset(moves)
        assert agent.act(view) == twin.act(sample_game(view, seed=1).view())


@pytest.mark.parametrize("spec", ["heuristic", "ismcts", "ppo", "champion"])
def test_an_agent_sweeps_the_settebello_in_a_position_without_history(spec):
    view = view_from_position("hand=10c,6c,5s table=7d,3b stock=12 piles=?", seed=1)
    assert load(spec).act(view) == Move.parse("10cx7d+3b")


@pytest.mark.parametrize(
    ("spec", "rival", "variant", "deals", "floor"),
    [
        ("heuristic", "greedy", "scopa", 2000, 0.5),
        ("heuristic", "greedy", "scopetta", 1000, 3.0),
        ("ismcts:iterations=200", "greedy", "scopa", 200, 0.4),
        ("ppo", "heuristic", "scopa", 2000, 0.25),
        ("ppo", "heuristic", "scopetta", 500, 0.6),
        ("champion:effort=100", "heuristic", "scopa", 200, 0.2),
    ],
)
def test_the_ladder_climbs(spec, rival, variant, deals, floor):
    assert arena.match(spec, rival, variant, deals, seed=11).interval[0] > floor


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rules", [*map(Rules.preset, PRESETS), Rules(players=3)], ids=str)
def test_every_preset_has_a_network_that_beats_greedy(rules):
    assert arena.match("ppo", "greedy", rules, deals=200, seed=11).interval[0] > 0.3


def test_a_shipped_network_outlives_the_adding_of_a_rule(tmp_path, monkeypatch):
    older = Run.open(shutil.copytree(WEIGHTS / "scopa", tmp_path / "scopa"))
    del older.info.rules["re_bello"]
    older.save()
    monkeypatch.setattr("scopa_agents.networks.pretrained.WEIGHTS", tmp_path)
    assert pretrained_run.__wrapped__(Rules()) == (older, True)


def test_shipped_networks_are_small_and_come_with_their_configs():
    assert sum(path.stat().st_size for path in WEIGHTS.rglob("*.*")) < 5_000_000
    wanted = {"belief.safetensors", *(path.stem for path in CONFIGS.iterdir())}
    assert {path.name for path in WEIGHTS.iterdir()} == wanted
    for path in CONFIGS.iterdir():
        info = Run.open(WEIGHTS / path.stem).info
        trained = TrainConfig(**info.config | {"features": info.features_version})
        assert trained == TrainConfig.from_toml(path)


@pytest.mark.parametrize("spec", ["ppo", "champion"])
def test_under_untrained_rules_it_says_how_to_train(spec):
    rules = Rules.preset("scopone", napola=True)
    assert pretrained_run(rules)[0].folder.name == "scopone_v2"
    with pytest.warns(UntrainedRulesWarning, match="scopa train .*hand_size=10 .*napola=true"):
        load(spec).act(Game(rules, seed=1).view())


@pytest.mark.parametrize("variant", ["scopa", "scopa_a_15", "scopa_a_perdere"])
def test_champion_solves_the_last_hand_exactly(variant):
    champion = load("champion")
    for seed in range(30):
        game = played(variant, seed, moves=30 + seed % 3)
        side = game.seat
        exact = {
            move: best_play(after(game, move), side, lambda end, side=side: end.margins[side])
            for move in game.legal_moves()
        }
        assert champion.move_values(game.view()) == pytest.approx(exact)
        assert exact[champion.act(game.view())] == max(exact.values())


def test_champions_value_of_a_hands_last_card_does_not_depend_on_the_next_deal():
    view = played(seed=1, moves=5).view()
    values = [load(f"champion:effort=50,seed={seed}").move_values(view) for seed in range(2)]
    assert values[0] == pytest.approx(values[1])
    small = [load(f"champion:effort=50,seed={seed},run={WEIGHTS / 'scopa'}") for seed in range(2)]
    assert small[0].move_values(view) != pytest.approx(small[1].move_values(view))


def test_champion_plays_for_the_game_and_not_just_the_round():
    champion, sacrifices = load("champion"), 0
    for seed in range(300):
        line = to_position(played(seed=seed, moves=30))
        game = game_from_position(f"{line} target=11 totals=7/8")

        def outcome(end):
            return {0: 1, None: 0, 1: -1}[end.winner]

        results = {move: best_play(after(game, move), 0, outcome) for move in game.legal_moves()}
        assert results[champion.act(game.view())] == max(results.values())
        for_margin = champion.act(game_from_position(line).view())
        sacrifices += results[for_margin] < max(results.values())
    assert sacrifices > 0


def test_ismcts_by_time_and_its_values():
    view = view_from_position("hand=10c,6c,5s table=7d,3b stock=12 piles=?", seed=1)
    values = load("ismcts:seconds=0.01").move_values(view)
    assert list(values) == list(view.legal_moves)
    assert max(values, key=values.get) == Move.parse("10cx7d+3b")


def test_ppo_gives_probabilities_and_plays_the_likeliest():
    view, ppo = played("scopetta", moves=3).view(), load("ppo")
    chances = ppo.move_probabilities(view)
    assert sum(chances.values()) == pytest.approx(1)
    assert ppo.act(view) == max(chances, key=chances.get)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("ismcts:iteration=5", "did you mean 'iterations'"),
        ("ismcts:iterations=0", "iterations must be from 1"),
        ("ismcts:seconds=nan", "seconds must be a finite number"),
        ("ismcts:playouts=carefull", "did you mean 'careful'"),
        ("champion:seconds=0", "seconds must be above 0"),
        ("champion:version=0.2", "did you mean '0.2.0'"),
        ("ppo:version=9.9.9", "0.2.0, 0.3.0"),
        ("ppo:temperature=-1", "temperature must be 0 or more"),
        ("champion:effort=lots", "effort must be an integer"),
        ("champion:run=nowhere", "not a training run"),
    ],
)
def test_a_bad_option_is_named(spec, message):
    with pytest.raises(ScopaError, match=message):
        load(spec)


def test_no_shipped_agent_loads_torch():
    program = (
        "import sys, scopa_agents, scopa_env\n"
        f"for spec in {QUICK}: scopa_agents.load(spec).act(scopa_env.Game(seed=1).view())\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], env=ENVIRONMENT, check=True)
