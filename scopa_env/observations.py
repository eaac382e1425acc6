"""Observations and masks, for one seat or for many games."""

import numpy as np

from scopa_env.checks import wrong_type
from scopa_env.engine import core, single
from scopa_env.engine.rows import RowKernel
from scopa_env.engine.state import Array, States
from scopa_env.errors import ScopaError
from scopa_env.features import slots as slot_features
from scopa_env.layouts import Layout, check_slots, layout_for
from scopa_env.versions import LATEST, check_observation
from scopa_env.view import View, state_of

MOVERS = np.empty(0, np.int64)  # in place of seats: show each game to the seat that is to move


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
