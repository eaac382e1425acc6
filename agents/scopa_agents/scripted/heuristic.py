"""`heuristic`: a club player's rules of thumb. They are in heuristic_kernels.py."""

import numpy as np

from scopa_agents.base import BatchAgent
from scopa_agents.scorers import pick_moves
from scopa_agents.scripted.heuristic_kernels import judge_moves
from scopa_env import Rules
from scopa_env.engine.state import Array, States
from scopa_env.network_inputs import list_moves


class HeuristicAgent(BatchAgent):
    """Counts cards, avoids leaving sweeps, fights for sevens, and keeps or breaks pairs."""

    def _choose(self, rules: Rules, views: States, seeds: Array) -> Array:
        starts, codes = list_moves(views)
        values = np.zeros(len(codes), np.float32)
        judge_moves(views, starts, codes, values)
        return pick_moves(values, starts, codes, 0.0, seeds)
