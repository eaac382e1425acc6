"""Cards, sets of cards and moves as integers.

A card is 10 * suit + rank - 1, and a set of cards has one bit for each:

    rank     1   2   3   4   5   6   7   8   9  10
    coins    0   1   2   3   4   5   6   7   8   9
    cups    10  11  12  13  14  15  16  17  18  19
    swords  20  21  22  23  24  25  26  27  28  29
    batons  30  31  32  33  34  35  36  37  38  39

A move is the set that it takes, shifted past six bits that hold the card played.
"""

from typing import Any

import numpy as np

from scopa_env.engine.intrinsics import lowest_card
from scopa_env.engine.jit import inlined

DECK_SIZE = 40  # of the full deck, so the number of card ids. A game deals `state.deck_size`.
ALL_CARDS = (1 << DECK_SIZE) - 1
COINS = (1 << 10) - 1
ACES = 1 | 1 << 10 | 1 << 20 | 1 << 30
SEVENS = ACES << 6
KINGS = ACES << 9
SETTEBELLO = 1 << 6  # of the full deck: see `settebello_of`
RE_BELLO = 1 << 9

NO_CARD = -1
NO_MOVE = -1
CARD_BITS = 6
# No table that can arise gives any hand more moves than this.
MAX_MOVES = 2740

RANK = np.array([card % 10 + 1 for card in range(DECK_SIZE)], np.int8)
UP_TO_RANK = np.array([ACES * ((1 << min(rank, 10)) - 1) for rank in range(16)], np.int64)


@inlined
def of_rank(rank: int) -> int:
    return ACES << (rank - 1)


@inlined
def ranks_in(cards: int) -> int:
    """Ten bits: bit r - 1 is set if some card has rank r."""
    return (cards | cards >> 10 | cards >> 20 | cards >> 30) & COINS


@inlined
def paired_ranks(cards: int) -> int:
    """As `ranks_in`, for the ranks that two or more of the cards share."""
    return ranks_in(cards & (cards >> 10 | cards >> 20 | cards >> 30))


@inlined
def nth_card(cards: int, index: int) -> Any:
    """The card of a set that has `index` of its cards below it."""
    for step in range(2):  # a hand of three needs no branch
        cards &= cards - (step < index)
    for _ in range(2, index):
        cards &= cards - 1
    return lowest_card(cards)


@inlined
def pack_move(card: int, taken: int) -> int:
    return taken << CARD_BITS | card


@inlined
def card_of(move: int) -> int:
    return move & ((1 << CARD_BITS) - 1)


@inlined
def taken_by(move: int) -> int:
    return move >> CARD_BITS
