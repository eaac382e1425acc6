"""`champion`: the network's moves, checked by playing them out on likely deals."""

from pathlib import Path

import numpy as np

from scopa_agents.base import BatchAgent
from scopa_agents.networks.shipped import NetworkChoice
from scopa_agents.search.endgame import EXACT_PLAYS, STACK_DEPTH
from scopa_agents.search.rollouts import MEMO, MEMO_SIZE, SEARCH, tally_guesses, try_moves
from scopa_env import Move, Rules, View
from scopa_env.checks import check_int
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.state import STATE, Array, States
from scopa_env.network_inputs import list_moves
from scopa_env.view import state_on_turn

_GUESSES_AT_A_TIME = 16
_GUESSES_FOR_A_BELIEF = 4000
_CANDIDATES = 4
# From so many plays before the end, every move is a candidate and is played to the last card.
_LATE = 16
# With more cards in hand, too much is hidden for this search to better the network.
_LONGEST_HAND = 7
# The network's opinion, in points for each unit of its logits. It counts for more under noise.
_TRUST, _TRUST_PER_VARIANCE, _DEEPEST_LOGIT = 0.004, 1.0, -12
_STANDARD_ERRORS = 2.0


class ChampionAgent(BatchAgent):
    """`effort` caps the moves that the network scores for one decision; clear cases take less.

    `run` is a training run whose network to search with, in place of the shipped ones.
    """

    def __init__(self, effort: int = 6000, run: Path | None = None, seed: int = 0) -> None:
        self.effort = check_int("effort", effort, 1)
        self._networks = NetworkChoice(run)
        super().__init__(seed)

    def move_values(self, view: View) -> dict[Move, float]:
        """Each legal move's expected margin for the round, with the effort spread evenly."""
        views = state_on_turn(view)
        codes = list_moves(views)[1]
        trial = _Trial(
            self._networks, view.rules, views[0], self._next_seeds()[0], for_the_game=False
        )
        sums = np.zeros((len(codes), 3))
        while trial.cost < self.effort:
            trial.play_out(codes, sums)
        return dict(zip(view.legal_moves, (sums[:, 0] / trial.weight).tolist(), strict=True))

    def _hand_chances(self, view: View) -> Array:
        """The share [seat, card] of its weighted guesses in which a seat holds a card."""
        state = state_on_turn(view)[0]
        return _Trial(self._networks, view.rules, state, self._next_seeds()[0], False).tally()

    def _choose(self, rules: Rules, views: States, seeds: Array) -> Array:
        starts, codes = list_moves(views)
        logits = self._networks.packed(rules)(views, starts, codes)
        chosen: Array = codes.take(starts[:-1])
        for row in np.flatnonzero(np.diff(starts) > 1):
            view, first = views[row], starts[row]
            ranked = first + np.argsort(-logits[first : starts[row + 1]], kind="stable")
            chosen[row] = codes[ranked[0]]
            if int(view["hands"].sum()).bit_count() <= _LONGEST_HAND:
                trial = _Trial(self._networks, rules, view, seeds[row], rules.target is not None)
                ranked = ranked if trial.is_late else ranked[:_CANDIDATES]
                chosen[row] = self._race(trial, codes[ranked], logits[ranked])
        return chosen

    def _race(self, trial: "_Trial", codes: Array, logits: Array) -> int:
        """Try moves side by side, the network's favourite first, and drop those clearly behind."""
        opinion = np.maximum(logits - logits[0], _DEEPEST_LOGIT)
        sums = np.zeros((len(codes), 3))
        while True:
            trial.play_out(codes, sums)
            excess = sums[:, 1] / trial.weight
            spread = np.maximum(sums[:, 2] / trial.weight - excess**2, 0)
            # A few guesses that agree prove little, so one that differs by a point is assumed.
            variance = (spread + 1 / trial.guesses) / trial.guesses
            merit = excess + _TRUST * opinion
            best = merit.argmax()
            variance[0] = variance[best]
            alive = merit + _STANDARD_ERRORS * np.sqrt(variance) >= merit[best]
            if alive.sum() == 1 or trial.is_exact:
                return int(codes[best])
            if trial.cost >= self.effort:
                merit += _TRUST_PER_VARIANCE * variance * opinion
                return int(codes[alive][merit[alive].argmax()])
            alive[0] = True  # the others are measured against it
            codes, opinion, sums = codes[alive], opinion[alive], sums[alive]


class _Trial:
    """The running search for one decision."""

    def __init__(
        self, networks: NetworkChoice, rules: Rules, view: np.void, seed: int, for_the_game: bool
    ) -> None:
        network = networks.packed(rules)
        left = rules.plays_per_round - int(view["plays"])
        self.is_late = left <= _LATE
        in_stock = rules.deck_size - int(view["dealt"])
        # Nothing is left to guess, and moves differ by whole points or not at all.
        is_open = rules.players == 2 and not in_stock
        self.is_exact = is_open and left <= EXACT_PLAYS and not for_the_game
        self._view, self._network = view, (network.weights, network.layers)
        self._search = np.zeros(1, SEARCH)[0]
        # Among more than two sides the critic can judge only the seat that is to move.
        depth = rules.players + (rules.sides == 2)
        self._search["horizon"] = 0 if self.is_late else left - depth
        if networks.judges_undealt(rules) and not self.is_late and in_stock:
            self._search["horizon"], self._search["before_the_deal"] = in_stock, True
        self._search["for_the_game"] = for_the_game and self.is_late
        memo, stack = np.zeros(MEMO_SIZE, MEMO), np.empty(STACK_DEPTH, STATE)
        self._working = self._search, memo, stack, np.array([seed], np.int64)

    def play_out(self, codes: Array, sums: Array) -> None:
        try_moves(self._view, codes, _GUESSES_AT_A_TIME, self._network, *self._working, sums)

    def tally(self) -> Array:
        search, memo, _, stream = self._working
        held = np.zeros((self._view["players"], DECK_SIZE))
        tally_guesses(self._view, _GUESSES_FOR_A_BELIEF, self._network, search, memo, stream, held)
        return held / float(search["likelihood"])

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
