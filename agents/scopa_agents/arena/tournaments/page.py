"""A tournament's HTML report."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from scopa_agents.arena.pages import render
from scopa_agents.arena.tournaments.results import Pairing, Standing
from scopa_agents.arena.tournaments.store import Store
from scopa_agents.arena.tournaments.summary import Summary
from scopa_agents.arena.viewer import viewer_data
from scopa_agents.arena.wording import describe_rules, scoring_categories
from scopa_env import records

MOST_SAMPLE_PAIRINGS = 30
FORFEITS_SHOWN_FOR_EACH_BOT = 3


def render_page(summary: Summary, store: Store) -> str:
    result = summary.result
    categories = scoring_categories(result.rules)
    shown = _first_few([each.bot for each in result.forfeits])
    with store.explaining_errors():
        lines = [*_samples(summary, store), *(summary.forfeit_rows[row].record for row in shown)]
        games = [records.loads(line) for line in lines]
    totals = [sum(standing.points.values()) for standing in result.standings]
    return render(
        "report.html",
        title="Scopa tournament",
        result=result,
        rules=describe_rules(result.rules),
        axis=_RatingAxis(result.standings),
        cells=_cells(result.pairings),
        categories=categories,
        most_points=max((total for total in totals if total > 0), default=1),
        forfeits=[
            (result.forfeits[row], game)
            for game, row in enumerate(shown, start=len(games) - len(shown))
        ],
        viewer=viewer_data(games),
    )


def _first_few(bots: Sequence[str]) -> list[int]:
    """The indices of each bot's first few forfeits."""
    seen: Counter[str] = Counter()
    kept = []
    for index, bot in enumerate(bots):
        seen[bot] += 1
        if seen[bot] <= FORFEITS_SHOWN_FOR_EACH_BOT:
            kept.append(index)
    return sorted(kept, key=bots.__getitem__)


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
