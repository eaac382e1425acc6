"""The champion's search: guess the hidden cards, then let the network play each move out.

A guess is weighted by how likely the network would have been to make the others' recent moves
with those cards. All candidate moves are tried on the same guesses.
"""

from typing import Any

import numpy as np

from scopa_agents.networks.inference import expected_margin, score_moves
from scopa_agents.sampling import highest, softmax
from scopa_agents.search.endgame import is_solvable, payoff, solve
from scopa_env.engine.captures import list_moves
from scopa_env.engine.cards import MAX_MOVES, NO_MOVE, card_of, taken_by
from scopa_env.engine.chance import derive, draw_fraction
from scopa_env.engine.hidden import redraw_hidden
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.machine import copy_record, local_array, local_record
from scopa_env.engine.state import (
    NOBODY,
    Array,
    State,
    States,
    dealers_side,
    plays_left,
    seat_of_play,
    side_of,
)
from scopa_env.engine.turns import follow_up, lay_card
from scopa_env.features.belief import (
    CLUE_COUNT,
    ODDS_COUNT,
    believe,
    deal_by_chances,
    first_play_of_hand,
)

SEARCH = np.dtype(
    [
        ("horizon", np.int64),  # the critic takes over when this many plays are left
        ("before_the_deal", np.bool_),  # and does so before the next hands are dealt
        ("for_the_game", np.bool_),
        ("scored", np.int64),  # moves that the network has scored so far: the cost
        ("guesses", np.int64),
        ("likelihood", np.float64),  # summed over all guesses
        ("weight", np.float64),  # summed over the guesses that were played out
        ("squared_weight", np.float64),
    ],
    align=True,
)
MEMO = np.dtype([("key", np.int64), ("move", np.int64), ("likelihood", np.float64)])
MEMO_SIZE = 1 << 14
# The network judges so many of the latest plays, and the clues stand in for the earlier ones.
_RECALL = 4
# Other players are not this network: its verdict on their moves is softened, and never final.
_TEMPERATURE = 2.0
_ANY_MOVE = 0.1
_HANDS_ALONE: Any = np.int64(-1)  # sets the keys of likelihoods apart from those of moves


@inlined
def _take_back(world: State) -> Any:
    """Undo the last play of the present hand, and return its move. Scope are left as they are."""
    world.plays -= 1
    world.seat = seat_of_play(world, world.plays)
    move, world.moves[world.plays] = world.moves[world.plays], NO_MOVE
    card, taken = 1 << card_of(move), taken_by(move)
    world.hands[world.seat] |= card
    world.played[world.seat] ^= card
    world.table ^= taken or card
    if taken:
        world.piles[side_of(world, world.seat)] ^= taken | card
        world.last_capturer = dealers_side(world) if world.opening else NOBODY
        for play in range(world.plays):
            if world.moves[play] != NO_MOVE and taken_by(world.moves[play]):
                world.last_capturer = side_of(world, seat_of_play(world, play))
    return move


@kernel
def likelihood(world: State, since: int, weights: Array, layers: Array, search: Any) -> float:
    """The chance of the other seats' moves from play `since` on, had they held these cards."""
    past = local_record(world)
    copy_record(past, world)
    moves, chances = local_array(MAX_MOVES, np.int64), local_array(MAX_MOVES, np.float32)
    product = 1.0
    while past.plays > since:
        made = _take_back(past)
        count = list_moves(past, past.hands[past.seat], moves)
        if past.seat != world.seat and count > 1:
            score_moves(past, moves[:count], weights, layers, chances)
            search.scored += count
            softmax(chances[:count], _TEMPERATURE, chances)
            for index in range(count):
                if moves[index] == made:
                    product *= (1 - _ANY_MOVE) * chances[index] + _ANY_MOVE / count
    return product


@kernel
def _play_out(
    world: State, move: int, network: Any, search: Any, memo: Array, stack: States
) -> Any:
    """The mover's payoff after `move`, when the network plays on in every seat."""
    weights, layers = network
    moves, logits = local_array(MAX_MOVES, np.int64), local_array(MAX_MOVES, np.float32)
    seat, line = world.seat, 0
    while True:
        lay_card(world, move)
        if search.before_the_deal and plays_left(world) == search.horizon:
            return expected_margin(world, seat, weights, layers)
        if follow_up(world):
            return payoff(world, seat, search.for_the_game)
        if is_solvable(world):
            value = solve(world, search.for_the_game, stack)
            return value if world.seat == seat else -value
        if plays_left(world) <= search.horizon:
            return expected_margin(world, seat, weights, layers)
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


@inlined
def _read_clues(view: State, chances: Array) -> Any:
    """Fill `chances` from the earlier plays, and return the first that the network judges."""
    since = max(first_play_of_hand(view), view.plays - _RECALL)
    believe(view, since, local_array(CLUE_COUNT, np.int64), chances)
    return since


@inlined
def _guess(
    view: State,
    since: int,
    chances: Array,
    network: Any,
    search: Any,
    memo: Array,
    stream: Array,
    guess: State,
) -> Any:
    """Deal the hidden cards into `guess`, and return its weight."""
    weights, layers = network
    copy_record(guess, view)
    redraw_hidden(guess, view.seat, stream)
    if since > first_play_of_hand(view):
        deal_by_chances(guess, chances, stream)
    key = _HANDS_ALONE
    for seat in range(view.players):
        key = derive(key, guess.hands[seat])
    known = memo[key & (MEMO_SIZE - 1)]
    if known.key != key:
        known.key, known.likelihood = key, likelihood(guess, since, weights, layers, search)
    search.guesses += 1
    search.likelihood += known.likelihood
    return known.likelihood


@kernel
def tally_guesses(
    view: State, guesses: int, network: Any, search: Any, memo: Array, stream: Array, held: Array
) -> None:
    """Add each guess's weight to `held` [seat, card], for the cards that it gives each seat."""
    chances, guess = local_array(ODDS_COUNT, np.float32), local_record(view)
    since = _read_clues(view, chances)
    for _ in range(guesses):
        weight = _guess(view, since, chances, network, search, memo, stream, guess)
        for seat in range(view.players):
            for card in range(held.shape[1]):
                held[seat, card] += weight * (guess.hands[seat] >> card & 1)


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
    since = _read_clues(view, chances)
    guess, world = local_record(view), local_record(view)
    while guesses:
        weight = _guess(view, since, chances, network, search, memo, stream, guess)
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
