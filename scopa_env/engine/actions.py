"""How actions make a move. There are two kinds, and `slots` tells them apart.

With 0 slots, each of 40 actions names a card: one to play, then table cards until one capture is
left. Otherwise an action names the move in a slot. When the moves do not fit, the last slot skips
those before it. A move is open until such a choice has ruled it out.

`legal` is a mask as one integer: the set of legal cards, or the number of slots in use.
"""

from typing import Any

import numpy as np

from scopa_env.engine.captures import (
    capturing_cards,
    is_legal,
    list_some_moves,
    next_capture,
    sole_capture,
)
from scopa_env.engine.cards import ALL_CARDS, DECK_SIZE, NO_CARD, NO_MOVE, RANK, nth_card, pack_move
from scopa_env.engine.intrinsics import count_cards, local_array
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.state import Array, State

ALLOWED, MASKED, NO_SUCH_ACTION = range(3)  # from best to worst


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


@inlined
def is_mid_move(state: State) -> Any:
    return (state.pending != NO_CARD) | (state.skipped != 0)


@inlined
def forget_choices(state: State) -> None:
    state.pending, state.picks, state.skipped = NO_CARD, 0, 0


@kernel
def list_open_moves(state: State, first: int, moves: Array) -> int:
    """Write the mover's open moves from the `first` on, as many as fit, and count them all."""
    hand = state.hands[state.seat] if state.pending == NO_CARD else 1 << state.pending
    return first + list_some_moves(state, hand, state.picks, state.skipped + first, moves)


@inlined
def count_open_moves(state: State) -> int:
    return list_open_moves(state, 0, local_array(1, np.int64))


@kernel
def is_open(state: State, move: int) -> Any:
    if not is_mid_move(state):
        return is_legal(state, move)
    listed = local_array(1, np.int64)
    for index in range(count_open_moves(state)):
        list_open_moves(state, index, listed)
        if listed[0] == move:
            return True
    return False


@inlined
def name_slot(state: State, action: int, slots: int) -> Any:
    """As `name_card`."""
    hand = state.hands[state.seat]
    capturers, choosers = capturing_cards(state, state.table)
    if not (hand & choosers or is_mid_move(state) or action == slots - 1):  # one move a card
        card = nth_card(hand, action)
        return pack_move(card, sole_capture(state, state.table, card, capturers))
    listed = local_array(1, np.int64)
    if list_open_moves(state, action, listed) > slots and action == slots - 1:
        state.skipped += action
        return NO_MOVE
    forget_choices(state)
    return listed[0]


@inlined
def name_move(state: State, action: int, slots: int) -> Any:
    return name_slot(state, action, slots) if slots else name_card(state, action)


@inlined
def judge_action(legal: int, action: int, slots: int) -> int:
    """ALLOWED, MASKED or NO_SUCH_ACTION."""
    if np.uint64(action) >= np.uint64(slots or DECK_SIZE):
        return NO_SUCH_ACTION
    return ALLOWED if (action < legal if slots else legal >> action & 1 != 0) else MASKED


@inlined
def wrap_action(legal: int, action: int, slots: int) -> Any:
    """Of n legal actions, the (action mod n)-th in place of a masked one. Any other is kept."""
    if judge_action(legal, action, slots) != MASKED:
        return action
    return action % legal if slots else nth_card(legal, action % count_cards(legal))
