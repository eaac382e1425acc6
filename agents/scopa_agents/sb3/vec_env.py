"""The native vector environment behind the interface that Stable-Baselines3 wants."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from scopa_agents.one_seat import OneSeatVectorEnv
from scopa_env import ScopaError
from scopa_env.engine.state import Array
from scopa_env.migrations import moved_classes
from scopa_env.pickling import Picklable

_INFO_KEYS = ("seat", "opponent", "forfeit")
_BY_ROW = ("action_masks", "state")

__getattr__ = moved_classes(__name__)


class ScopaVecEnv(Picklable, VecEnv):
    """The Gymnasium vector environment as a Stable-Baselines3 `VecEnv`, with the same options."""

    def __init__(self, num_envs: int, opponent: Any = "greedy", **options: Any) -> None:
        if "autoreset_mode" in options:
            raise ScopaError("a VecEnv has no autoreset_mode: it always resets in the same step")
        self.vector_env = envs = OneSeatVectorEnv(
            num_envs, opponent, autoreset_mode=AutoresetMode.SAME_STEP, **options
        )
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata["render_fps"] = envs.metadata["render_fps"]

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next `reset`. SB3's own `seed + i` would let two runs share their games."""
        self._seeds = list(self.vector_env._row_seeds(super().seed(seed)[0]))
        return self._seeds

    def reset(self) -> Array:
        if any(self._options):
            self._reset_options()
            raise ScopaError("ScopaVecEnv takes no reset options: for given decks use DummyVecEnv")
        observation, info = self.vector_env.reset(seed=self._seeds)
        self._reset_seeds()
        self.reset_infos = _by_row(info)
        return observation

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, terminated, truncated, info = self.vector_env.step(self._actions)
        done = terminated | truncated
        infos = _by_row(info.get("final_info", info))
        for each, is_cut in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            each["TimeLimit.truncated"] = is_cut
        for row in np.flatnonzero(done).tolist():
            infos[row]["terminal_observation"] = info["final_obs"][row]
            self.reset_infos[row] = {key: info[key][row].item() for key in _INFO_KEYS}
        return observation, rewards.astype(np.float32), done, infos

    def action_masks(self) -> Array:
        """[num_envs, actions]: 1 for each legal action."""
        return self.vector_env.action_masks()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """`action_masks`, `state` and `view` answer for each row. The rest act once, on all."""
        method, rows = getattr(self.vector_env, method_name), self._get_indices(indices)
        if method_name == "view":
            return [method(row) for row in rows]
        if method_name in _BY_ROW:
            values = method(*args, **kwargs)
            return [values[row] for row in rows]
        self._check_all_rows(method_name, indices)
        return [method(*args, **kwargs)] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        envs = self.vector_env
        value = getattr(envs, f"single_{attr_name}" if attr_name.endswith("_space") else attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name in ("opponent", "partner"):
            self.env_method(f"set_{attr_name}", value, indices=indices)
        else:
            self._check_all_rows(attr_name, indices)
            setattr(self.vector_env, attr_name, value)

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        return self.vector_env.render() or [None] * self.num_envs

    def close(self) -> None:
        self.vector_env.close()

    def _check_all_rows(self, name: str, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ScopaError(f"{name} applies to all games at once: leave out indices")


def _by_row(info: dict[str, Any]) -> list[dict[str, Any]]:
    columns = (info[key].tolist() for key in _INFO_KEYS)
    return [dict(zip(_INFO_KEYS, row, strict=True)) for row in zip(*columns, strict=True)]
