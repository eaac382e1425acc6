"""PettingZoo's Parallel API."""

import copy
import pickle

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import scopa_env
from scopa_env import IllegalMove, ScopaError, observe

TABLES = pytest.mark.parametrize(
    "options",
    [
        {},
        {"slots": 2, "players": 3, "target": 5},
        {"variant": "scopone", "reward": "win"},
        {"variant": "scopa_a_15", "observation": "history"},
    ],
    ids=str,
)


def play(env, random):
    """Step to the end with any actions, masked or not, and yield what each step returns."""
    while env.agents:
        yield env.step({agent: random.integers(env.layout.actions) for agent in env.agents})


@TABLES
@pytest.mark.filterwarnings("error")
def test_pettingzoo_s_own_tests(options):
    parallel_api_test(scopa_env.parallel_env(**options))
    parallel_seed_test(lambda: scopa_env.parallel_env(**options))


@TABLES
def test_it_shows_and_pays_what_the_aec_environment_does(options):
    env, aec = scopa_env.parallel_env(**options), scopa_env.env(on_illegal="wrap", **options)
    random, paid = np.random.default_rng(0), []
    seen, infos = env.reset(seed=1)
    aec.reset(seed=1)
    while env.agents:
        for agent in env.agents:
            assert seen[agent].dtype == np.float32
            assert seen[agent] in env.observation_space(agent)
            expected, shown = aec.observe(agent), len(seen[agent])
            if agent != aec.agent_selection:
                expected["action_mask"][0] = 1
                shown = env.layout["moves"].start if env.layout.slots else shown
            assert np.array_equal(seen[agent][:shown], expected["observation"][:shown])
            assert np.array_equal(infos[agent]["action_mask"], expected["action_mask"])
        action = random.integers(env.layout.actions)
        actions = dict.fromkeys(env.agents, "ignored") | {aec.agent_selection: action}
        seen, rewards, terminated, _, infos = env.step(actions)
        aec.step(action)
        assert (rewards, terminated) == (aec.rewards, aec.terminations)
        paid.append(list(rewards.values()))
    assert np.any(paid, axis=0).all()


def test_a_waiting_seat_sees_the_table_and_the_race_that_its_move_has_left():
    env = scopa_env.parallel_env()
    env.reset(seed=1)
    public = slice(10, 82)  # of a block: the table, what is in play, and the race for each point
    for _ in range(35):
        agent = f"player_{env.game.seat}"
        before = env.layout.split(observe(env.view(agent))["observation"])["moves"]
        after = env.layout.split(env.step({agent: 0})[0][agent])["moves"]
        assert np.array_equal(after[0, public], before[0, public])
        assert not after[0, :10].any()
        assert not after[1:].any()


def test_a_waiting_seat_sees_no_hidden_card():
    decks = [list(range(40)), [0, 1, 2, 3, *range(37, 40), 7, 8, 9, *range(10, 37), 4, 5, 6]]
    one, other = (scopa_env.parallel_env().reset(options={"decks": [deck]})[0] for deck in decks)
    assert np.array_equal(one["player_1"], other["player_1"])
    assert not np.array_equal(one["player_0"], other["player_0"])


def test_copies_get_the_same_deals_only_while_they_play_alike():
    env = scopa_env.parallel_env()
    env.reset(seed=1)
    envs = [env, pickle.loads(pickle.dumps(env)), copy.deepcopy(env)]
    for each, seed in zip(envs, (1, 1, 2), strict=True):
        each.reset()
        list(play(each, np.random.default_rng(seed)))
        each.reset()
    assert envs[0].game.seed == envs[1].game.seed != envs[2].game.seed


def test_mistakes_are_explained():
    env = scopa_env.parallel_env(on_illegal="raise")
    with pytest.raises(ScopaError, match="no game has been started"):
        env.step({})
    env.reset(seed=1)
    with pytest.raises(ScopaError, match="no action for player_0"):
        env.step({"player_1": 0})
    with pytest.raises(ScopaError, match="must be a dict"):
        env.step([0, 0])
    with pytest.raises(IllegalMove, match="empty slot"):
        env.step({"player_0": 5})
    while env.agents:
        env.step(dict.fromkeys(env.agents, 0))
    with pytest.raises(ScopaError, match="the game is over"):
        env.step({})
    with pytest.raises(ScopaError, match="did you mean 'render_mode'"):
        scopa_env.parallel_env(rendermode="ansi")
