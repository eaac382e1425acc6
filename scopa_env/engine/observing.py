"""Writing observations. Seats and sides are counted from the observer, in the order of play."""

from typing import Any

import numpy as np

from scopa_env.engine import layout
from scopa_env.engine.cards import DECK_SIZE, NO_CARD, NO_MOVE, card_of, taken_by
from scopa_env.engine.intrinsics import either, lowest_card, write_plane
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.state import MAX_PLAYERS, Array, State, share_of, stock_size

_START = layout.START


@inlined
def _around(seat: int, players: int) -> Any:
    """`seat % players`, by a bit mask when `players` is known to be 2 or 4."""
    return np.int64(np.uint32(seat) % np.uint32(players))


@inlined
def write_compact(state: State, observer: int, players: int, out: Array) -> None:
    """`players` should be a constant: then every place in `out` is known when compiling."""
    # Read once: for all that the compiler knows, each write to `out` may change the state.
    to_move, plays, leader, sides = state.seat, state.plays, state.leader, state.sides
    last_capturer, running = state.last_capturer, state.over == 0
    in_all_hands = state.dealt - state.table_size - plays
    start = _START[players]
    choosing = (state.pending != NO_CARD) & (observer == to_move)
    write_plane(out, start[layout.HAND], state.hands[observer])
    write_plane(out, start[layout.TABLE], state.table)
    write_plane(out, start[layout.PENDING], either(choosing, 1 << (state.pending & 63), 0))
    write_plane(out, start[layout.PICKS], either(choosing, state.picks, 0))
    out[start[layout.STOCK]] = stock_size(state)
    for row in range(players):
        plane = DECK_SIZE * row
        seat = _around(observer + row, players)
        wait = _around(seat - to_move + players, players)
        last_play = plays - players + wait
        move = either(last_play >= 0, state.moves[max(last_play, 0)], NO_MOVE)
        write_plane(out, start[layout.PLAYED] + plane, state.played[seat])
        # NO_MOVE names card 63, which lies beyond the plane.
        write_plane(out, start[layout.LAST_CARD] + plane, 1 << card_of(move))
        write_plane(out, start[layout.LAST_TAKEN] + plane, taken_by(max(move, 0)))
        out[start[layout.HAND_COUNTS] + row] = share_of(in_all_hands, wait, players)
        out[start[layout.LEADER] + row] = seat == leader
        out[start[layout.TO_MOVE] + row] = (wait == 0) & running
        # With partnerships, rows 2 and 3 read the state's unused sides, which hold nothing.
        side = seat if players < MAX_PLAYERS or sides == players else row & 2 | seat & 1
        write_plane(out, start[layout.PILES] + plane, state.piles[side])
        out[start[layout.SCOPE] + row] = state.scope[side]
        out[start[layout.TOTALS] + row] = min(state.totals[side], 127)
        out[start[layout.LAST_CAPTURER] + row] = side == last_capturer


@inlined
def shows_order_of_play(state: State, out: Array) -> Any:
    return len(out) > _START[state.players, layout.PLAYED_AT]


@kernel
def write_order_of_play(state: State, out: Array) -> None:
    played_at = _START[state.players, layout.PLAYED_AT]
    taken_at = _START[state.players, layout.TAKEN_AT]
    write_plane(out, played_at, 0)
    write_plane(out, taken_at, 0)
    for play in range(state.plays):
        move = state.moves[play]
        if move != NO_MOVE:
            out[played_at + card_of(move)] = play + 1
            taken = taken_by(move)
            while taken:
                out[taken_at + lowest_card(taken)] = play + 1
                taken &= taken - 1


@kernel
def write_observation(state: State, observer: int, out: Array) -> None:
    """Fill `out`, which has the length of a `compact` observation or of a longer layout."""
    if state.players == 2:
        write_compact(state, observer, 2, out)
    elif state.players == 3:
        write_compact(state, observer, 3, out)
    else:  # `Rules` allows no more than four
        write_compact(state, observer, 4, out)
    if shows_order_of_play(state, out):
        write_order_of_play(state, out)


@kernel
def write_state(state: State, observer: int, out: Array) -> None:
    """Fill `out` with the `state` layout: a seat's observation, then all that is hidden from it."""
    write_observation(state, observer, out)
    pending = 1 << state.pending if state.pending != NO_CARD else 0
    write_plane(out, _START[state.players, layout.PENDING], pending)
    write_plane(out, _START[state.players, layout.PICKS], state.picks)
    for row in range(1, state.players):
        start = _START[state.players, layout.OTHER_HANDS] + DECK_SIZE * (row - 1)
        write_plane(out, start, state.hands[_around(observer + row, state.players)])
    stock_order = _START[state.players, layout.STOCK_ORDER]
    write_plane(out, stock_order, 0)
    for position in range(state.dealt, state.deck_size):
        out[stock_order + state.deck[position]] = position - state.dealt + 1
