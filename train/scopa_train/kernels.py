"""Compiled steps of self-play. All games of a batch are at the same play of one round."""

from typing import Any

import numpy as np

from scopa_agents.networks.kernels import scope_margin
from scopa_agents.search.endgame import STACK_DEPTH, solve, win_prob
from scopa_env.engine.actions import list_open_moves
from scopa_env.engine.dealing import deal_hands
from scopa_env.engine.determinize import redraw_hidden
from scopa_env.engine.intrinsics import copy_record, local_array, local_record
from scopa_env.engine.jit import kernel
from scopa_env.engine.rows import over_rows
from scopa_env.engine.scoring import round_margin, round_reward, settle_round
from scopa_env.engine.state import STATE, Array, State, States, plays_left, side_of
from scopa_env.engine.turns import lay_card, make_move
from scopa_env.features.encode import describe_state

_FOR_THE_GAME: Any = np.bool_(False)  # the reward is the round's margin


@over_rows
def set_totals(row: int, states: States, totals: Array) -> None:
    for side in range(totals.shape[1]):
        states[row].totals[side] = totals[row, side]


@kernel
def _reward_so_far(state: State, seat: int, win_reward: float) -> Any:
    """What the score so far says of a seat's reward. The critic estimates the rest.

    If a win pays nothing, that is the margin from scope. Otherwise it is a rough guess.
    """
    if win_reward == 0:
        return scope_margin(state, seat)
    scored = local_record(state)
    copy_record(scored, state)
    for side in range(state.sides):
        scored.totals[side] += state.scope[side]
    return (
        win_reward * (state.sides * win_prob(scored, side_of(state, seat)) - 1) / (state.sides - 1)
    )


@over_rows
def write_rewards_so_far(row: int, states: States, win_reward: float, so_far: Array) -> None:
    """[B, P] by seat."""
    for seat in range(so_far.shape[1]):
        so_far[row, seat] = _reward_so_far(states[row], seat, win_reward)


@over_rows
def write_rewards(row: int, states: States, pay_wins: bool, rewards: Array, over: Array) -> None:
    """[B, P] by seat, for a round that has been scored; and [B], whether its game is over."""
    over[row] = states[row].over != 0
    for seat in range(rewards.shape[1]):
        rewards[row, seat] = round_reward(states[row], seat, pay_wins)


@over_rows
def describe_outcomes(
    index: int,
    codes: Array,
    owner: Array,
    states: States,
    win_reward: float,
    features: Array,
    so_far: Array,
) -> None:
    """For each move [M]: the critic's input after it, and the mover's reward so far."""
    state: State = states[owner[index]]
    after = local_record(state)
    copy_record(after, state)
    make_move(after, codes[index])
    describe_state(after, features[index])
    so_far[index] = _reward_so_far(after, state.seat, win_reward)


@over_rows
def lay_cards(row: int, states: States, moves: Array) -> None:
    """As `core.make_moves`, but the next hand is left undealt."""
    state: State = states[row]
    lay_card(state, moves[row])
    if plays_left(state) == 0:
        settle_round(state)


@over_rows
def deal_next_hands(row: int, states: States) -> None:
    deal_hands(states[row])


@over_rows
def solve_moves(index: int, codes: Array, owner: Array, states: States, values: Array) -> None:
    """For each move [M] of a solvable hand: the mover's margin under best play."""
    state: State = states[owner[index]]
    after = local_record(state)
    copy_record(after, state)
    if make_move(after, codes[index]):
        values[index] = round_margin(after, side_of(state, state.seat))
    else:
        values[index] = -solve(after, _FOR_THE_GAME, local_array(STACK_DEPTH, STATE))


@over_rows
def solve_last_deals(row: int, states: States, seeds: Array, values: Array) -> None:
    """The leader's margin [B, deals] under best play, were the last hand dealt anew."""
    world, stream = local_record(states[row]), local_array(1, np.int64)
    stream[0] = seeds[row]
    for attempt in range(values.shape[1]):
        copy_record(world, states[row])
        world.hands[0] = world.hands[1] = 0
        world.dealt -= 2 * world.hand_size
        redraw_hidden(world, world.seat, stream)
        deal_hands(world)
        values[row, attempt] = solve(world, _FOR_THE_GAME, local_array(STACK_DEPTH, STATE))


@over_rows
def first_moves(index: int, rows: Array, states: States, moves: Array, counts: Array) -> None:
    """Put each game's first legal move in `moves` [B], and the number of them in `counts` [N]."""
    row = rows[index]
    counts[index] = list_open_moves(states[row], 0, moves[row : row + 1])
