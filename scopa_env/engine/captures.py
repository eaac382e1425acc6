"""What a card can take. Captures are stepped through one by one, so no table overflows a buffer."""

from typing import Any

from scopa_env.engine.cards import (
    ACES,
    RANK,
    UP_TO_RANK,
    card_of,
    of_rank,
    pack_move,
    taken_by,
)
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.machine import highest_card, lowest_card
from scopa_env.engine.state import FIFTEEN, Array, State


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
def rank_sum(cards: int) -> int:
    total = 0
    while cards:
        total += RANK[lowest_card(cards)]
        cards &= cards - 1
    return total


@inlined
def subset_sums(cards: int) -> int:
    """Bit n is set if some of the cards sum to n, for n up to 15."""
    sums = 1
    while cards:
        sums = (sums | sums << RANK[lowest_card(cards)]) & 0xFFFF
        cards &= cards - 1
    return sums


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
    if same_rank and state.single_first and state.capture != FIFTEEN:
        later = same_rank & -(previous << 1) if previous else same_rank
        return later & -later
    return _next_set(table, sum_wanted(state, rank), previous)


@kernel
def list_moves(state: State, hand: int, moves: Array) -> int:
    """Write the moves of a hand in order, as many as fit, and return how many there are."""
    table = state.table
    sums = subset_sums(table)
    count = 0
    while hand:
        card = lowest_card(hand)
        hand &= hand - 1
        rank = RANK[card]
        taken = next_capture(state, table, rank, 0) if can_capture(state, table, sums, rank) else 0
        while True:
            if count < len(moves):
                moves[count] = pack_move(card, taken)
            count += 1
            taken = next_capture(state, table, rank, taken) if taken else 0
            if not taken:
                break
    return count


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
