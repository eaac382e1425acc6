"""Shuffling, dealing, and the start of a round or a game."""

from typing import Any

import numpy as np

from scopa_env.engine.captures import rank_sum
from scopa_env.engine.cards import COINS, DECK_SIZE, KINGS, NO_CARD, NO_MOVE
from scopa_env.engine.intrinsics import count_cards, local_array, unsigned
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.rng import derive, draw_below
from scopa_env.engine.state import (
    CATEGORY_COUNT,
    FIFTEEN,
    FOUR_OF_A_KIND,
    MAX_PLAYERS,
    NOBODY,
    THREE_KINGS,
    State,
    cards_in_deck,
    dealers_side,
    wrap,
)


@inlined
def deck_cards(state: State, start: int, count: int) -> int:
    cards = 0
    for position in range(start, start + count):
        cards |= 1 << unsigned(state.deck[unsigned(position)])
    return cards


@kernel
def must_redeal(state: State, table: int) -> Any:
    if state.redeal == FOUR_OF_A_KIND:
        return table & table >> 10 & table >> 20 & table >> 30 & COINS != 0
    return state.redeal == THREE_KINGS and count_cards(table & KINGS) >= 3


@inlined
def _keep_small_deck(state: State) -> None:
    """Close the gaps that the absent cards leave in a shuffled full deck."""
    present, kept = cards_in_deck(state), 0
    for position in range(DECK_SIZE):
        card, state.deck[position] = state.deck[position], 0
        if present >> card & 1:
            state.deck[kept] = card
            kept += 1


@kernel
def shuffle(state: State) -> None:
    """Set the deck from the seed and the round's number alone."""
    stream = local_array(1, np.int64)
    stream[0] = derive(state.seed, state.round)
    deck, positions = state.deck, local_array(DECK_SIZE, np.uint8)
    while True:
        for card in range(DECK_SIZE):  # in a loop of their own, the draws become SIMD code
            positions[card] = draw_below(stream, card + 1)
        for card in range(DECK_SIZE):
            position = positions[card]
            deck[card] = deck[position]
            deck[position] = card
        if state.deck_size < DECK_SIZE:
            _keep_small_deck(state)
        if not must_redeal(state, deck_cards(state, 0, state.table_size)):
            return


@inlined
def deal_hands(state: State) -> None:
    for turn in range(state.players):
        seat = wrap(state.leader + turn, state.players)
        state.hands[seat] = deck_cards(state, state.dealt, state.hand_size)
        state.dealt += state.hand_size


@inlined
def _sweep_opening(state: State) -> None:
    total = rank_sum(state.table)
    if state.capture == FIFTEEN and total in (15, 30):
        side = state.last_capturer = dealers_side(state)
        state.piles[side] = state.opening = state.table
        state.scope[side], state.table = total // 15, 0


@inlined
def lay_table(state: State, table: int) -> None:
    """Clear the last round away and open with this table. No hand is dealt yet."""
    for index in range(MAX_PLAYERS):
        state.piles[index] = state.played[index] = state.scope[index] = 0
        for category in range(CATEGORY_COUNT):
            state.points[index, category] = 0
    for play in range(DECK_SIZE):
        state.moves[play] = NO_MOVE
    state.seat = state.leader = state.round % state.players
    state.plays = state.picks = state.skipped = state.opening = 0
    state.last_capturer = NOBODY
    state.pending = NO_CARD
    state.table, state.dealt = table, state.table_size
    if state.opening_sweeps:
        _sweep_opening(state)


@kernel
def open_round(state: State) -> None:
    """Deal a round from the deck as it lies."""
    lay_table(state, deck_cards(state, 0, state.table_size))
    deal_hands(state)


@kernel
def next_round(state: State) -> None:
    state.round += 1
    shuffle(state)
    open_round(state)


@kernel
def new_game(state: State, seed: int) -> None:
    state.seed = seed
    state.over = False
    for side in range(MAX_PLAYERS):
        state.totals[side] = 0
    state.round = -1
    next_round(state)
