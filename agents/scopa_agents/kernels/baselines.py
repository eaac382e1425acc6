"""The two reference players. They never change: every published figure is relative to them."""

from typing import Any

import numpy as np

from scopa_env.engine.captures import list_moves
from scopa_env.engine.cards import (
    ACES,
    COINS,
    MAX_MOVES,
    RANK,
    SETTEBELLO,
    SEVENS,
    card_of,
    taken_by,
)
from scopa_env.engine.chance import draw_below
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.machine import count_cards, local_array
from scopa_env.engine.state import Array, State, States

SIXES = ACES << 5


@inlined
def worth(cards: int) -> Any:
    return (
        10 * count_cards(cards)
        + 10 * count_cards(cards & COINS)
        + 22 * count_cards(cards & SEVENS)
        + 8 * count_cards(cards & SIXES)
        + 4 * count_cards(cards & ACES)
        + 60 * count_cards(cards & SETTEBELLO)
    )


@kernel
def greedy_move(state: State, moves: Array) -> Any:
    """`moves` is room for MAX_MOVES."""
    best, best_key = moves[0], -(1 << 62)
    for index in range(list_moves(state, state.hands[state.seat], moves)):
        card, taken = card_of(moves[index]), taken_by(moves[index])
        value = -worth(1 << card)
        if taken:
            value = worth(taken | 1 << card) + 100 * (taken == state.table)
        if state.misere:
            value = -value
        # One number orders by value, then rank, then card, then the cards taken.
        key = ((value * 16 + RANK[card]) * 64 + card) * (1 << 40) + taken
        if key > best_key:
            best, best_key = moves[index], key
    return best


@kernel
def random_move(state: State, moves: Array, stream: Array) -> Any:
    """`moves` is room for MAX_MOVES."""
    return moves[draw_below(stream, list_moves(state, state.hands[state.seat], moves))]


@kernel
def greedy_moves(views: States, chosen: Array) -> None:
    moves = local_array(MAX_MOVES, np.int64)
    for row in range(len(views)):
        chosen[row] = greedy_move(views[row], moves)


@kernel
def random_moves(views: States, seeds: Array, chosen: Array) -> None:
    moves = local_array(MAX_MOVES, np.int64)
    stream = local_array(1, np.int64)
    for row in range(len(views)):
        stream[0] = seeds[row]
        chosen[row] = random_move(views[row], moves, stream)
