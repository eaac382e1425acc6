"""Every standard wrapper that makes floats of observations keeps their fractions."""

import pickle
import shutil

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers

import scopa_agents
import scopa_env
from scopa_agents import arena
from scopa_env import ScopaError
from tests.support.one_seat import ID
from tests.support.sb3 import assert_plays_as, maskable_ppo

pytestmark = [pytest.mark.slow]

OBSERVATIONS = pytest.mark.parametrize("observation", ["moves", "compact", "history"])
VECTOR = pytest.mark.parametrize("vector", [False, True])


def first_seen(wrap, vector, observation):
    options = {"observation": observation}
    env = gymnasium.make_vec(ID, 2, **options) if vector else gymnasium.make(ID, **options)
    return wrap(env, wrappers.vector if vector else wrappers).reset(seed=1)[0]


def rescale(env, family):
    return family.RescaleObservation(env, np.float32(0), np.float32(1))


@OBSERVATIONS
@VECTOR
def test_gymnasium_s_wrappers_lose_nothing(observation, vector):
    space = gymnasium.make(ID, observation=observation).observation_space
    plain = first_seen(lambda env, _: env, vector, observation)
    rescaled = first_seen(rescale, vector, observation)
    assert np.allclose(rescaled * (space.high - space.low) + space.low, plain, atol=1e-4)
    normalized = first_seen(lambda env, f: f.NormalizeObservation(env), vector, observation)
    assert normalized.dtype == np.float32
    assert (normalized % 1).any()


@OBSERVATIONS
def test_supersuit_normalizes_the_parallel_environment(observation):
    import supersuit

    env = scopa_env.parallel_env(observation=observation)
    space, plain = env.observation_space("player_0"), env.reset(seed=1)[0]["player_0"]
    seen = supersuit.normalize_obs_v0(env).reset(seed=1)[0]["player_0"]
    assert np.allclose(seen * (space.high - space.low) + space.low, plain, atol=1e-4)


def stored_as_acted_on(envs):
    """Train for one rollout. Returns the model, and whether it learned from what it was shown."""
    model, acted, stored = maskable_ppo(envs), [], []

    def watch(*_):
        acted.append(model._last_obs.copy())
        stored.append(model.rollout_buffer.observations)
        return True

    model.learn(1, callback=watch)
    return model, np.array_equal(acted, stored[0])


@pytest.fixture(scope="module", params=["moves", "compact"])
def normalized(request, tmp_path_factory):
    """A model trained under VecNormalize, and the folder with its file and its statistics."""
    from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

    from scopa_agents.sb3 import ScopaVecEnv

    envs = VecNormalize(VecMonitor(ScopaVecEnv(2, observation=request.param)), clip_obs=3)
    model, is_whole = stored_as_acted_on(envs)
    assert is_whole
    folder, envs.training = tmp_path_factory.mktemp("normalized"), False
    model.save(folder / "model")
    envs.save(folder / "stats.pkl")
    return model, folder


def test_vec_normalize_keeps_its_fractions_wherever_it_stands():
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

    from scopa_agents.sb3 import ScopaVecEnv

    envs = ScopaVecEnv(2, observation="compact")
    singles = make_vec_env(ID, 2, env_kwargs={"observation": "compact"})
    assert stored_as_acted_on(VecNormalize(VecFrameStack(envs, 2)))[1]
    assert stored_as_acted_on(VecFrameStack(VecNormalize(envs), 2))[1]
    assert stored_as_acted_on(VecNormalize(singles))[1]


def test_a_model_that_version_0_has_spoilt_is_warned_of():
    from stable_baselines3.common.vec_env import VecNormalize

    from scopa_agents.sb3 import ScopaVecEnv, model_agent

    model, is_whole = stored_as_acted_on(VecNormalize(ScopaVecEnv(2, version=0)))
    assert not is_whole
    with pytest.warns(UserWarning, match="learned from observations cut to whole numbers"):
        model_agent(model)


def test_a_normalized_model_plays_as_it_predicts(normalized):
    from sb3_contrib import MaskablePPO

    from scopa_agents.sb3 import model_agent

    model, folder = normalized
    loaded = MaskablePPO.load(folder / "model")
    agents = [
        scopa_agents.load(f"sb3:{folder / 'model'}:vecnormalize={folder / 'stats.pkl'}"),
        model_agent(model),
        model_agent(loaded, vecnormalize=folder / "stats.pkl"),
    ]
    assert_plays_as([*agents, pickle.loads(pickle.dumps(agents[0]))], model, model.get_env())


def test_a_model_from_the_vec_env_loads_with_the_single_environment(normalized):
    from sb3_contrib import MaskablePPO

    model, folder = normalized
    observation = model.get_env().unwrapped.vector_env.options.observation
    MaskablePPO.load(folder / "model", env=gymnasium.make(ID, observation=observation))
    with pytest.raises(ValueError, match="spaces do not match"):
        MaskablePPO.load(folder / "model", env=gymnasium.make(ID, observation="history"))


@OBSERVATIONS
def test_one_observation_tells_that_a_model_was_normalized(observation, tmp_path):
    """ARS keeps only its first, where the statistics have seen nothing else."""
    from sb3_contrib import ARS
    from stable_baselines3.common.vec_env import VecNormalize

    from scopa_agents.sb3 import ScopaVecEnv, load_model

    envs = VecNormalize(ScopaVecEnv(1, observation=observation))
    ARS("LinearPolicy", envs).learn(0).save(tmp_path / "model")
    envs.save(tmp_path / "stats.pkl")
    with pytest.raises(ScopaError, match="trained under VecNormalize"):
        load_model(tmp_path / "model")
    agent = load_model(tmp_path / "model", vecnormalize=tmp_path / "stats.pkl")
    assert agent.observation == observation


def test_missing_or_wrong_statistics_are_explained(normalized, tmp_path, monkeypatch):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecNormalize

    from scopa_agents.sb3 import ScopaVecEnv

    shutil.copytree(normalized[1], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    envs = normalized[0].get_env().unwrapped
    MaskablePPO.load("model", env=envs).save("reloaded")
    rewards_only = VecNormalize(envs, norm_obs=False)
    maskable_ppo(rewards_only).learn(1).save("plain")
    rewards_only.save("rewards.pkl")
    VecNormalize(ScopaVecEnv(1, players=3)).save("three.pkl")
    (tmp_path / "cut.pkl").write_bytes((tmp_path / "stats.pkl").read_bytes()[:500])
    (tmp_path / "list.pkl").write_bytes(pickle.dumps([]))
    for target, message in [
        ("model", "trained under VecNormalize: .*vecnormalize="),
        ("reloaded", "trained under VecNormalize"),
        ("model:vecnormalize=absent.pkl", "no saved statistics at"),
        ("model:vecnormalize=cut.pkl", "cut short"),
        ("model:vecnormalize=model.zip", "not from VecNormalize.save"),
        ("model:vecnormalize=list.pkl", "it holds list"),
        ("model:vecnormalize=three.pkl", "statistics are for observations of the shape"),
        ("model:vecnormalize=rewards.pkl", "trained on normalized observations"),
        ("plain:vecnormalize=stats.pkl", "trained on plain observations"),
    ]:
        with pytest.raises(ScopaError, match=message):
            scopa_agents.load(f"sb3:{target}")
    for spec in ("sb3:plain", "sb3:plain:vecnormalize=rewards.pkl"):
        assert arena.match(spec, "greedy", deals=2, seed=1).games == 4


@pytest.mark.parametrize("normalized", ["moves"], indirect=True)
def test_a_tournament_watches_the_statistics_wherever_they_lie(normalized, tmp_path, monkeypatch):
    agents = ["a=sb3:model.zip:vecnormalize=stats.pkl", "greedy"]
    for place in ("here", "there"):
        monkeypatch.chdir(shutil.copytree(normalized[1], tmp_path / place))
        assert arena.tournament(agents, deals=2, seed=1, out=tmp_path / "out", workers=1).games == 4
    with (tmp_path / "there" / "stats.pkl").open("ab") as file:
        file.write(b"updated")
    with pytest.raises(ScopaError, match="'a' has changed"):
        arena.tournament(agents, out=tmp_path / "out")
