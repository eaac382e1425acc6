"""`champion`: the network's moves, checked by playing them out on likely deals."""

from pathlib import Path

import numpy as np

from scopa_agents.base import BatchAgent
from scopa_agents.networks.shipped import NetworkChoice
from scopa_agents.search.clock import Clock, check_seconds
from scopa_agents.search.trial import Trial
from scopa_agents.versions import LATEST, Versioned, check_version
from scopa_env import Move, Rules, View
from scopa_env.checks import check_int
from scopa_env.engine.state import Array, States
from scopa_env.network_inputs import list_moves
from scopa_env.view import state_on_turn

_GUESSES_AT_A_TIME = 16
_CANDIDATES = 4
# With more cards in hand, too much is hidden for this search to better the network.
_LONGEST_HAND = 7
# With partners, most is to be gained in the last four cards, and reading the partner costs most.
_LATE_EFFORTS = 3
# The network's opinion, in points for each unit of its logits. It counts for more under noise.
_TRUST, _TRUST_PER_VARIANCE, _DEEPEST_LOGIT = 0.004, 1.0, -12
_STANDARD_ERRORS = 2.0


class ChampionAgent(BatchAgent, Versioned):
    """`effort` caps the moves that the network scores for one decision; clear cases take less.

    `seconds` caps a decision's wall time too, and play is then not reproducible. `run` is a
    training run whose network to search with. `version` picks the champion of an earlier release.
    """

    seconds: float | None = None  # for pickles that hold none

    def __init__(
        self,
        effort: int = 6000,
        run: Path | None = None,
        seed: int = 0,
        seconds: float | None = None,
        version: str | float = LATEST,
    ) -> None:
        self.effort, self.seconds = check_int("effort", effort, 1), check_seconds(seconds)
        self.version = check_version(version)
        self._networks = NetworkChoice(run, self.version, for_search=True)
        super().__init__(seed)

    def move_values(self, view: View) -> dict[Move, float]:
        """Each legal move's expected margin for the round, with the effort spread evenly."""
        clock, views = Clock(self.seconds), state_on_turn(view)
        codes = list_moves(views)[1]
        trial = Trial(self._networks, view.rules, views[0], self._next_seeds()[0], False)
        sums = np.zeros((len(codes), 3))
        while self._search_on(trial, clock, codes, sums):
            pass
        return dict(zip(view.legal_moves, (sums[:, 0] / trial.weight).tolist(), strict=True))

    def _hand_chances(self, view: View) -> Array:
        """The share [seat, card] of its weighted guesses in which a seat holds a card."""
        state = state_on_turn(view)[0]
        return Trial(self._networks, view.rules, state, self._next_seeds()[0], False).tally()

    def _choose(self, rules: Rules, views: States, seeds: Array) -> Array:
        starts, codes = list_moves(views)
        logits = self._networks.packed(rules)(views, starts, codes)
        chosen: Array = codes.take(starts[:-1])
        for row in np.flatnonzero(np.diff(starts) > 1):
            moves = slice(starts[row], starts[row + 1])
            chosen[row] = self._decide(rules, views[row], seeds[row], codes[moves], logits[moves])
        return chosen

    def _decide(self, rules: Rules, view: np.void, seed: int, codes: Array, logits: Array) -> int:
        clock, ranked = Clock(self.seconds), np.argsort(-logits, kind="stable")
        if int(view["hands"].sum()).bit_count() > _LONGEST_HAND:
            return int(codes[ranked[0]])
        trial = Trial(self._networks, rules, view, seed, rules.target is not None)
        opinion = np.maximum(logits - logits[ranked[0]], _DEEPEST_LOGIT)
        if not trial.is_late:
            ranked = ranked[:_CANDIDATES]
            if trial.reads_partner:  # it would seldom overrule so firm an opinion
                ranked = ranked[opinion[ranked] > _DEEPEST_LOGIT]
        if len(ranked) == 1:
            return int(codes[ranked[0]])
        return self._race(trial, clock, codes[ranked], opinion[ranked])

    def _race(self, trial: Trial, clock: Clock, codes: Array, opinion: Array) -> int:
        """Try moves side by side, the network's favourite first, and drop those clearly behind."""
        sums = np.zeros((len(codes), 3))
        while True:
            may_go_on = self._search_on(trial, clock, codes, sums)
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
            if not may_go_on:
                merit += _TRUST_PER_VARIANCE * variance * opinion
                return int(codes[alive][merit[alive].argmax()])
            alive[0] = True  # the others are measured against it
            codes, opinion, sums = codes[alive], opinion[alive], sums[alive]

    def _search_on(self, trial: Trial, clock: Clock, codes: Array, sums: Array) -> bool:
        """Play the moves out on more guesses, and tell whether effort and time are left."""
        at_once = 1 if self.seconds else _GUESSES_AT_A_TIME
        for _ in range(0, _GUESSES_AT_A_TIME, at_once):
            trial.play_out(codes, at_once, sums)
            if not clock.allows_another_step():
                return False
        is_crucial = trial.is_late and trial.reads_partner
        return trial.cost < self.effort * (_LATE_EFFORTS if is_crucial else 1)
