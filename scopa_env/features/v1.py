"""The network's inputs: the mover's position, each legal move, and (for the critic) every hand.

These are version 1. Stored networks were trained on exactly these values: a change is a new
version, beside this one. docs/training.md lists the features.
"""

import numpy as np

from scopa_env.engine import simd
from scopa_env.engine.captures import rank_sum, ranks_leaving_a_sweep
from scopa_env.engine.cards import (
    ACES,
    COINS,
    DECK_SIZE,
    NO_MOVE,
    RANK,
    SEVENS,
    card_of,
    of_rank,
    ranks_in,
    taken_by,
)
from scopa_env.engine.intrinsics import (
    copy_record_start,
    count_cards,
    local_array,
    local_record,
    lowest_card,
)
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.state import (
    BEFORE_THE_MOVES,
    Array,
    State,
    settebello_of,
    side_of,
    unseen_by,
    wrap,
)
from scopa_env.engine.turns import lay_card
from scopa_env.features.belief import (
    CLUE_COUNT,
    LAID_RANK,
    ODDS_COUNT,
    PASSED_CAPTURE,
    believe,
    clue_ranks,
    rank_chances,
)
from scopa_env.features.replies import (
    SWEEP_WORTH,
    best_gain,
    chance_of_any,
    expected_gain,
    worth,
    write_gains,
)
from scopa_env.features.writers import (
    CLOCK_SIZE,
    STANDING_SIZE,
    cards_in_play,
    put,
    put_cards,
    put_clock,
    put_flag,
    put_ranks,
    put_scaled,
    put_standing,
    unpaired_ranks,
)


def position_size(players: int) -> int:
    return 40 + CLOCK_SIZE + 20 * players + 12 * (players - 1)


def move_size(players: int) -> int:
    return 70 + STANDING_SIZE + 6 * (players - 1)


def state_size(players: int) -> int:
    return 44 + CLOCK_SIZE + STANDING_SIZE + 26 * players


@kernel
def write_position(view: State, holds: Array, out: Array) -> int:
    """Describe a concealed state, and fill `holds` (see `rank_chances`) for `write_move`."""
    clues = local_array(CLUE_COUNT, np.int64)
    probs = local_array(ODDS_COUNT, np.float32)
    believe(view, view.plays, clues, probs)
    at = put_cards(out, 0, view.hands[view.viewer])
    at = put_cards(out, at, unseen_by(view, view.viewer))
    at = put_clock(out, at, view, view.viewer)
    for row in range(view.players):
        at = put_ranks(out, at, clue_ranks(clues, row, LAID_RANK))
        at = put_ranks(out, at, clue_ranks(clues, row, PASSED_CAPTURE))
    return write_belief(view, probs, holds, out)


@inlined
def write_belief(view: State, probs: Array, holds: Array, out: Array) -> int:
    """Write all that depends on who may hold which card: `holds`, and the position's end."""
    rank_chances(view, probs, holds)
    at: int = 40 + CLOCK_SIZE + 20 * view.players
    for row in range(1, view.players):
        simd.store(out, at, simd.load(holds, 10 * row, 10))
        at = put(out, at + 10, simd.sum_of(simd.load(probs, row * DECK_SIZE, 10)) / 2)
        at = put(out, at, probs[row * DECK_SIZE + lowest_card(settebello_of(view))])
    return at


@inlined
def _put_gains(out: Array, at: int, gains: Array) -> int:
    simd.store(out, at, simd.divide(simd.load(gains, 0, 10), SWEEP_WORTH))
    return at + 10


@kernel
def write_move(view: State, holds: Array, move: int, out: Array) -> int:
    """Describe a move by the position that it leaves, and what that offers to each seat.

    With NO_MOVE, describe the position as it is.
    """
    after = local_record(view)
    copy_record_start(after, view, BEFORE_THE_MOVES)
    is_move = move != NO_MOVE
    if is_move:
        lay_card(after, move)
    else:
        move = 0
    gains = local_array(10, np.float32)
    capturing, sweeping, reach_settebello = write_gains(after, gains)
    card, taken, side = card_of(move), taken_by(move), side_of(view, view.seat)
    hand, unseen, table = after.hands[view.seat], unseen_by(view, view.seat), after.table
    same_rank, won = is_move * of_rank(RANK[card]), after.piles[side] ^ view.piles[side]
    unpaired = unpaired_ranks(cards_in_play(after))
    own, theirs = ranks_in(hand), ranks_in(unseen)

    at = put_ranks(out, 0, ranks_in(same_rank))
    at = put_cards(out, at, table)
    at = put_ranks(out, at, unpaired)
    at = _put_gains(out, at, gains)
    at = put_standing(out, at, after, side)

    at = put_flag(out, at, taken != 0)
    at = put(out, at, after.scope[side] - view.scope[side])
    at = put_scaled(out, at, worth(view, won), SWEEP_WORTH)
    at = put_scaled(out, at, count_cards(won & COINS), 2)
    at = put(out, at, COINS >> card & is_move)
    at = put(out, at, count_cards(hand & same_rank))
    at = put_scaled(out, at, count_cards(unseen & same_rank), 2)
    at = put_scaled(out, at, count_cards(table), 4)
    at = put_flag(out, at, table == 0)
    at = put_scaled(out, at, min(rank_sum(table), 24), 12)
    at = put_scaled(out, at, worth(view, table), SWEEP_WORTH)
    at = put_scaled(out, at, count_cards(unpaired), 4)
    at = put(out, at, np.float32(count_cards(own)) / np.float32(view.hand_size))
    at = put_flag(out, at, hand & settebello_of(view) != 0)
    at = put_scaled(out, at, count_cards(hand & SEVENS), 2)
    at = put_scaled(out, at, best_gain(gains, capturing & own), SWEEP_WORTH)
    at = put_scaled(out, at, best_gain(gains, capturing & own & ~theirs), SWEEP_WORTH)
    at = put_scaled(out, at, count_cards(hand & capturing * ACES), 2)
    at = put(out, at, count_cards(hand & COINS & capturing))
    at = put_flag(out, at, sweeping & own != 0)

    careless = ranks_leaving_a_sweep(after, table, own)
    for row in range(1, view.players):
        at = put_scaled(out, at, expected_gain(gains, holds, row), SWEEP_WORTH / 2)
        at = put(out, at, chance_of_any(holds, row, capturing))
        at = put(out, at, 2 * chance_of_any(holds, row, sweeping))
        at = put(out, at, 2 * chance_of_any(holds, row, reach_settebello))
        at = put(out, at, chance_of_any(holds, row, careless & capturing))
        at = put(out, at, is_move * holds[10 * row + RANK[card] - 1])
    return at


@kernel
def write_state(state: State, out: Array) -> int:
    """Describe a position with every hand open, from the mover's seat. For critics only."""
    gains = local_array(10, np.float32)
    capturing, sweeping, _ = write_gains(state, gains)
    in_play = cards_in_play(state)
    at = put_cards(out, 0, state.table)
    at = put_ranks(out, at, unpaired_ranks(in_play))
    at = _put_gains(out, at, gains)
    at = put_scaled(out, at, count_cards(state.table), 4)
    at = put_flag(out, at, state.table == 0)
    at = put_scaled(out, at, min(rank_sum(state.table), 24), 12)
    at = put_scaled(out, at, worth(state, state.table), SWEEP_WORTH)
    at = put_clock(out, at, state, state.seat)
    at = put_standing(out, at, state, side_of(state, state.seat))
    for row in range(state.players):
        hand = state.hands[wrap(state.seat + row, state.players)]
        follower = state.hands[wrap(state.seat + wrap(row + 1, state.players), state.players)]
        ranks = ranks_in(hand)
        at = put_cards(out, at, hand)
        at = put_scaled(out, at, best_gain(gains, capturing & ranks), SWEEP_WORTH)
        at = put_scaled(out, at, count_cards(hand & capturing * ACES), 2)
        at = put(out, at, count_cards(hand & COINS & capturing))
        at = put_flag(out, at, sweeping & ranks != 0)
        at = put_scaled(out, at, count_cards(ranks & ranks_in(follower)), 2)
        at = put_scaled(out, at, count_cards(ranks & ~ranks_in(follower) & ~capturing), 2)
    return at
