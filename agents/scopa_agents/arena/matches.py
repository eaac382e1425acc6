"""A match: two agents, the same deals from every side."""

import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from scopa_agents.arena.kernels import LOSS, TIE, WIN
from scopa_agents.arena.playing import BATCH, Outcomes, Table, seats_of_teams
from scopa_agents.arena.recording import record_of
from scopa_agents.arena.sequential import SequentialTest, Sprt
from scopa_agents.arena.statistics import Interval, Mean, verdict
from scopa_agents.arena.teams import Seat, fill_seats, read_team
from scopa_agents.outside.agent import Limits
from scopa_agents.partnerships import Team
from scopa_env import Rules
from scopa_env.checks import check_bool, check_int, check_seed
from scopa_env.engine.state import CATEGORIES, Array
from scopa_env.records import Writer
from scopa_env.rules import resolve_rules

DEFAULT_DEALS = 1000
DEFAULT_SPRT_DEALS = 100_000
MAX_DEALS = 10**12
# Play goes in stretches of about this long, between which progress is told and a test may stop.
STRETCH_SECONDS = 0.25
LONGEST_STRETCH = 16 * BATCH


@dataclass(frozen=True)
class MatchResult:
    """From the first agent's point of view. Margins and points are per game, intervals 95%."""

    names: tuple[str, str]
    rules: Rules
    seed: int
    deals: int
    games: int
    margin: float
    interval: Interval
    wins: int
    ties: int
    losses: int
    win_rate: float
    win_rate_interval: Interval
    points: dict[str, tuple[float, float]]  # by category: its own, and an opposing side's
    margin_by_side: tuple[float, ...]
    seconds_per_move: tuple[float, float] = field(compare=False)
    deals_needed: int | None  # to tell the two apart, if these deals do not
    sprt: str | None  # better, worse, equal or undecided
    verdict: str
    # Compressed, so that ten million deals take megabytes until `margins` is asked for.
    _leads: tuple[bytes, ...] = field(repr=False, compare=False)

    @cached_property
    def margins(self) -> Array:
        """[deals, sides]: the first agent's margin in each deal, from each side."""
        return np.concatenate(list(margins_in_parts(self)))


def margins_in_parts(result: MatchResult) -> Iterator[Array]:
    sides = result.rules.sides
    for packed in result._leads:
        yield np.frombuffer(zlib.decompress(packed), np.int16).reshape(-1, sides) / (sides - 1)


def match(
    a: Team,
    b: Team,
    rules: Rules | str | None = None,
    deals: int | None = None,
    seed: int | None = None,
    *,
    sprt: bool | Sprt = False,
    record: str | Path | None = None,
    move_time: float = 60.0,
    progress: Callable[[int, int], None] | None = None,
) -> MatchResult:
    """Play each deal once with `a` on each side, and `b` on all the others.

    An agent is an object, a spec, or a pair of them for a mixed partnership. `deals` is 1,000 by
    default; with `sprt`, play stops as soon as the test decides, or at `deals` (100,000).
    A bot given by its file, module or command plays in a process of its own, with `move_time`
    seconds for a move; if it fails, so does the match. `record` is a file to add the games to.
    `progress` is called now and then with the deals played and the deals planned.
    """
    rules, seed = resolve_rules(rules), check_seed(seed)
    plan = sprt if isinstance(sprt, Sprt) else Sprt() if check_bool("sprt", sprt) else None
    if deals is None:
        deals = DEFAULT_SPRT_DEALS if plan else DEFAULT_DEALS
    deals = check_int("deals", deals, 1, MAX_DEALS)
    (name_a, team_a), (name_b, team_b) = read_team(a, rules), read_team(b, rules)
    names, teams = (name_a, name_b), (team_a, team_b)
    limits, tally = Limits(move_time), _Tally(rules, plan)
    with ExitStack() as stack:
        first, second = (
            [
                stack.enter_context(closing(Seat(member, rules, limits)))
                for member in fill_seats(members, seats)
            ]
            for members, seats in zip(teams, seats_of_teams(rules), strict=True)
        )
        writer = None if record is None else stack.enter_context(Writer(record))
        table = Table(rules, seed, first, second)
        for outcomes in _stretches(table, deals, keep_moves=writer is not None):
            tally.add(outcomes)
            for deal, game in sorted(outcomes.moves):
                if writer and deal < tally.margin.deals:
                    writer.write(record_of(outcomes, names, deal, game))
            if progress:
                progress(tally.margin.deals, deals)
            if tally.test and tally.test.decision != "undecided":
                break
    return tally.result(names, seed)


def _stretches(table: Table, deals: int, keep_moves: bool) -> Iterator[Outcomes]:
    played, size = 0, 1
    while played < deals:
        started = time.perf_counter()
        yield table.play(range(played, min(played + size, deals)), keep_moves)
        played += size
        size = next_stretch(size, time.perf_counter() - started, STRETCH_SECONDS)


def next_stretch(deals: int, seconds: float, wanted_seconds: float) -> int:
    """How many deals to play next, when so many took so long."""
    return max(1, min(int(deals * wanted_seconds / max(seconds, 1e-6)), 8 * deals, LONGEST_STRETCH))


class _Tally:
    def __init__(self, rules: Rules, plan: Sprt | None) -> None:
        sides = rules.sides
        self.rules, self.plan = rules, plan
        self.test = SequentialTest(plan, scale=sides * (sides - 1)) if plan else None
        self.margin, self.win_rate = Mean(scale=sides - 1), Mean()
        self.results = np.zeros(3, np.int64)
        self.points = np.zeros((sides, sides, len(CATEGORIES)), np.int64)
        self.lead_by_side = np.zeros(sides, np.int64)
        self.seconds, self.plays = np.zeros(2), np.zeros(2)
        self.leads: list[bytes] = []

    def add(self, outcomes: Outcomes) -> None:
        leads = outcomes.leads()
        taken = self.test.add(leads.sum(axis=1)) if self.test else len(leads)
        leads, results = leads[:taken], outcomes.results[:taken]
        self.margin.add(leads.sum(axis=1), self.rules.sides)
        self.win_rate.add((results == WIN).sum(axis=1), self.rules.sides)
        self.results += np.bincount(results.ravel(), minlength=3)
        self.points += outcomes.points[:taken].sum(axis=0)
        self.lead_by_side += leads.sum(axis=0)
        self.seconds += outcomes.seconds
        self.plays += outcomes.plays
        self.leads.append(zlib.compress(leads.tobytes(), level=1))

    def result(self, names: tuple[str, str], seed: int) -> MatchResult:
        games, others = self.margin.count, self.rules.sides - 1
        own = self.points.trace()
        opposing = (self.points.sum(axis=(0, 1)) - own) / others
        own_seconds, opposing_seconds = (self.seconds / self.plays).tolist()
        return MatchResult(
            names=names,
            rules=self.rules,
            seed=seed,
            deals=self.margin.deals,
            games=games,
            margin=self.margin.value,
            interval=self.margin.interval,
            wins=int(self.results[WIN]),
            ties=int(self.results[TIE]),
            losses=int(self.results[LOSS]),
            win_rate=self.win_rate.value,
            win_rate_interval=self.win_rate.share_interval,
            points={
                name: (float(own[index] / games), float(opposing[index] / games))
                for index, name in enumerate(CATEGORIES)
            },
            margin_by_side=tuple((self.lead_by_side / (self.margin.deals * others)).tolist()),
            seconds_per_move=(own_seconds, opposing_seconds),
            deals_needed=self.margin.deals_needed,
            sprt=self.test.decision if self.test else None,
            verdict=self._verdict(*names),
            _leads=tuple(self.leads),
        )

    def _verdict(self, first: str, second: str) -> str:
        if not self.plan or not self.test:
            return verdict(first, second, self.margin.interval, self.margin.deals_needed)
        return {
            "better": f"{first} is stronger than {second}.",
            "worse": f"{second} is stronger than {first}.",
            "equal": f"{first} and {second} cannot be told apart: "
            f"they differ by less than {self.plan.difference:g} points a game.",
            "undecided": f"The test has not told {first} and {second} apart: it needs more deals.",
        }[self.test.decision]
