"""The open moves of many games, listed game after game: `starts` [N + 1] marks each game's."""

from scopa_env.engine.actions import FIRST, count_open_moves, legal_actions, list_open_moves
from scopa_env.engine.cards import NO_CARD, card_of, taken_by
from scopa_env.engine.machine import lowest_card
from scopa_env.engine.rows import over_rows
from scopa_env.engine.state import Array, State, States


@over_rows
def count_moves(row: int, states: States, counts: Array) -> None:
    counts[row] = count_open_moves(states[row])


@over_rows
def list_all_moves(row: int, states: States, starts: Array, codes: Array) -> None:
    list_open_moves(states[row], FIRST, codes[starts[row] : starts[row + 1]])


@over_rows
def next_actions(row: int, states: States, starts: Array, codes: Array, actions: Array) -> None:
    """The next card to name toward each move."""
    state: State = states[row]
    for index in range(starts[row], starts[row + 1]):
        if state.pending == NO_CARD:
            actions[index] = card_of(codes[index])
        else:
            actions[index] = lowest_card(taken_by(codes[index]) & legal_actions(state))


@over_rows
def next_slots(row: int, states: States, starts: Array, slots: int, actions: Array) -> None:
    """The next slot to name toward each move."""
    for index in range(starts[row], starts[row + 1]):
        actions[index] = min(index - starts[row], slots - 1)
