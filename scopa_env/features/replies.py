"""What the table offers to whoever plays next."""

from typing import Any

import numpy as np

from scopa_env.engine import simd
from scopa_env.engine.captures import (
    ace_sweeps,
    next_capture,
    rank_sum,
    ranks_taking_an_equal,
    ranks_wanting,
    sum_wanted,
)
from scopa_env.engine.cards import ACES, COINS, DECK_SIZE, RANK, RE_BELLO, SEVENS
from scopa_env.engine.intrinsics import count_cards, either, local_array, lowest_card
from scopa_env.engine.jit import inlined
from scopa_env.engine.state import Array, State, plays_left, settebello_of
from scopa_env.engine.turns import sweep_scores

SWEEP_WORTH = 100
_SIXES = ACES << 5
_CARD_WORTH, _COIN_WORTH, _SETTEBELLO_WORTH = 10, 10, 60
_SEVEN_WORTH, _SIX_WORTH, _ACE_WORTH = 22, 8, 4
_PLAIN_WORTH = np.full(10, _CARD_WORTH, np.float32)
_PLAIN_WORTH[[6, 5, 0]] += _SEVEN_WORTH, _SIX_WORTH, _ACE_WORTH
_WORTH_BY_CARD = np.tile(_PLAIN_WORTH, 4) + np.float32(_COIN_WORTH) * (np.arange(DECK_SIZE) < 10)
_ABOVE_ANY_WORTH = 1024
_NO_CAPTURE = -(2.0**20)
# Gains are whole numbers, so these put equal ones in an order and change no other.
_TIE_BREAKS = np.arange(10, dtype=np.float32) / 16


@inlined
def worth(state: State, cards: int) -> Any:
    """What cards are worth to `greedy`, in hundredths of a scopa."""
    return (
        _CARD_WORTH * count_cards(cards)
        + _COIN_WORTH * count_cards(cards & COINS)
        + _SEVEN_WORTH * count_cards(cards & SEVENS)
        + _SIX_WORTH * count_cards(cards & _SIXES)
        + _ACE_WORTH * count_cards(cards & ACES)
        + _SETTEBELLO_WORTH * count_cards(cards & settebello_of(state))
    )


@inlined
def best_capture(state: State, rank: int) -> int:
    """The first of a rank's captures that are worth most, or 0."""
    best, taken = 0, next_capture(state, state.table, rank, 0)
    while taken:
        best = either(worth(state, taken) > worth(state, best), taken, best)
        taken = next_capture(state, state.table, rank, taken)
    return best


@inlined
def _best_sums(state: State) -> Any:
    """By rank - 1: the most that cards with its wanted sum are worth, plus 0.5 with the settebello.

    It is a knapsack, solved for all sums at once: a search's branches would be misjudged. Sets with
    and without the settebello never tie for the best, so the half changes no choice.
    """
    step = sum_wanted(state, 2) - sum_wanted(state, 1)
    empty_set = 1 - step * sum_wanted(state, 1)  # its lane, where lane r is for the rank r
    lanes = local_array(48, np.float32)  # with 16 on either side, to shift by loading
    simd.store(lanes, 0, simd.full(_NO_CAPTURE, 48))
    best = simd.where(1 << empty_set, 16 * _ABOVE_ANY_WORTH, _NO_CAPTURE, 16)
    cost = np.float32(state.fewest_cards * _ABOVE_ANY_WORTH)
    cards, settebello = state.table, lowest_card(settebello_of(state))
    cards &= ~((ranks_taking_an_equal(state, cards) & RE_BELLO) * ACES)  # kings add to no sum
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        extra = np.float32(card == settebello) * np.float32(_SETTEBELLO_WORTH + 0.5)
        simd.store(lanes, 16, best)
        without = simd.load(lanes, 16 - step * RANK[np.uint64(card)], best)
        best = simd.larger(best, simd.add(without, _WORTH_BY_CARD[np.uint64(card)] + extra - cost))
    simd.store(lanes, 16, best)
    return simd.modulo(simd.larger(simd.load(lanes, 17, 10), 0), _ABOVE_ANY_WORTH)


@inlined
def write_gains(state: State, gains: Array) -> tuple[int, int, int]:
    """By rank - 1: what a plain card wins with its `best_capture`, as a float32; or 0.

    Returns the ranks that capture, that score a scopa, and whose best capture takes the settebello.
    """
    table, settebello, is_last = state.table, settebello_of(state), plays_left(state) == 1
    sums, plain = _best_sums(state), simd.load(_PLAIN_WORTH, 0, 10)
    equal = ranks_taking_an_equal(state, table)
    capturing, halves = simd.positive_lanes(sums) | equal, simd.modulo(sums, 1)
    sweeping = ranks_wanting(state, 1 << min(rank_sum(table), 16))
    sweeping *= sweep_scores(state, table, lowest_card(sweeping) + 1, is_last)

    reaching = simd.positive_lanes(halves) & ~equal | equal & table & settebello
    coin = simd.where(table, _COIN_WORTH, 0, 10)  # of several equals, it is worth most
    extra = simd.add(coin, simd.where(table & settebello, _SETTEBELLO_WORTH, 0, 10))
    taken = simd.where(equal, simd.add(plain, extra), simd.subtract(sums, halves), 10)
    if ace_sweeps(state, table, 1) and table:
        capturing, taken = capturing | 1, simd.where(1, worth(state, table), taken, 10)
        sweeping = sweeping & ~1 | sweep_scores(state, table, 1, is_last)
        reaching = reaching & ~1 | (table & settebello != 0)
    won = simd.add(simd.add(taken, plain), simd.where(sweeping, SWEEP_WORTH, 0, 10))
    simd.store(gains, 0, simd.where(capturing, won, 0, 10))
    return capturing, sweeping, reaching


@inlined
def best_gain(gains: Array, ranks: int) -> Any:
    return simd.max_of(simd.where(ranks, simd.load(gains, 0, 10), 0, 10))


@inlined
def chance_of_any(holds: Array, row: int, ranks: int) -> Any:
    """The chance that a seat holds at least one of these ranks."""
    lacks = simd.subtract(1, simd.load(holds, 10 * row, 10))
    return np.float32(1) - simd.product_of(simd.where(ranks, lacks, 1, 10))


@inlined
def expected_gain(gains: Array, holds: Array, row: int) -> Any:
    """What a seat wins on average if it makes the best capture that it holds the rank for."""
    by_rank, held = simd.load(gains, 0, 10), simd.load(holds, 10 * row, 10)
    order, wins = simd.add(by_rank, simd.load(_TIE_BREAKS, 0, 10)), simd.multiply(by_rank, held)
    places = local_array(10, np.float32)
    simd.store(places, 0, order)
    # Two products, since each step must wait for the one before it.
    others = simd.full(1, 10)
    for index in range(5):
        wins = _unless_outdone(wins, order, places[index], holds[np.uint64(10 * row + index)])
        later = index + 5
        others = _unless_outdone(others, order, places[later], holds[np.uint64(10 * row + later)])
    return simd.sum_of(simd.multiply(wins, others))


@inlined
def _unless_outdone(values: Any, order: Any, place: float, held: float) -> Any:
    outdone = simd.multiply(simd.is_below(order, place), held)
    return simd.subtract(values, simd.multiply(values, outdone))
