"""The exact best response to an agent."""

from contextlib import ExitStack
from functools import partial

from scopa_agents.loading import AgentOrSpec, load
from scopa_agents.solving.asking import Questioner
from scopa_agents.solving.tree import Policy, grow_tree
from scopa_agents.solving.walk import Problem, Progress, Source, Walk, best_margins
from scopa_env.engine.state import Array, States


def exploitability(
    agent: AgentOrSpec,
    rules: Source,
    samples: int = 1,
    seed: int = 0,
    progress: Progress | None = None,
) -> float:
    """A best response's margin against an agent, averaged over both seats: 0 for perfect play.

    The agent must decide from the view alone. If it has no `move_probabilities`, it is asked for
    its move `samples` times in each position, with random choices that `seed` fixes. The response
    knows those answers, so the figure is too high for an agent that draws, less so with
    more `samples`.
    """
    problem, player = Problem(rules), load(agent)
    with ExitStack() as stack:
        if player is not agent and hasattr(player, "close"):  # a program that we started
            stack.callback(player.close)
        policy = Questioner(player, problem.rules, samples, seed)
        leading, dealing = (
            float(_Responder(problem, _half(progress, seat), seat, policy).value())
            for seat in range(2)
        )
    return (leading - dealing) / 2


class _Responder(Walk):
    def __init__(
        self, problem: Problem, progress: Progress | None, player: int, policy: Policy
    ) -> None:
        super().__init__(problem, progress)
        self._player, self._grow = player, partial(grow_tree, fixed={1 - player: policy})

    def hidden_deal(self, dealt: States, start_count: int, share: float) -> Array:
        tree = self._grow(dealt, start_count)
        return tree.best_response(self._player, self.values(tree.ends, share))

    def open_deal(self, dealt: States) -> Array:
        tree = self._grow(dealt, len(dealt))
        return tree.best_response(self._player, best_margins(tree.ends))


def _half(progress: Progress | None, which: int) -> Progress | None:
    return (lambda done: progress((which + done) / 2)) if progress else None
