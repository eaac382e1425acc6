"""What the table offers to whoever plays next."""

from typing import Any

import numpy as np

from scopa_env.engine import simd
from scopa_env.engine.captures import (
    capturing_cards,
    next_capture,
    ranks_taking_an_equal,
)
from scopa_env.engine.cards import ACES, COINS, SEVENS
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
def best_captures(state: State, takes: Array, gains: Array) -> tuple[int, int, int]:
    """By rank - 1: the capture worth most on the table and, as a float32, its worth; or 0.

    Returns the ranks that capture, that score a scopa, and whose best capture takes the settebello.
    """
    table, settebello = state.table, settebello_of(state)
    capturers, choosers = capturing_cards(state, table)
    equal = ranks_taking_an_equal(state, table)
    # Of several equals the coin is worth most, and the card played stands for a plain one.
    plain, coin = simd.load(_PLAIN_WORTH, 0, 10), simd.where(table, _COIN_WORTH, 0, 10)
    extra = simd.add(coin, simd.where(table & settebello, _SETTEBELLO_WORTH, 0, 10))
    simd.store(gains, 0, simd.where(equal, simd.add(simd.add(plain, plain), extra), 0, 10))
    for index in range(10):
        equals = either(equal >> index & 1 != 0, table & ACES << index, 0)
        takes[index] = equals & -equals
    remaining, reaching = capturers & COINS & ~equal, equal & table & settebello
    emptying = equal if count_cards(table) == 1 else 0
    while remaining:
        index = lowest_card(remaining)  # the coin stands for its rank
        remaining &= remaining - 1
        best = most = taken = 0
        while True:
            taken = next_capture(state, table, index + 1, taken)
            value = worth(state, taken)
            best, most = either(value > most, taken, best), max(most, value)
            if not (taken and choosers >> index & 1):
                break
        takes[np.uint64(index)] = best
        gains[np.uint64(index)] = most + _PLAIN_WORTH[np.uint64(index)]
        reaching |= (best & settebello != 0) << index
        emptying |= (best == table) << index
    sweeping = 0
    while emptying:
        index = lowest_card(emptying)
        emptying &= emptying - 1
        if sweep_scores(state, table, index + 1, plays_left(state) == 1):
            sweeping |= 1 << index
            gains[index] += SWEEP_WORTH
    return capturers & COINS, sweeping, reaching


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
    for index in range(10):
        outdone = simd.multiply(
            simd.is_below(order, places[index]), holds[np.uint64(10 * row + index)]
        )
        wins = simd.subtract(wins, simd.multiply(wins, outdone))
    return simd.sum_of(wins)
