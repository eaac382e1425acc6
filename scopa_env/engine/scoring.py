"""The points of a round, who is ahead in the game, and what each seat is paid."""

from typing import Any

import numpy as np

from scopa_env.engine.cards import COINS, RE_BELLO, SEVENS
from scopa_env.engine.intrinsics import count_cards, local_array, lowest_card
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.state import (
    CATEGORY_COUNT,
    FOR_CARDS,
    FOR_COINS,
    FOR_NAPOLA,
    FOR_PRIMIERA,
    FOR_RE_BELLO,
    FOR_SCOPE,
    FOR_SETTEBELLO,
    MAX_PLAYERS,
    NOBODY,
    Array,
    State,
    settebello_of,
    side_of,
)

PRIME_VALUES = (16, 12, 13, 14, 15, 18, 21, 10, 10, 10)  # by rank
NO_PRIME = 0
# The best prime value among each of the 1,024 holdings in one suit.
SUIT_PRIME = (
    ((np.arange(1024)[:, None] >> np.arange(10) & 1) * PRIME_VALUES).max(axis=1).astype(np.int8)
)


@kernel
def prime_of(state: State, pile: int) -> int:
    prime = 0
    for suit in range(4):
        best = SUIT_PRIME[pile >> 10 * suit & COINS]
        if best == 0 and state.primiera_needs_all_suits and suit < state.suits:
            return NO_PRIME
        prime += best
    return prime


@inlined
def napola_of(pile: int) -> Any:
    unbroken = lowest_card(~(pile & COINS))
    return unbroken if unbroken >= 3 else 0


@inlined
def _strictly_most(amounts: Array, sides: int) -> int:
    best = 0
    tied = False
    for side in range(1, sides):
        if amounts[side] > amounts[best]:
            best, tied = side, False
        elif amounts[side] == amounts[best]:
            tied = True
    return NOBODY if tied else best


@kernel
def score_piles(state: State) -> None:
    """Fill `state.points` from the piles and scope as they stand."""
    cards = local_array(MAX_PLAYERS, np.int64)
    coins = local_array(MAX_PLAYERS, np.int64)
    primes = local_array(MAX_PLAYERS, np.int64)
    for side in range(state.sides):
        pile = state.piles[side]
        cards[side] = count_cards(pile)
        coins[side] = count_cards(pile & COINS)
        primes[side] = count_cards(pile & SEVENS) if state.most_sevens else prime_of(state, pile)
    most_cards = _strictly_most(cards, state.sides)
    most_coins = _strictly_most(coins, state.sides)
    best_prime = _strictly_most(primes, state.sides)
    for side in range(state.sides):
        pile = state.piles[side]
        state.points[side, FOR_CARDS] = side == most_cards
        state.points[side, FOR_COINS] = side == most_coins
        state.points[side, FOR_SETTEBELLO] = pile & settebello_of(state) != 0
        state.points[side, FOR_PRIMIERA] = side == best_prime
        state.points[side, FOR_SCOPE] = state.scope[side]
        state.points[side, FOR_NAPOLA] = napola_of(pile) if state.napola else 0
        state.points[side, FOR_RE_BELLO] = state.re_bello != 0 and pile & RE_BELLO != 0


@inlined
def round_points(state: State, side: int) -> int:
    points = 0
    for category in range(CATEGORY_COUNT):
        points += state.points[side, category]
    return points


@inlined
def margin_of(state: State, own: int, everyones: int) -> Any:
    """The margin of a side with `own` of everyone's points."""
    lead = own * state.sides - everyones
    return (-lead if state.misere else lead) / (state.sides - 1)


@kernel
def round_margin(state: State, side: int) -> Any:
    """A side's margin in the round that has just been scored."""
    everyones = 0
    for other in range(state.sides):
        everyones += round_points(state, other)
    return margin_of(state, round_points(state, side), everyones)


@kernel
def game_margin(state: State, side: int) -> Any:
    """A side's margin over all finished rounds."""
    everyones = 0
    for other in range(state.sides):
        everyones += state.totals[other]
    return margin_of(state, state.totals[side], everyones)


@kernel
def sides_ahead(state: State) -> int:
    """A bit for each side whose total no other side betters."""
    sign = -1 if state.misere else 1
    best = sign * state.totals[0]
    ahead = 0
    for side in range(state.sides):
        standing = sign * state.totals[side]
        if standing > best:
            best, ahead = standing, 0
        if standing == best:
            ahead |= 1 << side
    return ahead


@kernel
def win_share(state: State, side: int) -> Any:
    """The sides that are ahead share +1 and the others -1; 0 when all are level."""
    ahead = sides_ahead(state)
    behind = state.sides - count_cards(ahead)
    if behind == 0:
        return 0.0
    return 1.0 / count_cards(ahead) if ahead >> side & 1 else -1.0 / behind


@kernel
def settle_round(state: State) -> None:
    """Score a round whose last card has been played, and see whether the game ends with it."""
    score_piles(state)
    target_reached = False
    for side in range(state.sides):
        state.totals[side] += round_points(state, side)
        target_reached |= state.totals[side] >= state.target
    state.over = state.target == 0 or (target_reached and count_cards(sides_ahead(state)) == 1)


@inlined
def round_reward(state: State, seat: int, pay_wins: bool) -> Any:
    """For a round that has just been scored."""
    if not pay_wins:
        return round_margin(state, side_of(state, seat))
    return win_share(state, side_of(state, seat)) if state.over else 0.0


@inlined
def forfeit_reward(state: State, seat: int, stake: int) -> Any:
    """When the seat to move forfeits the game, which costs its side `stake`."""
    if side_of(state, seat) == side_of(state, state.seat):
        return -1.0 * stake
    return stake / (state.sides - 1)
