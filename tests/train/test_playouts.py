"""Training by playing out every move."""

import random
from itertools import combinations

import numpy as np
import pytest
import torch

from scopa_agents import arena, feature_sizes
from scopa_agents.networks.pretrained import WEIGHTS
from scopa_env import Rules, game_from_position, to_position
from scopa_env.devices import to_host
from scopa_env.network_inputs import list_moves
from scopa_env.rules import changed_fields
from scopa_train import TrainConfig, kernels, playouts, train
from scopa_train.networks import MoveNetwork
from tests.support.games import after, best_play, played
from tests.support.setups import random_rules
from tests.support.training import NETWORKS, TINY, network_in


def test_a_short_run_beats_greedy(tmp_path):
    settings = TINY | {"games": 64, "hidden": (64, 64), "features": 2, "playouts": True}
    train(out=tmp_path, steps=100_000, **settings)
    assert arena.match(tmp_path, "greedy", deals=1000, seed=7).interval[0] > 0.6


@pytest.mark.parametrize("seed", range(12))
def test_any_rules_of_two_sides_can_be_trained(tmp_path, seed):
    rng = random.Random(seed)
    rules = next(each for each in iter(lambda: random_rules(rng), None) if each.sides == 2)
    network = f"{NETWORKS}:LinearMoves" if seed % 4 == 0 else "moves"
    settings = {"rules": changed_fields(rules), "features": 1 + seed % 2, "bfloat16": seed < 6}
    train(out=tmp_path, network=network, steps=1, playouts=True, **settings, **TINY)
    spec = f"champion:effort=50,run={tmp_path}" if network == "moves" else tmp_path
    assert arena.match(spec, "random", rules, deals=1, seed=1).games == 2


@pytest.mark.parametrize("variant", ["scopa", "scopa_a_perdere"])
def test_the_last_hands_moves_get_their_exact_values(variant):
    for seed in range(24):
        game = played(variant, seed, moves=30 + seed % 6)
        codes, side = list_moves(game.raw_state)[1], game.seat
        values = np.empty(len(codes), np.float32)
        kernels.solve_moves(codes, np.zeros_like(codes), game.raw_state, values)
        assert values.tolist() == [
            best_play(after(game, move), side, lambda end, side=side: end.margins[side])
            for move in game.legal_moves()
        ]


def test_the_last_cards_are_solved_for_each_way_to_deal_them():
    game, values = played(seed=3, moves=30), np.empty((1, 300), np.float32)
    line, exact = to_position(game), set()
    kernels.solve_last_deals(game.raw_state, np.array([1]), values)
    cards = [*game.view(0).hand, *game.view(1).hand]
    for hand in combinations(cards, 3):
        other = game_from_position(line)
        leaders = sum(1 << card for card in hand)
        other.raw_state["hands"][0, :2] = leaders, sum(1 << card for card in cards) - leaders
        exact.add(best_play(other.copy(), 0, lambda end: end.margins[0]))
    assert len(exact) > 1
    assert set(values[0].tolist()) == exact


def test_the_shipped_critic_foretells_its_value_targets():
    config = TrainConfig(playouts=True, features=2, value_lambda=1, minibatches=1)
    network = network_in(WEIGHTS / "scopa_large")
    (batch,) = playouts.Playouts(config, network, 600, 1).run()
    judged = network.value(batch.critic_inputs).detach().numpy()[:, 0]
    slope, offset = np.polyfit(judged, batch.returns[:, 0].numpy(), 1)
    assert (slope, offset) == pytest.approx((1, 0), abs=0.15)


def test_trying_unlikely_moves_seldom_leaves_advantages_right_on_average(monkeypatch):
    config = TrainConfig(playouts=True, minibatches=1)
    torch.manual_seed(0)
    network, found = MoveNetwork(feature_sizes(), (8,)), []
    for always_tried in (1e-6, 1.0):
        monkeypatch.setattr(playouts, "_ALWAYS_BRANCH", always_tried)
        (batch,) = playouts.Playouts(config, network, 1500, 1).run()
        found.append(batch.decisions.advantages.numpy())
    every, sampled = found
    assert not np.allclose(every, sampled)
    assert every @ sampled / (every @ every) == pytest.approx(1, abs=0.04)


def test_with_lambda_one_the_critic_is_taught_the_final_margin():
    rules = Rules.preset("scopa_a_coppie")
    config = TrainConfig(rules=rules, playouts=True, value_lambda=1, minibatches=1)
    rounds = playouts.Playouts(config, MoveNetwork(feature_sizes(rules), (8,)), 12, 1)
    (batch,) = rounds.run()
    points = to_host(rounds._states)["points"].sum(axis=2)
    lead = points[:, 0] - points[:, 1]
    # Game n gives its nth play of each hand, and nobody has made a scopa before the first two.
    assert lead.any()
    assert batch.returns[0].tolist() == pytest.approx([lead[0], -lead[0]] * 2, abs=1e-5)
    assert batch.returns[1].tolist() == pytest.approx([-lead[1], lead[1]] * 2, abs=1e-5)


def test_bfloat16_changes_a_networks_answers_only_slightly():
    network, answers = network_in(WEIGHTS / "scopa"), []
    sizes, owner = feature_sizes(), torch.arange(7).repeat_interleave(3)
    generator = torch.Generator().manual_seed(0)
    position, moves, state = (
        torch.rand(rows, size, generator=generator) / 4
        for rows, size in ((7, sizes.position), (21, sizes.move), (5, sizes.state))
    )
    for enabled in (False, True):
        with torch.no_grad(), torch.autocast("cpu", enabled=enabled):
            answers.append((network.policy(position, moves, owner), network.value(state)))
    for exact, rough in zip(*answers, strict=True):
        assert (rough.shape, rough.dtype) == (exact.shape, exact.dtype)
        assert 0 < (rough - exact).norm() < 0.05 * exact.norm()


def test_branches_are_played_in_pieces_and_their_features_dropped(monkeypatch):
    config = TrainConfig(variant="scopetta", playouts=True, minibatches=1)
    torch.manual_seed(0)
    network, found = MoveNetwork(config.sizes, (8,)), []
    for lines in (10**6, 50):
        monkeypatch.setitem(playouts.BRANCHES_AT_A_TIME, "cpu", lines)
        rounds = playouts.Playouts(config, network, 4, 1)
        found.append(rounds.run()[0].decisions.advantages.tolist())
        for step in rounds._steps:
            assert all(each.untyped_storage().nbytes() == each.nbytes for each in step.decisions)
    assert found[0] == pytest.approx(found[1], abs=1e-4)
