"""Adding up a store's games, a window of deals at a time, so that memory stays flat."""

import itertools
import json
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from scopa_agents.arena.kernels import LOSS, TIE, WIN
from scopa_agents.arena.statistics import Mean
from scopa_agents.arena.tournaments.plan import Pair, Plan
from scopa_agents.arena.tournaments.store import GAME, Block, Store
from scopa_env.engine.state import CATEGORY_COUNT, Array

# Deal d is in bundle d % BUNDLES. The ratings' bootstrap draws bundles, however many the deals.
BUNDLES = 1000
WINDOW = 32 * BUNDLES
_NOT_PLAYED = -1

# The rows of a window's figures [6, D], each a sum over the deal's games.
_LEAD, _SCORED, _WINS, _TIES, _LOSSES, _GAMES = range(6)


@dataclass
class Tally:
    """Someone's games against someone, or against everyone."""

    margin: Mean
    win_rate: Mean = field(default_factory=Mean)
    ties: int = 0
    losses: int = 0

    def add(self, figures: Array) -> None:
        self.margin.add(figures[_LEAD], figures[_SCORED])
        self.win_rate.add(figures[_WINS], figures[_GAMES])
        self.ties += int(figures[_TIES].sum())
        self.losses += int(figures[_LOSSES].sum())


@dataclass
class Habits:
    """Where one bot's points came from, and how long it thought."""

    points: Array  # [S, C] summed over the games in which it had that side
    games: int = 0  # on each side
    seconds: float = 0.0
    plays: int = 0


class Totals:
    def __init__(self, plan: Plan, store: Store, pairings: list[Pair]) -> None:
        self._plan, self._store, self.pairings = plan, store, pairings
        sides = plan.rules.sides
        self.bots: dict[str, Tally] = defaultdict(lambda: Tally(Mean(sides - 1)))
        self.pairs: dict[Pair, Tally] = defaultdict(lambda: Tally(Mean(sides - 1)))  # both ways
        self.groups: dict[Pair, Tally] = defaultdict(lambda: Tally(Mean(sides - 1)))
        self.habits = {
            name: Habits(np.zeros((sides, CATEGORY_COUNT), np.int64)) for name in plan.names
        }
        self.bundle_wins = np.zeros((min(plan.deals, BUNDLES), len(pairings), 2))
        last = max((stop for _, _, _, stop, *_ in store.coverage()), default=0)
        for start in range(0, min(plan.deals, last), WINDOW):
            self._add_window(range(start, min(start + WINDOW, plan.deals)))

    def _add_window(self, deals: range) -> None:
        group_of = {name: group for group, names in self._plan.groups.items() for name in names}
        by_bot: dict[str, Array] = defaultdict(lambda: np.zeros((6, len(deals)), np.int64))
        by_groups: dict[Pair, Array] = defaultdict(lambda: np.zeros((6, len(deals)), np.int64))
        bundles = np.arange(len(deals)) % BUNDLES
        for index, pairing in enumerate(self.pairings):
            figures = self._figures(pairing, deals)
            for place, (bot, other) in enumerate(itertools.permutations(pairing)):
                own = _reversed(figures) if place else figures
                self.pairs[bot, other].add(own)
                by_bot[bot] += own
                if bot in group_of and other in group_of:
                    by_groups[group_of[bot], group_of[other]] += own
                wins = own[_WINS] + own[_TIES] / 2
                self.bundle_wins[:, index, place] += np.bincount(
                    bundles, wins, minlength=len(self.bundle_wins)
                )
        for bot, figures in by_bot.items():
            self.bots[bot].add(figures)
        for groups, figures in by_groups.items():
            self.groups[groups].add(figures)

    def _figures(self, pairing: Pair, deals: range) -> Array:
        """As the pairing's first bot sees them. A deal counts once all its games are in."""
        games, *returns = (self._games(each, deals) for each in self._plan.fixtures_of(pairing))
        for turned in returns:
            turned["lead"] *= -1
            played = turned["result"] != _NOT_PLAYED
            turned["result"][played] = WIN - turned["result"][played]
            games = np.concatenate([games, turned])
        played = (games["result"] != _NOT_PLAYED).all(axis=0)
        scored = played & ~games["forfeited"].any(axis=0)
        return np.array(
            [
                games["lead"].sum(axis=0) * scored,
                len(games) * scored,
                *((games["result"] == result).sum(axis=0) * played for result in (WIN, TIE, LOSS)),
                len(games) * played,
            ]
        )

    def _games(self, fixture: Pair, deals: range) -> Array:
        """GAME [G, D]."""
        games = np.zeros((self._plan.rules.sides, len(deals)), GAME)
        games["result"] = _NOT_PLAYED
        for block in self._store.blocks(fixture, deals):
            unpacked = block.unpack(len(games))
            start, stop = max(block.start, deals.start), min(block.stop, deals.stop)
            part = unpacked[start - block.start : stop - block.start]
            games[:, start - deals.start : stop - deals.start] = part.T
            if block.start in deals:
                self._add_habits(block, int((~unpacked["forfeited"].any(axis=1)).sum()))
        return games

    def _add_habits(self, block: Block, scored_deals: int) -> None:
        sums = json.loads(block.sums)
        points = np.array(sums["points"], np.int64)
        own = points.diagonal().T
        shares = (own, scored_deals), (points.sum(axis=0) - own, scored_deals * (len(own) - 1))
        for team, (name, share) in enumerate(zip((block.first, block.second), shares, strict=True)):
            habits = self.habits[name]
            habits.points += share[0]
            habits.games += share[1]
            habits.seconds += sums["seconds"][team]
            habits.plays += sums["plays"][team]


def _reversed(figures: Array) -> Array:
    turned: Array = figures[[_LEAD, _SCORED, _LOSSES, _TIES, _WINS, _GAMES]]
    turned[_LEAD] *= -1
    return turned
