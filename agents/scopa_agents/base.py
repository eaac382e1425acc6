"""What an agent is, and the base of those that can play many games in one call."""

from abc import ABC, abstractmethod
from typing import Protocol, runtime_checkable

import numpy as np

from scopa_env import Move, Rules, View
from scopa_env.cards import decode_move
from scopa_env.checks import check_int, seed_bits
from scopa_env.engine.chance import advance_seeds
from scopa_env.engine.state import Array, States
from scopa_env.view import state_on_turn


@runtime_checkable
class Agent(Protocol):
    """All that a bot needs. It may also have `reset(seed)`, which is called before each game."""

    def act(self, view: View) -> Move: ...


def reset_agent(agent: object, seed: int) -> None:
    if reset := getattr(agent, "reset", None):
        reset(seed)


class BatchAgent(ABC):
    """An agent without memory: its move depends on the view and on a seed, new for each move."""

    def __init__(self, seed: int = 0) -> None:
        self.reset(seed)

    def reset(self, seed: int) -> None:
        self._seeds = np.array([seed_bits(check_int("seed", seed, 0))], np.int64)

    def act(self, view: View) -> Move:
        views = state_on_turn(view)
        return decode_move(int(self._choose(view.rules, views, self._next_seeds())[0]))

    def _plays_batches(self) -> bool:
        # A user's subclass that overrides `act` or `reset` must have them called.
        return type(self).act is BatchAgent.act and type(self).reset is BatchAgent.reset

    def _next_seeds(self) -> Array:
        advance_seeds(self._seeds)
        return self._seeds

    @abstractmethod
    def _choose(self, rules: Rules, views: States, seeds: Array) -> Array:
        """A legal move's code [B] for each concealed state [B], whose viewer is to move."""
