"""A Stable-Baselines3 model as an agent: what the spec `sb3:model.zip` loads.

It lies outside `sb3`, whose environment loads its opponents and so depends on this.
"""

import copy
import pickle
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.ars.policies import ARSPolicy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize

from scopa_agents.policy import PolicyAgent
from scopa_env import Layout, ScopaError
from scopa_env.checks import check_bool, check_path, wrong_type
from scopa_env.engine.cards import MAX_MOVES
from scopa_env.engine.state import MAX_PLAYERS, Array
from scopa_env.pickling import Picklable
from scopa_env.versions import OBSERVATIONS, VERSIONS, check_version

_OTHERWISE = "wrap it in a PolicyAgent of your own"

# Only training needs these, and pickled functions may not load under another Python version.
_SKIPPED = dict.fromkeys(
    [
        *("learning_rate", "lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule"),
        *("delta_std", "delta_std_schedule", "rollout_buffer_class", "replay_buffer_class"),
    ]
)


def model_agent(
    model: BaseAlgorithm,
    deterministic: bool = True,
    version: int | None = None,
    vecnormalize: VecNormalize | str | Path | None = None,
) -> PolicyAgent:
    """An agent that plays as the model does now, however that is trained later.

    `vecnormalize` is that wrapper or its file. By default it is the one in the model's environment.
    """
    if not isinstance(model, BaseAlgorithm):
        raise wrong_type("the model", "a Stable-Baselines3 algorithm", model)
    if vecnormalize is None:
        vecnormalize = model.get_vec_normalize_env()
    weights = copy.deepcopy(model.policy.state_dict())
    return _agent(vars(model), weights, deterministic, version, vecnormalize)


def load_model(
    path: str | Path,
    deterministic: bool = True,
    version: int | None = None,
    vecnormalize: str | Path | None = None,
) -> PolicyAgent:
    """The agent in a file from `model.save`, which the spec `sb3:model.zip` also gives.

    It takes MaskablePPO, PPO, A2C, TRPO, RecurrentPPO, DQN, QRDQN and ARS. A model that learned
    without masks under `on_illegal="wrap"` has its actions wrapped here too, and any other is held
    to the mask. That, the observation, the slots and the number of players are found from the
    model's spaces. This unpickles the files, so load only those that you trust.

    A model that was trained under another wrapper that changes its observations, such as a frame
    stack, needs a `PolicyAgent` that does the same to them. It is refused here, though a wrapper
    that keeps the space cannot always be noticed.

    Args:
        deterministic: If false, an action is drawn from the policy. DQN, QRDQN and ARS have no
            probabilities to draw from.
        version: The environment's version, which is otherwise the one that the model was made in.
            Give it if you have gone on training the model in another.
        vecnormalize: The file from `VecNormalize.save`, which a model that was trained on
            normalized observations needs.
    """
    file = _find(check_path("the model's file", path))
    if not zipfile.is_zipfile(file):
        raise ScopaError(f"{file} is not a saved model: it is no zip file, or is cut short")
    try:
        settings, parameters, _ = load_from_zip_file(file, custom_objects=_SKIPPED, device="cpu")
    except Exception as error:  # unpickling can raise anything
        raise ScopaError(f"cannot load {file}: {type(error).__name__}: {error}") from error
    if not settings or "policy_class" not in settings or "policy" not in parameters:
        raise ScopaError(f"{file} is not from model.save: it holds no Stable-Baselines3 policy")
    return _agent(settings, parameters["policy"], deterministic, version, vecnormalize)


def _find(path: Path) -> Path:
    # `model.save("name")` writes name.zip.
    for candidate in (path, Path(f"{path}.zip")):
        if candidate.is_file():
            return candidate
    raise ScopaError(f"there is no saved model at {path}")


def _agent(
    settings: dict[str, Any],
    weights: Any,
    deterministic: bool,
    version: int | None,
    vecnormalize: VecNormalize | str | Path | None,
) -> PolicyAgent:
    sample = not check_bool("deterministic", deterministic)
    spaces = [settings.get("observation_space"), settings.get("action_space")]
    if any(space is None for space in spaces):
        raise ScopaError("the model was saved without its spaces, or they cannot be unpickled")
    players, observation, layout = infer_layout(*spaces)
    normalizer = normalizer_for(settings, layout, vecnormalize)
    policy_class = settings["policy_class"]
    if not isinstance(policy_class, type):
        raise wrong_type("the model's policy_class", "a class", policy_class)
    policy = policy_class, spaces, settings.get("policy_kwargs", {}), dict(weights)
    batched = not issubclass(policy_class, RecurrentActorCriticPolicy)
    version, on_illegal = _trained_under(spaces[1], version)
    wraps = on_illegal == "wrap" and not issubclass(policy_class, MaskableActorCriticPolicy)
    kind = ModelPolicy if batched else RecurrentModelPolicy
    fn, slots = kind(policy, players, sample, normalizer, wraps), layout.slots or None
    return PolicyAgent(
        fn, observation, version, batched, sample, slots, "wrap" if wraps else "raise"
    )


def _trained_under(action_space: Any, version: int | None) -> tuple[int, str]:
    """The version and `on_illegal`, which the environments note on the space since version 1."""
    noted = getattr(action_space, "scopa_env", {"version": 0, "on_illegal": "forfeit"})
    if version is None or check_version(version) == noted["version"]:
        return noted["version"], noted["on_illegal"]
    return version, VERSIONS[version].flat_on_illegal


def _rebuild(kind: type, spaces: list[Any], options: dict[str, Any], weights: Any) -> Any:
    """The algorithm's own `load` would also reseed the generators of a training run in progress."""
    schedule = [] if issubclass(kind, ARSPolicy) else [lambda _: 0.0]  # ARS has no optimizer
    try:
        with torch.random.fork_rng(devices=[]):
            policy = kind(*spaces, *schedule, **options)
        policy.load_state_dict(weights)
    except Exception as error:  # the class may be the user's own
        cause = " ".join(str(error).split())
        raise ScopaError(f"cannot rebuild the policy: {type(error).__name__}: {cause}") from error
    policy.set_training_mode(False)
    return policy


@contextmanager
def _one_thread() -> Iterator[None]:
    """On a busy machine, torch's threads wait for each other far longer than a move takes."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class ModelPolicy(Picklable):
    """The best actions or, with `sample`, their probabilities. Unless it `wraps`, legal ones.

    `policy` is a class, its spaces, its options and its weights, so that a pickle holds none of
    SB3's private attributes. A pickle of 0.3.0 or earlier has only the policy itself.
    """

    _derived = ("_network",)

    def __init__(
        self,
        policy: Any,
        players: int,
        sample: bool,
        normalizer: "Normalizer | None" = None,
        wraps: bool = False,
    ) -> None:
        self.policy, self.players, self.sample = policy, players, sample
        self.normalizer, self.wraps = normalizer, wraps
        self._network = network = _rebuild(*policy) if isinstance(policy, tuple) else policy
        name = type(network).__name__
        if hasattr(network, "get_distribution"):
            return
        if not any(hasattr(network, part) for part in ("q_net", "quantile_net", "action_net")):
            raise ScopaError(f"{name} gives no score for each action to mask: {_OTHERWISE}")
        if sample:
            raise ScopaError(f"{name} has no probabilities to draw from: leave deterministic on")

    def __call__(self, observation: Array, mask: Array) -> torch.Tensor:
        if observation.shape[1:] != self._network.observation_space.shape:
            raise ScopaError(f"the model was trained for games of {self.players} players only")
        if self.normalizer:
            observation = self.normalizer(observation)
        with torch.no_grad(), _one_thread():
            scores: torch.Tensor = self._scores(torch.from_numpy(observation))
        if not self.wraps:
            scores = scores.masked_fill(torch.from_numpy(mask == 0), -torch.inf)
        return scores.softmax(dim=1) if self.sample else scores.argmax(dim=1)

    def _scores(self, inputs: torch.Tensor) -> Any:
        policy = self._network
        if hasattr(policy, "get_distribution"):
            return policy.get_distribution(inputs).distribution.logits
        if hasattr(policy, "q_net"):
            return policy.q_net(inputs)
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(inputs).mean(dim=1)
        return policy.action_net(policy.extract_features(inputs, policy.features_extractor))


class RecurrentModelPolicy(ModelPolicy):
    """For one seat of one game, whose memory it keeps."""

    _memory: Any = None

    def reset(self, _seed: int) -> None:
        self._memory = None

    def __call__(self, observation: Array, mask: Array) -> torch.Tensor:
        return super().__call__(observation[None], mask[None])[0]

    def _scores(self, inputs: torch.Tensor) -> Any:
        memory = self._memory or (torch.zeros(self._network.lstm_hidden_state_shape),) * 2
        distribution, self._memory = self._network.get_distribution(inputs, memory, torch.zeros(1))
        return distribution.distribution.logits


def infer_layout(observations: Any, actions: Any) -> tuple[int, str, Layout]:
    """The number of players, the observation and the layout that have these spaces."""
    count = int(actions.n) if isinstance(actions, spaces.Discrete) else 0
    if isinstance(observations, spaces.Box) and 2 <= count <= MAX_MOVES:
        for players in range(2, MAX_PLAYERS + 1):
            for name in OBSERVATIONS:
                layout = Layout(players, name, slots=count if name == "moves" else None)
                if layout.actions == count and _same_bounds(observations, layout.space()):
                    return players, name, layout
    raise ScopaError(
        f"the model was not trained on the observations and actions of Scopa: it takes "
        f"{_outline(observations)} and gives {_outline(actions)}; if a wrapper changed them, by "
        f"stacking or rescaling for example, {_OTHERWISE}"
    )


def _same_bounds(one: spaces.Box, other: spaces.Box) -> bool:
    return np.array_equal(one.low, other.low) and np.array_equal(one.high, other.high)


def _outline(space: Any) -> str:
    if isinstance(space, spaces.Box):
        return f"values of the shape {space.shape} from {space.low.min():g} to {space.high.max():g}"
    return str(space) if isinstance(space, spaces.Discrete) else f"a {type(space).__name__}"


@dataclass(frozen=True, eq=False)
class Normalizer(Picklable):
    """The wrapper's statistics, frozen. A wrapper that was unpickled cannot be pickled again."""

    mean: Array
    deviation: Array
    limit: float

    def __call__(self, observation: Array) -> Array:
        scaled: Array = (observation - self.mean) / self.deviation
        return scaled.clip(-self.limit, self.limit).astype(np.float32)


def normalizer_for(
    settings: dict[str, Any], layout: Layout, vecnormalize: VecNormalize | str | Path | None
) -> Normalizer | None:
    """None for a model that saw plain observations. Statistics that cannot be its are refused."""
    rescaled = _saw_rescaled(settings, layout)
    if vecnormalize is None:
        was_wrapped = settings.get("_last_original_obs") is not None
        if was_wrapped and rescaled is not False:
            raise ScopaError(
                "the model was trained under VecNormalize: give the statistics that "
                "VecNormalize.save wrote, as in sb3:model.zip:vecnormalize=statistics.pkl"
            )
        if rescaled:
            raise ScopaError(f"a wrapper rescaled the model's observations: {_OTHERWISE}")
        return None
    wrapper: Any = (
        vecnormalize if isinstance(vecnormalize, VecNormalize) else _read_statistics(vecnormalize)
    )
    if wrapper.observation_space.shape != (layout.size,):
        raise ScopaError(
            f"the statistics are for observations of the shape {wrapper.observation_space.shape}, "
            f"but the model's have {layout.size} values"
        )
    if rescaled is not None and rescaled != wrapper.norm_obs:
        raise ScopaError(
            f"the statistics have norm_obs={wrapper.norm_obs}, but the model was trained on "
            f"{'normalized' if rescaled else 'plain'} observations"
        )
    if not wrapper.norm_obs:
        return None
    # Algorithms with a replay buffer store the plain observations.
    if settings["observation_space"].dtype == np.int8 and "gae_lambda" in settings:
        warnings.warn(
            "the model learned from observations cut to whole numbers, since VecNormalize keeps an "
            "int8 space: train it again on version 1 of the environment",
            stacklevel=4,
        )
    deviation = np.sqrt(wrapper.obs_rms.var + wrapper.epsilon)
    return Normalizer(wrapper.obs_rms.mean.copy(), deviation, wrapper.clip_obs)


def _saw_rescaled(settings: dict[str, Any], layout: Layout) -> bool | None:
    """VecNormalize leaves the space as it is, but the last observation of training gives it away.

    None if the model has kept no such observation.
    """
    seen = settings.get("_last_obs")
    if not isinstance(seen, np.ndarray):
        return None
    # `moves` begins with the hand's ten counts by rank, in halves.
    whole = 2 * seen[..., :10] if layout.slots else seen
    return bool((whole % 1).any())


def _read_statistics(path: str | Path) -> VecNormalize:
    file = check_path("vecnormalize", path)
    if not file.is_file():
        raise ScopaError(f"there are no saved statistics at {file}")
    try:
        wrapper = pickle.loads(file.read_bytes())
    except Exception as error:  # unpickling can raise anything
        raise ScopaError(f"{file} is not from VecNormalize.save, or is cut short") from error
    if not isinstance(wrapper, VecNormalize):
        raise ScopaError(f"{file} is not from VecNormalize.save: it holds {type(wrapper).__name__}")
    return wrapper
