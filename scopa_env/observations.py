"""Observations and masks: their named fields, and writing them for one seat or many games."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from scopa_env.checks import check_choice, check_int, unknown, wrong_type
from scopa_env.engine import core, single
from scopa_env.engine.cards import DECK_SIZE, MAX_MOVES
from scopa_env.engine.layout import FIELDS, Field
from scopa_env.engine.playouts import tally_move_counts
from scopa_env.engine.rows import RowKernel
from scopa_env.engine.state import MAX_PLAYERS, Array, States
from scopa_env.errors import ScopaError
from scopa_env.features import slots as slot_features
from scopa_env.features.v1 import move_size, position_size
from scopa_env.migrations import ADDED_TO_LAYOUT
from scopa_env.rules import Rules, blank_states
from scopa_env.versions import LATEST, OBSERVATIONS, VERSIONS, check_observation, check_version
from scopa_env.view import View, state_of

MOVERS = np.empty(0, np.int64)  # in place of seats: show each game to the seat that is to move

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

    slots: int
    actions: int
    dtype: Any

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
            self.dtype, self._fields = np.dtype(np.int8), FIELDS[observation]
        starts = [0, *accumulate(field.size(self._players, self.slots) for field in self._fields)]
        self._slices = {
            field.name: slice(*ends)
            for field, ends in zip(self._fields, pairwise(starts), strict=True)
        }
        self.size: int = starts[-1]

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(ADDED_TO_LAYOUT | saved)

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


def observe_row(game: States, seat: int, layout: Layout) -> dict[str, Array]:
    observation, mask = np.empty(layout.size, layout.dtype), np.empty(layout.actions, np.int8)
    (slot_features if layout.slots else single).observe(game, seat, observation, mask)
    return {"observation": observation, "action_mask": mask}


def show_kernel(layout: Layout) -> RowKernel:
    """The kernel that writes this layout's observations and masks: see `core.show_cards`."""
    return slot_features.show_slots if layout.slots else core.show_cards


def masks_of(legal: Array, layout: Layout) -> Array:
    """[B, actions] int8, from each game's mask as one integer."""
    if layout.slots:
        return (np.arange(layout.slots) < legal[:, None]).view(np.int8)
    octets = legal.astype("<i8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(octets, axis=1, count=layout.actions, bitorder="little").view(np.int8)


def check_showable(views: States, layout: Layout) -> None:
    if not layout.slots and views["skipped"].any():
        raise ScopaError(
            "this seat has skipped some of its moves, which only observation='moves' can show"
        )


def observe(
    view: View, observation: str | None = None, version: int = LATEST, slots: int | None = None
) -> dict[str, Array]:
    """The observation and the action mask that `ScopaEnv` gives for this view."""
    if not isinstance(view, View):
        raise wrong_type("view", "a View", view)
    observation = check_observation(observation, version)
    layout = layout_for(view.rules, observation, int(version), check_slots(observation, slots))
    state = state_of(view)
    check_showable(state, layout)
    return observe_row(state, view.seat, layout)
