"""Playing a card."""

from typing import Any

from scopa_env.engine.captures import ace_sweeps, rank_sum, sum_wanted
from scopa_env.engine.cards import RANK, card_of, taken_by
from scopa_env.engine.dealing import deal_hands
from scopa_env.engine.intrinsics import either, unsigned
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.scoring import settle_round
from scopa_env.engine.state import NOBODY, State, plays_left, side_of, stock_size, wrap


@inlined
def sweep_scores(state: State, table: int, rank: int, is_last_card: bool) -> Any:
    """Whether taking the whole of `table` with a card of this rank is worth a point."""
    if is_last_card and not state.last_sweep_scores:
        return False
    if state.ace_sweep_scores or not ace_sweeps(state, table, rank):
        return True
    return rank_sum(table) == sum_wanted(state, rank)


@inlined
def lay_card(state: State, move: int) -> None:
    """The part of a legal move that everyone sees: it needs no knowledge of the stock."""
    seat, card, taken = unsigned(state.seat), card_of(move), taken_by(move)
    side = unsigned(side_of(state, seat))
    state.hands[seat] ^= 1 << card
    state.played[seat] |= 1 << card
    state.moves[unsigned(state.plays)] = move
    state.plays += 1
    state.seat = wrap(seat + 1, state.players)
    if taken == state.table and taken:
        state.scope[side] += sweep_scores(state, taken, RANK[card], plays_left(state) == 0)
    # Half of all cards capture, so a branch on it would often be guessed wrong.
    won = either(taken != 0, taken | 1 << card, 0)
    state.table = (state.table | 1 << card) ^ won
    state.piles[side] |= won
    state.last_capturer = either(taken != 0, side, state.last_capturer)
    if plays_left(state) == 0 and state.last_capturer != NOBODY:
        state.piles[state.last_capturer] |= state.table
        state.table = 0


@kernel
def make_move(state: State, move: int) -> bool:
    """Make a legal move. True if it ends the round, which is then scored but not cleared away."""
    lay_card(state, move)
    return follow_up(state)


@inlined
def follow_up(state: State) -> bool:
    """After a card is laid: deal if the hands are empty, or score. True if the round has ended."""
    if state.hands[state.seat]:
        return False
    if stock_size(state):
        deal_hands(state)
        return False
    settle_round(state)
    return True
