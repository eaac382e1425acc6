"""Adding up a store's games, a window of deals at a time, so that memory stays flat."""

import itertools
import json
import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scopa_agents.arena.kernels import LOSS, TIE, WIN
from scopa_agents.arena.plan import Pair, Plan
from scopa_agents.arena.stats import Interval, Mean
from scopa_agents.arena.store import GAME, Block, Store
from scopa_agents.replies import ReplyCounts
from scopa_env.engine.state import CATEGORY_COUNT, Array

# Deal d is in bundle d % BUNDLES. The ratings' bootstrap draws bundles, however many the deals.
BUNDLES = 1000
WINDOW = 32 * BUNDLES
_NOT_PLAYED = -1

# The rows of a window's figures [7, D], each a sum over the deal's games. A deal in which a
# pairing has no forfeit is clean.
_LEAD, _CLEAN_LEAD, _CLEAN_GAMES, _WINS, _TIES, _LOSSES, _GAMES = range(7)


class Tally:
    """Someone's games against someone, or against everyone."""

    def __init__(self, sides: int) -> None:
        self.margin, self.clean_margin, self.win_rate = Mean(sides - 1), Mean(sides - 1), Mean()
        self.ties = self.losses = 0

    def add(self, figures: Array) -> None:
        self.margin.add(figures[_LEAD], figures[_GAMES])
        self.clean_margin.add(figures[_CLEAN_LEAD], figures[_CLEAN_GAMES])
        self.win_rate.add(figures[_WINS], figures[_GAMES])
        self.ties += int(figures[_TIES].sum())
        self.losses += int(figures[_LOSSES].sum())

    @property
    def interval(self) -> Interval:
        """The margin's. A lone forfeit widens it more than it moves it, which must not help."""
        (low, high), (clean_low, clean_high) = self.margin.interval, self.clean_margin.interval
        if self.margin.value < self.clean_margin.value:
            return low, min(high, clean_high)
        if self.margin.value > self.clean_margin.value:
            return max(low, clean_low), high
        return low, high

    @property
    def deals_needed(self) -> int | None:
        low, high = self.interval
        return self.margin.deals_needed if low <= 0 <= high else None

    def figures(self) -> dict[str, Any]:
        """The fields that a match, a pairing and a standing have in common."""
        return {
            "margin": self.margin.value,
            "interval": self.interval,
            "win_rate": self.win_rate.value,
            "win_rate_interval": self.win_rate.share_interval,
            "wins": self.win_rate.total,
            "ties": self.ties,
            "losses": self.losses,
            "games": self.win_rate.count,
        }


@dataclass
class PlayerStats:
    """Where one bot's points came from, and how long it thought."""

    points: Array  # [S, C] summed over the games in which it had that side
    games: Array  # [S]
    seconds: float = 0.0
    plays: int = 0
    replies: ReplyCounts = field(default_factory=ReplyCounts)

    @property
    def seconds_per_move(self) -> float:
        return self.seconds / self.plays if self.plays else math.nan


class Totals:
    def __init__(self, plan: Plan, store: Store, pairings: list[Pair]) -> None:
        self._plan, self._store, self.pairings = plan, store, pairings
        sides = plan.rules.sides
        self.bots: dict[str, Tally] = defaultdict(lambda: Tally(sides))
        self.pairs: dict[Pair, Tally] = defaultdict(lambda: Tally(sides))  # both ways
        self.groups: dict[Pair, Tally] = defaultdict(lambda: Tally(sides))
        self.player_stats = {
            name: PlayerStats(
                np.zeros((sides, CATEGORY_COUNT), np.int64), np.zeros(sides, np.int64)
            )
            for name in plan.names
        }
        self.bundle_wins = np.zeros((min(plan.deals, BUNDLES), len(pairings), 2))
        last = min(plan.deals, store.last_deal())
        for start in range(0, last, WINDOW):
            self._add_window(range(start, min(start + WINDOW, last)))

    def _add_window(self, deals: range) -> None:
        group_of = {name: group for group, names in self._plan.groups.items() for name in names}
        by_bot: dict[str, Array] = defaultdict(lambda: np.zeros((7, len(deals)), np.int64))
        by_groups: dict[Pair, Array] = defaultdict(lambda: np.zeros((7, len(deals)), np.int64))
        bundles = np.arange(len(deals)) % BUNDLES
        for index, pairing in enumerate(self.pairings):
            figures = self._figures(pairing, deals)
            for place, (bot, other) in enumerate(itertools.permutations(pairing)):
                own = _reversed(figures) if place else figures
                self.pairs[bot, other].add(own)
                if self._plan.is_match:  # it has no standings or ratings
                    break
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
        clean, leads = played & ~games["forfeited"].any(axis=0), games["lead"].sum(axis=0)
        return np.array(
            [
                leads * played,
                leads * clean,
                len(games) * clean,
                *((games["result"] == result).sum(axis=0) * played for result in (WIN, TIE, LOSS)),
                len(games) * played,
            ]
        )

    def _games(self, fixture: Pair, deals: range) -> Array:
        """GAME [G, D]."""
        games = np.zeros((self._plan.rules.sides, len(deals)), GAME)
        games["result"] = _NOT_PLAYED
        for block in self._store.blocks(fixture, deals):
            unpacked = block.unpack(self._plan.rules)
            start, stop = max(block.start, deals.start), min(block.stop, deals.stop)
            part = unpacked[start - block.start : stop - block.start]
            # As whole words, since numpy copies records field by field.
            games.view("i4")[:, start - deals.start : stop - deals.start] = part.view("i4").T
            if block.start in deals:
                self._add_player_stats(block, unpacked)
        return games

    def _add_player_stats(self, block: Block, games: Array) -> None:
        sums = json.loads(block.sums)
        points, counts = block.points(games)
        own = points.diagonal().T
        shares = (own, counts), (points.sum(axis=0) - own, counts.sum() - counts)
        for team, (name, share) in enumerate(zip((block.first, block.second), shares, strict=True)):
            player_stats = self.player_stats[name]
            player_stats.points += share[0]
            player_stats.games += share[1]
            player_stats.seconds += sums["seconds"][team]
            player_stats.plays += sums["plays"][team]
            if "replies" in sums:
                player_stats.replies = player_stats.replies.plus(sums["replies"][team])


def _reversed(figures: Array) -> Array:
    turned: Array = figures[[_LEAD, _CLEAN_LEAD, _CLEAN_GAMES, _LOSSES, _TIES, _WINS, _GAMES]]
    turned[[_LEAD, _CLEAN_LEAD]] *= -1
    return turned
