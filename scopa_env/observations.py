"""Named access to observations, for users and for the docs."""

from collections.abc import Iterator, Mapping

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from scopa_env.checks import check_choice, check_int, unknown, wrong_type
from scopa_env.engine import layout, single
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.state import MAX_PLAYERS, Array, States
from scopa_env.errors import ScopaError
from scopa_env.snapshot import state_of
from scopa_env.view import View

OBSERVATIONS = ("compact", "history")
VERSIONS = (0,)


def check_version(version: int) -> int:
    if check_int("version", version) not in VERSIONS:
        raise ScopaError(unknown("environment version", version, VERSIONS))
    return int(version)


class Layout(Mapping[str, slice]):
    """Where each named field lies in a `compact` or `history` observation, or in the `state`."""

    def __init__(self, players: int = 2, observation: str = "compact", version: int = 0) -> None:
        check_version(version)
        self._players = check_int("players", players, 2, MAX_PLAYERS)
        self._fields = layout.FIELDS[check_choice("observation", observation, list(layout.FIELDS))]
        starts = layout.START[self._players].tolist()
        self._slices = {
            field.name: slice(starts[index], starts[index + 1])
            for index, field in enumerate(self._fields)
        }
        self.size: int = starts[len(self._fields)]

    def __getitem__(self, name: str) -> slice:
        if name not in self._slices:
            raise KeyError(unknown("field", name, self._slices))
        return self._slices[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._slices)

    def __len__(self) -> int:
        return len(self._slices)

    def split(self, observations: ArrayLike) -> dict[str, Array]:
        """One observation or a batch, by field. Cards by seat or side come as [..., rows, 40]."""
        values = np.asarray(observations)
        if values.shape[-1:] != (self.size,):
            raise ScopaError(f"expected {self.size} values a row, not the shape {values.shape}")
        parts = {name: values[..., where] for name, where in self._slices.items()}
        for field in self._fields:
            if field.rows and field.width == DECK_SIZE:
                parts[field.name] = parts[field.name].reshape(*values.shape[:-1], -1, DECK_SIZE)
        return parts

    def space(self) -> gymnasium.spaces.Box:
        highest = np.repeat(
            np.array([field.highest for field in self._fields], np.int8),
            [field.size(self._players) for field in self._fields],
        )
        return gymnasium.spaces.Box(np.zeros_like(highest), highest, dtype=np.int8)


def observe_row(game: States, seat: int, size: int) -> dict[str, NDArray[np.int8]]:
    observation, mask = np.empty(size, np.int8), np.empty(DECK_SIZE, np.int8)
    single.observe(game, seat, observation, mask)
    return {"observation": observation, "action_mask": mask}


def observe(view: View, observation: str = "compact", version: int = 0) -> dict[str, Array]:
    """The observation and the action mask that the environments give for this view."""
    if not isinstance(view, View):
        raise wrong_type("view", "a View", view)
    check_choice("observation", observation, OBSERVATIONS)
    check_version(version)
    size = layout.START[view.rules.players, len(layout.FIELDS[observation])]
    return observe_row(state_of(view), view.seat, size)
