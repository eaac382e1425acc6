"""Rules of good play, each a line. Values are in `greedy`'s units: a scopa is worth 100."""

import numpy as np

from scopa_env.engine.cards import RANK, card_of, of_rank, ranks_in, taken_by
from scopa_env.engine.jit import kernel
from scopa_env.engine.machine import copy_record, count_cards, local_array, local_record
from scopa_env.engine.state import Array, State, States, dealers_side, side_of, unseen_by
from scopa_env.engine.turns import lay_card
from scopa_env.features.belief import CLUE_COUNT, HOLDS_COUNT, ODDS_COUNT, believe, rank_chances
from scopa_env.features.replies import SWEEP_WORTH, best_captures, best_gain, expected_gain, worth
from scopa_env.features.writers import cards_in_play, unpaired_ranks


@kernel
def _judge(view: State, holds: Array, move: int) -> float:
    after = local_record(view)
    copy_record(after, view)
    lay_card(after, move)
    side, hand = side_of(view, view.seat), after.hands[view.seat]
    takes, gains = local_array(10, np.int64), local_array(10, np.int64)
    capturing, _ = best_captures(after, takes, gains)

    # Take what is worth most: sweeps, the settebello, sevens, coins.
    value: float = worth(view, after.piles[side] ^ view.piles[side])
    value += SWEEP_WORTH * (after.scope[side] - view.scope[side])
    # Leave little, above all no sweep and no seven, to the ranks that the next player may hold.
    value -= 1.1 * expected_gain(gains, capturing, holds, 1)
    # Prepare a capture for the next turn, best of all one that nobody else can make.
    mine = capturing & ranks_in(hand)
    value += 0.4 / view.players * best_gain(gains, mine)
    value += 0.15 * best_gain(gains, mine & ~ranks_in(unseen_by(view, view.seat)))
    # Discard the cheap cards: a good one that is kept can still win itself.
    value += 0.25 * worth(view, hand)
    # Discard from a pair: the twin can take it back, and few others can.
    if not taken_by(move):
        value += 12 * count_cards(hand & of_rank(RANK[card_of(move)]))
    # While ranks stay paired the dealer's side captures last, so the others break the pairs.
    is_dealer = side == dealers_side(view)
    value += (-3 if is_dealer else 3) * count_cards(unpaired_ranks(cards_in_play(after)))
    return float(-value if view.misere else value)


@kernel
def judge_moves(views: States, starts: Array, codes: Array, values: Array) -> None:
    clues = local_array(CLUE_COUNT, np.int64)
    chances = local_array(ODDS_COUNT, np.float32)
    holds = local_array(HOLDS_COUNT, np.float32)
    for row in range(len(views)):
        view: State = views[row]
        if starts[row + 1] - starts[row] > 1:
            # Count the cards, and remember which captures each seat let go.
            believe(view, view.plays, clues, chances)
            rank_chances(view, chances, holds)
            for index in range(starts[row], starts[row + 1]):
                values[index] = _judge(view, holds, codes[index])
