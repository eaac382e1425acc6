"""Writing a network's inputs in any version of the features.

Each version begins with the one before it, and the score may follow any. So the length of
`out` says what is wanted.
"""

import numpy as np

from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.hidden import conceal
from scopa_env.engine.jit import inlined
from scopa_env.engine.machine import local_array, local_record
from scopa_env.engine.rows import over_rows
from scopa_env.engine.state import Array, State, States
from scopa_env.features.belief import HOLDS_COUNT
from scopa_env.features.v1 import write_move, write_position, write_state
from scopa_env.features.v2 import (
    POSITION_EXTRA,
    STATE_EXTRA,
    extend_move,
    extend_position,
    extend_state,
)
from scopa_env.features.writers import put_score

FEATURES_VERSIONS = (1, 2)
# What describing a position finds out and its moves use: who holds which rank, and cards' worth.
NOTES_SIZE = HOLDS_COUNT + DECK_SIZE


@inlined
def describe_position(view: State, notes: Array, out: Array) -> None:
    at = write_position(view, notes, out)
    if at + POSITION_EXTRA <= len(out):
        at = extend_position(view, notes[HOLDS_COUNT:], out, at)
    if at < len(out):
        put_score(out, at, view, view.seat)


@inlined
def describe_move(view: State, notes: Array, move: int, out: Array) -> None:
    at = write_move(view, notes, move, out)
    if at < len(out):
        extend_move(view, notes, notes[HOLDS_COUNT:], move, out, at)


@inlined
def describe_state(state: State, out: Array) -> None:
    at = write_state(state, out)
    if at + STATE_EXTRA <= len(out):
        at = extend_state(state, out, at)
    if at < len(out):
        put_score(out, at, state, state.seat)


@over_rows
def describe_moves(
    row: int, states: States, starts: Array, codes: Array, positions: Array, moves: Array
) -> None:
    """For N games with M moves in all, fill `positions` [N, size] and `moves` [M, size]."""
    state: State = states[row]
    view, notes = local_record(state), local_array(NOTES_SIZE, np.float32)
    conceal(state, state.seat, view)
    describe_position(view, notes, positions[row])
    for move in range(starts[row], starts[row + 1]):
        describe_move(view, notes, codes[move], moves[move])


@over_rows
def describe_states(row: int, states: States, out: Array) -> None:
    describe_state(states[row], out[row])
