"""A warning about the two standard wrappers that spoil int8 observations without any error."""

import inspect
import traceback
import warnings
from typing import Any

import numpy as np

# Both keep the dtype of the space that they wrap, so the fractions that they make are lost.
_HARM = {
    "RescaleObservation": "rounds its factors to whole numbers, which erases the counts",
    "VecNormalize": "PPO and A2C learn from observations cut to whole numbers",
}


def warn_of_wrappers() -> None:
    """For the first `reset`. An environment is told nothing of its wrappers, but they call it."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        # Reading a frame's locals keeps them alive, so the user's own frames are left alone.
        if not frame.f_globals.get("__name__", "").startswith(("gymnasium.", "stable_baselines3.")):
            continue
        caller: Any = frame.f_locals.get("self")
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
