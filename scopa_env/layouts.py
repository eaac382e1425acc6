"""Named access to observations, for users and for the docs."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from scopa_env.checks import check_choice, check_int, unknown
from scopa_env.engine import layout
from scopa_env.engine.cards import DECK_SIZE, MAX_MOVES
from scopa_env.engine.layout import Field
from scopa_env.engine.playouts import tally_move_counts
from scopa_env.engine.state import MAX_PLAYERS, Array
from scopa_env.errors import ScopaError
from scopa_env.features.v1 import move_size, position_size
from scopa_env.rules import Rules, blank_states
from scopa_env.versions import LATEST, OBSERVATIONS, VERSIONS, check_version

_FEATURES_BOUND = 20  # no table, hand or score takes a feature beyond this, either way


def check_slots(observation: str, slots: int | None) -> int | None:
    if slots is not None and observation != "moves":
        raise ScopaError(f"slots needs observation='moves', not {observation!r}")
    return None if slots is None else check_int("slots", slots, 2, MAX_MOVES)


@cache
def default_slots(rules: Rules) -> int:
    """The fewest that hold the moves of 399 in 400 decisions, in a fixed sample of random play."""
    tally = np.zeros(MAX_MOVES + 1, np.int64)
    tally_move_counts(blank_states(rules), 2000, tally)
    return max(2, int(tally.cumsum().searchsorted(0.9975 * tally.sum())))


def moves_fields(players: int) -> tuple[Field, ...]:
    return tuple(
        Field(name, width, rows, _FEATURES_BOUND, meaning)
        for name, width, rows, meaning in (
            ("position", position_size(players), "", "what the seat knows and believes"),
            ("totals", 1, "side", "points from finished rounds, in tens, capped at 127 points"),
            ("scope", 1, "side", "scope in this round, in twos"),
            ("target", 1, "", "the points that win the game, in tens; 0 for a single round"),
            ("moves", move_size(players) + 1, "slot", "the position that the move leaves"),
        )
    )


class Layout(Mapping[str, slice]):
    """Where each named field lies in an observation, or in the `state`.

    `actions` is the size of the action space. `slots` is 0 where actions name cards.
    """

    slots, actions = 0, DECK_SIZE  # pickles of 0.2.0 lack these three
    dtype: Any = np.dtype(np.int8)

    def __init__(
        self,
        players: int = 2,
        observation: str | None = None,
        version: int = LATEST,
        slots: int | None = None,
    ) -> None:
        default = VERSIONS[check_version(version)].observation
        observation = default if observation is None else observation
        self._players = check_int("players", players, 2, MAX_PLAYERS)
        check_choice("observation", observation, [*OBSERVATIONS, "state"])
        slots = check_slots(observation, slots)
        if observation == "moves":
            self.slots = self.actions = slots or default_slots(Rules(players=self._players))
            self.dtype, self._fields = np.dtype(np.float32), moves_fields(self._players)
        else:
            self.slots, self.actions = 0, DECK_SIZE
            self.dtype, self._fields = np.dtype(np.int8), layout.FIELDS[observation]
        starts = [0, *accumulate(field.size(self._players, self.slots) for field in self._fields)]
        self._slices = {
            field.name: slice(*ends)
            for field, ends in zip(self._fields, pairwise(starts), strict=True)
        }
        self.size: int = starts[-1]

    def __getitem__(self, name: str) -> slice:
        if name not in self._slices:
            raise KeyError(unknown("field", name, self._slices))
        return self._slices[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._slices)

    def __len__(self) -> int:
        return len(self._slices)

    def split(self, observations: ArrayLike) -> dict[str, Array]:
        """One observation or a batch, by field. A torch tensor gives tensors.

        Cards by seat or side come as [..., rows, 40], and moves as [..., slots, size].
        """
        values: Any = observations if hasattr(observations, "is_cuda") else np.asarray(observations)
        if values.shape[-1:] != (self.size,):
            raise ScopaError(f"expected {self.size} values a row, not the shape {values.shape}")
        parts = {name: values[..., where] for name, where in self._slices.items()}
        for field in self._fields:
            if field.rows and field.width > 1:
                part = parts[field.name]
                rows = part.shape[-1] // field.width
                parts[field.name] = part.reshape(*values.shape[:-1], rows, field.width)
        return parts

    def space(self) -> gymnasium.spaces.Box:
        highest = np.repeat(
            np.array([field.highest for field in self._fields], self.dtype),
            [field.size(self._players, self.slots) for field in self._fields],
        )
        lowest = -highest if self.slots else np.zeros_like(highest)
        return gymnasium.spaces.Box(lowest, highest, dtype=self.dtype)


@cache
def layout_for(rules: Rules, observation: str, version: int, slots: int | None) -> Layout:
    """For arguments that have been checked. Without `slots`, the rules decide."""
    if observation == "moves":
        slots = slots or default_slots(rules)
    return Layout(rules.players, observation, version, slots)
