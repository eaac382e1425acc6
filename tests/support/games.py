"""Games played at random, for tests that need realistic positions and records."""

from scopa_env import Game
from scopa_env.records import Record
from tests.support.setups import deck_from, play_out


def played(rules="scopa", seed=1, moves=None):
    """A game after so many random moves, or at its end."""
    return play_out(Game(rules, seed), seed, moves)


def record_of_blunder(players=("careless", "careful")):
    """The first move lays a 6 when a king would have swept the table, settebello and all."""
    return Record("scopa", [deck_from("7d 1c 1s 1b 10c 6c 5c")], ["6c"], players)


def best_play(game, side, payoff):
    if game.over or game.rounds:
        return payoff(game)
    values = [best_play(after(game, move), side, payoff) for move in game.legal_moves()]
    return max(values) if game.seat == side else min(values)


def after(game, move):
    twin = game.copy()
    twin.play(move)
    return twin
