"""The deal as chance nodes of one card each.

A table or a hand comes in card order, so that each has one history and not one for every order.
A card's chance is its share of the ways to complete the set.
"""

import math
from collections import Counter
from functools import cache, lru_cache

import numpy as np

from scopa_env.cards import Card, to_bits
from scopa_env.engine.dealing import must_redeal
from scopa_env.rules import Rules, blank_states

Deck = tuple[Card, ...]


def set_at(rules: Rules, position: int) -> range:
    """The places in the deck of the table or the hand that has this place."""
    if position < rules.table_size:
        return range(rules.table_size)
    first = position - (position - rules.table_size) % rules.hand_size
    return range(first, first + rules.hand_size)


def in_dealing_order(rules: Rules, deck: Deck) -> Deck:
    """The same table and hands, each in card order."""
    places = sorted(enumerate(deck), key=lambda pair: (set_at(rules, pair[0]).start, pair[1]))
    return tuple(card for _, card in places)


@lru_cache(1 << 14)
def next_card(rules: Rules, dealt: Deck) -> dict[Card, float]:
    """The chance of each card that can follow those dealt so far in a round."""
    places = set_at(rules, len(dealt))
    begun, missing = dealt[places.start :], places.stop - len(dealt) - 1
    free = [card for card in rules.cards if card > max(begun, default=-1) and card not in dealt]
    if len(dealt) < rules.table_size:
        ways = [_tables(rules, (*begun, card), free[at + 1 :]) for at, card in enumerate(free)]
    else:
        ways = [math.comb(len(free) - at - 1, missing) for at in range(len(free))]
    total = sum(ways)
    return {card: count / total for card, count in zip(free, ways, strict=True) if count}


def _tables(rules: Rules, begun: Deck, free: list[Card]) -> int:
    """How many tables begin so, go on with cards of `free`, and are not dealt again."""
    held, spare = (Counter(card.rank for card in cards) for cards in (begun, free))
    by_size = np.zeros(rules.table_size + 1, np.int64)
    by_size[len(begun)] = 1
    for rank, most in _most_of_rank(rules).items():
        ways = [math.comb(spare[rank], count) for count in range(most - held[rank] + 1)]
        by_size = np.convolve(by_size, ways or [0])
    return int(by_size[rules.table_size])


@cache
def _most_of_rank(rules: Rules) -> dict[int, int]:
    """How many cards of each rank an opening table may have. Every `redeal` is such a limit."""
    state, most = blank_states(rules)[0], {}
    for rank in range(1, rules.ranks + 1):
        cards = [card for card in rules.cards if card.rank == rank]
        counts = range(len(cards) + 1)
        most[rank] = max(
            count for count in counts if not must_redeal(state, to_bits(cards[:count]))
        )
    return most
