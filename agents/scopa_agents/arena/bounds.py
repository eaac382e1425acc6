"""The worst that a game can go for a side. Forfeits and the sequential test both need it."""

import numpy as np

from scopa_env import Rules
from scopa_env.engine.state import CATEGORIES, Array

_ONE_POINT_EACH = ("cards", "coins", "settebello", "primiera")


def whitewash(rules: Rules) -> Array:
    """The points [C] of a side that takes all that a game can give, and leaves the others none.

    It stands a point short of the target, and then wins every point of a round in which each
    two cards of the deck make a scopa.
    """
    rounds = -(-(rules.target or 1) // len(_ONE_POINT_EACH))
    points = dict.fromkeys(_ONE_POINT_EACH, rounds)
    points |= {"napola": 10 * rules.napola, "re_bello": int(rules.re_bello)}
    sweeps = rules.deck_size // 2
    points["scope"] = (rules.target or 1) - 1 + sweeps - (rounds - 1) * len(_ONE_POINT_EACH)
    return np.array([points[category] for category in CATEGORIES])


def widest_margin(rules: Rules) -> int:
    return int(whitewash(rules).sum())
