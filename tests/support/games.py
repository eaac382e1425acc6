"""Games played at random, for tests that need realistic positions and records."""

import random

from scopa_env import Game


def played(rules="scopa", seed=1, moves=None):
    """A game after so many random moves, or at its end."""
    game, chance, count = Game(rules, seed), random.Random(seed), 0
    while not game.over and count != moves:
        game.play(chance.choice(game.legal_moves()))
        count += 1
    return game
