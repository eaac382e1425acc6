"""What sets version 1 apart from version 0, and that each stays as it was released."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import scopa_env
from scopa_agents import PolicyAgent
from scopa_env import BatchEnv, Game, IllegalMove, Layout, observe, records
from tests.support.one_seat import ID
from tests.support.trajectories import SETTINGS, digest, one_seat_arrays

HASHES = json.loads((Path(__file__).parents[1] / "data" / "one-seat-hashes.json").read_text())
KINDS = pytest.mark.parametrize("options", [{"observation": "compact"}, {}, {"slots": 2}], ids=str)


@pytest.mark.filterwarnings("ignore:a game was forfeited", "ignore:.*out of date")
@pytest.mark.parametrize("version", HASHES)
def test_the_gymnasium_environments_are_frozen(version):
    for name, expected in HASHES[version].items():
        assert digest(one_seat_arrays(SETTINGS[name], version)) == expected, name


@pytest.mark.parametrize(("given", "size"), [({}, 764), ({"version": 0}, 493)])
def test_the_default_observation_is_the_same_everywhere(given, size):
    game, sizes = Game(seed=1), []
    agent = PolicyAgent(lambda seen, mask: sizes.append(len(seen)) or mask.argmax(), **given)
    game.play(agent.act(game.view()))
    sizes += [
        Layout(**given).size,
        scopa_env.env(**given).layout.size,
        scopa_env.parallel_env(**given).layout.size,
        BatchEnv(1, **given).layout.size,
        gymnasium.make(ID, **given).layout.size,
        gymnasium.make_vec(ID, 1, **given).layout.size,
        len(observe(game.view(), **given)["observation"]),
        records.to_arrays(records.Record.from_game(game), **given).observation.shape[1],
    ]
    assert set(sizes) == {size}


def meant(action, mask):
    legal = np.flatnonzero(mask)
    return action if mask[action] else legal[action % len(legal)]


@KINDS
@pytest.mark.parametrize("variant", ["scopa_a_15", "scopone"])
def test_a_wrapped_action_plays_the_legal_one_that_it_stands_for(options, variant):
    random, wrapped = np.random.default_rng(0), 0
    batches = [BatchEnv(8, variant, 1, on_illegal=each, **options) for each in ("wrap", "raise")]
    env = scopa_env.env(variant, on_illegal="wrap", **options)
    out, _ = (batch.reset() for batch in batches)
    env.reset(seed=batches[0].seeds[0])
    while not out.done[0]:
        assert np.array_equal(env.last()[0]["observation"], out.observation[0])
        actions = random.integers(env.layout.actions, size=8)
        legal = list(map(meant, actions, out.action_mask))
        wrapped += (actions != legal).sum()
        env.step(actions[0])
        out = batches[0].step(actions)
        np.testing.assert_equal(out, batches[1].step(legal))
    assert wrapped > 10
    assert list(env.rewards.values()) == out.rewards[0].tolist()
    env.reset()
    for bad in (-1, env.layout.actions):
        with pytest.raises(IllegalMove, match="names no"):
            env.step(bad)
        with pytest.raises(IllegalMove, match="names no"):
            batches[0].step([bad] * 8)


@KINDS
@pytest.mark.parametrize("sample", [False, True])
def test_a_policy_without_masks_plays_as_it_did_in_the_environment(options, sample):
    env = scopa_env.env("scopa_a_15", on_illegal="wrap", **options)
    last = env.layout.actions - 1
    answer = np.arange(last + 1.0) // last if sample else last
    agent = PolicyAgent(lambda *_: answer, sample=sample, on_illegal="wrap", **options)
    env.reset(seed=1)
    game = env.game
    while not game.over:
        game.play(agent.act(game.view()))
    while not env.last()[2]:
        env.step(last)
    assert env.game.rounds == game.rounds


@pytest.mark.filterwarnings("ignore:a game was forfeited")
@pytest.mark.parametrize("observation", ["moves", "compact"])
@pytest.mark.parametrize(
    ("options", "paid"),
    [
        ({}, [-24, 24]),
        ({"target": 100}, [-123, 123]),
        ({"players": 3, "napola": True}, [-34, 17, 17]),
        ({"target": 100, "reward": "win"}, [-1, 1]),
        ({"target": 100, "version": 0}, [-40, 40]),
    ],
)
def test_a_forfeit_costs_the_worst_loss_that_the_rules_allow(observation, options, paid):
    options = options | {"observation": observation, "on_illegal": "forfeit"}
    env, batch = scopa_env.env(**options), BatchEnv(1, seed=1, **options)
    env.reset(seed=1)
    env.step(env.last()[0]["action_mask"].argmin())
    assert list(env.rewards.values()) == paid
    assert batch.step(batch.reset().action_mask.argmin(axis=1)).rewards[0].tolist() == paid


def test_vector_runs_with_neighbouring_seeds_share_no_game():
    def games(seed):
        envs, found = gymnasium.make_vec(ID, 64, observation="compact"), set()
        envs.reset(seed=seed)
        batch = BatchEnv(64, seed=seed, observation="compact")
        batch.reset()
        assert envs.seeds == batch.seeds
        for _ in range(100):
            found.update(envs.seeds)
            envs.step(np.zeros(64, int))
        return found

    one, two = games(1), games(2)
    assert len(one) >= 5 * 64
    assert not one & two
