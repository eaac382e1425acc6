"""Predictive CFR+ (Farina, Kroer and Sandholm 2021) on one deal's tree.

The players update in turn, and iteration t has the weight t squared in the average strategy.
"""

from typing import NamedTuple

import numpy as np

from scopa_agents.solving.tree import Tree
from scopa_env.engine.state import Array

_BETWEEN_CHECKS = 10


class Equilibrium(NamedTuple):
    strategies: list[Array]  # by player, [S]: each move's probability
    iterations: int


def find_equilibrium(tree: Tree, margins: Array, tolerance: float, limit: int) -> Equilibrium:
    """Iterate until no start can be exploited for more than `tolerance`, or up to `limit`."""
    players = [_RegretMatcher(tree, player) for player in range(2)]
    iteration = 0
    while iteration < limit:
        iteration += 1
        for player, other in (players, players[::-1]):
            player.update(tree.move_values(player.number, margins, other.plan), iteration**2)
        if iteration % _BETWEEN_CHECKS == 0:
            low, high = bounds(tree, [each.average() for each in players], margins, margins)
            if (high - low).max() / 2 <= tolerance:
                break
    return Equilibrium([each.average() for each in players], iteration)


def bounds(tree: Tree, strategies: list[Array], lows: Array, highs: Array) -> tuple[Array, Array]:
    """[R] each: the leader's margin when the dealer responds best, and when the leader does."""
    leader, dealer = (tree.plan(player, strategies[player]) for player in range(2))
    return tree.best_response(1, lows, leader), tree.best_response(0, highs, dealer)


class _RegretMatcher:
    def __init__(self, tree: Tree, number: int) -> None:
        self.number, self._tree, self._turns = number, tree, tree.turns[number]
        self._regrets, self._plans = np.zeros((2, tree.sizes[number]))
        self._strategy = self._in_proportion(self._regrets)
        self.plan = tree.plan(number, self._strategy)

    def update(self, values: Array, weight: float) -> None:
        latest = np.zeros_like(values)
        for turn in reversed(self._turns):
            expected = turn.total(values[turn.moves] * self._strategy[turn.moves])
            latest[turn.moves] = values[turn.moves] - expected.repeat(turn.counts)
            np.add.at(values, turn.parents, expected)
        self._regrets = np.maximum(self._regrets + latest, 0)
        # The prediction is that the next regrets will be like the latest.
        self._strategy = self._in_proportion(np.maximum(self._regrets + latest, 0))
        self.plan = self._tree.plan(self.number, self._strategy)
        self._plans += weight * self.plan

    def average(self) -> Array:
        return self._in_proportion(self._plans)

    def _in_proportion(self, weights: Array) -> Array:
        """A strategy. A decision whose moves all weigh nothing is uniform."""
        strategy = weights + 1e-100
        for turn in self._turns:
            strategy[turn.moves] /= turn.total(strategy[turn.moves]).repeat(turn.counts)
        return strategy
