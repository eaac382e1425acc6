"""The champion's running search for one decision."""

import numpy as np

from scopa_agents.networks.shipped import NetworkChoice
from scopa_agents.search.endgame import EXACT_PLAYS
from scopa_agents.search.guesses import tally_guesses
from scopa_agents.search.records import MEMO, MEMO_SIZE, SEARCH
from scopa_agents.search.rollouts import try_moves
from scopa_agents.versions import FIRST
from scopa_env import Rules
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.state import STATE, Array

_GUESSES_FOR_A_BELIEF = 4000
# From so many plays before the end, every move is a candidate and is played to the last card.
_LATE = 16
# With partners, neither the critic, nor best play with open hands, nor the network's own ending
# foretells a real round as well as their blend does.
_CRITIC_SHARE, _OPEN_SHARE, _OPEN_PLAYS = 0.15, 0.55, 10


def reads_partner(version: str, rules: Rules) -> bool:
    """Whether the champion has its search for partnerships."""
    return bool(rules.teams) and version != FIRST


class Trial:
    def __init__(
        self, networks: NetworkChoice, rules: Rules, view: np.void, seed: int, for_the_game: bool
    ) -> None:
        network = networks.packed(rules)
        left = rules.plays_per_round - int(view["plays"])
        self.is_late = left <= _LATE
        self.reads_partner = reads_partner(networks.version, rules)
        in_stock = rules.deck_size - int(view["dealt"])
        # Nothing is left to guess, and moves differ by whole points or not at all.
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
        memo, stack = np.zeros(MEMO_SIZE, MEMO), np.empty(search["open_plays"] + 1, STATE)
        self._working = search, memo, stack, np.array([seed], np.int64)

    def play_out(self, codes: Array, guesses: int, sums: Array) -> None:
        try_moves(self._view, codes, guesses, self._network, *self._working, sums)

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
