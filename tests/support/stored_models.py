"""What users of Stable-Baselines3 and OpenSpiel store. Run as a script, it stores today's.

python -m tests.support.stored_models tests/data/frameworks-NAME.zip
"""

import json
import pickle
import sys
import tempfile
import zipfile
from pathlib import Path

import gymnasium

import scopa_agents
from tests.support.one_seat import ID
from tests.support.pickles import play_agent, play_seat

SMALL = {"policy_kwargs": {"net_arch": [2]}, "seed": 1}


def models():
    from sb3_contrib import MaskablePPO, RecurrentPPO
    from stable_baselines3 import DQN, PPO
    from stable_baselines3.common.vec_env import VecNormalize

    from scopa_agents.sb3 import MoveScorerPolicy, ScopaVecEnv

    short = {"n_steps": 32, "n_epochs": 1, **SMALL}
    for name in ("compact", "history", "moves"):
        yield name, MaskablePPO("MlpPolicy", ScopaVecEnv(2, observation=name), **short)
    yield "scorer", MaskablePPO(MoveScorerPolicy, ScopaVecEnv(2, observation="moves"), **short)
    yield "normalized", MaskablePPO("MlpPolicy", VecNormalize(ScopaVecEnv(2)), **short)
    yield "plain", PPO("MlpPolicy", ScopaVecEnv(2, observation="moves"), **short)
    yield "dqn", DQN("MlpPolicy", gymnasium.make(ID), buffer_size=100, **SMALL)
    short["policy_kwargs"] = {"net_arch": [2], "lstm_hidden_size": 2}
    yield "recurrent", RecurrentPPO("MlpLstmPolicy", ScopaVecEnv(2), **short)


def spec_of(folder, name):
    statistics = folder / f"{name}.statistics"
    return f"sb3:{folder / name}.zip" + f":vecnormalize={statistics}" * statistics.exists()


def play_state(state, steps):
    for _ in range(steps):
        state.apply_action(state.legal_actions()[0])
    return state.history()


GOING_ON = {"agent": play_agent, "seat": play_seat, "state": play_state}


def go_on(name, thing):
    return GOING_ON[name.split("-")[0]](thing, 8)


def things(folder):
    from scopa_agents.openspiel import Ismcts
    from scopa_agents.sb3 import ScopaVecEnv
    from scopa_env.openspiel import load_game

    for name, model in models():
        model.learn(64).save(folder / name, exclude=["lr_schedule", "clip_range"])
        if normalized := model.get_vec_normalize_env():
            normalized.save(folder / f"{name}.statistics")
        yield f"agent-{name}", scopa_agents.load(spec_of(folder, name))
    for name in ("compact", "moves"):
        envs = ScopaVecEnv(2, "heuristic", observation=name)
        envs.seed(1), envs.reset(), play_seat(envs, 5)
        yield f"seat-{name}", envs
    yield "agent-openspiel", Ismcts(2)
    state = load_game().new_initial_state()
    play_state(state, 12)
    yield "state", state


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        zipfile.ZipFile(sys.argv[1], "w", zipfile.ZIP_LZMA) as archive,
    ):
        for name, thing in things(Path(folder)):
            archive.writestr(f"{name}.pickle", pickle.dumps(thing))
            archive.writestr(f"{name}.json", json.dumps(go_on(name, thing)))
        for file in Path(folder).iterdir():
            archive.write(file, file.name)
