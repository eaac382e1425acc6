"""Turning a policy's actions into moves, for the given rows of concealed states."""

import numpy as np

from scopa_env.engine.actions import legal_actions, name_card
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.chance import draw_fraction
from scopa_env.engine.jit import kernel
from scopa_env.engine.machine import local_array, write_plane
from scopa_env.engine.observing import write_observation
from scopa_env.engine.state import Array, State, States


@kernel
def observe_rows(views: States, rows: Array, observation: Array, mask: Array, legal: Array) -> None:
    """For the seat to move in each row: its observation, its mask, and that mask as a set."""
    for index in range(len(rows)):
        view: State = views[rows[index]]
        legal[index] = legal_actions(view)
        write_observation(view, view.seat, observation[index])
        write_plane(mask[index], 0, legal[index])


@kernel
def name_cards(views: States, rows: Array, actions: Array, moves: Array) -> None:
    """Take a legal action in each row. `moves` [B] gets the move that it completes, or NO_MOVE."""
    for index in range(len(rows)):
        moves[rows[index]] = name_card(views[rows[index]], actions[index])


@kernel
def draw_actions(weights: Array, streams: Array, rows: Array, actions: Array) -> None:
    """Draw in proportion to `weights` [N, 40], with each row's own stream among `streams` [B]."""
    stream = local_array(1, np.int64)
    for index in range(len(rows)):
        total = 0.0
        for action in range(DECK_SIZE):
            total += weights[index, action]
        stream[0] = streams[rows[index]]
        remaining = draw_fraction(stream) * total
        streams[rows[index]] = stream[0]
        for action in range(DECK_SIZE):
            if weights[index, action] > 0 and remaining >= 0:
                actions[index] = action
                remaining -= weights[index, action]
