"""Concealing what a seat cannot see, dealing it anew, and working back from a position."""

from typing import Any

import numpy as np

from scopa_env.engine.captures import can_capture, subset_sums
from scopa_env.engine.cards import DECK_SIZE, NO_CARD, NO_MOVE, RANK, card_of, taken_by
from scopa_env.engine.intrinsics import copy_record, local_array, lowest_card
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.rng import derive, draw_below
from scopa_env.engine.state import (
    MAX_PLAYERS,
    NOBODY,
    STATE,
    Array,
    State,
    States,
    dealers_side,
    hand_count,
    seat_of_play,
    side_of,
    unseen_by,
)

# Rounds are shuffled from the seed's streams 0 and up, and the next seed is its stream -2.
_HIDDEN_STREAM = -3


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


def movers_views(states: States) -> States:
    views = np.empty(len(states), STATE)
    conceal_rows(states, np.arange(len(states)), views)
    return views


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


@inlined
def take_back(world: State) -> Any:
    """Undo the last play of the present hand, and return its move. Scope are left as they are."""
    world.plays -= 1
    world.seat = seat_of_play(world, world.plays)
    move, world.moves[world.plays] = world.moves[world.plays], NO_MOVE
    card, taken = 1 << card_of(move), taken_by(move)
    world.hands[world.seat] |= card
    world.played[world.seat] ^= card
    world.table ^= taken or card
    if taken:
        world.piles[side_of(world, world.seat)] ^= taken | card
        world.last_capturer = dealers_side(world) if world.opening else NOBODY
        for play in range(world.plays):
            if world.moves[play] != NO_MOVE and taken_by(world.moves[play]):
                world.last_capturer = side_of(world, seat_of_play(world, play))
    return move


@kernel
def never_laid(game: States, table: int) -> int:
    """What is left of a table after taking back, one by one, every card that could have been laid.

    A card that takes nothing from a table takes nothing from a part of it, so the order is free.
    """
    untried = table
    while untried:
        card = lowest_card(untried)
        untried &= untried - 1
        others = table ^ 1 << card
        if not can_capture(game[0], others, subset_sums(others), RANK[card]):
            table = untried = others
    return table


@kernel
def rebuild_deck(game: States) -> None:
    """Write the dealt part of a deck that leads here. Unknown moves get any card that was seen."""
    state: State = game[0]
    spare = state.table | state.piles[0] | state.piles[1] | state.piles[2] | state.piles[3]
    for play in range(state.plays):
        if state.moves[play] != NO_MOVE:
            spare &= ~(1 << card_of(state.moves[play]))
    placed = 0
    for position in range(state.table_size):
        state.deck[position] = lowest_card((state.opening or spare) & ~placed)
        placed |= 1 << state.deck[position]
    for play in range(state.dealt - state.table_size):
        if play >= state.plays:
            card = lowest_card(state.hands[seat_of_play(state, play)] & ~placed)
        elif state.moves[play] == NO_MOVE:
            card = lowest_card(spare & ~placed)
        else:
            card = card_of(state.moves[play])
        placed |= 1 << card
        in_deal = play % (state.players * state.hand_size)
        in_hands = in_deal % state.players * state.hand_size + in_deal // state.players
        state.deck[state.table_size + play - in_deal + in_hands] = card


@kernel
def reveal(view: States, seed: int) -> None:
    """Make a concealed copy whole. The seed deals the hidden cards, and all later rounds."""
    state: State = view[0]
    stream = local_array(1, np.int64)
    stream[0] = derive(seed, _HIDDEN_STREAM)
    redraw_hidden(state, state.viewer, stream)
    state.seed, state.viewer = seed, 0
    rebuild_deck(view)
