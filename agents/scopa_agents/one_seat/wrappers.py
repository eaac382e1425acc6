"""A warning about the two standard wrappers that spoil int8 observations without any error."""

import inspect
import traceback
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

# Both keep the dtype of the space that they wrap, so the fractions that they make are lost.
_HARM = {
    "RescaleObservation": "rounds its factors to whole numbers, which erases the counts",
    "VecNormalize": "PPO and A2C learn from observations cut to whole numbers",
}


def wrappers_at_work() -> Iterator[dict[str, Any]]:
    """The locals of the libraries' calls that led here: nothing else tells of an env's wrappers."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        # Reading a frame's locals keeps them alive, so the user's own frames are left alone.
        if frame.f_globals.get("__name__", "").startswith(("gymnasium.", "stable_baselines3.")):
            yield frame.f_locals


def warn_of_wrappers() -> None:
    """For the first `reset`."""
    for call in wrappers_at_work():
        caller: Any = call.get("self")
        name = type(caller).__name__
        if (
            name in _HARM
            and caller.observation_space.dtype == np.int8
            and vars(caller).get("norm_obs", True)
        ):
            warnings.warn(
                f"{name} keeps the int8 space, and so {_HARM[name]}: use observation='moves', or "
                "put gymnasium.wrappers.DtypeObservation(env, np.float32) under it",
                stacklevel=2,
            )
            return
