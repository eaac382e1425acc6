"""Entry points for many games at once."""

import numpy as np

from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.chance import draw_card
from scopa_env.engine.dealing import new_game
from scopa_env.engine.jit import kernel
from scopa_env.engine.machine import local_array
from scopa_env.engine.state import Array, States

ALL_FINE = -1


@kernel
def start_games(states: States, seeds: Array) -> None:
    for row in range(len(states)):
        new_game(states[row], seeds[row])


@kernel
def first_bad_action(legal: Array, actions: Array, only_range: bool) -> int:
    """The first row whose action is no card, or (unless `only_range`) is masked; or ALL_FINE."""
    for row in range(len(actions)):
        action = actions[row]
        if not 0 <= action < DECK_SIZE or not (only_range or legal[row] >> action & 1):
            return row
    return ALL_FINE


@kernel
def draw_actions(legal: Array, seed: int, actions: Array) -> None:
    stream = local_array(1, np.int64)
    stream[0] = seed
    for row in range(len(legal)):
        actions[row] = draw_card(stream, legal[row])
