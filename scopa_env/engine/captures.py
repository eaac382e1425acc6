"""What a card can take. Captures are stepped through one by one, so no table overflows a buffer."""

from typing import Any

import numpy as np

from scopa_env.engine.cards import (
    ACES,
    COINS,
    DECK_SIZE,
    RANK,
    UP_TO_RANK,
    card_of,
    of_rank,
    pack_move,
    paired_ranks,
    ranks_in,
    taken_by,
)
from scopa_env.engine.intrinsics import count_cards, either, highest_card, lowest_card, unsigned
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.state import FIFTEEN, Array, State

NOT_PLAIN = -1

# The lowest card of an empty set is 64: its rank here is too high to be part of any sum.
RANK_OR_16 = np.pad(RANK, (0, 65 - DECK_SIZE), constant_values=16)
# For each binary digit of a rank, the cards that have it.
_RANK_BITS = tuple(int((RANK >> digit & 1) @ (1 << np.arange(DECK_SIZE))) for digit in range(4))
# Ten bits backwards, which turns the sums 5 to 14 into the ranks 10 to 1 that make them fifteen.
_REVERSED = ((np.arange(1024)[:, None] >> np.arange(10) & 1) << np.arange(10)[::-1]).sum(
    axis=1, dtype=np.int16
)


@inlined
def _next_set(cards: int, total: int, previous: int) -> int:
    """The subset of `cards` after `previous` (0: the first) whose ranks sum to `total`, or 0."""
    chosen: int = previous
    missing = 0 if previous else total
    candidates = cards & UP_TO_RANK[missing]
    while True:
        if candidates:
            card: int = lowest_card(candidates)
            chosen |= 1 << card
            missing -= RANK[card]
            if missing == 0:
                return chosen
        elif chosen:
            card = highest_card(chosen)
            chosen ^= 1 << card
            missing += RANK[card]
        else:
            return 0
        candidates = cards & UP_TO_RANK[missing] & (-2 << card)


@kernel
def _next_smallest_set(cards: int, total: int, previous: int) -> int:
    """As `_next_set`, among the subsets that have the fewest cards."""
    smallest, taken = 0, _next_set(cards, total, previous)
    while taken:
        if previous and count_cards(taken) == count_cards(previous):
            return taken
        if not previous and (not smallest or count_cards(taken) < count_cards(smallest)):
            smallest = taken
        taken = _next_set(cards, total, taken)
    return smallest


@inlined
def sum_wanted(state: State, rank: int) -> int:
    """What the ranks taken by a card of this rank must add up to."""
    return 15 - rank if state.capture == FIFTEEN else rank


@inlined
def ace_sweeps(state: State, table: int, rank: int) -> bool:
    """Whether `ace_takes_all` governs a card of this rank on this table."""
    if not state.ace_takes_all or rank != 1:
        return False
    return not (state.ace_blocked_by_ace and table & ACES)


@inlined
def _equal_comes_first(state: State) -> Any:
    return (state.single_first != 0) & (state.capture != FIFTEEN)


@inlined
def rank_sum(cards: int) -> Any:
    ones, twos = count_cards(cards & _RANK_BITS[0]), count_cards(cards & _RANK_BITS[1])
    fours, eights = count_cards(cards & _RANK_BITS[2]), count_cards(cards & _RANK_BITS[3])
    return ones + 2 * twos + 4 * fours + 8 * eights


@inlined
def _sums_once_and_twice(cards: int) -> tuple[int, int]:
    """Bit n is set if at least one subset of the cards sums to n; and if at least two do."""
    once, twice = 1, 0
    while True:
        # A fixed count covers nearly every table, and leaves the processor no branch to guess.
        for _ in range(6):
            rank = RANK_OR_16[lowest_card(cards)]
            twice |= twice << rank | once & once << rank
            once |= once << rank
            cards &= cards - 1
        if not cards:
            return once & 0xFFFF, twice & 0xFFFF


@inlined
def subset_sums(cards: int) -> int:
    """Bit n is set if some of the cards sum to n, for n up to 15."""
    return _sums_once_and_twice(cards)[0]


@kernel
def _still_choosing(state: State, table: int, ranks: int) -> int:
    """Of the ranks with a choice of captures, those to which `fewest_cards` leaves one."""
    untried = ranks
    while untried:
        index = lowest_card(untried)
        untried &= untried - 1
        if not next_capture(state, table, index + 1, next_capture(state, table, index + 1, 0)):
            ranks ^= 1 << index
    return ranks


@inlined
def ranks_wanting(state: State, sums: int) -> Any:
    """The ranks whose captures add up to one of `sums`, which has a bit for each sum."""
    return _REVERSED[sums >> 5 & COINS] if state.capture == FIFTEEN else sums >> 1 & COINS


@inlined
def ranks_capturing(state: State, table: int, sums: int) -> Any:
    """The ranks that take anything, given `subset_sums(table)`."""
    return ranks_wanting(state, sums) | (ace_sweeps(state, table, 1) and table != 0)


@inlined
def ranks_taking_an_equal(state: State, table: int) -> Any:
    """The ranks whose every capture is one card of that rank."""
    equal = ranks_in(table) if _equal_comes_first(state) else 0
    return equal & ~1 if ace_sweeps(state, table, 1) else equal


@inlined
def ranks_leaving_a_sweep(state: State, table: int, sweepers: int) -> Any:
    """The ranks that, if they capture, leave a sum which one of the ranks `sweepers` wants."""
    # Bit 15 - n stands for the sum n, so a shift by the table's sum gives the sums to take away.
    mirrored = sweepers << 1 if state.capture == FIFTEEN else _REVERSED[np.uint64(sweepers)] << 5
    ranks = ranks_wanting(state, mirrored << min(rank_sum(table), 40) >> 15)
    return ranks & ~1 if ace_sweeps(state, table, 1) else ranks


@inlined
def capturing_cards(state: State, table: int) -> tuple[int, int]:
    """Among all 40 cards: those that would capture on this table, and those with a choice."""
    once, twice = _sums_once_and_twice(table)
    able, choosing = ranks_capturing(state, table, once), ranks_wanting(state, twice)
    if _equal_comes_first(state):
        choosing = choosing & ~ranks_in(table) | paired_ranks(table)
    if ace_sweeps(state, table, 1):
        choosing &= ~1
    if state.fewest_cards:
        choosing = _still_choosing(state, table, choosing)
    return able * ACES, choosing * ACES


@inlined
def can_capture(state: State, table: int, sums: int, rank: int) -> bool:
    """Whether this rank takes anything, given `subset_sums(table)`: cheaper than a search."""
    if ace_sweeps(state, table, rank):
        return table != 0
    return sums >> sum_wanted(state, rank) & 1 != 0


@inlined
def next_capture(state: State, table: int, rank: int, previous: int) -> int:
    """The capture after `previous` (0: the first) in card order, or 0 when there is no more."""
    if ace_sweeps(state, table, rank):
        return 0 if previous else table
    same_rank = table & of_rank(rank)
    if same_rank and _equal_comes_first(state):
        later = same_rank & -(previous << 1) if previous else same_rank
        return later & -later
    if state.fewest_cards:
        return _next_smallest_set(table, sum_wanted(state, rank), previous)
    return _next_set(table, sum_wanted(state, rank), previous)


@inlined
def sole_capture(state: State, table: int, card: int, capturers: int) -> int:
    """What a card with no choice takes, or 0. `capturers` comes from `capturing_cards`."""
    rank: int = RANK[card]
    equal = table & of_rank(rank)
    if state.capture == FIFTEEN or ace_sweeps(state, table, rank):
        equal = 0
    if (capturers & ~(ranks_in(equal) * ACES)) >> card & 1:  # it captures, but not its equal
        return next_capture(state, table, rank, 0)
    return equal


@inlined
def plain_capture(state: State, table: int, card: int) -> Any:
    """Without a branch: 0 for a discard, a lone equal that must be taken, or else NOT_PLAIN.

    A few discards beside a crowded table give NOT_PLAIN too, which only means: search.
    """
    rank = RANK[unsigned(card)]
    wanted, equal = sum_wanted(state, rank), table & of_rank(rank)
    sums, cards = 1, table & UP_TO_RANK[unsigned(wanted)]
    for _ in range(5):
        sums |= sums << RANK_OR_16[lowest_card(cards)]
        cards &= cards - 1
    takes_equal = _equal_comes_first(state) & (count_cards(equal) == 1)
    taken = either(takes_equal, equal, either((cards | sums >> wanted & 1) == 0, 0, NOT_PLAIN))
    return either((state.ace_takes_all != 0) & (rank == 1), NOT_PLAIN, taken)


@inlined
def list_some_moves(state: State, hand: int, picks: int, skipped: int, moves: Array) -> int:
    """As `list_moves`, for the choices that take all of `picks`, and without the first few."""
    table = state.table
    capturers, choosers = capturing_cards(state, table)
    count = -skipped
    while hand:
        card = lowest_card(hand)
        hand &= hand - 1
        if choosers >> card & 1:
            taken = next_capture(state, table, RANK[card], 0)
            while taken:
                if taken & picks == picks:
                    if 0 <= count < len(moves):
                        moves[count] = pack_move(card, taken)
                    count += 1
                taken = next_capture(state, table, RANK[card], taken)
        else:
            if 0 <= count < len(moves):
                moves[count] = pack_move(card, sole_capture(state, table, card, capturers))
            count += 1
    return count


@kernel
def list_moves(state: State, hand: int, moves: Array) -> int:
    """Write the moves of a hand in order, as many as fit, and return how many there are."""
    return list_some_moves(state, hand, 0, 0, moves)


@kernel
def is_legal(state: State, move: int) -> Any:
    card, wanted = card_of(move), taken_by(move)
    if not state.hands[state.seat] >> card & 1:
        return False
    taken = next_capture(state, state.table, RANK[card], 0)
    while taken and taken != wanted:
        taken = next_capture(state, state.table, RANK[card], taken)
        if not taken:
            return False
    return taken == wanted
