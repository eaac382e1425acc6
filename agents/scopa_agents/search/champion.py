"""`champion`: the network's moves, checked by playing them out on likely deals."""

from pathlib import Path

import numpy as np

from scopa_agents.agent import BatchAgent
from scopa_agents.networks.agents import HasNetwork, TrainedNetwork, latest_network
from scopa_agents.networks.pretrained import NetworkChoice
from scopa_agents.networks.runs import Run
from scopa_agents.search.champion_kernels import (
    MEMO,
    MEMO_SIZE,
    PLAYOUT,
    SEARCH,
    determinize_many,
    first_recalled,
    try_moves,
)
from scopa_agents.search.deadline import Deadline
from scopa_agents.search.endgame import EXACT_PLAYS
from scopa_agents.versions import FIRST, LATEST, Versioned, check_version
from scopa_env import Move, Rules, ScopaError, View
from scopa_env.checks import check_int
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.state import STATE, Array, States
from scopa_env.network_inputs import list_moves
from scopa_env.pickling import Picklable
from scopa_env.settings import Positive, validate
from scopa_env.view import state_on_turn

_DETERMINIZATIONS_FOR_A_BELIEF = 4000
# From so many plays before the end, every move is a candidate and is played to the last card.
_LATE = 16
# With partners, neither the critic, nor best play with open hands, nor the network's own ending
# foretells a real round as well as their blend does.
_CRITIC_SHARE, _OPEN_SHARE, _OPEN_PLAYS = 0.15, 0.55, 10

_DETERMINIZATIONS_AT_A_TIME = 16
_CANDIDATES = 4
# With more cards in hand, too much is hidden for this search to better the network.
_LONGEST_HAND = 7
# With partners, most is to be gained in the last four cards, and reading the partner costs most.
_LATE_EFFORTS = 3
# The network's opinion, in points for each unit of its logits. It counts for more under noise.
_PRIOR_WEIGHT, _PRIOR_WEIGHT_PER_VARIANCE, _DEEPEST_LOGIT = 0.004, 1.0, -12
_STANDARD_ERRORS = 2.0


def reads_partner(version: str, rules: Rules) -> bool:
    """Whether the champion has its search for partnerships."""
    return bool(rules.teams) and version != FIRST


def new_playouts(count: int) -> Array:
    playouts = np.zeros(count, PLAYOUT)
    playouts["undecided"] = 1
    return playouts


class Search:
    """One decision's playouts."""

    prior_weight, late_plays = _PRIOR_WEIGHT, _LATE

    def __init__(
        self, networks: NetworkChoice, rules: Rules, view: np.void, seed: int, for_the_game: bool
    ) -> None:
        network = networks.packed(rules)
        left = rules.plays_per_round - int(view["plays"])
        self.is_late = left <= self.late_plays
        self.reads_partner = reads_partner(networks.version, rules)
        in_stock = rules.deck_size - int(view["dealt"])
        # Nothing is left to determinization, and moves differ by whole points or not at all.
        is_open = rules.players == 2 and not in_stock
        self.is_exact = is_open and left <= EXACT_PLAYS and not for_the_game
        self._view, self._network = view, (network.weights, network.layers)
        search = self._search = np.zeros(1, SEARCH)[0]
        # Among more than two sides the critic can judge only the seat that is to move.
        depth = rules.players + (rules.sides == 2)
        search["horizon"] = 0 if self.is_late else left - depth
        if networks.judges_undealt(rules) and not self.is_late and in_stock:
            search["horizon"], search["before_the_deal"] = in_stock, True
        search["for_the_game"] = for_the_game and self.is_late
        if rules.players == 2:
            search["open_plays"], search["open_share"] = EXACT_PLAYS, 1
        elif self.reads_partner:
            search["open_plays"], search["open_share"] = _OPEN_PLAYS, _OPEN_SHARE
            search["critic_share"], search["reads_each_seat"] = _CRITIC_SHARE, True
        self._memo = np.zeros(MEMO_SIZE, MEMO)
        self._stack = np.empty(search["open_plays"] + 1, STATE)
        self._stream, self._playout = np.array([seed], np.int64), new_playouts(1)[0]

    def logits(self, codes: Array) -> Array:
        found = np.empty((len(codes), 3))
        Search.play_out(self, codes, 0, found)
        return found[:, 0].astype(np.float32)

    def play_out(self, codes: Array, determinizations: int, sums: Array) -> None:
        working = self._search, self._memo, self._stack, self._stream, self._playout
        try_moves(self._view, codes, determinizations, self._network, *working, sums)

    def determinize(self, count: int) -> tuple[States, Array]:
        """Ways to deal the hidden cards, and their weights."""
        worlds, weights = np.empty(count, STATE), np.empty(count)
        working = self._search, self._memo, self._stream
        determinize_many(self._view, self._network, *working, worlds, weights)
        return worlds, weights

    @property
    def recalled(self) -> int:
        """How many of the latest plays weigh the determinizations."""
        return int(self._view["plays"] - first_recalled(self._view))

    @property
    def cost(self) -> int:
        return int(self._search["scored"])

    @property
    def weight(self) -> float:
        return float(self._search["weight"])

    @property
    def determinizations(self) -> float:
        """As many equal determinizations as the weighted ones are worth."""
        return self.weight**2 / float(self._search["squared_weight"])


class ChampionAgent(BatchAgent, Versioned, Picklable, HasNetwork):
    """`effort` caps the moves that the network scores for one decision; clear cases take less.

    `seconds` caps a decision's wall time too, and play is then not reproducible. `run` is a
    training run whose network to search with. `version` picks the champion of an earlier release.
    """

    def __init__(
        self,
        effort: int = 6000,
        run: Path | None = None,
        seed: int = 0,
        seconds: float | None = None,
        version: str = LATEST,
    ) -> None:
        self.effort = check_int("effort", effort, 1)
        self.seconds: float | None = validate("seconds", seconds, Positive | None, "strict")
        self.version = check_version(version)
        self._network = None if run is None else _network_to_search_with(run)
        super().__init__(seed)

    @property
    def _networks(self) -> NetworkChoice:
        return NetworkChoice(self._network, self.version, for_search=True)

    def network_run(self, rules: Rules | None) -> Run | None:
        return self._networks.run_for(rules)

    def move_values(self, view: View) -> dict[Move, float]:
        """Each legal move's expected margin for the round, with the effort spread evenly."""
        deadline, views = Deadline(self.seconds), state_on_turn(view)
        codes = list_moves(views)[1]
        search = Search(self._networks, view.rules, views[0], self._next_seeds()[0], False)
        sums = np.zeros((len(codes), 3))
        while self._search_on(search, deadline, codes, sums):
            pass
        return dict(zip(view.legal_moves, (sums[:, 0] / search.weight).tolist(), strict=True))

    def hand_probs(self, view: View) -> Array:
        """The share [seat, card] of its weighted determinizations in which a seat holds a card."""
        state = state_on_turn(view)[0]
        search = Search(self._networks, view.rules, state, self._next_seeds()[0], False)
        worlds, weights = search.determinize(_DETERMINIZATIONS_FOR_A_BELIEF)
        holds = worlds["hands"][:, : view.rules.players, None] >> np.arange(DECK_SIZE) & 1
        shares: Array = np.tensordot(weights / weights.sum(), holds, 1)
        return shares.clip(max=1)

    def choose_moves(self, rules: Rules, views: States, seeds: Array) -> Array:
        starts, codes = list_moves(views)
        chosen: Array = codes.take(starts[:-1])
        for row in np.flatnonzero(np.diff(starts) > 1):
            moves = codes[starts[row] : starts[row + 1]]
            chosen[row] = self._decide(rules, views[row], seeds[row], moves)
        return chosen

    def _new_search(self, rules: Rules, view: np.void, seed: int) -> Search:
        return Search(self._networks, rules, view, seed, rules.target is not None)

    def _decide(self, rules: Rules, view: np.void, seed: int, codes: Array) -> int:
        search = self._new_search(rules, view, seed)
        logits = search.logits(codes)
        deadline, ranked = Deadline(self.seconds), np.argsort(-logits, kind="stable")
        if int(view["hands"].sum()).bit_count() > _LONGEST_HAND:
            return int(codes[ranked[0]])
        prior = np.maximum(logits - logits[ranked[0]], _DEEPEST_LOGIT)
        if not search.is_late:
            ranked = ranked[:_CANDIDATES]
            if search.reads_partner:  # it would seldom overrule so firm an opinion
                ranked = ranked[prior[ranked] > _DEEPEST_LOGIT]
        if len(ranked) == 1:
            return int(codes[ranked[0]])
        return self._race(search, deadline, codes[ranked], prior[ranked])

    def _race(self, search: Search, deadline: Deadline, codes: Array, prior: Array) -> int:
        """Try moves side by side, the network's favourite first, and drop those clearly behind."""
        sums = np.zeros((len(codes), 3))
        while True:
            may_go_on = self._search_on(search, deadline, codes, sums)
            excess = sums[:, 1] / search.weight
            spread = np.maximum(sums[:, 2] / search.weight - excess**2, 0)
            # A few samples that agree prove little, so one that differs by a point is assumed.
            variance = (spread + 1 / search.determinizations) / search.determinizations
            scores = excess + search.prior_weight * prior
            best = scores.argmax()
            variance[0] = variance[best]
            alive = scores + _STANDARD_ERRORS * np.sqrt(variance) >= scores[best]
            if alive.sum() == 1 or search.is_exact:
                return int(codes[best])
            if not may_go_on:
                scores += _PRIOR_WEIGHT_PER_VARIANCE * variance * prior
                return int(codes[alive][scores[alive].argmax()])
            alive[0] = True  # the others are measured against it
            codes, prior, sums = codes[alive], prior[alive], sums[alive]

    def _search_on(self, search: Search, deadline: Deadline, codes: Array, sums: Array) -> bool:
        """Play the moves out on more determinizations. Tell whether effort and time are left."""
        at_once = 1 if self.seconds else _DETERMINIZATIONS_AT_A_TIME
        for _ in range(0, _DETERMINIZATIONS_AT_A_TIME, at_once):
            search.play_out(codes, at_once, sums)
            if not deadline.allows_another_step():
                return False
        is_crucial = search.is_late and search.reads_partner
        return search.cost < self.effort * (_LATE_EFFORTS if is_crucial else 1)


def _network_to_search_with(folder: Path) -> TrainedNetwork:
    run = Run.open(folder)
    if run.info.network != "moves":
        raise ScopaError(f"{folder} has the network {run.info.network!r}, not 'moves'")
    if run.plays_to_win:
        raise ScopaError(f"{folder} has reward = 'win', and a search needs margins")
    return latest_network(run)
