"""The exact best response to an agent, and asking the agent for its policy."""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

from scopa_agents.agent import Agent, BatchAgent, ScoringAgent, check_answer, reset_agent
from scopa_agents.loading import AgentOrSpec, load
from scopa_agents.sampling import draw_options
from scopa_agents.scripted.agents import RandomAgent
from scopa_agents.solving.cfr import Policy, grow_tree
from scopa_agents.solving.subgames import (
    BackwardInduction,
    Problem,
    ProgressCallback,
    Source,
    best_margins,
)
from scopa_agents.stand_ins import rules_for
from scopa_env import Rules, ScopaError, View, to_position
from scopa_env.checks import check_int, show, wrong_type
from scopa_env.engine.determinize import conceal_rows
from scopa_env.engine.state import STATE, Array, States
from scopa_env.network_inputs import owners


class PolicyQuery:
    """An agent as a `Policy`. One that does not tell its probabilities moves `samples` times."""

    def __init__(self, agent: Agent, rules: Rules, samples: int, seed: int) -> None:
        self._agent, self._rules, self._samples = agent, rules, check_int("samples", samples, 1)
        self._rng = np.random.default_rng(check_int("seed", seed, 0))
        self._tell = getattr(agent, "move_probabilities", None)
        # Those of our networks are at temperature 1, whatever temperature they play at.
        if getattr(self._tell, "__func__", None) is ScoringAgent.move_probabilities:
            self._tell = None
        reset_agent(agent, int(self._rng.integers(2**31)))

    def __call__(self, states: States, starts: Array, codes: Array) -> Array:
        views = np.empty(len(states), STATE)
        conceal_rows(states, np.arange(len(states)), views)
        agent = self._agent
        if isinstance(agent, BatchAgent) and agent.plays_batches() and not self._tell:
            return self._ask_together(agent, views, starts, codes)
        answers = (self._ask(View(self._rules, view.tobytes())) for view in views)
        return np.array([prob for answer in answers for prob in answer])

    def _ask_together(self, agent: BatchAgent, views: States, starts: Array, codes: Array) -> Array:
        rows = owners(starts)
        if isinstance(agent, RandomAgent):
            return 1 / np.diff(starts)[rows]
        if isinstance(agent, ScoringAgent):
            probs, unused = np.empty(len(codes)), np.zeros(len(views), np.int64)
            logits = agent.move_logits(self._rules, views, starts, codes)
            draw_options(unused, logits, starts, agent.temperature, probs, unused)
            return probs
        probs = np.zeros(len(codes))
        for _ in range(self._samples):
            seeds = self._rng.integers(2**63, size=len(views))
            probs += agent.choose_moves(self._rules, views, seeds)[rows] == codes
        return probs / self._samples

    def _ask(self, view: View) -> list[float]:
        if self._tell:
            return _checked_probs(self._tell(view), view)
        made = [check_answer(view, self._agent.act(view)) for _ in range(self._samples)]
        return [made.count(move) / len(made) for move in view.legal_moves]


def _checked_probs(told: Any, view: View) -> list[float]:
    if not isinstance(told, Mapping):
        raise wrong_type("what move_probabilities returns", "a dict by move", told)
    for move, prob in told.items():
        if prob:
            check_answer(view, move)
    probs = [float(told.get(move, 0)) for move in view.legal_moves]
    total = sum(probs)
    if not (min(probs) >= 0 and abs(total - 1) < 1e-3):
        raise ScopaError(
            f"move_probabilities must be 0 or more and sum to 1, not {show(dict(told))}, "
            f"at {to_position(view)}"
        )
    return [prob / total for prob in probs]


def exploitability(
    agent: AgentOrSpec,
    rules: Source | None = None,
    samples: int = 1,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> float:
    """A best response's margin against an agent, averaged over both seats: 0 for perfect play.

    The agent must decide from the view alone. If it has no `move_probabilities`, it is asked for
    its move `samples` times in each position, with random choices that `seed` fixes. The response
    knows those answers, so the figure is too high for an agent that draws, less so with
    more `samples`. Without `rules`, a training run plays under its own.
    """
    player = load(agent)
    problem = Problem(rules_for([player]) if rules is None else rules)
    with ExitStack() as stack:
        if player is not agent and hasattr(player, "close"):  # a program that we started
            stack.callback(player.close)
        policy = PolicyQuery(player, problem.rules, samples, seed)
        leading, dealing = (
            float(_Responder(problem, _half(progress, seat), seat, policy).value())
            for seat in range(2)
        )
    return (leading - dealing) / 2


class _Responder(BackwardInduction):
    def __init__(
        self, problem: Problem, progress: ProgressCallback | None, player: int, policy: Policy
    ) -> None:
        super().__init__(problem, progress)
        self._player, self._grow = player, partial(grow_tree, fixed={1 - player: policy})

    def hidden_deal(self, dealt: States, start_count: int, share: float) -> Array:
        tree = self._grow(dealt, start_count)
        return tree.best_response(self._player, self.values(tree.ends, share))

    def open_deal(self, dealt: States) -> Array:
        tree = self._grow(dealt, len(dealt))
        return tree.best_response(self._player, best_margins(tree.ends))


def _half(progress: ProgressCallback | None, which: int) -> ProgressCallback | None:
    return (lambda done: progress((which + done) / 2)) if progress else None
