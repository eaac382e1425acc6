"""Stable-Baselines3 is imported inside the tests, so that `make test` runs without it."""

import functools
import shutil
import subprocess
import sys
import zipfile

import gymnasium
import numpy as np
import pytest

import scopa_agents
from scopa_agents import arena
from scopa_env import Game, ScopaError, observe
from tests.support.one_seat import ID, random_actions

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


def maskable_ppo(envs, **options):
    from sb3_contrib import MaskablePPO

    return MaskablePPO("MlpPolicy", envs, n_steps=32, n_epochs=1, seed=1, **options)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A model, briefly trained on the plain Gymnasium environment, and its file."""
    env = gymnasium.make(ID, on_illegal="raise", observation="history")
    model, path = maskable_ppo(env, batch_size=32).learn(64), tmp_path_factory.mktemp("sb3")
    model.save(path / "my model")
    return model, path / "my model.zip"


@slow
@pytest.mark.filterwarnings("error", "ignore:a game was forfeited")
def test_its_own_checker_accepts_the_environment():
    from stable_baselines3.common.env_checker import check_env

    check_env(gymnasium.make(ID))


@slow
@pytest.mark.filterwarnings("ignore:a game was forfeited")
def test_the_vec_env_steps_as_a_dummy_vec_env_does():
    from sb3_contrib.common.maskable.utils import get_action_masks
    from stable_baselines3.common.vec_env import DummyVecEnv

    from scopa_agents.sb3 import ScopaVecEnv

    options = {"opponent": ["random", "greedy"], "players": 3, "target": 3}
    native = ScopaVecEnv(4, **options)
    dummy = DummyVecEnv([functools.partial(gymnasium.make, ID, **options)] * 4)
    assert native.seed(5) == dummy.seed(5)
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
    result = arena.tournament(agents, deals=10, seed=1, out=tmp_path / "out", workers=2)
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


@slow
@pytest.mark.parametrize("algorithm", ["PPO", "A2C", "DQN"])
def test_models_that_know_no_masks_are_held_to_them(algorithm, tmp_path):
    import stable_baselines3

    small = {"buffer_size": 10} if algorithm == "DQN" else {}
    env = gymnasium.make(ID, players=3)
    getattr(stable_baselines3, algorithm)("MlpPolicy", env, **small).save(tmp_path / "model")
    spec = f"sb3:{tmp_path / 'model.zip'}"
    assert arena.match(spec, "random", rules=env.rules, deals=5, seed=1).games == 15


@slow
def test_what_is_not_a_usable_model_is_explained(saved, tmp_path):
    from sb3_contrib import RecurrentPPO
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    from scopa_agents.sb3 import ScopaVecEnv

    good = saved[1]
    (tmp_path / "cut.zip").write_bytes(good.read_bytes()[:5000])
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("notes.txt", "hello")
    with zipfile.ZipFile(tmp_path / "damaged.zip", "w") as archive:
        archive.writestr("data", "{")
    PPO("MlpPolicy", "CartPole-v1").save(tmp_path / "cartpole")
    maskable_ppo(VecNormalize(ScopaVecEnv(2))).learn(64).save(tmp_path / "normalized")
    RecurrentPPO("MlpLstmPolicy", gymnasium.make(ID)).save(tmp_path / "lstm")
    for target, message in [
        (tmp_path / "absent.zip", "no saved model at"),
        (tmp_path, "no saved model at"),
        (tmp_path / "cut.zip", "cut short"),
        (tmp_path / "other.zip", "holds no Stable-Baselines3 policy"),
        (tmp_path / "damaged.zip", "cannot load .*JSONDecodeError"),
        (tmp_path / "cartpole.zip", "not trained on the observations and actions of Scopa-v0"),
        (tmp_path / "normalized.zip", "if a wrapper changed them"),
        (tmp_path / "lstm.zip", "wrap it in a PolicyAgent"),
        (f"{good}:determinstic=no", "did you mean 'deterministic'"),
        (f"{good}:version=1", "unknown environment version"),
    ]:
        with pytest.raises(ScopaError, match=message):
            scopa_agents.load(f"sb3:{target}")
    with pytest.raises(ScopaError, match="games of 2 players only"):
        scopa_agents.load(f"sb3:{good}").act(Game("scopone").view())
