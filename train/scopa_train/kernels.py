"""Compiled steps of self-play. All games of a batch are at the same play of one round."""

from typing import Any

import numpy as np

from scopa_agents.networks.inference import scope_margin
from scopa_agents.search.endgame import solve
from scopa_env.engine.dealing import deal_hands
from scopa_env.engine.hidden import redraw_hidden
from scopa_env.engine.jit import kernel
from scopa_env.engine.machine import copy_record, local_array, local_record
from scopa_env.engine.scoring import round_margin, settle_round
from scopa_env.engine.state import Array, State, States, plays_left, side_of
from scopa_env.engine.turns import lay_card, make_move
from scopa_env.features.encode import describe_state

_FOR_THE_GAME: Any = np.bool_(False)  # the reward is the round's margin


@kernel
def write_margins(states: States, is_scored: bool, margins: Array) -> None:
    """[B, P] by seat: the round's margin if it is scored, else the part that scope have made."""
    for row in range(len(states)):
        state: State = states[row]
        for seat in range(state.players):
            if is_scored:
                margins[row, seat] = round_margin(state, side_of(state, seat))
            else:
                margins[row, seat] = scope_margin(state, seat)


@kernel
def describe_outcomes(
    states: States, owner: Array, codes: Array, features: Array, margins: Array
) -> None:
    """For each move [M]: the critic's input after it, and the mover's margin made by then."""
    for index in range(len(codes)):
        state: State = states[owner[index]]
        after = local_record(state)
        copy_record(after, state)
        make_move(after, codes[index])
        describe_state(after, features[index])
        margins[index] = scope_margin(after, state.seat)


@kernel
def lay_cards(states: States, moves: Array) -> None:
    """As `make_moves`, but the next hand is left undealt."""
    for row in range(len(states)):
        state: State = states[row]
        lay_card(state, moves[row])
        if plays_left(state) == 0:
            settle_round(state)


@kernel
def deal_next_hands(states: States) -> None:
    for row in range(len(states)):
        deal_hands(states[row])


@kernel
def solve_moves(states: States, owner: Array, codes: Array, stack: States, values: Array) -> None:
    """For each move [M] of a solvable hand: the mover's margin under best play."""
    for index in range(len(codes)):
        state: State = states[owner[index]]
        after = local_record(state)
        copy_record(after, state)
        if make_move(after, codes[index]):
            values[index] = round_margin(after, side_of(state, state.seat))
        else:
            values[index] = -solve(after, _FOR_THE_GAME, stack)


@kernel
def solve_last_deals(states: States, seeds: Array, stack: States, values: Array) -> None:
    """The leader's margin [B, deals] under best play, were the last hand dealt anew."""
    stream = local_array(1, np.int64)
    for row in range(len(states)):
        world = local_record(states[row])
        stream[0] = seeds[row]
        for attempt in range(values.shape[1]):
            copy_record(world, states[row])
            world.hands[0] = world.hands[1] = 0
            world.dealt -= 2 * world.hand_size
            redraw_hidden(world, world.seat, stream)
            deal_hands(world)
            values[row, attempt] = solve(world, _FOR_THE_GAME, stack)
