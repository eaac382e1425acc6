"""The champion's rollouts: the network plays each candidate move out, on the same guesses."""

from typing import Any

import numpy as np

from scopa_agents.networks.inference import expected_margin, score_moves
from scopa_agents.sampling import highest
from scopa_agents.search.endgame import payoff, solve
from scopa_agents.search.guesses import draw_guess, read_clues
from scopa_agents.search.records import MEMO_SIZE
from scopa_env.engine.captures import list_moves
from scopa_env.engine.cards import MAX_MOVES
from scopa_env.engine.chance import derive, draw_fraction
from scopa_env.engine.jit import kernel
from scopa_env.engine.machine import copy_record, local_array, local_record
from scopa_env.engine.state import Array, State, States, plays_left, side_of, stock_size
from scopa_env.engine.turns import follow_up, lay_card
from scopa_env.features.belief import ODDS_COUNT


@kernel
def _play_out(
    world: State, move: int, network: Any, search: Any, memo: Array, stack: States
) -> Any:
    """The mover's payoff after `move`, when the network plays on in every seat."""
    weights, layers = network
    moves, logits = local_array(MAX_MOVES, np.int64), local_array(MAX_MOVES, np.float32)
    seat, line = world.seat, 0
    value, undecided, is_open = 0.0, 1.0, False  # each judge on the way decides a share
    while True:
        lay_card(world, move)
        if search.before_the_deal and plays_left(world) == search.horizon:
            return value + undecided * expected_margin(world, seat, weights, layers)
        if follow_up(world):
            return value + undecided * payoff(world, seat, search.for_the_game)
        if not is_open and plays_left(world) <= search.open_plays and not stock_size(world):
            sign = 1 if side_of(world, world.seat) == side_of(world, seat) else -1
            value += undecided * search.open_share * sign * solve(world, search.for_the_game, stack)
            undecided, is_open = undecided * (1 - search.open_share), True
            if not undecided:
                return value
            search.scored += plays_left(world) // 2
        if plays_left(world) <= search.horizon:
            return value + undecided * expected_margin(world, seat, weights, layers)
        if search.critic_share and not is_open:
            value += undecided * search.critic_share * expected_margin(world, seat, weights, layers)
            undecided *= 1 - search.critic_share
            search.scored += 1
        line = derive(line, move)
        count = list_moves(world, world.hands[world.seat], moves)
        move = moves[0]
        if count > 1:
            # The same hand after the same moves has the same view, so it plays the same.
            key = derive(line, world.hands[world.seat])
            known = memo[key & (MEMO_SIZE - 1)]
            if known.key != key:
                score_moves(world, moves[:count], weights, layers, logits)
                search.scored += count
                known.key, known.move = key, moves[highest(logits[:count])]
            move = known.move


@kernel
def try_moves(
    view: State,
    codes: Array,
    guesses: int,
    network: Any,
    search: Any,
    memo: Array,
    stack: States,
    stream: Array,
    sums: Array,
) -> None:
    """Play `codes` [C] out on more guesses.

    Adds to `sums` [C, 3], weighted: the payoff, its excess over the first move's, and its square.
    """
    chances = local_array(ODDS_COUNT, np.float32)
    read_clues(view, search, chances)
    guess, world = local_record(view), local_record(view)
    while guesses:
        weight = draw_guess(view, chances, network, search, memo, stream, guess)
        # An unlikely guess is seldom played out, and counts for more when it is.
        usual = search.likelihood / search.guesses
        if draw_fraction(stream) * usual > weight:
            continue
        weight = max(weight, usual)
        guesses -= 1
        search.weight += weight
        search.squared_weight += weight * weight
        reference = 0.0
        for index in range(len(codes)):
            copy_record(world, guess)
            value = _play_out(world, codes[index], network, search, memo, stack)
            reference = reference if index else value
            search.scored += 1
            sums[index, 0] += weight * value
            sums[index, 1] += weight * (value - reference)
            sums[index, 2] += weight * (value - reference) ** 2
