"""The CPU's fast way through a step of the batch core, for the actions that name cards.

It makes passes over a few rows at a time. Each does one job, with hardly a branch that the cards
decide, and lists the few rows that need more. Rows are unsigned, which spares each index a test for
counting from the end.
"""

from typing import Any, TypeAlias, cast

import numpy as np

from scopa_env.engine.actions import legal_actions, name_card
from scopa_env.engine.captures import NOT_PLAIN, plain_capture
from scopa_env.engine.cards import NO_CARD, NO_MOVE, pack_move
from scopa_env.engine.core import close_round, forfeit_game, restart_if_over
from scopa_env.engine.intrinsics import claim, local_array, prefetch, unsigned, write_plane
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.layout import PLAYED_AT, START
from scopa_env.engine.observing import shows_order_of_play, write_compact, write_order_of_play
from scopa_env.engine.state import CACHE_LINE, STATE, Array, State, States
from scopa_env.engine.turns import follow_up, lay_card

Span: TypeAlias = tuple[Any, Any]  # the first row, and the one after the last

ROWS_PER_CLAIM = 512

_ROWS_PER_PASS = 8  # with more, the memory stands idle through the passes that fetch nothing
_STATE_SIZE = STATE.itemsize
_FIRST_MOVE, _DECK = (cast(Any, STATE.fields)[name][1] for name in ("moves", "deck"))


@inlined
def _place(row: Any) -> Any:
    return row % np.uint64(_ROWS_PER_PASS)


@inlined
def _fetch(array: Array, row: Any, size: int) -> None:
    """Have the first bytes of a later row come from memory."""
    for offset in range(0, size, CACHE_LINE):
        prefetch(array, row * array.strides[0] + offset)


@inlined
def _fetch_scattered(states: States, row: Any) -> None:
    """The latest moves and the top of the stock lie beyond the state's first bytes."""
    state: State = states[row]
    start = np.int64(row) * _STATE_SIZE
    prefetch(states, start + _FIRST_MOVE + 8 * state.plays)
    prefetch(states, start + _FIRST_MOVE + 8 * (state.plays - state.players + 1))
    prefetch(states, start + _DECK + state.dealt)


@inlined
def _find_plain_moves(
    states: States, rows: Span, legal: Array, actions: Array, moves: Array, others: Array
) -> Any:
    """Fill `moves` where an action is a whole move that needs no search. Counts `others`."""
    count = np.uint64(0)
    for row in range(*rows):
        state: State = states[row]
        _fetch(states, np.int64(row) + 2 * _ROWS_PER_PASS, _FIRST_MOVE)
        _fetch_scattered(states, row)
        card = actions[row]
        taken = plain_capture(state, state.table, card)
        is_plain = (taken != NOT_PLAIN) & (state.pending == NO_CARD) & (legal[row] >> card & 1)
        moves[_place(row)], others[count] = pack_move(card, taken), row
        count += np.uint64(not is_plain)
    return count


@inlined
def _lay_cards(states: States, rows: Span, moves: Array, emptied: Array) -> Any:
    """Lists the rows in which no hand is left with a card, and returns their number."""
    count = np.uint64(0)
    for row in range(*rows):
        state: State = states[row]
        if moves[_place(row)] != NO_MOVE:
            lay_card(state, moves[_place(row)])
            emptied[count] = row
            count += np.uint64(state.hands[unsigned(state.seat)] == 0)
    return count


@inlined
def _take_actions(
    states: States, rows: Span, legal: Array, actions: Array, pay_wins: bool, stake: int, out: Any
) -> None:
    rewards, done, forfeit = out
    moves, listed = local_array(_ROWS_PER_PASS, np.int64), local_array(_ROWS_PER_PASS, np.uint64)
    for row in listed[: _find_plain_moves(states, rows, legal, actions, moves, listed)]:
        state: State = states[row]
        if legal[row] >> actions[row] & 1:
            moves[_place(row)] = name_card(state, actions[row])
            continue
        forfeit_game(state, stake, rewards[row])
        moves[_place(row)], done[row], forfeit[row] = NO_MOVE, restart_if_over(state), True
    for row in listed[: _lay_cards(states, rows, moves, listed)]:
        state = states[row]
        if follow_up(state):
            close_round(state, pay_wins, rewards[row])
            done[row] = restart_if_over(state)


@inlined
def _show_turns(
    states: States, rows: Span, legal: Array, mask: Array, seat: Array, choosing: Array
) -> None:
    for row in range(*rows):
        state: State = states[row]
        legal[row], seat[row] = legal_actions(state), state.seat
        choosing[row] = state.pending != NO_CARD
        write_plane(mask[row], 0, legal[row])


@inlined
def _observe_among(players: int, states: States, rows: Span, observation: Array) -> None:
    compact_size = START[players, PLAYED_AT]
    for row in range(*rows):
        _fetch(observation, np.int64(row) + _ROWS_PER_PASS, compact_size)
        write_compact(states[row], unsigned(states[row].seat), players, observation[row])


@inlined
def _observe(states: States, rows: Span, observation: Array) -> None:
    if states[0].players == 2:
        _observe_among(2, states, rows, observation)
    elif states[0].players == 3:
        _observe_among(3, states, rows, observation)
    else:  # `Rules` allows no more than four
        _observe_among(4, states, rows, observation)
    if shows_order_of_play(states[0], observation[0]):
        for row in range(*rows):
            write_order_of_play(states[row], observation[row])


@kernel
def step_games(
    next_row: Array,
    states: States,
    legal: Array,
    actions: Array,
    pay_wins: bool,
    stake: int,
    observation: Array,
    mask: Array,
    seat: Array,
    choosing: Array,
    rewards: Array,
    done: Array,
    forfeit: Array,
) -> None:
    """Take the actions, if any are given, and show every game. `legal` holds the masks as sets.

    It works on the rows that it can claim from `next_row`, an array of one int64. So any number of
    threads may run it together, and none waits for a slower one's share.
    The last three arrays must hold zeros.
    """
    while True:
        first = claim(next_row, ROWS_PER_CLAIM)
        if first >= len(states):
            return
        for start in range(first, min(first + ROWS_PER_CLAIM, len(states)), _ROWS_PER_PASS):
            rows = np.uint64(start), np.uint64(min(start + _ROWS_PER_PASS, len(states)))
            if len(actions):
                _take_actions(
                    states, rows, legal, actions, pay_wins, stake, (rewards, done, forfeit)
                )
            _show_turns(states, rows, legal, mask, seat, choosing)
            _observe(states, rows, observation)
