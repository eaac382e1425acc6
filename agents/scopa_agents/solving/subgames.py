"""Each deal as a subgame: every way to deal it, its size, and backward induction over the deals."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations
from typing import TypeAlias

import numpy as np

from scopa_agents.solving.kernels import endgame_margins, lay_tables
from scopa_env import Game, Rules, ScopaError, sample_game
from scopa_env.cards import to_bits
from scopa_env.engine.state import STATE, Array, States
from scopa_env.rules import blank_states, copy_states, resolve_rules
from scopa_env.threads import available_memory

MAX_HISTORIES = 10**10

_PROBES = 200
# For each way to play a deal: three rows of state while its tree grows, and its share of the
# strategy, which is kept for every deal but the last.
_BYTES_IN_TREE, _BYTES_KEPT = 3 * STATE.itemsize, 16
_SMALLER = "Try a smaller deck, such as scopa_mini, or a Game that is nearer its end"

Source: TypeAlias = Rules | str | Game
ProgressCallback: TypeAlias = Callable[[float], None]

# Enough to hide the cost of numpy's calls.
_ENDS_AT_ONCE = 30_000


def openings(rules: Rules) -> States:
    """A round before its first hands, for each table that can open it. All are equally likely."""
    tables = np.fromiter(map(to_bits, combinations(rules.cards, rules.table_size)), np.int64)
    states, stands = blank_states(rules, len(tables)), np.empty(len(tables), np.bool_)
    lay_tables(states, tables, stands)
    return states.compress(stands)


def before_the_deal(game: Game) -> States:
    """A game at the start of a deal, with its hands put back."""
    state = copy_states(game.raw_state)
    state["hands"], state["deck"] = 0, 0
    state["dealt"] -= 2 * game.rules.hand_size
    return state


def deal_every_way(rules: Rules, starts: States) -> States:
    """For each start in turn, every pair of hands from its stock. All are equally likely."""
    seen = starts["table"] | starts["piles"][:, 0] | starts["piles"][:, 1]
    cards = 1 << np.array(rules.cards, np.int64)
    stocks = cards[np.nonzero(seen[:, None] & cards == 0)[1]].reshape(len(starts), -1)
    places = _places_of_hands(stocks.shape[1], rules.hand_size)
    dealt = starts.take(np.arange(len(starts)).repeat(len(places)))
    dealt["hands"][:, :2] = stocks[:, places].sum(axis=-1).reshape(-1, 2)
    dealt["dealt"] += 2 * rules.hand_size
    return dealt


@cache
def _places_of_hands(stock: int, hand: int) -> Array:
    """[deals, 2, hand]: which cards of the stock each seat gets."""
    return np.array(
        [
            (first, second)
            for first in combinations(range(stock), hand)
            for second in combinations(sorted(set(range(stock)) - set(first)), hand)
        ]
    )


def ways_to_play(source: Rules | Game) -> list[float]:
    """For each deal to come, about how many ways there are to play out one pair of hands.

    It is Knuth's estimate: the mean, over random play, of the product of the numbers of moves.
    """
    rng, products = random.Random(0), []
    for seed in range(_PROBES):
        game = Game(source, seed) if isinstance(source, Rules) else sample_game(source.view(), seed)
        counts = []
        while not game.rounds:
            moves = game.legal_moves()
            counts.append(len(moves))
            game.play(rng.choice(moves))
        products.append(np.reshape(counts, (-1, 2 * game.rules.hand_size)).prod(1, dtype=float))
    return list(np.mean(products, axis=0))


def ways_to_deal(rules: Rules, deals_left: int) -> int:
    stock, hand = 2 * rules.hand_size * deals_left, rules.hand_size
    return math.comb(stock, hand) * math.comb(stock - hand, hand)


def check_size(source: Rules | Game, plays: list[float]) -> None:
    rules = source if isinstance(source, Rules) else source.rules
    histories = float(math.comb(rules.deck_size, rules.table_size) if rules is source else 1)
    needed = histories * _BYTES_IN_TREE + plays[-1] * _BYTES_IN_TREE
    for deal, ways in enumerate(plays[:-1]):
        ends = ways_to_deal(rules, len(plays) - deal) * ways
        histories *= ends
        needed += ends * _BYTES_IN_TREE + histories * _BYTES_KEPT
    histories *= plays[-1] * (ways_to_deal(rules, 1) if rules is source or len(plays) > 1 else 1)
    cause = f"this game is too large to solve: a round can go in about {histories:.0e} ways"
    if needed > (free := available_memory()):
        raise ScopaError(
            f"{cause}, which needs about {needed / 1e9:.2g} GB of memory, and "
            f"{free / 1e9:.2g} GB is free. {_SMALLER}"
        )
    if histories > MAX_HISTORIES:
        raise ScopaError(f"{cause}, and the limit is {MAX_HISTORIES:.0e}. {_SMALLER}")


class Problem:
    """What is to be solved, checked to be a round of two players that fits this machine."""

    def __init__(self, source: Source) -> None:
        self.source = source if isinstance(source, Game) else resolve_rules(source)
        self.rules = rules = self.source if isinstance(self.source, Rules) else self.source.rules
        if rules.players != 2:
            raise ScopaError(f"the solver needs two players, not {rules.players}")
        if isinstance(source, Game):
            _check_start(source)
        elif rules.target is not None:
            raise ScopaError(
                f"the solver takes one round, not a game to {rules.target}: set target to none"
            )
        self.plays = ways_to_play(self.source)
        check_size(self.source, self.plays)


class BackwardInduction(ABC):
    """Values are [positions, ...]: the leader's margin, in whatever columns a subclass needs."""

    def __init__(self, problem: Problem, progress: ProgressCallback | None) -> None:
        self._problem, self._progress, self._done = problem, progress, 0.0

    def value(self) -> Array:
        source = self._problem.source
        if isinstance(source, Rules):
            values = self.values(openings(source), 1.0)
        elif source.view().stock:
            values = self.values(before_the_deal(source), 1.0)
        else:  # each player can tell the other's hand, so only these hands matter
            values = self._last_deal(copy_states(source.raw_state), 1.0)
        return np.asarray(values.mean(axis=0))

    def values(self, starts: States, share: float) -> Array:
        """For positions before a deal, which are this share of all the work."""
        rules = self._problem.rules
        deals_left = (rules.deck_size - int(starts["dealt"][0])) // (2 * rules.hand_size)
        ways, found = ways_to_deal(rules, deals_left), []
        for piece, part in _pieces(starts, ways * self._problem.plays[-deals_left], share):
            dealt = deal_every_way(rules, piece)
            if deals_left > 1:
                found.append(self.hidden_deal(dealt, len(piece), part))
            else:
                values = self._last_deal(dealt, part)
                found.append(values.reshape(len(piece), ways, *values.shape[1:]).mean(axis=1))
        return np.concatenate(found)

    def _last_deal(self, dealt: States, share: float) -> Array:
        found = []
        for piece, part in _pieces(dealt, self._problem.plays[-1], share):
            found.append(self.open_deal(piece))
            self._done += part
            if self._progress:
                self._progress(min(self._done, 1.0))
        return np.concatenate(found)

    @abstractmethod
    def hidden_deal(self, dealt: States, start_count: int, share: float) -> Array:
        """A value for each start, from all its deals. `values` gives those of the deal's ends."""

    @abstractmethod
    def open_deal(self, dealt: States) -> Array:
        """A value for each row of the last deal, in which no card is hidden."""


def best_margins(states: States) -> Array:
    """The leader's margin under best play, for positions of the last deal or at the round's end."""
    margins, stack = np.empty(len(states)), np.empty(2 * int(states["hand_size"][0]) + 1, STATE)
    endgame_margins(states, stack, margins)
    return margins


def _pieces(states: States, ends_of_each: float, share: float) -> Iterator[tuple[States, float]]:
    step = max(int(_ENDS_AT_ONCE / ends_of_each), 1)
    for first in range(0, len(states), step):
        piece = states[first : first + step]
        yield piece, share * len(piece) / len(states)


def _check_start(game: Game) -> None:
    if game.over:
        raise ScopaError("the game is over: there is nothing to solve")
    if (held := game.view().hand_counts) != (game.rules.hand_size,) * 2:
        raise ScopaError(
            f"the solver starts at a deal, when both hands hold {game.rules.hand_size} cards; "
            f"these hold {held[0]} and {held[1]}"
        )
