"""Roughly what two piles are worth in points, were the cards still in play shared out by chance.

Each category gives from -1 to 1: the first pile's chance of the point less the second's.
Features of version 2 are made of these very numbers.
"""

import math
from typing import Any

import numpy as np

from scopa_env.engine.cards import COINS, SETTEBELLO
from scopa_env.engine.intrinsics import count_cards
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.scoring import PRIME_VALUES, SUIT_PRIME

_SEVEN = 6  # its place in a suit
_VOID_SHORTFALL = 25
_PRIMES, _PRIME_LEVEL = np.unique(SUIT_PRIME, return_inverse=True)
_PRIME_LEVEL = _PRIME_LEVEL.astype(np.uint8)


def _shortfall_moments() -> Any:
    """[level held, cards in play, 2]: by how much a suit's best card will be below the seven.

    The mean and the mean square, for the pile that does not get the seven.
    """
    best = PRIME_VALUES[_SEVEN]
    held = np.where(_PRIMES > 0, best - _PRIMES, _VOID_SHORTFALL)[:, None]
    in_play = np.arange(COINS + 1)
    moments, lacks = np.zeros((len(held), len(in_play), 2)), np.ones(len(in_play))
    for index in np.argsort(PRIME_VALUES, kind="stable")[-2::-1]:
        gets = lacks * (in_play >> index & 1) / 2
        shortfall = np.minimum(held, best - PRIME_VALUES[index])
        moments += np.stack([gets * shortfall, gets * shortfall**2], axis=-1)
        lacks = lacks - gets
    return (moments + np.stack([lacks * held, lacks * held**2], axis=-1)).astype(np.float32)


_SHORTFALL = _shortfall_moments()


@inlined
def _edge(lead: float, variance: float) -> Any:
    """A cubic that stays near erf(z / sqrt(2)), the edge of a normally distributed lead."""
    z = max(-1.9, min(1.9, lead / math.sqrt(variance + 1e-3)))
    return z * (0.7895 - 0.0729 * z * z)


@inlined
def expected_race(own: int, rival: int, in_play: int) -> Any:
    lead, left = count_cards(own) - count_cards(rival), count_cards(in_play)
    return math.copysign(1.0, lead) if abs(lead) > left else 0.95 * _edge(lead, 1.2 * left + 0.2)


@kernel
def expected_prime(own: int, rival: int, in_play: int) -> Any:
    lead = variance = 0.0
    for shift in (0, 10, 20, 30):
        ours, theirs, left = own >> shift & COINS, rival >> shift & COINS, in_play >> shift & COINS
        seven = (ours >> _SEVEN & 1) + 0.5 * (left >> _SEVEN & 1)
        behind, ahead = _SHORTFALL[_PRIME_LEVEL[ours], left], _SHORTFALL[_PRIME_LEVEL[theirs], left]
        mean = seven * ahead[0] - (1 - seven) * behind[0]
        lead += mean
        variance += seven * ahead[1] + (1 - seven) * behind[1] - mean * mean
    return _edge(lead, max(variance, 0.0))


@kernel
def expected_score(own: int, rival: int, in_play: int) -> Any:
    """Cards, coins, settebello and primiera together. Cards in a pile count as out of play."""
    in_play &= ~(own | rival)
    return (
        expected_race(own, rival, in_play)
        + expected_race(own & COINS, rival & COINS, in_play & COINS)
        + ((own & SETTEBELLO != 0) - (rival & SETTEBELLO != 0))
        + expected_prime(own, rival, in_play)
    )
