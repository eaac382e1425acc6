"""Entry points for one game, held in an array of one row. Each does a whole step in one call."""

from typing import Any

from numba import boolean, from_dtype, int8, int64

from scopa_env.engine.actions import (
    ALLOWED,
    count_open_moves,
    forget_choices,
    is_open,
    judge_action,
    legal_actions,
    list_open_moves,
    name_card,
    name_slot,
    wrap_action,
)
from scopa_env.engine.cards import NO_MOVE
from scopa_env.engine.dealing import deal_hands, new_game, next_round, open_round
from scopa_env.engine.determinize import conceal_mid_move
from scopa_env.engine.intrinsics import write_plane
from scopa_env.engine.jit import direct, inlined, kernel
from scopa_env.engine.observing import write_observation
from scopa_env.engine.rng import next_seed
from scopa_env.engine.scoring import (
    forfeit_reward,
    game_margin,
    prime_of,
    round_reward,
    score_piles,
    sides_ahead,
)
from scopa_env.engine.state import STATE, Array, State, States, hand_count
from scopa_env.engine.turns import make_move

REFUSED = -1
ROUND_ENDED = -2

_GAME = from_dtype(STATE)[::1]


@direct(_GAME, int64)
def start_game(game: States, seed: int) -> None:
    new_game(game[0], seed)


@direct(_GAME)
def start_next_round(game: States) -> None:
    next_round(game[0])


@kernel
def deal_again(game: States) -> None:
    open_round(game[0])


@kernel
def deal_hands_again(game: States) -> None:
    """Where hands have just been dealt, deal them from the deck as it lies now."""
    state: State = game[0]
    state.dealt -= state.players * state.hand_size
    deal_hands(state)


@direct(_GAME, int64)
def try_move(game: States, move: int) -> Any:
    """Returns the next seat, ROUND_ENDED, or REFUSED when nothing has changed."""
    state: State = game[0]
    if state.over or not is_open(state, move):
        return REFUSED
    forget_choices(state)
    return ROUND_ENDED if make_move(state, move) else state.seat


@inlined
def _go_on(state: State, move: int) -> Any:
    return ROUND_ENDED if move != NO_MOVE and make_move(state, move) else state.seat


@direct(_GAME, int64)
def try_card(game: States, action: int) -> Any:
    """As `try_move`. Each kind of action has its kernel, so that a program compiles only one."""
    state: State = game[0]
    if judge_action(legal_actions(state), action, 0) != ALLOWED:
        return REFUSED
    return _go_on(state, name_card(state, action))


@direct(_GAME, int64, int64)
def try_slot(game: States, action: int, slots: int) -> Any:
    state: State = game[0]
    if judge_action(count_open_moves(state), action, slots) != ALLOWED:
        return REFUSED
    return _go_on(state, name_slot(state, action, slots))


@direct(_GAME, int64, int64)
def wrapped(game: States, action: int, slots: int) -> Any:
    legal = count_open_moves(game[0]) if slots else legal_actions(game[0])
    return wrap_action(legal, action, slots)


@direct(_GAME, int64[::1])
def moves_on_turn(game: States, moves: Array) -> int:
    state: State = game[0]
    return 0 if state.over else list_open_moves(state, 0, moves)


@direct(_GAME, int64, int8[::1], int8[::1])
def observe(game: States, seat: int, observation: Array, mask: Array) -> None:
    state: State = game[0]
    write_observation(state, seat, observation)
    write_plane(mask, 0, legal_actions(state) if seat == state.seat and not state.over else 0)


@direct(_GAME, int64, _GAME)
def view_of(game: States, seat: int, view: States) -> None:
    conceal_mid_move(game[0], seat, view[0])


@direct(_GAME, int64, boolean, int64)
def reward_of(game: States, seat: int, pay_wins: bool, forfeited_stake: int) -> Any:
    if forfeited_stake:
        return forfeit_reward(game[0], seat, forfeited_stake)
    return round_reward(game[0], seat, pay_wins)


@kernel
def score(game: States, primes: Array) -> None:
    state: State = game[0]
    score_piles(state)
    for side in range(state.sides):
        primes[side] = prime_of(state, state.piles[side])


@kernel
def ahead(game: States) -> int:
    return sides_ahead(game[0])


@kernel
def margin(game: States, side: int) -> Any:
    return game_margin(game[0], side)


@direct(_GAME, int64)
def cards_held(game: States, seat: int) -> Any:
    return hand_count(game[0], seat)


@kernel
def seed_after(seed: int) -> Any:
    return next_seed(seed)
