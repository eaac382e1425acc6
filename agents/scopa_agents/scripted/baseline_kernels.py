"""The two reference players. They never change: every published figure is relative to them."""

from typing import Any

import numpy as np

from scopa_env.engine.actions import FIRST, is_mid_move, list_open_moves
from scopa_env.engine.captures import capturing_cards, next_capture, sole_capture
from scopa_env.engine.cards import (
    ALL_CARDS,
    CARD_BITS,
    DECK_SIZE,
    MAX_MOVES,
    RANK,
    card_of,
    pack_move,
    taken_by,
)
from scopa_env.engine.chance import draw_below
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.machine import local_array, lowest_card
from scopa_env.engine.playouts import random_move
from scopa_env.engine.state import Array, State, States
from scopa_env.features.replies import worth


@inlined
def _merit(state: State, card: int, taken: int) -> Any:
    """One number that orders moves by value, then rank, then card, then the cards taken."""
    value = worth(state, taken | 1 << card)
    value = value + 100 * (taken == state.table) if taken else -value
    standing = (-value if state.misere else value) * 16 + RANK[card]
    return (standing << CARD_BITS | card) << DECK_SIZE | taken


@inlined
def greedy_move(state: State) -> Any:
    hand, table = state.hands[state.seat], state.table
    capturers, choosers = capturing_cards(state, table)
    # Any capture is worth more than any discard, so only one kind needs weighing.
    hand = hand & (~capturers if state.misere else capturers) or hand
    best = -(1 << 62)
    while hand:
        card = lowest_card(hand)
        hand &= hand - 1
        if choosers >> card & 1:
            taken = next_capture(state, table, RANK[card], 0)
            while taken:
                best = max(best, _merit(state, card, taken))
                taken = next_capture(state, table, RANK[card], taken)
        else:
            best = max(best, _merit(state, card, sole_capture(state, table, card, capturers)))
    return pack_move(card_of(best >> DECK_SIZE), best & ALL_CARDS)


@kernel
def _greedy_open_move(view: State) -> Any:
    moves = local_array(MAX_MOVES, np.int64)
    count = list_open_moves(view, FIRST, moves)
    best = moves[0]
    for move in moves[1:count]:
        merit = _merit(view, card_of(move), taken_by(move))
        best = move if merit > _merit(view, card_of(best), taken_by(best)) else best
    return best


@kernel
def greedy_moves(views: States, chosen: Array) -> None:
    for row in range(len(views)):
        view: State = views[row]
        chosen[row] = _greedy_open_move(view) if is_mid_move(view) else greedy_move(view)


@kernel
def random_moves(views: States, seeds: Array, chosen: Array) -> None:
    moves = local_array(MAX_MOVES, np.int64)
    stream = local_array(1, np.int64)
    for row in range(len(views)):
        stream[0] = seeds[row]
        if is_mid_move(views[row]):
            chosen[row] = moves[draw_below(stream, list_open_moves(views[row], FIRST, moves))]
        else:
            chosen[row] = random_move(views[row], moves, stream)
