"""The native vector environment. CI runs this file on the oldest supported Gymnasium too."""

import gc
import weakref

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers

import scopa_agents
from scopa_agents.one_seat import OneSeatVectorEnv
from scopa_env import IllegalMove, ScopaError
from tests.support.one_seat import ID, Failing, Seeded, random_actions


def assert_same_info(native, reference, rows=slice(None)):
    assert native.keys() == reference.keys()
    for name in (name for name in native if not name.startswith("_")):
        present = reference[f"_{name}"]
        assert np.array_equal(native[f"_{name}"][rows], present[rows])
        if name == "final_info":
            assert_same_info(native[name], reference[name])
        else:
            assert native[name].dtype == reference[name].dtype
            np.testing.assert_equal(list(native[name][present]), list(reference[name][present]))


@pytest.mark.filterwarnings("ignore:a game was forfeited")
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "options",
    [
        {"opponent": ["random", "greedy"], "capture": "fifteen"},
        {"opponent": Seeded(), "players": 3, "target": 3, "reward": "win", "on_illegal": "forfeit"},
        {
            "variant": "scopetta",
            "opponent": {("greedy", Seeded()): 2, "random": 1},
            "partner": ["random", "greedy"],
            "observation": "history",
            "target": 4,
        },
        {"max_episode_steps": 7, "on_illegal": "forfeit", "observation": "compact"},
        {"max_episode_steps": 18},
    ],
    ids=["pool", "three players", "partnerships", "cut short", "cut at the end"],
)
def test_it_steps_as_single_environments_do(options, mode):
    native = gymnasium.make_vec(ID, 6, autoreset_mode=mode, **options)
    singles = gymnasium.make_vec(ID, 6, "sync", {"autoreset_mode": mode}, **options)
    assert isinstance(native, OneSeatVectorEnv)
    assert native.metadata["autoreset_mode"] == mode
    assert native.observation_space == singles.observation_space
    assert native.action_space == singles.action_space
    np.testing.assert_equal(native.reset(seed=7), singles.reset(seed=native.seeds))
    random, games = np.random.default_rng(0), 0
    for step in range(90):
        if step == 50:
            native.set_opponent(["greedy", Seeded()])
            singles.call("set_opponent", ["greedy", Seeded()])
        assert np.array_equal(native.action_masks(), singles.call("action_masks"))
        assert np.array_equal(native.state(), singles.call("state"))
        assert native.view(3) == singles.envs[3].unwrapped.view()
        actions = random_actions(native.action_masks(), random)
        if step == 30:
            actions[:2] = native.action_masks()[:2].argmin(axis=1)
        *ours, our_info = native.step(actions)
        *theirs, their_info = singles.step(actions)
        np.testing.assert_equal(ours, theirs)
        assert_same_info(our_info, their_info)
        games += (done := ours[2] | ours[3]).sum()
        if mode == AutoresetMode.DISABLED and done.any():
            ours, theirs = (each.reset(options={"reset_mask": done}) for each in (native, singles))
            assert np.array_equal(ours[0], theirs[0])
            assert_same_info(ours[1], theirs[1], done)
    assert games >= 12
    np.testing.assert_equal(native.reset(), singles.reset())
    seeds = [3, None, 2**70, 0, None, 2**63]
    np.testing.assert_equal(native.reset(seed=seeds), singles.reset(seed=seeds))


@pytest.mark.filterwarnings("error")
def test_episode_statistics_count_every_reward_and_step():
    envs = wrappers.RecordEpisodeStatistics(gymnasium.make_vec(ID, 16, target=3))
    envs = wrappers.DictInfoToList(envs)
    envs.reset(seed=1)
    native, random, games = envs.unwrapped, np.random.default_rng(0), 0
    lengths, done = np.zeros(16), np.zeros(16, bool)
    for _ in range(100):
        lengths = np.where(done, 0, lengths + 1)
        _, _, done, _, infos = envs.step(random_actions(native.action_masks(), random))
        for row in np.flatnonzero(done):
            view = native.view(row)
            assert infos[row]["episode"]["r"] == view.totals[view.side] - view.totals[1 - view.side]
            assert infos[row]["episode"]["l"] == lengths[row]
            games += 1
    assert games >= 16


def test_the_action_of_a_resetting_step_is_ignored():
    envs = gymnasium.make_vec(ID, 1, on_illegal="raise", observation="compact")
    envs.reset(seed=1)
    while not envs.step(envs.action_masks().argmax(axis=1))[2][0]:
        pass
    observation, reward, done, _, info = envs.step([-5])
    assert (reward[0], done[0], info["action_mask"].sum()) == (0, False, 3)
    assert np.array_equal(
        observation[0], gymnasium.make(ID, observation="compact").reset(seed=envs.seeds[0])[0]
    )


def test_no_array_is_handed_out_twice():
    envs = gymnasium.make_vec(ID, 4)
    first = envs.reset(seed=1)
    second = envs.step(envs.action_masks().argmax(axis=1))
    arrays = [first[0], *first[1].values(), *second[:4], *second[4].values(), envs.action_masks()]
    for index, array in enumerate(arrays):
        assert not any(np.shares_memory(array, other) for other in arrays[:index])


def test_opponents_are_drawn_by_weight_and_apart_from_the_seat():
    pool = {"random": 1, scopa_agents.load("random"): 0, "greedy": 3}
    _, info = gymnasium.make_vec(ID, 4000, opponent=pool).reset(seed=1)
    counts = np.bincount(info["opponent"] * 2 + info["seat"])
    assert counts == pytest.approx([500, 500, 0, 0, 1500, 1500], rel=0.15)


def test_unseeded_environments_differ():
    seeds = set()
    for envs in (gymnasium.make_vec(ID, 8) for _ in range(2)):
        envs.reset()
        seeds.update(envs.seeds)
    assert len(seeds) == 16


def test_a_batched_opponent_moves_for_all_games_at_once_and_is_freed_after_a_swap():
    sizes = []

    def lowest(observation, mask):
        sizes.append(len(mask))
        return mask.argmax(axis=1)

    envs = gymnasium.make_vec(ID, 50, seat=1)
    opponent = scopa_agents.PolicyAgent(lowest, batched=True)
    envs.set_opponent(opponent)
    envs.reset(seed=1)
    assert sizes[0] == 50
    envs.set_opponent("random")
    opponent = weakref.ref(opponent)
    for _ in range(30):
        envs.step(envs.action_masks().argmax(axis=1))
    gc.collect()
    assert opponent() is None


@pytest.mark.parametrize(
    ("on_illegal", "last_action", "error", "message"),
    [
        ("raise", None, IllegalMove, "row 2: .* not in the hand"),
        ("forfeit", 40, IllegalMove, "row 2: action 40 names no card"),
        ("wrap", 40, IllegalMove, "row 2: action 40 names no card"),
        ("forfeit", 1.0, ScopaError, "must be an integer"),
    ],
)
def test_a_refused_step_moves_no_game(on_illegal, last_action, error, message):
    envs = gymnasium.make_vec(ID, 3, on_illegal=on_illegal, observation="compact")
    masks = envs.reset(seed=1)[1]["action_mask"]
    before, actions = envs.state(), masks.argmax(axis=1).tolist()
    with pytest.raises(error, match=message):
        envs.step([*actions[:2], last_action or int(masks[2].argmin())])
    assert np.array_equal(envs.state(), before)


def test_the_first_forfeit_warns():
    envs = gymnasium.make_vec(ID, 2, on_illegal="forfeit")
    masks = envs.reset(seed=1)[1]["action_mask"]
    with pytest.warns(UserWarning, match="mask is being ignored: row 1"):
        _, rewards, done, _, info = envs.step([masks[0].argmax(), masks[1].argmin()])
    assert rewards.tolist() == [0, -24]
    assert done.tolist() == info["forfeit"].tolist() == [False, True]


def test_the_caller_never_moves_for_an_opponent_that_failed():
    envs = gymnasium.make_vec(ID, 2, opponent=Failing(), seat=0)
    envs.reset(seed=1)
    with pytest.raises(ZeroDivisionError):
        envs.step(envs.action_masks().argmax(axis=1))
    with pytest.raises(ScopaError, match="an agent has failed"):
        envs.step([0, 0])
    envs.set_opponent("greedy")
    envs.reset()
    assert not envs.step(envs.action_masks().argmax(axis=1))[2].any()


@pytest.mark.filterwarnings("ignore:a game was forfeited")
def test_without_autoreset_a_finished_game_must_be_reset():
    envs = gymnasium.make_vec(ID, 1, autoreset_mode="Disabled", on_illegal="forfeit")
    envs.reset(seed=1)
    envs.step(envs.action_masks().argmin(axis=1))
    with pytest.raises(ScopaError, match="row 0: the game is over"):
        envs.step([0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": -1}, "at least 0"),
        ({"seed": 1.5}, "an integer"),
        ({"seed": [1]}, "a list of 2"),
        ({"options": {"decks": []}}, "unknown reset option"),
        ({"options": {"reset_mask": [1, 0]}}, "2 bools"),
        ({"options": {"reset_mask": [True, False]}}, "without a reset_mask"),
    ],
)
def test_a_bad_reset_is_explained(arguments, message):
    with pytest.raises(ScopaError, match=message):
        gymnasium.make_vec(ID, 2).reset(**arguments)
