"""Entry points for many games at once.

Where a kernel takes `next_row`, an array of one int64, it works on the rows that it can claim from
there. So any number of threads may run it together, and none waits for a slower one's share.
"""

from typing import Any, cast

import numpy as np

from scopa_env.engine.actions import legal_actions, name_card
from scopa_env.engine.cards import DECK_SIZE, NO_CARD, NO_MOVE
from scopa_env.engine.chance import draw_card, next_seed
from scopa_env.engine.dealing import new_game, next_round
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.machine import claim, local_array, prefetch, write_plane
from scopa_env.engine.observing import write_observation
from scopa_env.engine.rewards import forfeit_reward, round_reward
from scopa_env.engine.state import STATE, Array, State, States
from scopa_env.engine.turns import make_move

ALL_FINE = -1
ROWS_PER_CLAIM = 512

_LINE = 64  # bytes that the processor's cache loads at once
_STATE_SIZE = STATE.itemsize
_FIRST_MOVE = cast(Any, STATE.fields)["moves"][1]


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


@inlined
def _act(state: State, legal: int, action: int, pay_wins: bool, rewards: Array) -> bool:
    """Take an action, or forfeit. True if the game ends."""
    if not legal >> action & 1:
        for seat in range(state.players):
            rewards[seat] = forfeit_reward(state, seat, pay_wins)
        return True
    move = name_card(state, action)
    if move == NO_MOVE or not make_move(state, move):
        return False
    for seat in range(state.players):
        rewards[seat] = round_reward(state, seat, pay_wins)
    if state.over:
        return True
    next_round(state)
    return False


@inlined
def _fetch_ahead(states: States, observation: Array, row: int) -> None:
    """Have later rows come from memory while this one is played."""
    for offset in range(0, _FIRST_MOVE + _LINE, _LINE):
        prefetch(states, (row + 8) * _STATE_SIZE + offset)
    near: State = states[min(row + 3, len(states) - 1)]
    prefetch(states, (row + 3) * _STATE_SIZE + _FIRST_MOVE + 8 * near.plays)
    prefetch(states, (row + 3) * _STATE_SIZE + _FIRST_MOVE + 8 * (near.plays - near.players))
    size = observation.shape[1]
    for offset in range(0, size, _LINE):
        prefetch(observation, (row + 3) * size + offset)


@kernel
def step_games(
    next_row: Array,
    states: States,
    legal: Array,
    actions: Array,
    pay_wins: bool,
    observation: Array,
    mask: Array,
    seat: Array,
    choosing: Array,
    rewards: Array,
    done: Array,
    forfeit: Array,
) -> None:
    """Take the actions, if any are given, and show every game. `legal` holds the masks as sets.

    The last three arrays must hold zeros.
    """
    while True:
        start = claim(next_row, ROWS_PER_CLAIM)
        if start >= len(states):
            return
        for row in range(start, min(start + ROWS_PER_CLAIM, len(states))):
            _fetch_ahead(states, observation, row)
            state: State = states[row]
            if len(actions) and _act(state, legal[row], actions[row], pay_wins, rewards[row]):
                done[row], forfeit[row] = True, not state.over
                new_game(state, next_seed(state.seed))
            legal[row] = legal_actions(state)
            seat[row] = state.seat
            write_observation(state, seat[row], observation[row])
            write_plane(mask[row], 0, legal[row])
            choosing[row] = state.pending != NO_CARD
