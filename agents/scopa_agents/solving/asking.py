"""Finding out how likely an agent is to make each move."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scopa_agents.base import Agent, BatchAgent, reset_agent
from scopa_agents.sampling import draw_options
from scopa_agents.scorers import ScoringAgent
from scopa_agents.scripted.baselines import RandomAgent
from scopa_env import IllegalMove, Move, Rules, ScopaError, View, to_position
from scopa_env.checks import check_int, show, wrong_type
from scopa_env.engine.hidden import conceal_rows
from scopa_env.engine.state import STATE, Array, States
from scopa_env.network_inputs import owners


class Questioner:
    """An agent as a `Policy`. One that does not tell its probabilities moves `samples` times."""

    def __init__(self, agent: Agent, rules: Rules, samples: int, seed: int) -> None:
        self._agent, self._rules, self._samples = agent, rules, check_int("samples", samples, 1)
        self._chance = np.random.default_rng(check_int("seed", seed, 0))
        self._tell = getattr(agent, "move_probabilities", None)
        # Those of our networks are at temperature 1, whatever temperature they play at.
        if getattr(self._tell, "__func__", None) is ScoringAgent.move_probabilities:
            self._tell = None
        reset_agent(agent, int(self._chance.integers(2**31)))

    def __call__(self, states: States, starts: Array, codes: Array) -> Array:
        views = np.empty(len(states), STATE)
        conceal_rows(states, np.arange(len(states)), views)
        agent = self._agent
        if isinstance(agent, BatchAgent) and agent._plays_batches() and not self._tell:
            return self._ask_together(agent, views, starts, codes)
        answers = (self._ask(View(self._rules, view.tobytes())) for view in views)
        return np.array([chance for answer in answers for chance in answer])

    def _ask_together(self, agent: BatchAgent, views: States, starts: Array, codes: Array) -> Array:
        rows = owners(starts)
        if isinstance(agent, RandomAgent):
            return 1 / np.diff(starts)[rows]
        if isinstance(agent, ScoringAgent):
            chances, unused = np.empty(len(codes)), np.zeros(len(views), np.int64)
            logits = agent._logits(self._rules, views, starts, codes)
            draw_options(unused, logits, starts, agent.temperature, chances, unused)
            return chances
        chances = np.zeros(len(codes))
        for _ in range(self._samples):
            seeds = self._chance.integers(2**63, size=len(views))
            chances += agent._choose(self._rules, views, seeds)[rows] == codes
        return chances / self._samples

    def _ask(self, view: View) -> list[float]:
        if self._tell:
            return _checked_chances(self._tell(view), view)
        made = [_checked_move(self._agent.act(view), view) for _ in range(self._samples)]
        return [made.count(move) / len(made) for move in view.legal_moves]


def _checked_move(move: Any, view: View) -> Move:
    if not isinstance(move, Move):
        raise wrong_type("an agent's move", "a Move", move)
    if move not in view.legal_moves:
        raise IllegalMove(f"the agent cannot play {move} at {to_position(view)}")
    return move


def _checked_chances(told: Any, view: View) -> list[float]:
    if not isinstance(told, Mapping):
        raise wrong_type("what move_probabilities returns", "a dict by move", told)
    for move, chance in told.items():
        if chance:
            _checked_move(move, view)
    chances = [float(told.get(move, 0)) for move in view.legal_moves]
    total = sum(chances)
    if not (min(chances) >= 0 and abs(total - 1) < 1e-3):
        raise ScopaError(
            f"move_probabilities must be 0 or more and sum to 1, not {show(dict(told))}, "
            f"at {to_position(view)}"
        )
    return [chance / total for chance in chances]
