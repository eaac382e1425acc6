"""Games played at random, for tests that need realistic positions and records."""

import random

from scopa_env import Card, Game
from scopa_env.records import Record


def played(rules="scopa", seed=1, moves=None):
    """A game after so many random moves, or at its end."""
    game, chance, count = Game(rules, seed), random.Random(seed), 0
    while not game.over and count != moves:
        game.play(chance.choice(game.legal_moves()))
        count += 1
    return game


def deck_starting(names):
    first = [Card.parse(name) for name in names.split()]
    return first + [Card(number) for number in range(40) if number not in first]


def record_of_blunder(players=("careless", "careful")):
    """The first move lays a 6 when a king would have swept the table, settebello and all."""
    return Record("scopa", [deck_starting("7d 1c 1s 1b 10c 6c 5c")], ["6c"], players)
