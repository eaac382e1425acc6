"""The result of a tournament, and how it follows from the stored games."""

import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scopa_agents.arena import ratings, stats
from scopa_agents.arena.plan import TRIAL_OPPONENT, Plan
from scopa_agents.arena.scheduler import Scoreboard
from scopa_agents.arena.stats import Interval
from scopa_agents.arena.store import ForfeitRow, Store
from scopa_agents.arena.tally import Totals
from scopa_agents.external.errors import KINDS
from scopa_agents.versions import version_notes
from scopa_env import Rules, ScopaError
from scopa_env.engine.state import CATEGORIES
from scopa_env.scoring import widest_margin

# Of results.json and of what --json prints.
JSON_VERSION = 1


@dataclass(frozen=True)
class Standing:
    """One bot against all of its opponents. A forfeit is the worst loss that the rules allow."""

    name: str
    rating: float
    """On the Elo scale, with a mean of 0."""
    rating_interval: Interval
    margin: float
    interval: Interval
    win_rate: float
    win_rate_interval: Interval
    wins: int
    ties: int
    losses: int
    games: int
    forfeits: int
    points: dict[str, float]
    """Its points a game, by category, in the games that nobody forfeited."""
    points_by_side: tuple[float, ...]
    """Its points a game from each side. Side 0 leads the first round."""
    seconds_per_move: float = field(compare=False)
    spec: str = field(compare=False)
    place: int = 0
    """From 1. Bots with equal ratings share a place."""
    is_above_next: bool | None = None
    """Whether its rating can be told from that of the next bot. None for the last."""
    forfeits_by_cause: dict[str, int] | None = None
    """By the kinds of `ForfeitedGame`. None in a result that 0.3.0 pickled."""


@dataclass(frozen=True)
class Pairing:
    """One cell of the cross-table, as the higher-rated bot sees it."""

    first: str
    second: str
    margin: float
    interval: Interval
    win_rate: float
    win_rate_interval: Interval
    wins: int
    ties: int
    losses: int
    games: int
    deals: int
    forfeited_deals: int
    """The deals in which either bot forfeited a game."""
    deals_needed: int | None
    """If these deals do not tell the two apart, about how many would."""
    verdict: str


@dataclass(frozen=True)
class GroupComparison:
    """The mean margin of one group's runs against another's, with an interval over the runs."""

    first: str
    second: str
    runs: tuple[int, int]
    margin: float
    interval: Interval
    verdict: str


@dataclass(frozen=True)
class ForfeitedGame:
    """Who forfeited a game, and why."""

    bot: str
    opponent: str
    deal: int
    game: int
    seat: int
    kind: str
    """`crash`, `exit`, `time`, `output`, `answer`, `illegal` or `confinement`."""
    reason: str
    output: str = field(compare=False)
    """The end of what the bot printed."""


@dataclass(frozen=True)
class Withdrawal:
    """A bot whose games are left out of all figures, and why."""

    bot: str
    reason: str
    output: str = field(compare=False)


@dataclass(frozen=True)
class TournamentResult:
    """What a tournament shows. Margins and points are per game, and intervals are 95%."""

    rules: Rules
    seed: int
    deals: int
    """The deals of each pairing."""
    games: int
    complete: bool
    """Whether all of them have been played."""
    standings: tuple[Standing, ...]
    """Each bot against all of its opponents, the best first."""
    pairings: tuple[Pairing, ...]
    """The cross-table."""
    groups: tuple[GroupComparison, ...]
    forfeits: tuple[ForfeitedGame, ...]
    """These include a withdrawn bot's, up to its withdrawal."""
    withdrawn: tuple[Withdrawal, ...]
    notes: tuple[str, ...]
    """Neighbours in the ranking that cannot be told apart, and what the figures leave out."""
    version: int = JSON_VERSION
    """The version of this layout, in JSON."""
    fresh_decks: bool = False
    confinement: tuple[str, ...] = field(default=(), compare=False)
    """Sentences that say how outside bots were confined, or that they were not."""


def plain(value: Any) -> Any:
    """A result as JSON's own types. A figure that has no finite value becomes null."""
    if dataclasses.is_dataclass(value):
        names = (each.name for each in dataclasses.fields(value))
        return {name: plain(getattr(value, name)) for name in names if not name.startswith("_")}
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Summary:
    def __init__(self, store: Store) -> None:
        plan = store.plan()
        if plan is None:
            raise ScopaError(f"{store.path} holds no games yet")
        if plan.is_match:
            raise ScopaError(f"{store.path} holds a match: its own command shows it again")
        self.plan: Plan = plan
        self._store = store
        with store.explaining_errors():
            self.scoreboard = scoreboard = Scoreboard(plan, store)
            begun = [
                pairing
                for pairing in filter(scoreboard.is_active, plan.pairings)
                if scoreboard.results[pairing].any()
            ]
            self._totals = Totals(plan, store, begun)
            self.forfeit_rows = list(filter(self._is_kept, store.forfeits()))
            self._forfeits = Counter((row.bot, row.opponent) for row in self.forfeit_rows)
            self._rate()
            self.result = self._result()

    def _is_kept(self, row: ForfeitRow) -> bool:
        """Whatever was played with a bot after the deal that withdrew it was played by chance."""
        if row.second == TRIAL_OPPONENT:
            return row.bot in self.scoreboard.withdrawn
        fixture = row.first, row.second
        last = min(self.scoreboard.last_deal.get(name, self.plan.deals) for name in fixture)
        is_own = self.scoreboard.is_active(fixture) or row.bot in self.scoreboard.withdrawn
        return fixture in self.scoreboard.results and row.deal <= last and is_own

    def _rate(self) -> None:
        totals = self._totals
        names = sorted({name for pairing in totals.pairings for name in pairing})
        wins = totals.bundle_wins[totals.bundle_wins.any(axis=(1, 2))]
        self._bundles, self._ratings, self._resampled = len(wins), {}, {}
        if len(wins):
            pairings = np.array([[names.index(name) for name in pair] for pair in totals.pairings])
            rated, resampled = ratings.rate(pairings, wins, len(names), self.plan.seed)
            self._ratings = dict(zip(names, (rated.round(6) + 0.0).tolist(), strict=True))
            self._resampled = dict(zip(names, resampled.T, strict=True))

    def _result(self) -> TournamentResult:
        ranked = sorted(self._ratings, key=lambda name: -self._ratings[name])
        pairs = [pair for pair in itertools.combinations(ranked, 2) if pair in self._totals.pairs]
        pairings = tuple(self._pairing(*pair) for pair in pairs)
        specs = self._store.bots("spec")
        of_players = version_notes((name, specs[name]) for name in ranked)
        for name in ranked:
            of_players += self._totals.player_stats[name].replies.notes(name)
        played, planned = self.scoreboard.progress()
        return TournamentResult(
            rules=self.plan.rules,
            seed=self.plan.seed,
            deals=self.plan.deals,
            games=sum(pairing.games for pairing in pairings),
            complete=played >= planned,
            standings=tuple(self._standing(name, ranked, specs[name]) for name in ranked),
            pairings=pairings,
            groups=tuple(self._group_comparisons()),
            forfeits=tuple(map(_forfeited_game, self.forfeit_rows)),
            withdrawn=tuple(map(self._withdrawal, sorted(self.scoreboard.withdrawn))),
            notes=(*self._caveats(pairings), *of_players, *self._close_calls(ranked)),
            fresh_decks=self.plan.fresh_decks,
            confinement=self.plan.conditions,
        )

    def _can_tell(self, upper: str, lower: str) -> bool:
        gaps = self._resampled[upper] - self._resampled[lower]
        return bool(ratings.percentile_interval(gaps, self._bundles)[0] > 0)

    def _standing(self, name: str, ranked: list[str], spec: str) -> Standing:
        causes = Counter(row.kind for row in self.forfeit_rows if row.bot == name)
        below = ranked[ranked.index(name) + 1 :]
        player_stats = self._totals.player_stats[name]
        points = (
            player_stats.points / np.where(player_stats.games, player_stats.games, np.nan)[:, None]
        )
        low, high = ratings.percentile_interval(self._resampled[name], self._bundles).round(6)
        return Standing(
            name=name,
            rating=self._ratings[name],
            rating_interval=(float(low), float(high)),
            **self._totals.bots[name].figures(),
            forfeits=causes.total(),
            points=dict(zip(CATEGORIES, points.mean(axis=0).tolist(), strict=True)),
            points_by_side=tuple(points.sum(axis=1).tolist()),
            seconds_per_move=player_stats.seconds_per_move,
            spec=spec,
            place=1 + sum(each > self._ratings[name] + 1e-3 for each in self._ratings.values()),
            is_above_next=self._can_tell(name, below[0]) if below else None,
            forfeits_by_cause={kind: causes[kind] for kind in KINDS},
        )

    def _pairing(self, first: str, second: str) -> Pairing:
        tally = self._totals.pairs[first, second]
        sentence = stats.verdict(first, second, tally.interval, tally.deals_needed)
        for pair in ((first, second), (second, first)):
            if count := self._forfeits[pair]:
                sentence += f" {pair[0]} forfeited {count:,} of the games."
        return Pairing(
            first=first,
            second=second,
            **tally.figures(),
            deals=tally.win_rate.deals,
            forfeited_deals=tally.win_rate.deals - tally.clean_margin.deals,
            deals_needed=tally.deals_needed,
            verdict=sentence,
        )

    def _withdrawal(self, name: str) -> Withdrawal:
        reason, output = (
            self.scoreboard.withdrawn[name],
            self._store.bots("start_output").get(name, ""),
        )
        if first := next((row for row in self.forfeit_rows if row.bot == name), None):
            reason, output = f"{reason}; the first time: {first.reason}", first.output
        return Withdrawal(name, reason, output)

    def _group_comparisons(self) -> Iterator[GroupComparison]:
        pairs = self._totals.pairs
        for groups in itertools.combinations(self.plan.groups, 2):
            rows, columns = (self.plan.groups[group] for group in groups)
            if all(pair in pairs for pair in itertools.product(rows, columns)):
                margins = np.array([[pairs[a, b].margin.value for b in columns] for a in rows])
                deal_error = self._totals.groups[groups].margin.error
                interval = stats.interval_over_runs(margins, deal_error)
                yield GroupComparison(
                    *groups,
                    runs=(len(rows), len(columns)),
                    margin=float(margins.mean()),
                    interval=interval,
                    verdict=stats.verdict(*groups, interval, None, evidence="these runs"),
                )

    def _close_calls(self, ranked: list[str]) -> Iterator[str]:
        """Neighbours in the ranking whose order could be luck."""
        for upper, lower in itertools.pairwise(ranked):
            gaps = self._resampled[upper] - self._resampled[lower]
            if self._can_tell(upper, lower):
                continue
            deals = self._totals.bots[upper].win_rate.deals
            gap = self._ratings[upper] - self._ratings[lower]
            needed = stats.deals_to_tell(gap, float(gaps.std()), deals) if gap else None
            sentence = stats.verdict(upper, lower, (0, 0), needed, measure=" by rating")
            if tally := self._totals.pairs.get((upper, lower)):
                low, high = tally.interval
                if low > 0 or high < 0:
                    ahead, margin = upper if low > 0 else lower, abs(tally.margin.value)
                    sentence += f" Head to head, {ahead} does score more: {margin:+.2f} a game."
            yield sentence

    def _caveats(self, pairings: tuple[Pairing, ...]) -> Iterator[str]:
        played, planned = self.scoreboard.progress()
        if played < planned:
            yield f"Unfinished: {played:,} of {planned:,} deals have been played."
        if any(pairing.forfeited_deals for pairing in pairings):
            yield (
                "In margins, a forfeit counts as the worst loss that the rules allow: by "
                f"{widest_margin(self.plan.rules)} points. Points by category leave such games out."
            )
        if self.plan.conditions and not self.plan.fresh_decks:
            yield "The decks were paired, so a bot could have remembered them."
        if self.scoreboard.withdrawn:
            yield "The games of withdrawn bots are in nobody's figures."
        for group, members in self.plan.groups.items():
            if self.scoreboard.withdrawn.keys() & members:
                yield f"The group {group} has lost a run, and is compared with no other."
        for name in sorted({*self.plan.names} - {*self._ratings} - {*self.scoreboard.withdrawn}):
            yield f"{name} has no games that count, and so no rating."


def _forfeited_game(row: ForfeitRow) -> ForfeitedGame:
    return ForfeitedGame(
        row.bot, row.opponent, row.deal, row.game, row.seat, row.kind, row.reason, row.output
    )
