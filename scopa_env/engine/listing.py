"""The legal moves of many games, listed game after game: `starts` [N + 1] marks each game's."""

from scopa_env.engine.actions import legal_actions
from scopa_env.engine.captures import list_moves
from scopa_env.engine.cards import NO_CARD, card_of, taken_by
from scopa_env.engine.jit import kernel
from scopa_env.engine.machine import lowest_card
from scopa_env.engine.state import Array, State, States


@kernel
def count_moves(states: States, starts: Array) -> None:
    no_room = starts[:0]
    for row in range(len(states)):
        state: State = states[row]
        starts[row + 1] = starts[row] + list_moves(state, state.hands[state.seat], no_room)


@kernel
def list_all_moves(states: States, starts: Array, codes: Array) -> None:
    for row in range(len(states)):
        state: State = states[row]
        list_moves(state, state.hands[state.seat], codes[starts[row] : starts[row + 1]])


@kernel
def next_actions(states: States, owner: Array, codes: Array, actions: Array) -> None:
    """The next action toward each move, or NO_CARD where another move has been begun."""
    for index in range(len(codes)):
        state: State = states[owner[index]]
        card, taken = card_of(codes[index]), taken_by(codes[index])
        if state.pending == NO_CARD:
            actions[index] = card
        elif state.pending == card and taken & state.picks == state.picks:
            actions[index] = lowest_card(taken & legal_actions(state))
        else:
            actions[index] = NO_CARD
