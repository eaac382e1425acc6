"""The round's plays as a sequence, for recurrent and attention models."""

from scopa_env.engine.cards import DECK_SIZE, NO_MOVE, card_of, taken_by
from scopa_env.engine.machine import either, write_plane
from scopa_env.engine.rows import over_rows
from scopa_env.engine.state import Array, State, States, seat_of_play, wrap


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
