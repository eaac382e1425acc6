"""The exact best response to an agent."""

from contextlib import ExitStack

from scopa_agents.agent import close_agent
from scopa_agents.loading import AgentOrSpec, load
from scopa_agents.policy_query import PolicyQuery
from scopa_agents.solving.cfr import Policy, grow_tree
from scopa_agents.solving.subgames import (
    BackwardInduction,
    Problem,
    ProgressCallback,
    Source,
    best_margins,
)
from scopa_agents.stand_ins import rules_for
from scopa_env.engine.state import Array, States


def exploitability(
    agent: AgentOrSpec,
    rules: Source | None = None,
    samples: int | None = None,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> float:
    """A best response's margin against an agent, averaged over both seats: 0 for perfect play.

    The figure is exact. The agent must decide from the view alone, and if it plays by chance, it
    must tell their probabilities: by `move_probabilities`, or as a `PolicyAgent` with `sample`.
    Any other such agent is refused, unless you ask for an estimate with `samples`.

    Args:
        rules: By default those of a training run, or else `scopa`.
        samples: How often such an agent moves in each position. The response knows those moves, so
            the estimate is too high on average, and less so with more samples.
        seed: Fixes that agent's random choices.
    """
    player = load(agent)
    problem = Problem(rules_for([player]) if rules is None else rules)
    with ExitStack() as stack:
        if player is not agent:
            stack.callback(close_agent, player)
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
        self._player, self._policy = player, policy

    def hidden_deal(self, dealt: States, start_count: int, share: float) -> Array:
        tree = grow_tree(dealt, start_count, {1 - self._player: self._policy})
        return tree.best_response(self._player, self.values(tree.ends, share))

    def open_deal(self, dealt: States) -> Array:
        return open_response(dealt, self._player, self._policy)


def open_response(states: States, player: int, policy: Policy) -> Array:
    """The leader's margin when `player` responds best, for unlike positions of the last deal."""
    tree = grow_tree(states, len(states), {1 - player: policy})
    return tree.best_response(player, best_margins(tree.ends))


def _half(progress: ProgressCallback | None, which: int) -> ProgressCallback | None:
    return (lambda done: progress((which + done) / 2)) if progress else None
