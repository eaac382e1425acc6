"""Writing observations. Seats and sides are counted from the observer, in the order of play."""

from scopa_env.engine import layout
from scopa_env.engine.cards import DECK_SIZE, NO_CARD, NO_MOVE, card_of, taken_by
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.machine import lowest_card, write_plane
from scopa_env.engine.state import Array, State, States, hand_count, side_of, wrap

_START = layout.START


@inlined
def _write_compact(state: State, observer: int, players: int, out: Array) -> None:
    choosing = state.pending != NO_CARD and observer == state.seat
    write_plane(out, _START[players, layout.HAND], state.hands[observer])
    write_plane(out, _START[players, layout.TABLE], state.table)
    write_plane(out, _START[players, layout.PENDING], 1 << state.pending if choosing else 0)
    write_plane(out, _START[players, layout.PICKS], state.picks if choosing else 0)
    out[_START[players, layout.STOCK]] = DECK_SIZE - state.dealt
    for row in range(players):
        plane = DECK_SIZE * row
        seat = wrap(observer + row, players)
        last_play = state.plays - players + wrap(seat - state.seat + players, players)
        move = state.moves[last_play] if last_play >= 0 else NO_MOVE
        last_card = 1 << card_of(move) if move != NO_MOVE else 0
        last_taken = taken_by(move) if move != NO_MOVE else 0
        write_plane(out, _START[players, layout.PLAYED] + plane, state.played[seat])
        write_plane(out, _START[players, layout.LAST_CARD] + plane, last_card)
        write_plane(out, _START[players, layout.LAST_TAKEN] + plane, last_taken)
        out[_START[players, layout.HAND_COUNTS] + row] = hand_count(state, seat)
        out[_START[players, layout.LEADER] + row] = seat == state.leader
        out[_START[players, layout.TO_MOVE] + row] = seat == state.seat and not state.over
        # With partnerships, rows 2 and 3 read the state's unused sides, which hold nothing.
        side = side_of(state, seat) if row < state.sides else row
        write_plane(out, _START[players, layout.PILES] + plane, state.piles[side])
        out[_START[players, layout.SCOPE] + row] = state.scope[side]
        out[_START[players, layout.TOTALS] + row] = min(state.totals[side], 127)
        out[_START[players, layout.LAST_CAPTURER] + row] = side == state.last_capturer


@kernel
def _write_order_of_play(state: State, out: Array) -> None:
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
    _write_compact(state, observer, state.players, out)
    if len(out) > _START[state.players, layout.PLAYED_AT]:
        _write_order_of_play(state, out)


@kernel
def write_state(state: State, observer: int, out: Array) -> None:
    """Fill `out` with the `state` layout: a seat's observation, then all that is hidden from it."""
    write_observation(state, observer, out)
    pending = 1 << state.pending if state.pending != NO_CARD else 0
    write_plane(out, _START[state.players, layout.PENDING], pending)
    write_plane(out, _START[state.players, layout.PICKS], state.picks)
    for row in range(1, state.players):
        start = _START[state.players, layout.OTHER_HANDS] + DECK_SIZE * (row - 1)
        write_plane(out, start, state.hands[wrap(observer + row, state.players)])
    stock_order = _START[state.players, layout.STOCK_ORDER]
    write_plane(out, stock_order, 0)
    for position in range(state.dealt, DECK_SIZE):
        out[stock_order + state.deck[position]] = position - state.dealt + 1


@kernel
def write_states(states: States, out: Array) -> None:
    """Fill [B, size] with the `state` layout, counted from seat 0."""
    for row in range(len(states)):
        write_state(states[row], 0, out[row])
