"""Writing a network's inputs in any version of the features, and the round's plays."""

import numpy as np

from scopa_env.engine.cards import DECK_SIZE, NO_MOVE, card_of, taken_by
from scopa_env.engine.determinize import conceal
from scopa_env.engine.intrinsics import either, local_array, local_record, write_plane
from scopa_env.engine.jit import inlined
from scopa_env.engine.rows import over_rows
from scopa_env.engine.state import Array, State, States, seat_of_play, wrap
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


def play_size(players: int) -> int:
    return 2 * DECK_SIZE + players


@over_rows
def describe_histories(row: int, states: States, out: Array) -> None:
    """Fill [N, plays, size] int8: the card, those that it took, and its seat from the mover on.

    A play that is still to come, or is not known, is all zero.
    """
    state: State = states[row]
    for play in range(out.shape[1]):
        values, move = out[row, play], state.moves[play]
        is_known = move != NO_MOVE
        write_plane(values, 0, either(is_known, 1 << card_of(move), 0))
        write_plane(values, DECK_SIZE, either(is_known, taken_by(move), 0))
        seat = wrap(seat_of_play(state, play) - state.seat + state.players, state.players)
        for other in range(state.players):
            values[2 * DECK_SIZE + other] = is_known and other == seat
