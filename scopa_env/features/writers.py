"""Features of the race for each point, and the small writers that all features use.

A writer puts values into `out` from `at` on, and returns the next free place.
"""

from typing import Any

import numpy as np

from scopa_env.engine import simd
from scopa_env.engine.cards import ACES, COINS, RE_BELLO, SEVENS
from scopa_env.engine.intrinsics import count_cards
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.scoring import SUIT_PRIME, napola_of
from scopa_env.engine.state import (
    NOBODY,
    Array,
    State,
    cards_in_deck,
    plays_left,
    settebello_of,
    side_of,
    wrap,
)

STANDING_SIZE = 32
CLOCK_SIZE = 13

# About how far a lead can still move, by the cards left times a fifth of those that win the point.
_INVERSE_SPREAD = ((1.25 * np.arange(161) + 1) ** -0.5).astype(np.float32)
_FLAG_VALUES = np.arange(2, dtype=np.float32)


@inlined
def put(out: Array, at: int, value: Any) -> int:
    out[np.uint64(at)] = value
    return at + 1


@inlined
def put_flag(out: Array, at: int, flag: Any) -> int:
    """By lookup: converting it would be a branch."""
    return put(out, at, _FLAG_VALUES[np.uint8(flag)])


@inlined
def put_one_hot(out: Array, at: int, value: int, size: int) -> int:
    for index in range(size):
        at = put_flag(out, at, value == index)
    return at


@inlined
def put_ranks(out: Array, at: int, ranks: int) -> int:
    """Ten flags."""
    simd.store(out, at, simd.where(ranks, 1, 0, 10))
    return at + 10


@inlined
def put_cards(out: Array, at: int, cards: int) -> int:
    """Ten counts by rank, then ten flags for the coins: the other suits hardly differ."""
    counts = simd.where(cards, 0.5, 0, 10)
    for suit in range(1, 4):
        counts = simd.add(counts, simd.where(cards >> 10 * suit, 0.5, 0, 10))
    simd.store(out, at, counts)
    return put_ranks(out, at + 10, cards)


@inlined
def cards_in_play(state: State) -> Any:
    captured = state.piles[0] | state.piles[1] | state.piles[2] | state.piles[3]
    return cards_in_deck(state) ^ captured


@inlined
def unpaired_ranks(cards: int) -> int:
    return (cards ^ cards >> 10 ^ cards >> 20 ^ cards >> 30) & COINS


@inlined
def _suit_primes(pile: int) -> int:
    total = 0
    for suit in range(4):
        total += SUIT_PRIME[np.uint64(pile >> 10 * suit & COINS)]
    return total


@inlined
def put_scaled(out: Array, at: int, count: float, unit: float) -> int:
    """`count / unit`, for a constant unit. A product in float32 is several times quicker."""
    return put(out, at, np.float32(count) * np.float32(1 / unit))


@inlined
def _put_limited(out: Array, at: int, count: int, unit: int, bound: int) -> int:
    return put_scaled(out, at, max(-bound * unit, min(bound * unit, count)), unit)


@inlined
def _put_race(out: Array, at: int, own: int, rival: int, left: int, half: int) -> int:
    at = put_scaled(out, at, own, half)
    at = put_scaled(out, at, rival, half)
    at = put_flag(out, at, own > rival + left)
    at = put_flag(out, at, rival > own + left)
    at = put_flag(out, at, abs(own - rival) == left)
    lead = np.float32(own - rival) * _INVERSE_SPREAD[np.uint64(half // 5 * left)]
    return put(out, at, max(np.float32(-1.5), min(np.float32(1.5), lead)))


@kernel
def put_standing(out: Array, at: int, state: State, side: int) -> int:
    """How a side stands against the best of the others in each category."""
    own, in_play = state.piles[side], cards_in_play(state)
    others = cards = coins = prime = reachable_prime = napola = reachable_napola = 0
    for step in range(1, state.sides):
        pile = state.piles[wrap(side + step, state.sides)]
        others |= pile
        cards = max(cards, count_cards(pile))
        coins = max(coins, count_cards(pile & COINS))
        prime = max(prime, _suit_primes(pile))
        reachable_prime = max(reachable_prime, _suit_primes(pile | in_play))
        if state.napola:
            napola = max(napola, napola_of(pile))
            reachable_napola = max(reachable_napola, napola_of(pile | in_play))
    at = _put_race(out, at, count_cards(own), cards, count_cards(in_play), 20)
    at = _put_race(out, at, count_cards(own & COINS), coins, count_cards(in_play & COINS), 5)
    own_prime, own_reachable = _suit_primes(own), _suit_primes(own | in_play)
    at = _put_limited(out, at, own_prime - prime, 12, 1)
    at = _put_limited(out, at, own_reachable - reachable_prime, 6, 2)
    at = _put_limited(out, at, own_reachable - prime, 10, 1)
    at = _put_limited(out, at, reachable_prime - own_prime, 10, 1)
    at = put_flag(out, at, own_prime > reachable_prime)
    at = put_flag(out, at, prime > own_reachable)
    for pile in (own, others):
        at = put_scaled(out, at, count_cards(pile & SEVENS), 2)
        at = put_scaled(out, at, count_cards(pile & SEVENS >> 1), 2)
        at = put_scaled(out, at, count_cards(pile & ACES), 2)
        at = put_flag(out, at, pile & settebello_of(state) != 0)
    at = put(out, at, state.re_bello * ((own & RE_BELLO != 0) - (others & RE_BELLO != 0)))
    own_napola = own_reachable_napola = 0
    if state.napola:
        own_napola, own_reachable_napola = napola_of(own), napola_of(own | in_play)
    at = put_scaled(out, at, own_napola - napola, 3)
    at = put_scaled(out, at, own_reachable_napola, 5)
    at = put_scaled(out, at, reachable_napola, 5)
    at = put_flag(out, at, state.last_capturer == side)
    return put_flag(out, at, (state.last_capturer != side) & (state.last_capturer != NOBODY))


@kernel
def put_clock(out: Array, at: int, state: State, seat: int) -> int:
    """How far the round has come, and a seat's place in the order of play."""
    held, left = count_cards(state.hands[seat]), plays_left(state)
    turn = wrap(seat - state.leader + state.players, state.players)
    at = put_scaled(out, at, left, 20)
    at = put(out, at, np.float32(held) / np.float32(state.hand_size))
    at = put_flag(out, at, held == 1)
    at = put_flag(out, at, held == 2)
    for limit in (2, 4, 6, 12, 18):
        at = put_flag(out, at, left <= limit)
    return put_one_hot(out, at, turn, 4)


def score_size(players: int) -> int:
    return 2 * players + 1


@kernel
def put_score(out: Array, at: int, state: State, seat: int) -> int:
    """Each side's total and then its scope, counted from a seat's own side; and the target."""
    for row in range(state.players):
        side, is_a_side = wrap(side_of(state, seat) + row, state.sides), row < state.sides
        put_scaled(out, at + row, is_a_side * min(state.totals[side], 127), 10)
        put_scaled(out, at + state.players + row, is_a_side * state.scope[side], 2)
    return put_scaled(out, at + 2 * state.players, state.target, 10)
