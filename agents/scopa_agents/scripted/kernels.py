"""How the scripted agents choose.

`random` and `greedy` never change: every published figure is relative to them. Each of the rules
of `heuristic` is a line, and values are in `greedy`'s units, in which a scopa is worth 100.
"""

from typing import Any

import numpy as np

from scopa_env.engine.actions import is_mid_move, list_open_moves
from scopa_env.engine.captures import capturing_cards, next_capture, sole_capture
from scopa_env.engine.cards import (
    ALL_CARDS,
    CARD_BITS,
    DECK_SIZE,
    MAX_MOVES,
    RANK,
    card_of,
    of_rank,
    pack_move,
    ranks_in,
    taken_by,
)
from scopa_env.engine.intrinsics import (
    copy_record,
    count_cards,
    local_array,
    local_record,
    lowest_card,
)
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.playouts import random_move
from scopa_env.engine.rng import draw_below
from scopa_env.engine.state import Array, State, States, dealers_side, side_of, unseen_by
from scopa_env.engine.turns import lay_card
from scopa_env.features.belief import CLUE_COUNT, HOLDS_COUNT, ODDS_COUNT, believe, rank_chances
from scopa_env.features.replies import SWEEP_WORTH, best_gain, expected_gain, worth, write_gains
from scopa_env.features.writers import cards_in_play, unpaired_ranks


@inlined
def _merit(state: State, card: int, taken: int) -> Any:
    """One number that orders moves by value, then rank, then card, then the cards taken."""
    value = worth(state, taken | 1 << card)
    value = value + SWEEP_WORTH * (taken == state.table) if taken else -value
    standing = (-value if state.misere else value) * 16 + RANK[card]
    return (standing << CARD_BITS | card) << DECK_SIZE | taken


@inlined
def greedy_move(state: State) -> Any:
    hand, table = state.hands[state.seat], state.table
    capturers, choosers = capturing_cards(state, table)
    # Any capture is worth more than any discard, so only one kind needs weighing.
    hand = hand & (~capturers if state.misere else capturers) or hand
    best = -(1 << 62)
    while hand:
        card = lowest_card(hand)
        hand &= hand - 1
        if choosers >> card & 1:
            taken = next_capture(state, table, RANK[card], 0)
            while taken:
                best = max(best, _merit(state, card, taken))
                taken = next_capture(state, table, RANK[card], taken)
        else:
            best = max(best, _merit(state, card, sole_capture(state, table, card, capturers)))
    return pack_move(card_of(best >> DECK_SIZE), best & ALL_CARDS)


@kernel
def _greedy_open_move(view: State) -> Any:
    moves = local_array(MAX_MOVES, np.int64)
    count = list_open_moves(view, 0, moves)
    best = moves[0]
    for move in moves[1:count]:
        merit = _merit(view, card_of(move), taken_by(move))
        best = move if merit > _merit(view, card_of(best), taken_by(best)) else best
    return best


@kernel
def greedy_moves(views: States, chosen: Array) -> None:
    for row in range(len(views)):
        view: State = views[row]
        chosen[row] = _greedy_open_move(view) if is_mid_move(view) else greedy_move(view)


@kernel
def random_moves(views: States, seeds: Array, chosen: Array) -> None:
    moves = local_array(MAX_MOVES, np.int64)
    stream = local_array(1, np.int64)
    for row in range(len(views)):
        stream[0] = seeds[row]
        if is_mid_move(views[row]):
            chosen[row] = moves[draw_below(stream, list_open_moves(views[row], 0, moves))]
        else:
            chosen[row] = random_move(views[row], moves, stream)


@kernel
def _judge(view: State, holds: Array, move: int) -> float:
    after = local_record(view)
    copy_record(after, view)
    lay_card(after, move)
    side, hand = side_of(view, view.seat), after.hands[view.seat]
    gains = local_array(10, np.float32)
    capturing = write_gains(after, gains)[0]

    # Take what is worth most: sweeps, the settebello, sevens, coins.
    value: float = worth(view, after.piles[side] ^ view.piles[side])
    value += SWEEP_WORTH * (after.scope[side] - view.scope[side])
    # Leave little, above all no sweep and no seven, to the ranks that the next player may hold.
    value -= 1.1 * expected_gain(gains, holds, 1)
    # Prepare a capture for the next turn, best of all one that nobody else can make.
    mine = capturing & ranks_in(hand)
    value += 0.4 / view.players * best_gain(gains, mine)
    value += 0.15 * best_gain(gains, mine & ~ranks_in(unseen_by(view, view.seat)))
    # Discard the cheap cards: a good one that is kept can still win itself.
    value += 0.25 * worth(view, hand)
    # Discard from a pair: the twin can take it back, and few others can.
    if not taken_by(move):
        value += 12 * count_cards(hand & of_rank(RANK[card_of(move)]))
    # While ranks stay paired the dealer's side captures last, so the others break the pairs.
    is_dealer = side == dealers_side(view)
    value += (-3 if is_dealer else 3) * count_cards(unpaired_ranks(cards_in_play(after)))
    return float(-value if view.misere else value)


@kernel
def judge_moves(views: States, starts: Array, codes: Array, values: Array) -> None:
    clues = local_array(CLUE_COUNT, np.int64)
    probs = local_array(ODDS_COUNT, np.float32)
    holds = local_array(HOLDS_COUNT, np.float32)
    for row in range(len(views)):
        view: State = views[row]
        if starts[row + 1] - starts[row] > 1:
            # Count the cards, and remember which captures each seat let go.
            believe(view, view.plays, clues, probs)
            rank_chances(view, probs, holds)
            for index in range(starts[row], starts[row + 1]):
                values[index] = _judge(view, holds, codes[index])
