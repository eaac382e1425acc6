"""The HTML report of a match or a tournament."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

from scopa_agents.arena.jobs import DEFEATS_SHOWN
from scopa_agents.arena.match_result import MatchResult
from scopa_agents.arena.plan import Pair, Plan
from scopa_agents.arena.results import Pairing, Standing, Summary
from scopa_agents.arena.store import DefeatRow, ForfeitRow, Store
from scopa_agents.viewer.formatting import describe_rules, scoring_categories
from scopa_agents.viewer.page import render, viewer_data
from scopa_env import records

MOST_SAMPLE_PAIRINGS = 10
FORFEITS_SHOWN = 3


class EmbeddedGames:
    """The games that a page's viewer can show. Each has a number, for links to it."""

    def __init__(self, store: Store, fixtures: Iterable[Pair]) -> None:
        self._store, self._active = store, set(fixtures)
        self._numbers: dict[str, int] = {}

    def add(self, line: str) -> int:
        return self._numbers.setdefault(line, len(self._numbers))

    def add_defeats(self, bot: str) -> list[tuple[DefeatRow, int]]:
        rows = (row for row in self._store.defeats(bot) if (row.first, row.second) in self._active)
        return [(row, self.add(row.record)) for row in itertools.islice(rows, DEFEATS_SHOWN)]

    def viewer(self) -> dict[str, Any]:
        with self._store.explaining_errors():
            games = [records.loads(line) for line in self._numbers]
        return viewer_data(games)


def render_page(summary: Summary, store: Store) -> str:
    result = summary.result
    embedded = EmbeddedGames(store, summary.scoreboard.active_fixtures())
    for line in _samples(summary, store):
        embedded.add(line)
    names = sorted(summary.plan.names, key=str.casefold)
    entrants = {name: _part(name, summary, embedded) for name in names}
    totals = [sum(standing.points.values()) for standing in result.standings]
    return render(
        "report.html",
        title="Scopa tournament",
        result=result,
        rules=describe_rules(result.rules),
        axis=_RatingAxis(result.standings),
        cells=_cells(result.pairings),
        categories=scoring_categories(result.rules),
        most_points=max((total for total in totals if total > 0), default=1),
        entrants=entrants,
        viewer=embedded.viewer(),
    )


def _part(name: str, summary: Summary, embedded: EmbeddedGames) -> dict[str, Any]:
    """One entrant's part of the page."""
    result = summary.result
    forfeits = [row for row in summary.forfeit_rows if row.bot == name]
    by_reason: dict[str, ForfeitRow] = {}
    for row in forfeits:
        by_reason.setdefault(row.reason, row)
    shown = list(dict.fromkeys([*by_reason.values(), *forfeits]))[:FORFEITS_SHOWN]
    return {
        "anchor": f"bot-{quote(name, safe='')}",
        "rank": next((n for n, each in enumerate(result.standings, 1) if each.name == name), None),
        "withdrawal": next((each for each in result.withdrawn if each.bot == name), None),
        "forfeit_count": len(forfeits),
        "forfeits": [(row, embedded.add(row.record)) for row in shown],
        "defeats": embedded.add_defeats(name),
    }


def _samples(summary: Summary, store: Store) -> Iterator[str]:
    """The first deal of the pairings between near neighbours in the ranking."""
    rank = {standing.name: index for index, standing in enumerate(summary.result.standings)}
    closest = sorted(summary.result.pairings, key=lambda pair: rank[pair.second] - rank[pair.first])
    for pairing in closest[:MOST_SAMPLE_PAIRINGS]:
        for fixture in ((pairing.first, pairing.second), (pairing.second, pairing.first)):
            yield from store.records(fixture, deals=1)


class _RatingAxis:
    """Ratings as percentages of a chart's width."""

    def __init__(self, standings: Sequence[Standing]) -> None:
        ends = [0.0, *(end for each in standings for end in (each.rating, *each.rating_interval))]
        rough = max(max(ends) - min(ends), 10) / 6
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first, last = math.floor(min(ends) / step), math.ceil(max(ends) / step)
        self.ticks: list[float] = [step * index for index in range(first, max(last, first + 1) + 1)]

    def at(self, rating: float) -> float:
        return round(100 * (rating - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def _cells(pairings: Sequence[Pairing]) -> dict[tuple[str, str], dict[str, Any]]:
    """The heat map, by row and column."""
    widest = max((abs(each.margin) for each in pairings if abs(each.margin) > 0), default=1)
    cells = {}
    for each in pairings:
        low, high = each.interval
        heat = math.sqrt(abs(each.margin) / widest) if math.isfinite(each.margin) else 0
        both = {
            "heat": round(0.6 * heat, 2),
            "is_real": low > 0 or high < 0,
            "verdict": each.verdict,
        }
        cells[each.first, each.second] = both | {
            "margin": each.margin,
            "interval": (low, high),
            "record": (each.wins, each.ties, each.losses),
        }
        cells[each.second, each.first] = both | {
            "margin": 0 - each.margin,
            "interval": (0 - high, 0 - low),
            "record": (each.losses, each.ties, each.wins),
        }
    return cells


def render_match_page(result: MatchResult, plan: Plan, store: Store) -> str:
    embedded = EmbeddedGames(store, plan.fixtures)
    for line in store.records(plan.fixtures[0], deals=1):
        embedded.add(line)
    defeats = [embedded.add_defeats(name) for name in plan.names]
    return render(
        "match.html",
        title="Scopa match",
        result=result,
        rules=describe_rules(result.rules),
        categories=scoring_categories(result.rules),
        defeats=defeats,
        viewer=embedded.viewer(),
    )
