"""Other libraries' wrappers take the PettingZoo environment, and pass on its masks and rewards."""

import numpy as np
import pytest
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

import scopa_env
from tests.support.one_seat import random_actions

TABLES = pytest.mark.parametrize(
    "options",
    [
        {},
        {"players": 3, "target": 5, "observation": "compact"},
        {"variant": "scopone", "capture": "fifteen"},
    ],
)


def assert_paid(env, paid):
    game = env.game
    assert game.over
    margins = [game.margins[env.rules.side_of(seat)] for seat in range(env.rules.players)]
    assert list(paid) == pytest.approx(margins)


@TABLES
def test_turn_based_aec_to_parallel(options):
    env, random = scopa_env.env(**options), np.random.default_rng(0)
    parallel = turn_based_aec_to_parallel(env)
    for seed in range(3):
        observations, _ = parallel.reset(seed=seed)
        paid = np.zeros(env.rules.players)
        while parallel.agents:
            actions = {
                agent: random_actions(seen["action_mask"], random)
                for agent, seen in observations.items()
            }
            observations, rewards, *_ = parallel.step(actions)
            paid += [rewards[agent] for agent in env.possible_agents]
        assert_paid(env, paid)


@pytest.mark.slow
@TABLES
def test_tianshou(options):
    from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
    from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm as Random
    from tianshou.data import Collector
    from tianshou.env import DummyVectorEnv, PettingZooEnv

    env = scopa_env.env(**options)
    wrapped = PettingZooEnv(env)
    players = [Random(action_space=wrapped.action_space) for _ in wrapped.agents]
    algorithm = MultiAgentOffPolicyAlgorithm(algorithms=players, env=wrapped)
    assert Collector(algorithm, DummyVectorEnv([lambda: wrapped])).collect(
        n_episode=2, reset_before_collect=True
    ).returns.shape == (2, env.rules.players)

    seen, _ = wrapped.reset(seed=1)
    paid, done, random = np.zeros(env.rules.players), False, np.random.default_rng(0)
    while not done:
        seen, rewards, done, *_ = wrapped.step(random_actions(np.array(seen["mask"]), random))
        paid += rewards
    assert_paid(env, paid)


@pytest.mark.slow
@TABLES
def test_torchrl(options):
    from torchrl.envs import PettingZooWrapper, check_env_specs

    env = scopa_env.env(**options)
    wrapped = PettingZooWrapper(env, use_mask=True, return_state=True, seed=1)
    check_env_specs(wrapped)
    steps = wrapped.rollout(10_000)
    assert_paid(env, [steps["next", agent, "reward"].sum().item() for agent in env.possible_agents])
