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
from scopa_env.engine.state import MAX_PLAYERS, Array
from scopa_env.errors import ScopaError
from scopa_env.features.v1 import move_size, position_size
from scopa_env.rules import Rules

OBSERVATIONS = ("moves", "compact", "history")
VERSIONS = (0,)

_FEATURES_BOUND = 20  # no table, hand or score takes a feature beyond this, either way


def check_version(version: int) -> int:
    if check_int("version", version) not in VERSIONS:
        raise ScopaError(unknown("environment version", version, VERSIONS))
    return int(version)


def check_slots(observation: str, slots: int | None) -> int | None:
    if slots is not None and observation != "moves":
        raise ScopaError(f"slots needs observation='moves', not {observation!r}")
    return None if slots is None else check_int("slots", slots, 2, MAX_MOVES)


def default_slots(rules: Rules) -> int:
    """Enough for all the moves in 99 of 100 random decisions. Fitted to play, and now frozen."""
    if rules.capture == "fifteen":
        per_card, per_table_card = 1.8, 1.37
    else:
        per_card, per_table_card = (1.2, 1.22) if rules.single_first else (1.4, 1.3)
    if rules.deck_size < DECK_SIZE:  # low ranks make more sums
        crowding = 1.14 if rules.capture == "fifteen" else 1.03
        per_card *= (10 / rules.ranks) ** 0.4 * crowding**rules.table_size
    return round((rules.hand_size + 2) * per_card * per_table_card ** max(rules.table_size - 4, 0))


def moves_fields(players: int) -> tuple[Field, ...]:
    return tuple(
        Field(name, width, rows, _FEATURES_BOUND, meaning)
        for name, width, rows, meaning in (
            ("position", position_size(players), "", "what the seat knows and believes"),
            ("totals", 1, "side", "points from finished rounds, in tens, capped at 127 points"),
            ("target", 1, "", "the points that win the game, in tens; 0 for a single round"),
            ("moves", move_size(players) + 1, "slot", "the position that the move leaves"),
        )
    )


class Layout(Mapping[str, slice]):
    """Where each named field lies in an observation, or in the `state`.

    `actions` is the size of the action space. `slots` is 0 where actions name cards.
    """

    slots, actions = 0, DECK_SIZE
    dtype: Any = np.int8

    def __init__(
        self,
        players: int = 2,
        observation: str = "compact",
        version: int = 0,
        slots: int | None = None,
    ) -> None:
        check_version(version)
        self._players = check_int("players", players, 2, MAX_PLAYERS)
        check_choice("observation", observation, [*OBSERVATIONS, "state"])
        slots = check_slots(observation, slots)
        if observation == "moves":
            self.slots = self.actions = slots or default_slots(Rules())
            self.dtype, self._fields = np.float32, moves_fields(self._players)
        else:
            self._fields = layout.FIELDS[observation]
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
