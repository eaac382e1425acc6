"""`champion`: the network's moves, checked by playing them out on likely deals."""

from pathlib import Path

import numpy as np

from scopa_agents.base import BatchAgent, state_on_turn
from scopa_agents.features import list_moves
from scopa_agents.kernels.endgame import STACK_DEPTH
from scopa_agents.kernels.rollouts import MEMO, MEMO_SIZE, SEARCH, try_moves
from scopa_agents.packing import PackedNetwork
from scopa_agents.shipped import NetworkChoice
from scopa_env import Move, Rules, View
from scopa_env.checks import check_int
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.state import STATE, Array, States

_GUESSES_AT_A_TIME = 16
# A side seldom scores more than this in a round: farther from the target, the margin will do.
_WITHIN_REACH = 7


class ChampionAgent(BatchAgent):
    """`effort` caps the moves that the network scores for one decision; clear cases take less.

    `run` is a training run whose network to search with, in place of the shipped ones.
    """

    candidates, recall, depth, finish = 4, 4, 4, 12
    prior, doubt = 0.004, 2.0

    def __init__(self, effort: int = 8000, run: Path | None = None, seed: int = 0) -> None:
        self.effort = check_int("effort", effort, 1)
        self._networks = NetworkChoice(run)
        super().__init__(seed)

    def move_values(self, view: View) -> dict[Move, float]:
        """Each legal move's expected margin for the round, with the effort spread evenly."""
        views = state_on_turn(view)
        codes = list_moves(views)[1]
        trial = _Trial(self, self._networks.packed(view.rules), views, self._next_seeds()[0], False)
        sums = np.zeros((len(codes), 3))
        while trial.cost < self.effort:
            trial.play_out(codes, sums)
        return dict(zip(view.legal_moves, (sums[:, 0] / trial.weight).tolist(), strict=True))

    def _choose(self, rules: Rules, views: States, seeds: Array) -> Array:
        network = self._networks.packed(rules)
        starts, codes = list_moves(views)
        logits = network(views, starts, codes)
        chosen = codes.take(starts[:-1])
        for row in np.flatnonzero(np.diff(starts) > 1):
            view, moves = views[row : row + 1], slice(starts[row], starts[row + 1])
            can_end = bool(rules.target) and view["totals"].max() + _WITHIN_REACH >= rules.target
            trial = _Trial(self, network, view, seeds[row], can_end)
            chosen[row] = self._race(trial, codes[moves], logits[moves])
        return chosen

    def _race(self, trial: "_Trial", codes: Array, logits: Array) -> int:
        """Try the network's favourites side by side, and drop each once it is clearly behind."""
        order = np.argsort(-logits, kind="stable")[: None if trial.is_late else self.candidates]
        codes = codes[order]
        bonus = self.prior * np.maximum(logits[order] - logits.max(), -12)
        sums = np.zeros((len(codes), 3))
        while True:
            trial.play_out(codes, sums)
            excess = sums[:, 1] / trial.weight
            variance = np.maximum(sums[:, 2] / trial.weight - excess**2, 0)
            # A few guesses that agree prove little, so a point's difference is always allowed for.
            error = np.sqrt((variance + 1 / trial.guesses) / trial.guesses)
            merit = excess + bonus
            best = merit.argmax()
            error[0] = error[best]
            alive = merit + self.doubt * error >= merit[best]
            if alive.sum() == 1 or trial.cost >= self.effort:
                return int(codes[best])
            alive[0] = True  # the others are measured against it
            codes, bonus, sums = codes[alive], bonus[alive], sums[alive]


class _Trial:
    """The running search for one decision."""

    def __init__(
        self, a: ChampionAgent, network: PackedNetwork, view: States, seed: int, for_the_game: bool
    ) -> None:
        self._view, self._network = view[0], (network.weights, network.layers)
        left = DECK_SIZE - int(self._view["table_size"] + self._view["plays"])
        self.is_late = left <= a.finish
        self._search = np.zeros(1, SEARCH)[0]
        self._search["recall"], self._search["for_the_game"] = a.recall, for_the_game
        self._search["horizon"] = 0 if for_the_game or self.is_late else left - a.depth
        self._scratch = np.zeros(MEMO_SIZE, MEMO), np.empty(STACK_DEPTH, STATE)
        self._stream = np.array([seed], np.int64)

    def play_out(self, codes: Array, sums: Array) -> None:
        try_moves(
            self._view,
            codes,
            _GUESSES_AT_A_TIME,
            self._network,
            self._search,
            *self._scratch,
            self._stream,
            sums,
        )

    @property
    def cost(self) -> int:
        return int(self._search["scored"])

    @property
    def weight(self) -> float:
        return float(self._search["weight"])

    @property
    def guesses(self) -> float:
        """As many equal guesses as the weighted ones are worth."""
        return self.weight**2 / float(self._search["squared_weight"])
