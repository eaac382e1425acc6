"""The `moves` observation: the position, the score, and a block for the move in each slot.

The position and the moves are version 1 of the features. What is released is frozen.
"""

import numpy as np
from numba import float32, from_dtype, int8, int64

from scopa_env.engine.actions import list_open_moves
from scopa_env.engine.cards import NO_MOVE
from scopa_env.engine.core import observer_of, stepping
from scopa_env.engine.determinize import conceal
from scopa_env.engine.intrinsics import local_array, local_record
from scopa_env.engine.jit import direct, kernel
from scopa_env.engine.rows import over_rows
from scopa_env.engine.state import STATE, Array, State, States
from scopa_env.features.belief import HOLDS_COUNT
from scopa_env.features.v1 import write_move, write_position
from scopa_env.features.writers import put_score

_AT_A_TIME = 16


@kernel
def write_slots(state: State, observer: int, out: Array, mask: Array) -> int:
    """Fill `out` and `mask` [slots]. Returns how many slots are in use: none off turn."""
    view, holds = local_record(state), local_array(HOLDS_COUNT, np.float32)
    conceal(state, observer, view)
    start = put_score(out, write_position(view, holds, out), view, observer)
    slots, size = len(mask), (len(out) - start) // len(mask)
    moves, count = local_array(_AT_A_TIME, np.int64), 0
    if observer == state.seat and not state.over:
        count = list_open_moves(state, 0, moves)
    shown = count if count <= slots else slots - 1
    for slot in range(shown):
        if slot and slot % _AT_A_TIME == 0:
            list_open_moves(state, slot, moves)
        block = out[start + slot * size :]
        block[write_move(view, holds, moves[slot % _AT_A_TIME], block)] = 0
    unused = out[start + shown * size :]
    for index in range(len(unused)):
        unused[index] = 0
    if count > slots:
        out[len(out) - 1] = 1  # the last block's last value marks "show the others"
    for slot in range(slots):
        mask[slot] = slot < count
    return min(count, slots)


@direct(from_dtype(STATE)[::1], int64, float32[::1], int8[::1])
def observe(game: States, seat: int, observation: Array, mask: Array) -> None:
    write_slots(game[0], seat, observation, mask)


@direct(from_dtype(STATE)[::1], int64, float32[::1])
def observe_waiting(game: States, seat: int, observation: Array) -> None:
    """For a seat that is not to move: the table as it lies, in slot 0 of an array of zeros.

    The table and the race for points are only in the slots, and a critic needs them at every step.
    """
    state: State = game[0]
    view, holds = local_record(state), local_array(HOLDS_COUNT, np.float32)
    conceal(state, seat, view)
    start = put_score(observation, write_position(view, holds, observation), view, seat)
    view.seat = seat
    write_move(view, holds, NO_MOVE, observation[start:])


@over_rows
def show_slots(
    index: int,
    rows: Array,
    states: States,
    seats: Array,
    legal: Array,
    observation: Array,
    mask: Array,
) -> None:
    """As `core.show_cards`."""
    state: State = states[rows[index]]
    observer = observer_of(state, seats, index)
    legal[index] = write_slots(state, observer, observation[index], mask[index])
    if state.over:
        legal[index] = mask.shape[1]
        for slot in range(mask.shape[1]):
            mask[index, slot] = 1


step_and_show_slots = stepping(show_slots)
