"""`ismcts`: plain tree search over random deals of the unseen cards."""

import numpy as np

from scopa_agents.agent import BatchAgent
from scopa_agents.search.deadline import Deadline
from scopa_agents.search.ismcts_kernels import NODE, grow, most_visited, read_root
from scopa_env import Move, Rules, View
from scopa_env.checks import check_choice, check_int
from scopa_env.engine.state import Array, States
from scopa_env.network_inputs import list_moves
from scopa_env.pickling import Picklable
from scopa_env.settings import NonNegative, Positive, validate
from scopa_env.view import state_on_turn

DEFAULT_ITERATIONS = 1000
MAX_ITERATIONS = 4_000_000
_BETWEEN_CLOCK_READINGS = 64
# More than any processor makes: it only sizes the tree.
_MOST_PER_SECOND = 4_000_000
# Exploration that margins cannot outweigh. With less, one unlucky playout can be a move's last.
_EVENLY = 1e6


class IsmctsAgent(BatchAgent, Picklable):
    """Searches for a number of `iterations` (1,000), or for `seconds` of wall time.

    With both, it stops at whichever comes first. Only a search by iterations is reproducible.
    `playouts` are `greedy`, or `careful` for ones that also avoid leaving a sweep.
    """

    def __init__(
        self,
        iterations: int | None = None,
        seconds: float | None = None,
        exploration: float = 5.0,
        seed: int = 0,
        playouts: str = "greedy",
    ) -> None:
        validate("seconds", seconds, Positive | None, "strict")
        self.playouts = check_choice("playouts", playouts, ("greedy", "careful"))
        validate("exploration", exploration, NonNegative, "strict")
        if iterations is None:
            iterations = DEFAULT_ITERATIONS
            if seconds is not None:
                iterations = int(min(seconds * _MOST_PER_SECOND + 1, MAX_ITERATIONS))
        self.iterations = check_int("iterations", iterations, 1, MAX_ITERATIONS)
        self.seconds, self.exploration = seconds, float(exploration)
        super().__init__(seed)

    def move_values(self, view: View) -> dict[Move, float]:
        """Each legal move's mean margin for the round. All are searched equally."""
        views = state_on_turn(view)
        codes = list_moves(views)[1]
        iterations = max(self.iterations, len(codes))
        tree = self._search(views[0], self._next_seeds()[0], iterations, _EVENLY)
        visits, margins = np.empty(len(codes)), np.empty(len(codes))
        read_root(tree, codes, visits, margins)
        return dict(zip(view.legal_moves, (margins / visits).tolist(), strict=True))

    def choose_moves(self, rules: Rules, views: States, seeds: Array) -> Array:
        starts, codes = list_moves(views)
        chosen: Array = codes.take(starts[:-1])
        for row in np.flatnonzero(np.diff(starts) > 1):
            tree = self._search(views[row], seeds[row], self.iterations, self.exploration)
            chosen[row] = most_visited(tree, codes[starts[row] : starts[row + 1]])
        return chosen

    def _search(self, view: np.void, seed: int, iterations: int, at_root: float) -> Array:
        deadline = Deadline(self.seconds)
        tree = np.zeros(2 << iterations.bit_length(), NODE)
        stream = np.array([seed], np.int64)
        stretch, is_careful = iterations, self.playouts == "careful"
        if self.seconds is not None:
            stretch = max(_BETWEEN_CLOCK_READINGS, len(list_moves(np.array([view]))[1]))
        for done in range(0, iterations, stretch):
            more = min(stretch, iterations - done)
            grow(view, tree, more, self.exploration, at_root, is_careful, stream)
            if not deadline.allows_another_step():
                break
        return tree
