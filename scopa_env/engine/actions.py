"""The 40 actions: name a card to play, then table cards until one capture is left."""

from typing import Any

from scopa_env.engine.captures import capturing_cards, next_capture, sole_capture
from scopa_env.engine.cards import ALL_CARDS, NO_CARD, NO_MOVE, RANK, pack_move
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.state import State


@kernel
def open_captures(state: State, card: int, picks: int) -> tuple[int, int]:
    """Among the card's captures that include `picks`: the cards in any, and those in dispute."""
    in_any, in_all = 0, ALL_CARDS
    taken = next_capture(state, state.table, RANK[card], 0)
    while taken:
        if taken & picks == picks:
            in_any |= taken
            in_all &= taken
        taken = next_capture(state, state.table, RANK[card], taken)
    return in_any, in_any & ~in_all


@inlined
def legal_actions(state: State) -> Any:
    if state.pending == NO_CARD:
        return state.hands[state.seat]
    return open_captures(state, state.pending, state.picks)[1]


@inlined
def name_card(state: State, action: int) -> int:
    """Take a legal action. Returns the move that it completes, still to be made, or NO_MOVE."""
    if state.pending == NO_CARD:
        capturers, choosers = capturing_cards(state, state.table)
        if choosers >> action & 1:
            state.pending = action
            return NO_MOVE
        return pack_move(action, sole_capture(state, state.table, action, capturers))
    card = state.pending
    state.picks |= 1 << action
    taken, in_dispute = open_captures(state, card, state.picks)
    if in_dispute:
        return NO_MOVE
    state.pending, state.picks = NO_CARD, 0
    return pack_move(card, taken)
