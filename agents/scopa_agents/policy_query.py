"""Asking any agent how likely it is to make each move, in positions that come in no order."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from scopa_agents.agent import (
    Agent,
    ScoringAgent,
    check_answer,
    name_of,
    plays_batches,
    reset_agent,
)
from scopa_agents.policy import PolicyAgent
from scopa_agents.sampling import draw_options
from scopa_agents.scripted.agents import RandomAgent
from scopa_env import Rules, ScopaError, View, to_position
from scopa_env.cards import encode_move
from scopa_env.checks import check_int, show, wrong_type
from scopa_env.engine.determinize import movers_views
from scopa_env.engine.state import Array, States
from scopa_env.network_inputs import owners

_POSITIONS_AT_ONCE = 4096  # bounds the memory that their observations take


class DrawsError(ScopaError):
    """An exact policy was wanted of an agent that draws without telling its probabilities."""


class PolicyQuery:
    """Called with positions and their `list_moves`, it gives each move's probability [M].

    An agent that does not tell its probabilities moves `samples` times in each position. With
    `samples=None` the answer must be exact: the agent moves twice, and is refused if it varies.
    """

    def __init__(self, agent: Agent, rules: Rules, samples: int | None, seed: int) -> None:
        self._agent, self._rules, self._tell = agent, rules, _teller(agent)
        self._samples = None if samples is None else check_int("samples", samples, 1)
        self._rng = np.random.default_rng(check_int("seed", seed, 0))
        self._reset()

    def __call__(self, states: States, starts: Array, codes: Array) -> Array:
        views, probs = movers_views(states), np.empty(len(codes))
        ask = self._tell or self._infer
        for first in range(0, len(views), _POSITIONS_AT_ONCE):
            part = starts[first : first + _POSITIONS_AT_ONCE + 1]
            asked, moves = views[first : first + _POSITIONS_AT_ONCE], slice(part[0], part[-1])
            probs[moves] = ask(self._rules, asked, part - part[0], codes[moves])
        return probs

    def _infer(self, _rules: Rules, views: States, starts: Array, codes: Array) -> Array:
        made = [self._moves(views) for _ in range(self._samples or 1)]
        if self._samples is None:
            self._reset()
            varies = made[0] != self._moves(views, order=-1)
            if varies.any():
                raise DrawsError(
                    f"{name_of(self._agent)} plays by chance or remembers, so there is no exact "
                    "figure. Give it move_probabilities(view), or settle for an estimate, as "
                    "with --samples 16. It made two different moves at "
                    + to_position(View(self._rules, views[varies.argmax()].tobytes()))
                )
        rows = owners(starts)
        return np.asarray(sum(each[rows] == codes for each in made) / len(made))

    def _moves(self, views: States, order: int = 1) -> Array:
        agent = self._agent
        if plays_batches(agent):
            seeds = self._rng.integers(2**63, size=len(views))
            return agent.choose_moves(self._rules, views, seeds)
        # In the same order, one that ignores its seed would draw the same numbers again.
        asked = (View(self._rules, view.tobytes()) for view in views[::order])
        made = [encode_move(check_answer(view, agent.act(view))) for view in asked]
        return np.array(made[::order])

    def _reset(self) -> None:
        reset_agent(self._agent, int(self._rng.integers(2**31)))


def tells_probs(agent: Agent) -> bool:
    return _teller(agent) is not None


def has_own_probabilities(agent: Agent) -> bool:
    """Those of our networks do not count: they are at temperature 1, however the network plays."""
    own = getattr(agent, "move_probabilities", None)
    return bool(own) and getattr(own, "__func__", None) is not ScoringAgent.move_probabilities


def _teller(agent: Any) -> Callable[[Rules, States, Array, Array], Array] | None:
    if has_own_probabilities(agent):
        return lambda rules, views, *_: _told_probs(agent.move_probabilities, rules, views)
    if isinstance(agent, PolicyAgent):
        return agent.move_probs if agent.has_move_probs() else None
    if isinstance(agent, RandomAgent) and agent.plays_batches():
        return lambda _rules, _views, starts, _codes: 1 / np.diff(starts)[owners(starts)]
    if isinstance(agent, ScoringAgent) and agent.plays_batches():
        return lambda *asked: _scored_probs(agent, *asked)
    return None


def _scored_probs(
    agent: ScoringAgent, rules: Rules, views: States, starts: Array, codes: Array
) -> Array:
    probs, unused = np.empty(len(codes)), np.zeros(len(views), np.int64)
    logits = agent.move_logits(rules, views, starts, codes)
    draw_options(unused, logits, starts, agent.temperature, probs, unused)
    return probs


def _told_probs(tell: Callable[[View], Any], rules: Rules, views: States) -> Array:
    asked = (View(rules, view.tobytes()) for view in views)
    return np.array([prob for view in asked for prob in _checked_probs(tell(view), view)])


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
