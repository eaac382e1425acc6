"""What the table offers to whoever plays next."""

from typing import Any

from scopa_env.engine.captures import capturing_cards, next_capture, sole_capture
from scopa_env.engine.cards import ACES, COINS, SEVENS, of_rank
from scopa_env.engine.intrinsics import count_cards, lowest_card
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.state import Array, State, plays_left, settebello_of
from scopa_env.engine.turns import sweep_scores

SWEEP_WORTH = 100
_CUPS = COINS << 10
_SIXES = ACES << 5


@inlined
def worth(state: State, cards: int) -> Any:
    """What cards are worth to `greedy`, in hundredths of a scopa."""
    return (
        10 * count_cards(cards)
        + 10 * count_cards(cards & COINS)
        + 22 * count_cards(cards & SEVENS)
        + 8 * count_cards(cards & _SIXES)
        + 4 * count_cards(cards & ACES)
        + 60 * count_cards(cards & settebello_of(state))
    )


@kernel
def best_captures(state: State, takes: Array, gains: Array) -> tuple[int, int]:
    """By rank - 1: the capture worth most on the table and its worth, or 0.

    Returns the ranks that capture and the ranks that score a scopa, a bit for each.
    """
    table = state.table
    capturers, choosers = capturing_cards(state, table)
    for index in range(10):
        takes[index] = gains[index] = 0
    remaining, sweeping = capturers & COINS, 0
    while remaining:
        index = lowest_card(remaining)  # the coin stands for its rank
        remaining &= remaining - 1
        rank = index + 1
        if choosers >> index & 1:
            best, taken = 0, next_capture(state, table, rank, 0)
            while taken:
                best = taken if worth(state, taken) > worth(state, best) else best
                taken = next_capture(state, table, rank, taken)
        else:
            best = sole_capture(state, table, index, capturers)
        takes[index], gains[index] = best, worth(state, best) + worth(state, of_rank(rank) & _CUPS)
        if best == table and sweep_scores(state, table, rank, plays_left(state) == 1):
            sweeping |= 1 << index
            gains[index] += SWEEP_WORTH
    return capturers & COINS, sweeping


@inlined
def richest(gains: Array, ranks: int) -> Any:
    """Among some ranks (not none), the index of the one that gains most."""
    best = lowest_card(ranks)
    while ranks:
        index = lowest_card(ranks)
        ranks &= ranks - 1
        best = index if gains[index] > gains[best] else best
    return best


@inlined
def best_gain(gains: Array, ranks: int) -> Any:
    return gains[richest(gains, ranks)] if ranks else 0


@inlined
def chance_of_any(holds: Array, row: int, ranks: int) -> float:
    """The chance that a seat holds at least one of these ranks."""
    lacks = 1.0
    while ranks:
        lacks *= 1.0 - holds[10 * row + lowest_card(ranks)]
        ranks &= ranks - 1
    return 1.0 - lacks


@kernel
def expected_gain(gains: Array, ranks: int, holds: Array, row: int) -> float:
    """What a seat wins on average if it makes the best capture that it holds the rank for."""
    expected, lacks = 0.0, 1.0
    while ranks:
        index = richest(gains, ranks)
        ranks ^= 1 << index
        expected += lacks * holds[10 * row + index] * gains[index]
        lacks *= 1.0 - holds[10 * row + index]
    return expected
