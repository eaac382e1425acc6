"""`heuristic`: a club player's rules of thumb. They are in kernels/heuristic.py."""

import numpy as np

from scopa_agents.base import BatchAgent
from scopa_agents.features import list_moves
from scopa_agents.kernels.heuristic import judge_moves
from scopa_agents.scorers import pick_moves
from scopa_env import Rules
from scopa_env.engine.state import Array, States


class HeuristicAgent(BatchAgent):
    """Counts cards, avoids leaving sweeps, fights for sevens, and keeps or breaks pairs."""

    def _choose(self, rules: Rules, views: States, seeds: Array) -> Array:
        starts, codes = list_moves(views)
        values = np.zeros(len(codes), np.float32)
        judge_moves(views, starts, codes, values)
        return pick_moves(values, starts, codes, 0.0, seeds)
