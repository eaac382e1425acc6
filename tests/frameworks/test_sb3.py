"""Stable-Baselines3 is imported inside the tests, so that `make test` runs without it."""

import functools
import json
import pickle
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import scopa_agents
from scopa_agents import arena
from scopa_env import Game, ScopaError, observe
from tests.support.one_seat import ID, random_actions
from tests.support.pickles import play_agent, play_seat
from tests.support.sb3 import maskable_ppo

slow = pytest.mark.slow


def test_a_missing_library_is_named_with_its_extra():
    code = (
        "import sys; sys.modules['sb3_contrib'] = None; from scopa_cli.main import main; "
        "sys.argv[1:] = ['match', 'sb3:model.zip', 'greedy']; main()"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr.count("\n") == 1
    assert 'needs sb3_contrib, which is not installed: run pip install ".[sb3]"' in result.stderr


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A model, briefly trained on the plain Gymnasium environment, and its file."""
    env = gymnasium.make(ID, on_illegal="raise", observation="history")
    model, path = maskable_ppo(env, batch_size=32).learn(64), tmp_path_factory.mktemp("sb3")
    model.save(path / "my model")
    return model, path / "my model.zip"


@slow
def test_a_model_plays_on_one_thread_and_gives_torch_its_threads_back(saved, request):
    import torch

    request.addfinalizer(functools.partial(torch.set_num_threads, torch.get_num_threads()))
    agent, seen = scopa_agents.load(f"sb3:{saved[1]}"), set()
    torch.set_num_threads(3)
    with torch.nn.modules.module.register_module_forward_hook(
        lambda *_: seen.add(torch.get_num_threads())
    ):
        agent.act(Game("scopa", seed=1).view())
    assert seen == {1}
    assert torch.get_num_threads() == 3


@slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("observation", ["moves", "compact"])
def test_its_own_checker_accepts_the_environment(observation):
    from stable_baselines3.common.env_checker import check_env

    check_env(gymnasium.make(ID, observation=observation))


@slow
def test_the_vec_env_steps_as_a_dummy_vec_env_does():
    from sb3_contrib.common.maskable.utils import get_action_masks
    from stable_baselines3.common.vec_env import DummyVecEnv

    from scopa_agents.sb3 import ScopaVecEnv

    options = {"opponent": ["random", "greedy"], "players": 3, "target": 3}
    native = ScopaVecEnv(4, **options)
    dummy = DummyVecEnv([functools.partial(gymnasium.make, ID, **options)] * 4)
    dummy._seeds = native.seed(5)
    assert np.array_equal(native.reset(), dummy.reset())
    assert native.get_attr("observation_space") == dummy.get_attr("observation_space")
    random, games = np.random.default_rng(0), 0
    for step in range(100):
        if step == 40:
            for envs in (native, dummy):
                envs.env_method("set_opponent", "random")
        for name in ("action_masks", "state", "view"):
            np.testing.assert_equal(*(e.env_method(name, indices=[2, 0]) for e in (native, dummy)))
        masks = get_action_masks(native)
        actions = masks.argmin(axis=1) if step == 30 else random_actions(masks, random)
        ours, theirs = native.step(actions), dummy.step(actions)
        for infos in (theirs[3], dummy.reset_infos):
            for info in infos:
                info.pop("action_mask", None)
        np.testing.assert_equal(ours, theirs)
        assert native.reset_infos == dummy.reset_infos
        games += ours[2].sum()
    assert games > 8
    with pytest.raises(ScopaError, match="all games at once"):
        native.env_method("set_opponent", "random", indices=0)


@slow
def test_subproc_vec_env_trains_and_swaps_its_opponent():
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import SubprocVecEnv

    from scopa_agents.sb3 import model_agent

    envs = make_vec_env(ID, 2, env_kwargs={"on_illegal": "raise"}, vec_env_cls=SubprocVecEnv)
    try:
        model = maskable_ppo(envs).learn(128)
        envs.env_method("set_opponent", {"random": 0, model_agent(model, deterministic=False): 1})
        model.learn(128)
        assert len(model.ep_info_buffer) >= 4
        assert [info["opponent"] for info in envs.reset_infos] == [1, 1]
    finally:
        envs.close()


def predicted_move(model, view):
    seen = observe(view, "history")
    return model.predict(seen["observation"], action_masks=seen["action_mask"], deterministic=True)


@slow
def test_a_saved_model_plays_as_it_predicts(saved):
    model, path = saved
    for spec in (f"sb3:{path}", f"sb3:{path.with_suffix('')}"):
        agent, game = scopa_agents.load(spec), Game(seed=1)
        while not game.over:
            move = agent.act(game.view())
            assert move.card == predicted_move(model, game.view())[0]
            game.play(move)


@slow
def test_a_model_enters_a_tournament_and_its_file_is_watched(saved, tmp_path):
    shutil.copy(saved[1], tmp_path / "model.zip")
    agents = [f"a=sb3:{tmp_path / 'model'}", "greedy"]
    settings = {"out": tmp_path / "out", "workers": 2, "fresh_decks": False}
    result = arena.tournament(agents, deals=10, seed=1, **settings)
    margins = {each.name: each.margin for each in result.standings}
    assert margins["a"] == arena.match(*agents, deals=10, seed=1).margin
    with zipfile.ZipFile(tmp_path / "model.zip", "a") as model:
        model.writestr("note.txt", "trained further")
    with pytest.raises(ScopaError, match="'a' has changed"):
        arena.tournament(agents, out=tmp_path / "out")


@slow
def test_loading_and_playing_leave_the_global_generators_alone(saved):
    import torch

    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    spec = f"sb3:{saved[1]}:deterministic=false"
    first, second = (arena.match(spec, "greedy", deals=20, seed=1).margins for _ in range(2))
    assert torch.equal(torch.get_rng_state(), before[0])
    assert np.array_equal(np.random.get_state()[1], before[1])
    assert np.array_equal(first, second)
    assert not np.array_equal(first, arena.match(f"sb3:{saved[1]}", "greedy", None, 20, 1).margins)


@slow
def test_a_model_s_agent_does_not_change_with_further_training():
    from scopa_agents.sb3 import ScopaVecEnv, model_agent

    model = maskable_ppo(ScopaVecEnv(2, on_illegal="raise"), learning_rate=0.05)
    frozen = model_agent(model)
    before = arena.match(frozen, "greedy", deals=20, seed=1).margins
    model.get_env().env_method("set_opponent", frozen)
    model.learn(64)
    assert np.array_equal(arena.match(frozen, "greedy", deals=20, seed=1).margins, before)
    assert not np.array_equal(
        arena.match(model_agent(model), "greedy", None, 20, 1).margins, before
    )


SMALL = {
    "PPO": {"n_steps": 8, "batch_size": 8},
    "A2C": {},
    "DQN": {"buffer_size": 10},
    "QRDQN": {"buffer_size": 10, "policy_kwargs": {"n_quantiles": 5}},
    "TRPO": {"n_steps": 8, "batch_size": 8},
    "ARS": {"zero_policy": False},
    "RecurrentPPO": {"n_steps": 8, "batch_size": 8, "policy_kwargs": {"lstm_hidden_size": 8}},
}


@slow
@pytest.mark.parametrize("algorithm", SMALL)
def test_models_that_know_no_masks_play_as_they_predict_and_are_held_to_them(algorithm, tmp_path):
    import sb3_contrib
    import stable_baselines3

    kind = getattr(stable_baselines3, algorithm, None) or getattr(sb3_contrib, algorithm)
    env = gymnasium.make(ID, players=3, observation="moves", slots=3, on_illegal="raise")
    policy = "MlpLstmPolicy" if algorithm == "RecurrentPPO" else "MlpPolicy"
    model = kind(policy, env, seed=1, **SMALL[algorithm])
    model.save(tmp_path / "model")
    spec = f"sb3:{tmp_path / 'model.zip'}"
    agent, choices = scopa_agents.load(spec), []
    assert (agent.observation, agent.slots) == ("moves", 3)
    for seed in range(3):
        agent.reset(seed)
        (seen, info), memory, done = env.reset(seed=seed), None, False
        while not done:
            predicted, memory = model.predict(seen, memory, deterministic=True)
            rows = (seen, info["action_mask"])
            action = int(agent.fn(*((each[None] for each in rows) if agent.batched else rows)))
            choices += [action == predicted] * int(info["action_mask"][predicted])
            seen, _, done, _, info = env.step(action)
    assert len(choices) > 10
    assert all(choices)
    assert arena.match(spec, "random", rules=env.rules, deals=2, seed=1).games == 6


@slow
@pytest.mark.parametrize("observation", ["moves", "compact"])
@pytest.mark.parametrize("algorithm", ["PPO", "A2C", "DQN", "RecurrentPPO"])
def test_a_model_that_learned_without_masks_plays_the_games_that_it_did(
    algorithm, observation, tmp_path
):
    import sb3_contrib
    import stable_baselines3

    kind = getattr(stable_baselines3, algorithm, None) or getattr(sb3_contrib, algorithm)
    env = gymnasium.make(ID, observation=observation)
    policy = "MlpLstmPolicy" if algorithm == "RecurrentPPO" else "MlpPolicy"
    model = kind(policy, env, seed=1, **SMALL[algorithm]).learn(8)
    model.save(tmp_path / "model")
    agent, greedy = map(scopa_agents.load, (f"sb3:{tmp_path / 'model'}", "greedy"))
    outside = 0
    for seed in range(3):
        (seen, info), memory, done = env.reset(seed=seed), None, False
        while not done:
            action, memory = model.predict(seen, memory, deterministic=True)
            outside += not info["action_mask"][action]
            seen, _, done, _, info = env.step(action)
        game = Game(seed=seed)
        agent.reset(seed)
        while not game.over:
            game.play((agent if game.seat == info["seat"] else greedy).act(game.view()))
        assert game.rounds == env.game.rounds
    assert outside > 5
    assert scopa_agents.load(f"sb3:{tmp_path / 'model'}:version=0").on_illegal == "raise"


@slow
def test_plain_ppo_beats_greedy_on_the_defaults():
    from stable_baselines3 import PPO

    from scopa_agents.sb3 import ScopaVecEnv, model_agent

    settings = {"n_steps": 16, "batch_size": 512, "n_epochs": 1, "gae_lambda": 0.4}
    model = PPO("MlpPolicy", ScopaVecEnv(256), 2e-3, seed=1, **settings).learn(200_000)
    assert arena.match(model_agent(model), "greedy", deals=1000, seed=1).interval[0] > 0


@slow
def test_runs_with_neighbouring_seeds_share_no_game():
    from scopa_agents.sb3 import ScopaVecEnv

    def first_games(seed, version):
        envs = maskable_ppo(ScopaVecEnv(16, version=version)).get_env()
        envs.seed(seed)
        envs.reset()
        return set(envs.get_attr("seeds")[0])

    assert not first_games(1, version=1) & first_games(2, version=1)
    assert first_games(1, version=0) == set(range(1, 17))


@slow
def test_an_agent_is_pickled_without_the_parts_of_its_policy():
    from sb3_contrib import MaskablePPO

    from scopa_agents.sb3 import MoveScorerPolicy, ScopaVecEnv, model_agent

    agent = model_agent(MaskablePPO(MoveScorerPolicy, ScopaVecEnv(1), seed=1))
    data = pickle.dumps(agent)
    assert not any(
        name in data for name in (b"_Scorer", b"torch.nn", b"torch.optim", b"sb3_models")
    )
    assert play_agent(pickle.loads(data), 24) == play_agent(agent, 24)


@slow
def test_a_game_that_is_cut_short_is_marked_for_bootstrapping():
    from scopa_agents.sb3 import ScopaVecEnv

    envs = ScopaVecEnv(2, max_episode_steps=2)
    envs.reset()
    for is_cut in (False, True, False):
        _, _, done, infos = envs.step(np.zeros(2, int))
        assert done.tolist() == [info["TimeLimit.truncated"] for info in infos] == [is_cut] * 2


@slow
def test_what_0_2_0_saved_goes_on_as_it_did(tmp_path):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecNormalize

    from scopa_agents.sb3 import ScopaVecEnv

    with zipfile.ZipFile(Path(__file__).parents[1] / "data" / "sb3-0.2.0.zip") as archive:
        archive.extractall(tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    agent, envs = (pickle.loads((tmp_path / name).read_bytes()) for name in ("agent", "envs"))
    for each in (agent, scopa_agents.load(f"sb3:{tmp_path / 'model.zip'}")):
        assert play_agent(each, 24) == expected["agent"]
    assert play_seat(envs, 24) == expected["envs"]
    for env in (envs, ScopaVecEnv(2, version=0), gymnasium.make(ID, version=0)):
        MaskablePPO.load(tmp_path / "model.zip", env=env).learn(1)
    normalized = VecNormalize(ScopaVecEnv(2, observation="compact"))
    floats = {"observation_space": normalized.observation_space}
    model = MaskablePPO.load(tmp_path / "model.zip", normalized, custom_objects=floats)
    assert (model.learn(1).rollout_buffer.observations % 1).any()


@slow
def test_what_is_not_a_usable_model_is_explained(saved, tmp_path):
    from stable_baselines3 import DQN, PPO
    from stable_baselines3.common.vec_env import VecFrameStack

    from scopa_agents.sb3 import ScopaVecEnv

    good = saved[1]
    (tmp_path / "cut.zip").write_bytes(good.read_bytes()[:5000])
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("notes.txt", "hello")
    with zipfile.ZipFile(tmp_path / "damaged.zip", "w") as archive:
        archive.writestr("data", "{")
    PPO("MlpPolicy", "CartPole-v1").save(tmp_path / "cartpole")
    maskable_ppo(VecFrameStack(ScopaVecEnv(2), 2)).save(tmp_path / "stacked")
    DQN("MlpPolicy", gymnasium.make(ID), buffer_size=10).save(tmp_path / "dqn")
    saved[0].save(tmp_path / "bare", exclude=["observation_space"])
    saved[0].policy.save(tmp_path / "policy.zip")
    resized = PPO("MlpPolicy", gymnasium.make(ID))
    resized.policy_kwargs = {"net_arch": [4]}
    resized.save(tmp_path / "resized")
    for target, message in [
        (tmp_path / "absent.zip", "no saved model at"),
        (tmp_path, "no saved model at"),
        (tmp_path / "cut.zip", "cut short"),
        (tmp_path / "other.zip", "holds no Stable-Baselines3 policy"),
        (tmp_path / "damaged.zip", "cannot load .*JSONDecodeError"),
        (tmp_path / "cartpole.zip", "not trained on the observations and actions of Scopa:"),
        (tmp_path / "stacked.zip", r"shape \(1528,\).*by stacking"),
        (tmp_path / "bare.zip", "saved without its spaces"),
        (tmp_path / "policy.zip", "not from model.save"),
        (tmp_path / "resized.zip", "cannot rebuild the policy: .*size mismatch"),
        (f"{tmp_path / 'dqn.zip'}:deterministic=false", "DQNPolicy has no probabilities"),
        (f"{good}:determinstic=no", "did you mean 'deterministic'"),
        (f"{good}:version=2", "unknown environment version"),
    ]:
        with pytest.raises(ScopaError, match=message):
            scopa_agents.load(f"sb3:{target}")
    with pytest.raises(ScopaError, match="games of 2 players only"):
        scopa_agents.load(f"sb3:{good}").act(Game("scopone").view())
