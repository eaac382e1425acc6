"""A bot to copy and improve.

scopa check bots/starter.py
scopa match bots/starter.py greedy
"""

import random

from scopa_env import Card, Move, View

SETTEBELLO = Card.parse("7d")
COINS = 0


class StarterBot:
    """Takes what counts towards a point, and tries not to leave the next player a sweep."""

    def __init__(self) -> None:
        self.reset(0)

    def reset(self, seed: int) -> None:
        """Called before each game. Draw all random numbers from the seed, and results repeat."""
        self.chance = random.Random(seed)

    def act(self, view: View) -> Move:
        values = {move: value_of(move, view) for move in view.legal_moves}
        best = max(values.values())
        return self.chance.choice([move for move, value in values.items() if value == best])


def value_of(move: Move, view: View) -> int:
    left = [card for card in view.table if card not in move.taken]
    if move.taken:
        value = sum(map(worth, [move.card, *move.taken])) + (0 if left else 10)
    else:
        value = -worth(move.card)
        left.append(move.card)
    total = sum(card.rank for card in left)
    can_be_swept = any(card.rank == total for card in view.unseen)
    return value - (4 if can_be_swept else 0)


def worth(card: Card) -> int:
    return 1 + (card.suit == COINS) + 2 * (card.rank == 7) + 6 * (card == SETTEBELLO)
