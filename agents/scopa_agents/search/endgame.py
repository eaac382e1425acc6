"""What a finished round is worth, and best play of its end with every hand open."""

import math
from typing import Any

import numpy as np

from scopa_env.engine.captures import list_some_moves
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.intrinsics import copy_record, local_array
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.scoring import round_margin, sides_ahead
from scopa_env.engine.state import State, States, side_of
from scopa_env.engine.turns import make_move

EXACT_PLAYS = 6
STACK_DEPTH = EXACT_PLAYS + 1
# A side scores about this much in a round, and its margin varies by about as much.
_POINTS_A_ROUND = 2.7
# What the game is worth in points, so that a point weighs about 1 in a close one.
_STAKE = 8.0


@inlined
def win_prob(world: State, side: int) -> Any:
    """Certain once the game is over. Before, a logistic guess from the lead and the rounds left."""
    if world.over:
        return float(sides_ahead(world) >> side & 1)
    highest = max(world.totals[0], world.totals[1], world.totals[2], world.totals[3])
    rounds_left = max(1.0, (world.target - highest) / _POINTS_A_ROUND)
    spread = _POINTS_A_ROUND * math.sqrt(rounds_left) / 1.7
    against = 0.0
    for other in range(world.sides):
        deficit = world.totals[other] - world.totals[side]
        against += math.exp((-deficit if world.misere else deficit) / spread)
    return 1.0 / against


@kernel
def payoff(world: State, seat: int, for_the_game: bool) -> Any:
    """For a round that has just been scored. Zero-sum either way."""
    side = side_of(world, seat)
    if not for_the_game:
        return round_margin(world, side)
    return _STAKE * (win_prob(world, side) - 1.0 / world.sides)


@kernel
def solve(world: State, for_the_game: bool, stack: States) -> Any:
    """The mover's payoff under best play, by alpha-beta. `stack` has plays_left + 1 rows."""
    next_move = local_array(1, np.int64)
    tried = local_array(DECK_SIZE, np.int64)
    secured, ceiling = local_array(DECK_SIZE, np.float64), local_array(DECK_SIZE, np.float64)
    copy_record(stack[0], world)
    ply, tried[0], secured[0], ceiling[0] = 0, 0, -np.inf, np.inf
    while True:
        state: State = stack[ply]
        may_improve, hand = secured[ply] < ceiling[ply], state.hands[state.seat]
        if may_improve and list_some_moves(state, hand, 0, tried[ply], next_move) > 0:
            after: State = stack[ply + 1]
            copy_record(after, state)
            tried[ply] += 1
            if make_move(after, next_move[0]):
                secured[ply] = max(secured[ply], payoff(after, state.seat, for_the_game))
            else:
                ply += 1
                tried[ply], secured[ply], ceiling[ply] = 0, -ceiling[ply - 1], -secured[ply - 1]
        elif ply:
            ply -= 1
            secured[ply] = max(secured[ply], -secured[ply + 1])
        else:
            return secured[0]
