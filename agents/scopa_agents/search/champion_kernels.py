"""The champion's rollouts: the network plays each candidate move out on the same determinizations.

A determinization deals the hidden cards by the clues. It is weighted by how likely the network
would have been to make the others' moves with those cards.

A seat in `search.modelled` has a policy that only Python can ask. Its moves are left out of the
weights, and a playout waits for them.
"""

from typing import Any

import numpy as np

from scopa_agents.networks.kernels import expected_margin, score_moves
from scopa_agents.sampling import highest, softmax
from scopa_agents.search.endgame import payoff, solve
from scopa_env.engine.captures import list_moves
from scopa_env.engine.cards import MAX_MOVES
from scopa_env.engine.determinize import redraw_hidden, take_back
from scopa_env.engine.intrinsics import copy_record, local_array, local_record, lowest_card
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.rng import derive, draw_fraction
from scopa_env.engine.state import Array, State, States, plays_left, side_of, stock_size
from scopa_env.engine.turns import follow_up, lay_card
from scopa_env.features.belief import (
    CLUE_COUNT,
    CLUE_ODDS,
    ODDS_COUNT,
    deal_by_probs,
    first_play_of_hand,
    gather_clues,
    weigh_clues,
)

SEARCH = np.dtype(
    [
        ("horizon", np.int64),  # the critic takes over when this many plays are left
        ("before_the_deal", np.bool_),  # and does so before the next hands are dealt
        ("open_plays", np.int64),  # so many last plays are solved with every hand open
        ("open_share", np.float64),  # what that counts for, beside the network's own ending
        ("critic_share", np.float64),  # what the critic counts for, at each play before those
        ("for_the_game", np.bool_),
        ("reads_each_seat", np.bool_),
        ("modelled", np.int64),  # a bit for each seat
        ("waits_when_open", np.bool_),  # Python judges the open plays too
        ("scored", np.int64),  # moves that the network has scored so far: the cost
        ("determinizations", np.int64),
        ("likelihood", np.float64),  # summed over all determinizations
        ("weight", np.float64),  # summed over the determinizations that were played out
        ("squared_weight", np.float64),
    ],
    align=True,
)
# A playout that has still to make `move`. Each judge on the way decides a share of its value.
PLAYOUT = np.dtype(
    [
        ("move", np.int64),
        ("line", np.int64),  # a hash of the moves so far
        ("value", np.float64),
        ("undecided", np.float64),
        ("is_open", np.bool_),
    ],
    align=True,
)
# A hash table of what the network has said, in which a new entry replaces an old one.
MEMO = np.dtype([("key", np.int64), ("move", np.int64), ("value", np.float64)])
MEMO_SIZE = 1 << 14

# The network judges so many of the latest plays, and the clues stand in for the earlier ones.
_RECALL = 4
# A seat may be alike, and play much as the network does, or a stranger, who hardly does. The
# network's verdict on either's moves is softened by a temperature, and is never final.
_ALIKE_TEMPERATURE, _STRANGER_TEMPERATURE = 2.0, 8.0
_ANY_MOVE = 0.1
# The chance that a seat is alike, before it has played.
_ALIKE_AS_PARTNER, _ALIKE_AS_OPPONENT = 0.7, 0.1
# The clues were fitted to self-play, and foretell a stranger's cards best at half their strength.
_SOFT_CLUE_ODDS = np.sqrt(CLUE_ODDS)
_HANDS_ALONE = -1  # sets the keys of likelihoods apart from those of moves


@inlined
def _prob_of(index: int, logits: Array, temperature: float, probs: Array) -> Any:
    softmax(logits, temperature, probs)
    return (1 - _ANY_MOVE) * probs[index] + _ANY_MOVE / len(logits)


@kernel
def _likelihood(
    world: State, seats: int, since: int, prob_alike: float, network: Any, search: Any
) -> float:
    """The chance of some seats' moves from play `since` on, had they held these cards.

    `seats` has a bit for each, and `prob_alike` is the chance that they are alike.
    """
    weights, layers = network
    past = local_record(world)
    copy_record(past, world)
    moves, logits = local_array(MAX_MOVES, np.int64), local_array(MAX_MOVES, np.float32)
    probs = local_array(MAX_MOVES, np.float32)
    as_alike, as_stranger = prob_alike, 1 - prob_alike
    while past.plays > since:
        made = take_back(past)
        count = list_moves(past, past.hands[past.seat], moves) if seats >> past.seat & 1 else 0
        if count > 1:
            score_moves(past, moves[:count], weights, layers, logits)
            search.scored += count
            for index in range(count):
                if moves[index] == made:
                    as_alike *= _prob_of(index, logits[:count], _ALIKE_TEMPERATURE, probs)
                    as_stranger *= _prob_of(index, logits[:count], _STRANGER_TEMPERATURE, probs)
    return as_alike + as_stranger


@kernel
def _recalled_likelihood(
    world: State, seats: int, since: int, prob_alike: float, network: Any, search: Any, memo: Array
) -> Any:
    """A seat's moves depend on no hand but its own, so many worlds share their likelihood."""
    key = _HANDS_ALONE
    for seat in range(world.players):
        if (seats | 1 << world.seat) >> seat & 1:
            key = derive(key, world.hands[seat])
    key = derive(key, seats) if search.reads_each_seat else key
    known = memo[key & (MEMO_SIZE - 1)]
    if known.key != key:
        known.key = key
        known.value = _likelihood(world, seats, since, prob_alike, network, search)
    return known.value


@kernel
def first_recalled(view: State) -> Any:
    return max(first_play_of_hand(view), view.plays - _RECALL)


@kernel
def read_clues(view: State, search: Any, probs: Array) -> None:
    """Fill `probs` from the plays before the latest."""
    clues = local_array(CLUE_COUNT, np.int64)
    gather_clues(view, first_recalled(view), clues)
    odds = _SOFT_CLUE_ODDS if search.reads_each_seat else CLUE_ODDS
    weigh_clues(view, clues, odds[1 if view.hand_size > 4 else 0], probs)


@kernel
def determinize(
    view: State, probs: Array, network: Any, search: Any, memo: Array, stream: Array, world: State
) -> float:
    """Deal the hidden cards into `world`, and return its weight."""
    first, recent = first_play_of_hand(view), first_recalled(view)
    copy_record(world, view)
    redraw_hidden(world, view.seat, stream)
    if recent > first:
        deal_by_probs(world, probs, stream)
    others, weight = (1 << view.players) - 1 ^ 1 << view.seat ^ search.modelled, 1.0
    while others:
        seats, since, prob_alike = others, recent, 1.0
        if search.reads_each_seat:
            seat = lowest_card(others)
            seats, prob_alike = 1 << seat, _ALIKE_AS_OPPONENT
            if side_of(view, seat) == side_of(view, view.seat):
                since, prob_alike = first, _ALIKE_AS_PARTNER
        weight *= _recalled_likelihood(world, seats, since, prob_alike, network, search, memo)
        others ^= seats
    return weight


@kernel
def determinize_many(
    view: State,
    network: Any,
    search: Any,
    memo: Array,
    stream: Array,
    worlds: States,
    weights: Array,
) -> None:
    probs = local_array(ODDS_COUNT, np.float32)
    read_clues(view, search, probs)
    for row in range(len(worlds)):
        weights[row] = determinize(view, probs, network, search, memo, stream, worlds[row])


@kernel
def _play_out(
    world: State, seat: int, playout: Any, network: Any, search: Any, memo: Array, stack: States
) -> Any:
    """A seat's payoff when the network plays on, or NaN if the playout must wait."""
    weights, layers = network
    moves, logits = local_array(MAX_MOVES, np.int64), local_array(MAX_MOVES, np.float32)
    move, line = playout.move, playout.line
    value, undecided, is_open = playout.value, playout.undecided, playout.is_open
    while True:
        lay_card(world, move)
        line = derive(line, move)
        if search.before_the_deal and plays_left(world) == search.horizon:
            if not search.modelled:
                return value + undecided * expected_margin(world, seat, weights, layers)
            # With every hand empty, the moves decide the position, and many worlds share them.
            known = memo[line & (MEMO_SIZE - 1)]
            if known.key != line:
                known.key, known.value = line, expected_margin(world, seat, weights, layers)
                search.scored += 1
            return value + undecided * known.value
        if follow_up(world):
            return value + undecided * payoff(world, seat, search.for_the_game)
        if not is_open and plays_left(world) <= search.open_plays and not stock_size(world):
            if search.waits_when_open:
                return np.nan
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
        count = list_moves(world, world.hands[world.seat], moves)
        move = moves[0]
        if count > 1 and search.modelled >> world.seat & 1:
            playout.line, playout.value = line, value
            playout.undecided, playout.is_open = undecided, is_open
            return np.nan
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
def play_on(
    rows: Array,
    worlds: States,
    playouts: Array,
    seat: int,
    network: Any,
    search: Any,
    memo: Array,
    stack: States,
    values: Array,
) -> None:
    for row in rows:
        values[row] = _play_out(worlds[row], seat, playouts[row], network, search, memo, stack)


@kernel
def try_moves(
    view: State,
    codes: Array,
    determinizations: int,
    network: Any,
    search: Any,
    memo: Array,
    stack: States,
    stream: Array,
    playout: Any,
    sums: Array,
) -> None:
    """Play `codes` [C] out on more determinizations.

    Adds to `sums` [C, 3], weighted: the payoff, its excess over the first move's, and its square.
    For 0 determinizations it writes the moves' logits to the first column instead, since a second
    kernel would compile the whole network again.
    """
    if not determinizations:
        logits = local_array(MAX_MOVES, np.float32)
        score_moves(view, codes, network[0], network[1], logits)
        for index in range(len(codes)):
            sums[index, 0] = logits[index]
        return
    probs = local_array(ODDS_COUNT, np.float32)
    read_clues(view, search, probs)
    root, world = local_record(view), local_record(view)
    while determinizations:
        weight = determinize(view, probs, network, search, memo, stream, root)
        search.determinizations += 1
        search.likelihood += weight
        # An unlikely determinization is seldom played out, and counts for more when it is.
        usual = search.likelihood / search.determinizations
        if draw_fraction(stream) * usual > weight:
            continue
        weight = max(weight, usual)
        determinizations -= 1
        search.weight += weight
        search.squared_weight += weight * weight
        reference = 0.0
        for index in range(len(codes)):
            copy_record(world, root)
            playout.move = codes[index]
            value = _play_out(world, view.seat, playout, network, search, memo, stack)
            reference = reference if index else value
            search.scored += 1
            sums[index, 0] += weight * value
            sums[index, 1] += weight * (value - reference)
            sums[index, 2] += weight * (value - reference) ** 2
