"""The inputs of a learned belief, for four players with every card dealt and every play known.

A play tells about a hidden card through what that card could have done in its place. So each play
of another seat is described, and beside it each unseen card's best move on the same table.
The stored belief was trained on exactly these values.
"""

import numpy as np

from scopa_env.engine.captures import rank_sum
from scopa_env.engine.cards import (
    ACES,
    COINS,
    DECK_SIZE,
    RANK,
    SEVENS,
    card_of,
    of_rank,
    pack_move,
    ranks_in,
    taken_by,
)
from scopa_env.engine.determinize import take_back
from scopa_env.engine.intrinsics import (
    copy_record,
    count_cards,
    local_array,
    local_record,
    lowest_card,
)
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.state import (
    Array,
    State,
    States,
    hand_count,
    seat_of_play,
    settebello_of,
    unseen_by,
    wrap,
)
from scopa_env.features.belief import CLUE_COUNT, ODDS_COUNT, believe
from scopa_env.features.replies import SWEEP_WORTH, best_capture, best_gain, worth, write_gains
from scopa_env.features.writers import cards_in_play, put, put_one_hot, unpaired_ranks

OTHERS = 3
_MOVE_SIZE = 22
PLAY_SIZE, OPTION_SIZE, CARD_SIZE = _MOVE_SIZE + 14, _MOVE_SIZE + 10, 20 + 5 * OTHERS
# The other seats are dealt no more than this, and each of their cards is played or unseen.
MAX_CARDS = 30
MAX_OPTIONS = (MAX_CARDS // 2) ** 2


@kernel
def _put_move(out: Array, past: State, move: int, gains: Array) -> int:
    """What a move wins and leaves. Fills `gains` for the table that it leaves."""
    card, taken, table = card_of(move), taken_by(move), past.table
    won, same_rank = taken | 1 << card if taken else 0, of_rank(RANK[card])
    in_hands = cards_in_play(past) & ~(table | 1 << card)
    past.table = left = (table | 1 << card) ^ won
    capturing, sweeping, _ = write_gains(past, gains)
    past.table = table
    at = put(out, 0, taken != 0)
    at = put(out, at, left == 0)
    at = put(out, at, count_cards(taken) > 1)
    at = put(out, at, 2 * worth(past, won) / SWEEP_WORTH)
    at = put(out, at, count_cards(taken & COINS))
    at = put(out, at, count_cards(taken & SEVENS))
    at = put(out, at, COINS >> card & 1)
    at = put(out, at, SEVENS >> card & 1)
    at = put(out, at, RANK[card] / 5)
    at = put_one_hot(out, at, count_cards(in_hands & same_rank), 4)
    at = put(out, at, in_hands & same_rank & COINS != 0)
    at = put(out, at, count_cards(in_hands & sweeping * ACES) / 2)
    at = put(out, at, in_hands & sweeping * ACES != 0)
    at = put(out, at, count_cards(in_hands & capturing * ACES) / 4)
    at = put(out, at, best_gain(gains, capturing & ranks_in(in_hands)) / SWEEP_WORTH)
    at = put(out, at, 2 * worth(past, left) / SWEEP_WORTH)
    at = put(out, at, left & settebello_of(past) != 0)
    at = put(out, at, min(rank_sum(left), 24) / 12)
    return put(out, at, count_cards(unpaired_ranks(in_hands | left)) / 4)


@inlined
def _rank_laid_by(past: State, play: int) -> int:
    """The cards of the rank that an earlier play laid down, or none."""
    is_laid = play >= 0 and not taken_by(past.moves[play])
    return of_rank(RANK[card_of(past.moves[play])]) if is_laid else 0


@kernel
def _describe_play(past: State, move: int, unseen: int, play: Array, options: Array) -> None:
    """`past` is the view taken back to before `move`, so the mover's hand has its later cards."""
    gains = local_array(10, np.float32)
    next_gains = local_array(10, np.float32)
    spare_gains = local_array(10, np.float32)
    write_gains(past, gains)
    takes = local_array(10, np.int64)
    for index in range(10):
        takes[index] = best_capture(past, index + 1) if gains[index] else 0
    played_rank = of_rank(RANK[card_of(move)])
    kept, own = past.hands[past.seat] ^ 1 << card_of(move), past.hands[past.viewer]
    partners = _rank_laid_by(past, past.plays - 2)

    at = _put_move(play, past, move, next_gains)
    at = put_one_hot(play, at, wrap(past.seat - past.viewer + 4, 4) - 1, OTHERS)
    at = put(play, at, past.plays % 2)
    at = put(play, at, hand_count(past, past.seat) / 5)
    at = put(play, at, 2 / hand_count(past, past.seat))
    at = put(play, at, count_cards(kept) / 4)
    at = put(play, at, count_cards(past.table) / 4)
    at = put(play, at, past.table == 0)
    at = put(play, at, count_cards(kept & played_rank))
    at = put(play, at, count_cards(unseen & played_rank) / 2)
    at = put(play, at, best_gain(gains, ranks_in(kept)) / SWEEP_WORTH)
    at = put(play, at, best_gain(next_gains, ranks_in(kept)) / SWEEP_WORTH)
    put(play, at, partners & played_rank != 0)

    cards = unseen
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        index, same_rank = RANK[card] - 1, of_rank(RANK[card])
        at = _put_move(options, past, pack_move(card, takes[index]), spare_gains)
        at = put(options, at, same_rank == played_rank)
        at = put(options, at, next_gains[index] != 0)
        at = put(options, at, next_gains[index] / SWEEP_WORTH)
        at = put(options, at, next_gains[index] > SWEEP_WORTH)
        at = put(options, at, count_cards(kept & same_rank))
        at = put(options, at, count_cards(own & same_rank))
        at = put(options, at, count_cards(unseen & same_rank) / 2)
        at = put(options, at, partners & same_rank != 0)
        at = put(options, at, _rank_laid_by(past, past.plays - 1) & same_rank != 0)
        at = put(options, at, takes[index] & taken_by(move) != 0)
        options = options[at:]


@kernel
def _describe_cards(view: State, out: Array) -> None:
    clues, probs = local_array(CLUE_COUNT, np.int64), local_array(ODDS_COUNT, np.float32)
    believe(view, view.plays, clues, probs)
    cards = unseen = unseen_by(view, view.viewer)
    at = 0
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        same_rank = of_rank(RANK[card])
        at = put_one_hot(out, at, RANK[card] - 1, 10)
        at = put_one_hot(out, at, count_cards(unseen & same_rank) - 1, 4)
        at = put(out, at, COINS >> card & 1)
        at = put(out, at, unseen & same_rank & COINS != 0)
        at = put(out, at, count_cards(view.hands[view.viewer] & same_rank))
        at = put(out, at, count_cards(view.played[view.viewer] & same_rank))
        at = put(out, at, view.table & same_rank != 0)
        at = put(out, at, count_cards(unseen) / 15)
        for row in range(1, OTHERS + 1):
            seat = wrap(view.viewer + row, view.players)
            prob = probs[row * DECK_SIZE + card]
            at = put(out, at, prob)
            at = put(out, at, np.log(prob + 0.01) / 2)
            at = put(out, at, count_cards(view.played[seat] & same_rank))
            at = put(out, at, OTHERS * hand_count(view, seat) / count_cards(unseen))
            at = put(out, at, seat == seat_of_play(view, 0))


@kernel
def describe_evidence(view: State, plays: Array, options: Array, cards: Array) -> int:
    """Fill three flat arrays, and return P, the number of the other seats' plays.

    They hold [P, PLAY_SIZE], [P, U, OPTION_SIZE] and [U, CARD_SIZE], for the U unseen cards in
    order. The view is the mover's and the latest play is first, so row 3 - p % 3 made play p.
    """
    _describe_cards(view, cards)
    past, unseen = local_record(view), unseen_by(view, view.viewer)
    copy_record(past, view)
    count = 0
    while past.plays:
        move = take_back(past)
        if past.seat != view.viewer:
            first_option = count * count_cards(unseen) * OPTION_SIZE
            _describe_play(past, move, unseen, plays[count * PLAY_SIZE :], options[first_option:])
            count += 1
    return count


@kernel
def describe_all_evidence(views: States, plays: Array, options: Array, cards: Array) -> None:
    for row in range(len(views)):
        describe_evidence(views[row], plays[row], options[row], cards[row])
