"""What version 2 adds to the network's inputs: cards' worth in points, and likely exchanges.

An exchange is a move, a reply by the next seat ("they"), and the answer of a card in hand, as if no
other seat came between. Replies are picked by their chance and their immediate gain. How the
exchanges turn out is only described: weighing that is left to the network.
Stored networks were trained on exactly these values.
"""

import numpy as np

from scopa_env.engine.captures import (
    capturing_cards,
    next_capture,
    rank_sum,
    ranks_wanting,
)
from scopa_env.engine.cards import COINS, DECK_SIZE, RANK, card_of, of_rank, ranks_in
from scopa_env.engine.intrinsics import (
    copy_record,
    count_cards,
    highest_card,
    local_array,
    local_record,
    lowest_card,
)
from scopa_env.engine.jit import inlined, kernel
from scopa_env.engine.state import Array, State, plays_left, side_of, unseen_by, wrap
from scopa_env.engine.turns import lay_card, sweep_scores
from scopa_env.features.expected_score import expected_prime, expected_race, expected_score
from scopa_env.features.replies import chance_of_any
from scopa_env.features.writers import cards_in_play, put, put_cards

_ANSWERS, _REPLIES = 2, 4
_CARD_SIZE, _ANSWER_SIZE = 6, 7
_REPLY_SIZE = 13 + _ANSWERS * _ANSWER_SIZE
POSITION_EXTRA = 20
MOVE_EXTRA = 39 + _ANSWERS * _CARD_SIZE + _REPLIES * _REPLY_SIZE
STATE_EXTRA = 56
_NEXT_SEAT = 1
_NOT_LAST = False
_TIE = 1e-4  # so that rounding, which differs between processors, decides no order


@inlined
def _piles(state: State, seat: int) -> tuple[int, int, int]:
    """The pile of a seat's side, that of the next seat's, and the cards in play."""
    next_seat = wrap(seat + 1, state.players)
    own, theirs = state.piles[side_of(state, seat)], state.piles[side_of(state, next_seat)]
    return own, theirs, cards_in_play(state)


@kernel
def _richest_capture(
    state: State, table: int, card: int, piles: tuple[int, int, int], is_last_card: bool
) -> tuple[int, float]:
    """For a card that captures: what it takes, and the first pile's expected score after it."""
    own, theirs, in_play = piles
    best, highest = 0, -np.inf
    taken = next_capture(state, table, RANK[card], 0)
    while taken:
        value = expected_score(own | taken | 1 << card, theirs, in_play)
        if taken == table:
            value += sweep_scores(state, table, RANK[card], is_last_card)
        if value > highest:
            best, highest = taken, value
        taken = next_capture(state, table, RANK[card], taken)
    return best, highest


@inlined
def _worth_of(cards: int, worths: Array) -> float:
    total = 0.0
    while cards:
        total += worths[lowest_card(cards)]
        cards &= cards - 1
    return total


@inlined
def _put_zeros(out: Array, at: int, count: int) -> int:
    for _ in range(count):
        at = put(out, at, 0.0)
    return at


@kernel
def _put_worth_by_rank(out: Array, at: int, cards: int, worths: Array) -> int:
    end = _put_zeros(out, at, 10)
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        out[at + RANK[card] - 1] += worths[card]
    return end


@kernel
def _put_expected_score(out: Array, at: int, piles: tuple[int, int, int]) -> int:
    own, theirs, in_play = piles
    at = put(out, at, expected_race(own, theirs, in_play))
    at = put(out, at, expected_race(own & COINS, theirs & COINS, in_play & COINS))
    at = put(out, at, expected_prime(own, theirs, in_play))
    return put(out, at, expected_score(own, theirs, in_play) / 2)


@kernel
def extend_position(view: State, worths: Array, out: Array, at: int) -> int:
    """Also fills `worths` [card]: what it matters, in points, which pile a card goes to."""
    own, theirs, in_play = _piles(view, view.seat)
    cards = in_play
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        won, lost = own | 1 << card, theirs | 1 << card
        worths[card] = expected_score(won, theirs, in_play) - expected_score(own, lost, in_play)
    at = _put_worth_by_rank(out, at, view.hands[view.seat], worths)
    return _put_worth_by_rank(out, at, unseen_by(view, view.seat), worths)


@kernel
def _put_exchange(
    out: Array,
    at: int,
    after: State,
    seat: int,
    reply: tuple[int, int],
    answers: Array,
    holds: Array,
    worths: Array,
) -> int:
    """The table that a reply (a card and its capture) leaves, and then what each answer leaves."""
    card, taken = reply
    own, theirs, in_play = _piles(after, seat)
    hand, unseen = after.hands[seat], unseen_by(after, seat) ^ 1 << card
    table, same_rank = after.table ^ (taken or 1 << card), of_rank(RANK[card])
    theirs |= taken and taken | 1 << card
    at = put(out, at, taken != 0)
    at = put(out, at, count_cards(taken) / 2)
    at = put(out, at, RANK[card] / 10)
    at = put(out, at, worths[card])
    at = put(out, at, count_cards(unseen & same_rank) / 2)
    at = put(out, at, hand & same_rank != 0)
    at = put(out, at, count_cards(in_play & same_rank) & 1)
    at = put(out, at, count_cards(table) / 4)
    at = put(out, at, _worth_of(table, worths))
    at = put(out, at, min(rank_sum(table), 24) / 12)
    at = put(out, at, count_cards(ranks_in(table) & ranks_in(unseen)) / 2)
    piles = own, theirs, in_play
    capturers, before = capturing_cards(after, table)[0], expected_score(*piles)
    is_last_card = plays_left(after) == after.players
    for answer in answers:
        left, gain = table | 1 << answer, 0.0
        if capturers >> answer & 1:
            won, value = _richest_capture(after, table, answer, piles, is_last_card)
            left, gain = table ^ won, value - before
        threats, total = capturing_cards(after, left)[0], rank_sum(left)
        sweepers = ranks_wanting(after, 1 << min(total, 16))
        at = put(out, at, capturers >> answer & 1)
        at = put(out, at, 2 * gain)
        at = put(out, at, count_cards(left) / 4)
        at = put(out, at, _worth_of(left, worths))
        at = put(out, at, chance_of_any(holds, _NEXT_SEAT, ranks_in(threats & unseen)))
        at = put(out, at, chance_of_any(holds, _NEXT_SEAT, sweepers & ranks_in(unseen)))
        at = put(out, at, threats & (hand ^ 1 << answer) != 0)
    return _put_zeros(out, at, (_ANSWERS - len(answers)) * _ANSWER_SIZE)


@kernel
def _put_hand(
    out: Array, at: int, after: State, seat: int, holds: Array, worths: Array, answers: Array
) -> int:
    """What each rank in hand could gain now. Lists in `answers` the cards that could gain most."""
    piles, unseen = _piles(after, seat), unseen_by(after, seat)
    now, capturers = expected_score(*piles), capturing_cards(after, after.table)[0]
    gains = local_array(DECK_SIZE, np.float32)
    by_rank, at = at, _put_zeros(out, at, 10)
    hand = cards = after.hands[seat]
    while cards:
        card = highest_card(cards)  # so that a coin has the last word on its rank
        cards ^= 1 << card
        gains[card] = 0
        if capturers >> card & 1:
            gains[card] = _richest_capture(after, after.table, card, piles, _NOT_LAST)[1] - now
        out[by_rank + RANK[card] - 1] = 2 * gains[card]
    for index in range(len(answers)):
        best, cards = lowest_card(hand), hand
        while cards:
            card = lowest_card(cards)
            cards &= cards - 1
            ahead = 100 * (gains[card] - gains[best]) + worths[card] - worths[best]
            best = card if ahead > _TIE else best
        answers[index], same_rank = best, of_rank(RANK[best])
        hand ^= 1 << best
        at = put(out, at, capturers >> best & 1)
        at = put(out, at, 2 * gains[best])
        at = put(out, at, worths[best])
        at = put(out, at, holds[10 * _NEXT_SEAT + RANK[best] - 1])
        at = put(out, at, count_cards(unseen & same_rank) / 2)
        at = put(out, at, count_cards(piles[2] & same_rank) & 1)
    return _put_zeros(out, at, (_ANSWERS - len(answers)) * _CARD_SIZE)


@kernel
def _put_gains(
    out: Array, at: int, state: State, cards: int, piles: tuple[int, int, int], takes: Array
) -> int:
    """By rank, what one of `cards` could gain for the first pile. `takes` gets the captures."""
    now, capturers = expected_score(*piles), capturing_cards(state, state.table)[0] & cards
    for index in range(10):
        takes[index], value = 0, now
        if capturers & of_rank(index + 1):
            card, is_last_card = lowest_card(cards & of_rank(index + 1)), plays_left(state) == 1
            takes[index], value = _richest_capture(state, state.table, card, piles, is_last_card)
        at = put(out, at, 2 * (value - now))
    return at


@kernel
def extend_move(view: State, holds: Array, worths: Array, move: int, out: Array, at: int) -> int:
    after, seat = local_record(view), int(view.seat)
    copy_record(after, view)
    lay_card(after, move)
    own, theirs, in_play = _piles(after, seat)
    hand, unseen, side = after.hands[seat], unseen_by(after, seat), side_of(view, seat)
    gain = expected_score(own, theirs, in_play) - expected_score(*_piles(view, seat))
    at = _put_expected_score(out, at, (own, theirs, in_play))
    at = put(out, at, 2 * (gain + after.scope[side] - view.scope[side]))
    at = put(out, at, worths[card_of(move)])
    at = put(out, at, _worth_of(hand, worths))
    at = put(out, at, _worth_of(after.table, worths))
    at = _put_worth_by_rank(out, at, after.table, worths)
    answers = local_array(_ANSWERS, np.int64)[: min(count_cards(hand), _ANSWERS)]
    at = _put_hand(out, at, after, seat, holds, worths, answers)

    takes, priorities = local_array(10, np.int64), local_array(10, np.float32)
    gains, at = out[at:], _put_gains(out, at, after, unseen, (theirs, own, in_play), takes)
    probs, threat = holds[10 * _NEXT_SEAT :], 0.0
    for index in range(10):
        priorities[index] = probs[index] * (gains[index] + (0.4 if takes[index] else 0.2))
        threat += probs[index] * gains[index]
    at = put(out, at, threat)
    # The replies that are likeliest and gain most come first.
    ranks = ranks_in(unseen)
    replies = min(count_cards(ranks), _REPLIES)
    for _ in range(replies):
        best = highest_card(ranks)
        for index in range(best - 1, -1, -1):
            best = (
                index
                if ranks >> index & 1 and priorities[index] > priorities[best] + _TIE
                else best
            )
        ranks ^= 1 << best
        cards = unseen & of_rank(best + 1)
        card = lowest_card(cards) if takes[best] else highest_card(cards)
        at = put(out, at, probs[best])
        at = put(out, at, gains[best])
        at = _put_exchange(out, at, after, seat, (card, takes[best]), answers, holds, worths)
    return _put_zeros(out, at, (_REPLIES - replies) * _REPLY_SIZE)


@kernel
def extend_state(state: State, out: Array, at: int) -> int:
    """The stock, and what the table offers to a hand that is dealt from it."""
    piles, in_hands = _piles(state, state.seat), 0
    for seat in range(state.players):
        in_hands |= state.hands[seat]
    stock = piles[2] & ~(state.table | in_hands)
    takes = local_array(10, np.int64)
    at = put_cards(out, at, stock)
    at = _put_expected_score(out, at, piles)
    gains, at = out[at:], _put_gains(out, at, state, stock | in_hands, piles, takes)
    size, threat, sweep = count_cards(stock), 0.0, 0.0
    for index in range(10):
        others, lacks = size - count_cards(stock & of_rank(index + 1)), 1.0
        for drawn in range(state.hand_size if size else 0):
            lacks *= max(others - drawn, 0) / (size - drawn)
        at = put(out, at, 1 - lacks)
        at = put(out, at, (1 - lacks) * gains[index])
        threat += (1 - lacks) * gains[index]
        sweep += 1 - lacks if takes[index] and takes[index] == state.table else 0.0
    at = put(out, at, threat)
    return put(out, at, 2 * sweep)
