"""Compiled steps of self-play. All games of a batch are at the same play of one round."""

from typing import Any

import numpy as np

from scopa_agents.networks.kernels import scope_margin
from scopa_agents.sampling import draw, softmax
from scopa_agents.search.endgame import STACK_DEPTH, solve, win_prob
from scopa_env.engine.actions import list_open_moves
from scopa_env.engine.cards import NO_MOVE
from scopa_env.engine.dealing import deal_hands
from scopa_env.engine.determinize import conceal, redraw_hidden
from scopa_env.engine.intrinsics import copy_record, local_array, local_record
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.rng import derive
from scopa_env.engine.rows import over_rows
from scopa_env.engine.scoring import round_margin, round_reward, settle_round
from scopa_env.engine.state import STATE, Array, State, States, plays_left, side_of
from scopa_env.engine.turns import lay_card, make_move
from scopa_env.features.encode import NOTES_SIZE, describe_move, describe_position, describe_state

_FOR_THE_GAME = False  # the reward is the round's margin
# A size holds a number of decisions and one of options, so that one running sum places both.
ONE_DECISION = 1 << 32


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
    if codes[index] == NO_MOVE:  # spare room
        return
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


@inlined
def _place(ends: Array, row: int, decisions: int, options: int) -> tuple[int, int, int]:
    """A game's decision and the range of its options, which is empty where there is no room."""
    before = ends[row - 1] if row else 0
    decision, first, end = before // ONE_DECISION, before % ONE_DECISION, ends[row] % ONE_DECISION
    return decision, first, end if decision < decisions and end <= options else first


@over_rows
def describe_decisions(
    row: int,
    states: States,
    ends: Array,
    draws: Array,
    rows: Array,
    starts: Array,
    counts: Array,
    owner: Array,
    codes: Array,
    positions: Array,
    options: Array,
) -> None:
    """List the games that have a choice, as in `RolloutStep`, with their moves and features.

    `ends` [B] is the running sum of the sizes. `draws[0]` counts the plays that had any choice.
    """
    if row == 0:
        draws[0] += ends[len(ends) - 1] > 0
    decision, first, end = _place(ends, row, len(rows), len(codes))
    if first == end:
        return
    rows[decision], counts[decision] = row, end - first
    starts[decision], starts[decision + 1] = first, end
    state: State = states[row]
    list_open_moves(state, 0, codes[first:end])
    view, notes = local_record(state), local_array(NOTES_SIZE, np.float32)
    conceal(state, state.seat, view)
    describe_position(view, notes, positions[decision])
    for option in range(first, end):
        owner[option] = decision
        describe_move(view, notes, codes[option], options[option])


@over_rows
def advance(
    row: int,
    states: States,
    moves: Array,
    seed: int,
    draws: Array,
    ends: Array,
    logits: Array,
    codes: Array,
    probs: Array,
    chosen: Array,
    win_reward: float,
    so_far: Array,
    critic_inputs: Array,
    sizes: Array,
) -> None:
    """Make the move in `moves` [B], if any, or for a game with a decision one that is drawn.

    Then, unless the round has ended, describe the position that follows: `moves` gets its first
    legal move, and `sizes` [B] its size, which is 0 for a forced move.
    """
    state: State = states[row]
    move, moves[row] = moves[row], NO_MOVE
    decision, first, end = _place(ends, row, len(chosen), len(codes))
    if first < end:
        softmax(logits[first:end], 1.0, probs[first:end])
        stream = local_array(1, np.int64)
        stream[0] = derive(derive(seed, draws[0]), decision)
        chosen[decision] = first + draw(probs[first:end], stream)
        move = codes[chosen[decision]]
    if move != NO_MOVE and make_move(state, move):
        return
    for seat in range(so_far.shape[1]):
        so_far[row, seat] = _reward_so_far(state, seat, win_reward)
    describe_state(state, critic_inputs[row])
    count = list_open_moves(state, 0, moves[row : row + 1])
    sizes[row] = ONE_DECISION + count if count > 1 else 0
