"""What a Stable-Baselines3 model was trained on, from its spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces

from scopa_env import Layout, ScopaError
from scopa_env.engine.cards import MAX_MOVES
from scopa_env.engine.state import MAX_PLAYERS
from scopa_env.versions import OBSERVATIONS

OTHERWISE = "wrap it in a PolicyAgent of your own"


def recognise(observations: Any, actions: Any) -> tuple[int, str, Layout]:
    """The number of players, the observation and the layout that have these spaces."""
    count = int(actions.n) if isinstance(actions, spaces.Discrete) else 0
    if isinstance(observations, spaces.Box) and 2 <= count <= MAX_MOVES:
        for players in range(2, MAX_PLAYERS + 1):
            for name in OBSERVATIONS:
                layout = Layout(players, name, slots=count if name == "moves" else None)
                if layout.actions == count and same_bounds(observations, layout.space()):
                    return players, name, layout
    raise ScopaError(
        f"the model was not trained on the observations and actions of Scopa: it takes "
        f"{_outline(observations)} and gives {_outline(actions)}; if a wrapper changed them, by "
        f"stacking or rescaling for example, {OTHERWISE}"
    )


def same_bounds(one: spaces.Box, other: spaces.Box) -> bool:
    return np.array_equal(one.low, other.low) and np.array_equal(one.high, other.high)


def _outline(space: Any) -> str:
    if isinstance(space, spaces.Box):
        return f"values of the shape {space.shape} from {space.low.min():g} to {space.high.max():g}"
    return str(space) if isinstance(space, spaces.Discrete) else f"a {type(space).__name__}"
