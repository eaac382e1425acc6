"""Who probably holds each unseen card, judged from what the others did and did not play.

Each move of the present hand leaves clues: a seat that let a capture go probably lacks the card
for it. A clue multiplies the odds of that seat holding that card, and the odds are then scaled
until every hand has its size. Rows are seats counted from the viewer; row 0 is the stock.
"""

from typing import Any

import numpy as np

from scopa_env.engine import simd
from scopa_env.engine.captures import (
    RANK_OR_16,
    rank_sum,
    ranks_capturing,
    ranks_wanting,
    sum_wanted,
)
from scopa_env.engine.cards import (
    ACES,
    ALL_CARDS,
    COINS,
    DECK_SIZE,
    NO_MOVE,
    RANK,
    SEVENS,
    card_of,
    of_rank,
    ranks_in,
    taken_by,
)
from scopa_env.engine.intrinsics import either, local_array, lowest_card
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.rng import draw_fraction
from scopa_env.engine.state import (
    MAX_PLAYERS,
    Array,
    State,
    hand_count,
    stock_size,
    unseen_by,
    wrap,
)

PRIZES = COINS | SEVENS

(
    PASSED_CAPTURE,  # it laid a card down, when this one would have captured
    PASSED_PRIZE,  # the same, and a coin or a seven would have been won
    PASSED_SWEEP,  # this card would have swept the table
    TOOK_LESS,  # it captured no coin or seven, when this card would have
    TOOK_OTHER,  # it captured with another card, when this one could have too
    KEPT_COIN,  # it captured with a plain card, and this is the coin of that rank
    SHED_COIN,  # it laid down a coin, and this is a plain card of that rank
    LAID_RANK,  # it laid down a card of this rank
    TOOK_WITH_RANK,  # it captured with a card of this rank
    RISKED_SWEEP,  # it left a table that this card sweeps
    SAFER_DISCARD,  # it left a table that can be swept, and laying this card would not have
    CHEAPER_DISCARD,  # it laid down a coin or a seven, and this card is neither
    SAVED_PRIZE,  # it laid down a plain card, and this is a coin or a seven
) = range(13)
CLUE_KINDS = 13
CLUE_COUNT = MAX_PLAYERS * CLUE_KINDS
ODDS_COUNT = MAX_PLAYERS * DECK_SIZE
HOLDS_COUNT = MAX_PLAYERS * 10

# By how much each clue multiplies the odds, for hands of up to four cards and for longer ones.
# Fitted to self-play by benchmarks/fit_clues.py, then kept from 0, since other players err.
# Networks are trained on these very numbers.
CLUE_ODDS = np.array(
    [
        [0.5, 0.43, 0.03, 0.57, 0.71, 0.05, 0.08, 1.32, 0.72, 2.2, 1.06, 0.64, 1.44],
        [0.75, 0.79, 0.03, 0.69, 0.76, 0.05, 0.05, 2.28, 0.7, 3.7, 0.96, 0.81, 1.23],
    ],
    np.float32,
)
SCALING_ROUNDS = 5
_KINDS_OF_CARD = 20  # each rank, as a coin and as a plain card
_TINY = np.float32(1e-20)


@inlined
def _cards_sweeping(state: State, total: int) -> Any:
    return ranks_wanting(state, 1 << min(total, 16)) * ACES


@inlined
def _openings(state: State, table: int) -> tuple[int, int, int, int]:
    """The cards that capture on a table, that win a prize, and that sweep; and the table's sum."""
    sums, prize_sums, cards = 1, 0, table
    while True:
        for _ in range(6):  # as in `subset_sums`, a fixed count leaves no branch to guess
            rank = RANK_OR_16[np.uint64(lowest_card(cards))]
            prize_sums |= either(cards & -cards & PRIZES != 0, sums, prize_sums) << rank
            sums |= sums << rank
            cards &= cards - 1
        if not cards:
            break
    capturing, total = ranks_capturing(state, table, sums) * ACES, rank_sum(table)
    winning = capturing & (ranks_wanting(state, prize_sums) * ACES | PRIZES)
    return capturing, winning, _cards_sweeping(state, total), total


@inlined
def _safe_discards(state: State, total: int) -> int:
    """The cards that lift a table's sum beyond the reach of any single card."""
    reach = max(sum_wanted(state, 1), sum_wanted(state, 10))
    return (COINS << max(reach - total, 0) & COINS) * ACES


@kernel
def first_play_of_hand(state: State) -> int:
    """The earliest play since the last deal, or since the last play that is not known."""
    dealt_at = state.dealt - state.table_size - state.players * state.hand_size
    play: int = state.plays
    while play > dealt_at and state.moves[play - 1] != NO_MOVE:
        play -= 1
    return play


@kernel
def gather_clues(state: State, until: int, clues: Array) -> None:
    """Fill `clues` [seat from the viewer, kind] with sets of cards, from plays before `until`."""
    for index in range(CLUE_COUNT):
        clues[index] = 0
    table = state.table
    sweeping_after = _cards_sweeping(state, rank_sum(table))
    row = wrap(state.seat - state.viewer + state.players, state.players)
    for play in range(state.plays - 1, first_play_of_hand(state) - 1, -1):
        row = wrap(row - 1 + state.players, state.players)
        card, taken = card_of(state.moves[play]), taken_by(state.moves[play])
        table ^= either(taken != 0, taken, 1 << card)
        capturing, winning, sweeping, total = _openings(state, table)
        if play < until:
            own = clues[np.uint64(row * CLUE_KINDS) :]
            same_rank = of_rank(RANK[np.uint64(card)])
            others, is_prize = ALL_CARDS ^ same_rank, PRIZES >> card & 1 != 0
            # Each mask is all cards or none, since a branch on the kind of move is often misjudged.
            laid, left_some = either(taken == 0, ALL_CARDS, 0), either(taken != table, ALL_CARDS, 0)
            took, risked = ALL_CARDS ^ laid, either(sweeping_after != 0, ALL_CARDS, 0)
            took_no_prize = either((taken | 1 << card) & PRIZES == 0, took, 0)
            own[PASSED_CAPTURE] |= laid & capturing
            own[PASSED_PRIZE] |= laid & winning
            own[PASSED_SWEEP] |= (laid | left_some) & sweeping & others
            own[TOOK_LESS] |= took_no_prize & left_some & winning & others
            own[TOOK_OTHER] |= took & left_some & capturing & others
            own[KEPT_COIN] |= took & same_rank & COINS
            own[SHED_COIN] |= either(COINS >> card & 1 != 0, laid & same_rank, 0)
            own[LAID_RANK] |= laid & same_rank
            own[TOOK_WITH_RANK] |= took & same_rank
            own[RISKED_SWEEP] |= sweeping_after
            own[SAFER_DISCARD] |= risked & _safe_discards(state, total) & others & ~capturing
            own[CHEAPER_DISCARD] |= either(is_prize, laid & others & ~(PRIZES | capturing), 0)
            own[SAVED_PRIZE] |= either(is_prize, 0, laid & PRIZES & ~capturing)
        sweeping_after = sweeping


@kernel
def weigh_clues(state: State, clues: Array, clue_odds: Array, probs: Array) -> None:
    """Fill `probs` [row, card]: the chance that each unseen card is in each hand or the stock.

    No clue tells the plain suits apart, so the cups stand for all three until the end.
    """
    if state.players == 2:  # as a constant, so that both rows stay in registers
        _weigh_rows(state, 2, clues, clue_odds, probs)
    else:
        _weigh_rows(state, state.players, clues, clue_odds, probs)


@inlined
def _weigh_rows(state: State, players: int, clues: Array, clue_odds: Array, probs: Array) -> None:
    unseen, any_clues = unseen_by(state, state.viewer), 0
    counts = simd.where(unseen, 1, 0, _KINDS_OF_CARD)
    for suit in range(1, 3):
        counts = simd.add(counts, simd.where(unseen >> 10 * suit & ~COINS, 1, 0, counts))
    for row in range(players):
        odds = simd.full(1, counts)
        if row and not state.misere:  # players then want the opposite, and clues would mislead
            for kind in range(CLUE_KINDS):
                cards = clues[np.uint64(row * CLUE_KINDS + kind)]
                odds = simd.multiply(odds, simd.where(cards, clue_odds[kind], 1, counts))
                any_clues |= cards
        simd.store(probs, row * DECK_SIZE, odds)
    scale_to_hands(state, players, probs, counts, SCALING_ROUNDS if any_clues else 1)
    for row in range(players):
        by_card = simd.by_card(simd.load(probs, row * DECK_SIZE, counts))
        simd.store(probs, row * DECK_SIZE, simd.where(unseen, by_card, 0, DECK_SIZE))


@inlined
def scale_to_hands(state: State, players: int, probs: Array, counts: Any, rounds: int) -> None:
    """Turn odds [row, card] into chances that give each card one place and each hand its size.

    It is Sinkhorn's method: a scale for each row and one for each card, fitted by turns. The
    vector `counts` says for how many cards each column stands.
    """
    sizes, row_scales = local_array(MAX_PLAYERS, np.float32), local_array(MAX_PLAYERS, np.float32)
    places = 0
    for row in range(players):
        held = hand_count(state, wrap(state.viewer + row, players))
        sizes[row] = held if row else stock_size(state)
        places += sizes[row] > 0
    weights = by_card = counts
    for _ in range(rounds if places > 1 else 1):
        by_card = simd.full(_TINY, counts)
        for row in range(players):
            odds = simd.load(probs, row * DECK_SIZE, counts)
            row_scales[row] = sizes[row] / max(simd.sum_of(simd.multiply(odds, weights)), _TINY)
            by_card = simd.add(by_card, simd.multiply(odds, row_scales[row]))
        weights = simd.divide(counts, by_card)
    for row in range(players):
        odds = simd.multiply(simd.load(probs, row * DECK_SIZE, counts), row_scales[row])
        simd.store(probs, row * DECK_SIZE, simd.divide(odds, by_card))


@kernel
def believe(state: State, until: int, clues: Array, probs: Array) -> None:
    """The clues of the plays before `until`, and the chances that follow, for a concealed state."""
    gather_clues(state, until, clues)
    weigh_clues(state, clues, CLUE_ODDS[1 if state.hand_size > 4 else 0], probs)


@inlined
def rank_chances(state: State, probs: Array, holds: Array) -> None:
    """Fill `holds` [row, rank - 1]: the chance that a seat has that rank when next it plays."""
    for row in range(1, state.players):
        source, share = row, 1.0
        if hand_count(state, wrap(state.viewer + row, state.players)) == 0:
            source, share = 0, state.hand_size / max(stock_size(state), state.hand_size)
        lacks = simd.full(1, 10)
        for suit in range(4):
            held = simd.multiply(share, simd.load(probs, source * DECK_SIZE + 10 * suit, 10))
            lacks = simd.multiply(lacks, simd.subtract(1, held))
        simd.store(holds, 10 * row, simd.subtract(1, lacks))


@inlined
def clue_ranks(clues: Array, row: int, kind: int) -> Any:
    return ranks_in(clues[row * CLUE_KINDS + kind])


@kernel
def deal_by_probs(world: State, probs: Array, stream: Array) -> None:
    """Trade cards between the hidden hands and the stock of a full deal, toward `probs`.

    These are steps of a Markov chain, in whose limit each arrangement is as likely as the
    product of its cards' chances says.
    """
    cards = local_array(DECK_SIZE, np.int64)
    rows = local_array(DECK_SIZE, np.int64)
    in_hands = 0
    for row in range(1, world.players):
        hand = world.hands[wrap(world.seat + row, world.players)]
        while hand:
            cards[in_hands], rows[in_hands] = lowest_card(hand), row
            hand &= hand - 1
            in_hands += 1
    count = in_hands
    for position in range(world.dealt, world.deck_size):
        cards[count], rows[count] = world.deck[position], 0
        count += 1
    for _ in range(12 * in_hands):
        one, other = int(draw_fraction(stream) * in_hands), int(draw_fraction(stream) * count)
        here, there = rows[one] * DECK_SIZE, rows[other] * DECK_SIZE
        now = probs[here + cards[one]] * probs[there + cards[other]]
        traded = probs[here + cards[other]] * probs[there + cards[one]]
        if draw_fraction(stream) * (now + traded) < traded:
            cards[one], cards[other] = cards[other], cards[one]
    for row in range(1, world.players):
        world.hands[wrap(world.seat + row, world.players)] = 0
    for index in range(in_hands):
        world.hands[wrap(world.seat + rows[index], world.players)] |= 1 << cards[index]
    for index in range(in_hands, count):
        world.deck[world.dealt + index - in_hands] = cards[index]
