"""A Stable-Baselines3 model as an agent: what the spec `sb3:model.zip` loads."""

import copy
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import load_from_zip_file

from scopa_agents.policy import PolicyAgent
from scopa_env import Layout, ScopaError
from scopa_env.checks import check_bool, check_path, wrong_type
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.state import MAX_PLAYERS, Array
from scopa_env.layouts import OBSERVATIONS

# Only training needs these, and pickled functions may not load under another Python version.
_SKIPPED = dict.fromkeys(
    ["learning_rate", "lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule"]
)
_OTHERWISE = "wrap it in a PolicyAgent of your own"


def model_agent(model: BaseAlgorithm, deterministic: bool = True, version: int = 0) -> PolicyAgent:
    """An agent that plays as the model does now, however that is trained later."""
    if not isinstance(model, BaseAlgorithm):
        raise wrong_type("the model", "a Stable-Baselines3 algorithm", model)
    weights = copy.deepcopy(model.policy.state_dict())
    return _agent(vars(model), weights, deterministic, version)


def load_model(path: str | Path, deterministic: bool = True, version: int = 0) -> PolicyAgent:
    """The agent in a file from `model.save`. This unpickles it: load only files that you trust."""
    file = _find(check_path("the model's file", path))
    if not zipfile.is_zipfile(file):
        raise ScopaError(f"{file} is not a saved model: it is no zip file, or is cut short")
    try:
        settings, parameters, _ = load_from_zip_file(file, custom_objects=_SKIPPED, device="cpu")
    except Exception as error:  # unpickling can raise anything
        raise ScopaError(f"cannot load {file}: {type(error).__name__}: {error}") from error
    if not settings or "policy_class" not in settings or "policy" not in parameters:
        raise ScopaError(f"{file} is not a saved model: it holds no Stable-Baselines3 policy")
    return _agent(settings, parameters["policy"], deterministic, version)


def _find(path: Path) -> Path:
    # `model.save("name")` writes name.zip.
    for candidate in (path, Path(f"{path}.zip")):
        if candidate.is_file():
            return candidate
    raise ScopaError(f"there is no saved model at {path}")


def _agent(
    settings: dict[str, Any], weights: Any, deterministic: bool, version: int
) -> PolicyAgent:
    sample = not check_bool("deterministic", deterministic)
    players, observation = _recognise(settings, version)
    # The algorithm's own `load` would also reseed the generators of a training run in progress.
    with torch.random.fork_rng(devices=[]):
        policy = settings["policy_class"](
            settings["observation_space"],
            settings["action_space"],
            lambda _: 0.0,
            **settings["policy_kwargs"],
        )
    policy.load_state_dict(weights)
    policy.set_training_mode(False)
    fn = _MaskedPolicy(policy, players, sample)
    return PolicyAgent(fn, observation, version, batched=True, sample=sample)


def _recognise(settings: dict[str, Any], version: int) -> tuple[int, str]:
    """The number of players and the observation that a model was trained on, from its spaces."""
    highest = getattr(settings.get("observation_space"), "high", ())
    # VecNormalize leaves the space as it is, but the last observation of training gives it away.
    last_seen = settings.get("_last_obs")
    is_rescaled = isinstance(last_seen, np.ndarray) and bool((last_seen % 1).any())
    if settings.get("action_space") == spaces.Discrete(DECK_SIZE) and not is_rescaled:
        for players in range(2, MAX_PLAYERS + 1):
            for observation in OBSERVATIONS[1:]:
                if np.array_equal(highest, Layout(players, observation, version).space().high):
                    return players, observation
    raise ScopaError(
        f"the model was not trained on the observations and actions of Scopa-v{version}; "
        f"if a wrapper changed them, {_OTHERWISE}"
    )


class _MaskedPolicy:
    """The best legal actions or, with `sample`, their probabilities."""

    def __init__(self, policy: Any, players: int, sample: bool) -> None:
        self._policy, self._players, self._sample = policy, players, sample
        self._has_q_values = hasattr(policy, "q_net")
        if hasattr(policy, "lstm_actor") or not (
            self._has_q_values or hasattr(policy, "action_net")
        ):
            raise ScopaError(f"{type(policy).__name__} cannot be played as it is: {_OTHERWISE}")
        if self._has_q_values and sample:
            raise ScopaError("a DQN has no probabilities to draw from: leave deterministic on")

    def __call__(self, observation: Array, mask: Array) -> torch.Tensor:
        if observation.shape[1:] != self._policy.observation_space.shape:
            raise ScopaError(f"the model was trained for games of {self._players} players only")
        with torch.no_grad():
            inputs = torch.from_numpy(observation)
            if self._has_q_values:
                scores: torch.Tensor = self._policy.q_net(inputs)
            else:
                scores = self._policy.get_distribution(inputs).distribution.logits
        scores = scores.masked_fill(torch.from_numpy(mask == 0), -torch.inf)
        return scores.softmax(dim=1) if self._sample else scores.argmax(dim=1)
