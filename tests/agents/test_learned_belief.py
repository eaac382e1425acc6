import runpy

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from scopa_agents import arena, load
from scopa_agents.networks.pretrained import BELIEF, WEIGHTS, load_belief
from scopa_agents.review import belief_of
from scopa_env import Game, Rules, to_position, view_from_position
from scopa_env.engine.determinize import conceal_rows
from tests.support.arena import ROOT
from tests.support.games import played

VARIANTS = ["scopetta", "scopone"]


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(ROOT / "train/belief.py")


def random_rounds(script, variant, count):
    table = {("network", "random", "greedy", "network"): count}
    return script["play_rounds"](Rules.preset(variant), table, np.random.default_rng(1))


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_compiled_belief_is_the_one_that_was_trained(script, variant):
    trained, compiled = script["Belief"](), load_belief(BELIEF)
    trained.load_state_dict(load_file(BELIEF))
    rounds = random_rounds(script, variant, 8)
    for plays in range(rounds.rules.plays_per_round - 1):
        states = script["replay"](rounds, np.arange(8), plays)
        views = np.empty_like(states)
        conceal_rows(states, np.arange(8), views)
        by_card = compiled(views).reshape(8, 4, 40).transpose(0, 2, 1)[:, :, 1:]
        with torch.no_grad():
            wanted = trained(*script["examples"](states)[0]).numpy()
        assert by_card[by_card.any(axis=2)] == pytest.approx(wanted.reshape(-1, 3), abs=1e-3)


def test_the_script_learns_and_writes_a_belief_that_loads(script, tmp_path):
    rounds = random_rounds(script, "scopetta", 40)
    start, end = (script["fit"]([rounds], steps, np.random.default_rng(1)) for steps in (0, 20))
    inputs, held = script["examples"](script["replay"](rounds, np.arange(40), 20))
    assert (end(*inputs) * held).sum(2).log().mean() > (start(*inputs) * held).sum(2).log().mean()
    script["save"](end, tmp_path / "belief.safetensors")
    loaded = load_belief(tmp_path / "belief.safetensors")
    assert loaded.layers.tolist() == load_belief(BELIEF).layers.tolist()


@pytest.mark.parametrize("variant", VARIANTS)
def test_it_reads_a_player_that_it_never_met_better_than_the_clues_do(variant):
    stranger, readers = load("ismcts:iterations=100,playouts=careful"), ("ppo", "heuristic")
    log_chances = {reader: [] for reader in readers}
    for seed in range(25):
        game = Game(variant, seed)
        for _ in range(20):
            game.play(stranger.act(game.view()))
        for reader in readers:
            for seat, chances in belief_of(load(reader), game.view()).chances.items():
                log_chances[reader] += [np.log(chances[card]) for card in game.view(seat).hand]
    assert np.mean(log_chances["ppo"]) > np.mean(log_chances["heuristic"])


def test_ppo_beats_its_own_network_with_the_clues():
    result = arena.match("ppo", WEIGHTS / "scopetta_v2", "scopetta", 2000, seed=11, workers=1)
    assert result.interval[0] > 0


def test_without_the_whole_history_it_goes_by_the_clues():
    parts = to_position(played("scopone", moves=9).view()).split()
    view = view_from_position(" ".join(part for part in parts if not part.startswith("moves=")))
    assert belief_of(load("ppo"), view).chances == belief_of(load("heuristic"), view).chances
    alone = load(str(WEIGHTS / "scopone_v2")).move_probabilities(view)
    assert load("ppo").move_probabilities(view) == pytest.approx(alone, abs=1e-5)


@pytest.mark.parametrize(
    ("spec", "rules", "source"),
    [
        ("ppo", Rules.preset("scopetta", target=11), "learned"),
        ("ppo:version=0.2.0", "scopetta", "clues"),
        ("ppo", "scopa_a_coppie", "clues"),
        ("ppo", Rules.preset("scopone", hand_size=5), "clues"),
    ],
)
def test_it_is_used_only_under_the_rules_that_it_learned(spec, rules, source):
    assert belief_of(load(spec), played(rules, moves=5).view()).source == source
