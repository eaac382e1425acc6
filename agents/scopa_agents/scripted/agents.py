"""`random` and `greedy`, the fixed points of every comparison, and `heuristic`."""

import numpy as np

from scopa_agents.agent import BatchAgent, pick_moves
from scopa_agents.scripted.kernels import greedy_moves, judge_moves, random_moves
from scopa_env import Rules
from scopa_env.engine.state import Array, States
from scopa_env.network_inputs import list_moves
from scopa_env.pickling import Picklable


class RandomAgent(BatchAgent, Picklable):
    """Picks uniformly among the legal moves."""

    def choose_moves(self, rules: Rules, views: States, seeds: Array) -> Array:
        chosen = np.empty(len(views), np.int64)
        random_moves(views, seeds, chosen)
        return chosen


class GreedyAgent(BatchAgent, Picklable):
    """Takes what is worth most now, and looks no further."""

    def choose_moves(self, rules: Rules, views: States, seeds: Array) -> Array:
        chosen = np.empty(len(views), np.int64)
        greedy_moves(views, chosen)
        return chosen


class HeuristicAgent(BatchAgent, Picklable):
    """Counts cards, avoids leaving sweeps, fights for sevens, and keeps or breaks pairs."""

    def choose_moves(self, rules: Rules, views: States, seeds: Array) -> Array:
        starts, codes = list_moves(views)
        values = np.zeros(len(codes), np.float32)
        judge_moves(views, starts, codes, values)
        return pick_moves(values, starts, codes, 0.0, seeds)
