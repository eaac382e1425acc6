"""Working back from the last deal of a round to the first, a few positions at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from scopa_agents.solving.dealing import before_the_deal, deal_every_way, openings
from scopa_agents.solving.kernels import endgame_margins
from scopa_agents.solving.size import check_size, ways_to_deal, ways_to_play
from scopa_env import Game, Rules, ScopaError
from scopa_env.engine.state import STATE, Array, States
from scopa_env.rules import copy_states, resolve_rules

Source: TypeAlias = Rules | str | Game
Progress: TypeAlias = Callable[[float], None]

# Enough to hide the cost of numpy's calls.
_ENDS_AT_ONCE = 30_000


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


class Walk(ABC):
    """Values are [positions, ...]: the leader's margin, in whatever columns a subclass needs."""

    def __init__(self, problem: Problem, progress: Progress | None) -> None:
        self._problem, self._progress, self._done = problem, progress, 0.0

    def value(self) -> Array:
        source = self._problem.source
        if isinstance(source, Rules):
            values = self.values(openings(source), 1.0)
        elif source.view().stock:
            values = self.values(before_the_deal(source), 1.0)
        else:  # each player can tell the other's hand, so only these hands matter
            values = self._last_deal(copy_states(source._state), 1.0)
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
