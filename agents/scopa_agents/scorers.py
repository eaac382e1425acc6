"""Agents that give every legal move a logit, and play by those."""

from abc import abstractmethod

import numpy as np

from scopa_agents.base import BatchAgent
from scopa_agents.sampling import draw_options, softmax
from scopa_env import Move, Rules, ScopaError, View
from scopa_env.engine.state import Array, States
from scopa_env.network_inputs import list_moves
from scopa_env.view import state_on_turn


class ScoringAgent(BatchAgent):
    """At `temperature` 0 it plays its best move; at 1 it draws one, as it did in training."""

    def __init__(self, temperature: float = 0.0, seed: int = 0) -> None:
        self.temperature = check_temperature(temperature)
        super().__init__(seed)

    def move_probabilities(self, view: View) -> dict[Move, float]:
        """The policy's probability of each legal move, at temperature 1."""
        views = state_on_turn(view)
        chances = self._logits(view.rules, views, *list_moves(views))
        softmax(chances, 1.0, chances)
        return dict(zip(view.legal_moves, chances.tolist(), strict=True))

    def _choose(self, rules: Rules, views: States, seeds: Array) -> Array:
        starts, codes = list_moves(views)
        logits = self._logits(rules, views, starts, codes)
        return pick_moves(logits, starts, codes, self.temperature, seeds)

    @abstractmethod
    def _logits(self, rules: Rules, views: States, starts: Array, codes: Array) -> Array:
        """[M] float32, for the moves that `list_moves` gives."""


def pick_moves(
    logits: Array, starts: Array, codes: Array, temperature: float, seeds: Array
) -> Array:
    chosen = np.empty(len(seeds), np.int64)
    draw_options(seeds, logits, starts, temperature, logits, chosen)
    return codes.take(chosen)


def check_temperature(temperature: float) -> float:
    if not 0 <= temperature < np.inf:
        raise ScopaError(f"temperature must be 0 or more, not {temperature}")
    return float(temperature)
