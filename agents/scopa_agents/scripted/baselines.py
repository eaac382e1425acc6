"""`random` and `greedy`, the fixed points of every comparison."""

import numpy as np

from scopa_agents.base import BatchAgent
from scopa_agents.scripted.baseline_kernels import greedy_moves, random_moves
from scopa_env import Rules
from scopa_env.engine.state import Array, States


class RandomAgent(BatchAgent):
    """Picks uniformly among the legal moves."""

    def _choose(self, rules: Rules, views: States, seeds: Array) -> Array:
        chosen = np.empty(len(views), np.int64)
        random_moves(views, seeds, chosen)
        return chosen


class GreedyAgent(BatchAgent):
    """Takes what is worth most now, and looks no further."""

    def _choose(self, rules: Rules, views: States, seeds: Array) -> Array:
        chosen = np.empty(len(views), np.int64)
        greedy_moves(views, chosen)
        return chosen
