"""Taking out what a seat cannot see, and putting a random guess in its place."""

import numpy as np

from scopa_env.engine.cards import DECK_SIZE, NO_CARD
from scopa_env.engine.chance import draw_below
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.machine import copy_record, local_array, lowest_card
from scopa_env.engine.state import MAX_PLAYERS, Array, State, States, hand_count, unseen_by


@kernel
def conceal(state: State, seat: int, view: State) -> None:
    """Make `view` the position before the current move, less all that `seat` may not know."""
    copy_record(view, state)
    for other in range(MAX_PLAYERS):
        if other != seat:
            view.hands[other] = 0
    for position in range(DECK_SIZE):
        view.deck[position] = 0
    view.seed = view.picks = view.skipped = 0
    view.pending = NO_CARD
    view.round = state.leader
    view.viewer = seat


@inlined
def conceal_mid_move(state: State, seat: int, view: State) -> None:
    """As `conceal`, but the mover keeps what it has chosen of its move so far."""
    conceal(state, seat, view)
    if seat == state.seat:
        view.pending, view.picks, view.skipped = state.pending, state.picks, state.skipped


@kernel
def conceal_rows(states: States, rows: Array, views: States) -> None:
    """Write the view of the seat to move, for each of the given rows."""
    for index in range(len(rows)):
        state: State = states[rows[index]]
        conceal(state, state.seat, views[index])


@kernel
def redraw_hidden(state: State, seat: int, stream: Array) -> None:
    """Deal the cards that `seat` cannot see anew, uniformly, to the other hands and the stock."""
    cards = local_array(DECK_SIZE, np.int8)
    unseen = unseen_by(state, seat)
    count = 0
    while unseen:
        position = draw_below(stream, count + 1)
        cards[count] = cards[position]
        cards[position] = lowest_card(unseen)
        unseen &= unseen - 1
        count += 1
    for other in range(state.players):
        if other != seat:
            hand = 0
            for _ in range(hand_count(state, other)):
                count -= 1
                hand |= 1 << cards[count]
            state.hands[other] = hand
    for position in range(count):
        state.deck[state.dealt + position] = cards[position]
