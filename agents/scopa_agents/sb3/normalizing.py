"""Observations as a model saw them under `VecNormalize`."""

import pickle
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecNormalize

from scopa_agents.sb3.recognising import OTHERWISE
from scopa_env import Layout, ScopaError
from scopa_env.checks import check_path
from scopa_env.engine.state import Array


@dataclass(frozen=True, eq=False)
class Normalizer:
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
            raise ScopaError(f"a wrapper rescaled the model's observations: {OTHERWISE}")
        return None
    wrapper: Any = vecnormalize if isinstance(vecnormalize, VecNormalize) else _read(vecnormalize)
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


def _read(path: str | Path) -> VecNormalize:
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
