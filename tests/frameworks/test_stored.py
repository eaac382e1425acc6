"""Earlier releases' Stable-Baselines3 models, and their pickles that need another framework."""

import json
import pickle
import zipfile
from pathlib import Path

import pytest

import scopa_agents
from scopa_env import Layout
from tests.support.stored_models import go_on, spec_of

pytestmark = pytest.mark.slow


def stored(suffix):
    return [
        pytest.param(path, name.removesuffix(suffix), id=f"{path.stem}-{name}")
        for path in sorted(Path(__file__).parents[1].glob("data/frameworks-*.zip"))
        for name in zipfile.ZipFile(path).namelist()
        if name.endswith(suffix)
    ]


def unpack(path, folder, name):
    """Gives what the thing of this name did next, in the release that stored it."""
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder)
    return json.loads((folder / f"{name}.json").read_text())


@pytest.mark.parametrize(("path", "name"), stored(".pickle"))
def test_a_pickle_goes_on_as_it_did_and_can_be_pickled_again(path, name, tmp_path):
    expected = unpack(path, tmp_path, name)
    thing = pickle.loads((tmp_path / f"{name}.pickle").read_bytes())
    for each in (pickle.loads(pickle.dumps(thing)), thing):
        assert go_on(name, each) == expected


@pytest.mark.parametrize(("path", "name"), stored(".zip"))
def test_a_model_plays_as_it_did(path, name, tmp_path):
    expected = unpack(path, tmp_path, f"agent-{name}")
    assert go_on("agent", scopa_agents.load(spec_of(tmp_path, name))) == expected


@pytest.mark.parametrize("name", ["compact", "history", "moves", "scorer", "normalized"])
def test_a_model_of_0_3_0_trains_on_in_version_0(name, tmp_path):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecNormalize

    from scopa_agents.sb3 import ScopaVecEnv

    unpack(Path(__file__).parents[1] / "data/frameworks-0.3.0.zip", tmp_path, f"agent-{name}")
    observation = {"scorer": "moves", "normalized": "compact"}.get(name, name)
    envs = ScopaVecEnv(2, observation=observation, version=0)
    if name == "normalized":
        envs = VecNormalize.load(tmp_path / "normalized.statistics", envs)
    model = MaskablePPO.load(tmp_path / f"{name}.zip", envs, custom_objects={"clip_range": 0.2})
    assert model.learn(64, reset_num_timesteps=False).num_timesteps == 128
    assert model.observation_space.shape == (Layout(2, observation, 0).size,)
