"""Handing out the jobs of a tournament or a match, and keeping score of what comes back."""

import heapq
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace

import numpy as np

from scopa_agents.arena.entrants import Entrant
from scopa_agents.arena.executors import Executor
from scopa_agents.arena.jobs import SAMPLED_DEALS, Job, JobResult
from scopa_agents.arena.plan import TRIAL_OPPONENT, Pair, Plan
from scopa_agents.arena.play import BATCH
from scopa_agents.arena.ratings import Leader, leaderboard
from scopa_agents.arena.store import ForfeitRow, Rows, Store

JOB_SECONDS = 0.5
LONGEST_JOB = 16 * BATCH
PROGRESS_EVERY_SECONDS = 0.25


class Scoreboard:
    """A bot is withdrawn before it plays, if it cannot start or fails its trial.

    Results without trials, from 0.3.0 and earlier, judge it deal by deal instead, once every
    pairing has played that far. So that too follows from the games, in whatever order they came.
    """

    def __init__(self, plan: Plan, store: Store) -> None:
        self.plan = plan
        tried = {row.bot for row in store.forfeits() if row.second == TRIAL_OPPONENT}
        self.withdrawn: dict[str, str] = {
            name: failure if name in tried else f"could not start: {failure}"
            for name, failure in store.bots("start_failure").items()
            if name in plan.names
        }
        self.last_deal = dict.fromkeys(self.withdrawn, -1)  # of each bot that was withdrawn
        self.results = {fixture: np.zeros(3, np.int64) for fixture in plan.fixtures}
        self._contiguous = dict.fromkeys(plan.fixtures, 0)  # deals from the first, without a gap
        self._later: dict[Pair, dict[int, int]] = defaultdict(dict)  # other blocks: start, stop
        self._unjudged: list[tuple[int, str, str]] = []  # a heap of deal, bot, opponent
        self._forfeits: dict[str, Counter[str]] = defaultdict(Counter)  # by bot and opponent
        for first, second, start, stop, *results in store.coverage():
            self.add_block((first, second), range(start, stop), results)
        self.add_forfeits(store.forfeits())

    def is_active(self, pair: Pair) -> bool:
        return pair[0] not in self.withdrawn and pair[1] not in self.withdrawn

    def active_fixtures(self) -> list[Pair]:
        return list(filter(self.is_active, self.plan.fixtures))

    def progress(self) -> tuple[int, int]:
        """The deals played and planned, over all fixtures."""
        fixtures = self.active_fixtures()
        games = sum(int(self.results[fixture].sum()) for fixture in fixtures)
        return games // self.plan.rules.sides, self.plan.deals * len(fixtures)

    def gaps(self, fixture: Pair, within: range) -> Iterator[range]:
        """The deals still to be played."""
        start = max(within.start, self._contiguous[fixture])
        for begun, ended in [*sorted(self._later[fixture].items()), (within.stop, within.stop)]:
            if gap := range(start, min(begun, within.stop)):
                yield gap
            start = max(start, ended)

    def add_block(self, fixture: Pair, deals: range, results: Iterable[int]) -> None:
        if fixture in self.results and deals.start < self.plan.deals:
            self.results[fixture] += list(results)
            later = self._later[fixture]
            later[deals.start] = deals.stop
            while self._contiguous[fixture] in later:
                self._contiguous[fixture] = later.pop(self._contiguous[fixture])

    def add_forfeits(self, forfeits: Iterable[ForfeitRow]) -> None:
        """Call it after `add_block`, with that block's forfeits or none."""
        for row in forfeits:
            if (row.first, row.second) in self.results and not self.plan.has_trials:
                heapq.heappush(self._unjudged, (row.deal, row.bot, row.opponent))
        while self._unjudged and self._unjudged[0][0] < self._deals_complete():
            self._judge(self._unjudged[0][0])

    def _deals_complete(self) -> int:
        return min((self._contiguous[fixture] for fixture in self.active_fixtures()), default=0)

    def _judge(self, deal: int) -> None:
        offenders = set()
        while self._unjudged and self._unjudged[0][0] == deal:
            _, bot, opponent = heapq.heappop(self._unjudged)
            if self.is_active((bot, opponent)):
                self._forfeits[bot][opponent] += 1
                offenders.add(bot)
        fixtures, out = self.active_fixtures(), set(self.withdrawn)
        for bot in sorted(offenders):
            games = (deal + 1) * self.plan.rules.sides * sum(bot in each for each in fixtures)
            count = sum(n for opponent, n in self._forfeits[bot].items() if opponent not in out)
            if 0 < self.plan.withdraw_after <= count and 4 * count >= games:
                self.withdrawn[bot] = f"forfeited {count} of its first {games} games"
                self.last_deal[bot] = deal


@dataclass(frozen=True)
class TournamentProgress:
    """How far a tournament has come. Deals are counted over all of its pairings."""

    played: int
    planned: int
    leaders: list[Leader]
    withdrawn: list[str]


class Scheduler:
    def __init__(
        self,
        plan: Plan,
        entrants: Iterable[Entrant],
        store: Store,
        executor: Executor,
        progress: Callable[[TournamentProgress], None] | None = None,
    ) -> None:
        self._plan, self._store, self._executor = plan, store, executor
        self._entrants = {entrant.name: entrant for entrant in entrants}
        self._progress = progress
        self._scoreboard = Scoreboard(plan, store)
        self._sizes: dict[Pair, int] = {}
        self._reported_at = 0.0

    def run(self) -> None:
        self._report_progress(now=True)
        self._run_jobs(self._start_up_jobs())
        self._scoreboard = Scoreboard(self._plan, self._store)
        self._run_jobs(self._playing_jobs(self._stages()))
        self._report_progress(now=True)

    def _start_up_jobs(self) -> Iterator[Job]:
        """A bot that cannot start would cost its whole start-up time in every game."""
        everything = range(self._plan.deals)
        to_play = {
            name
            for fixture in self._plan.fixtures
            if self._is_active(fixture) and any(self._scoreboard.gaps(fixture, everything))
            for name in fixture
        }
        # One that has played so many deals has passed its trial, and is not judged again.
        stops = ((pair, stop) for *pair, _, stop, _, _, _ in self._store.coverage())
        tried = {name for pair, stop in stops if stop >= self._plan.trial_deals for name in pair}
        for name, entrant in self._entrants.items():
            is_due = name in to_play or self._scoreboard.last_deal.get(name) == -1
            if is_due and (entrant.is_outside or entrant.failure):
                has_trial = entrant.is_outside and self._plan.trial_deals > 0 and name not in tried
                yield Job(self._plan, (entrant,), has_trial=has_trial)

    def _stages(self) -> Iterator[range]:
        """Every pairing plays a few deals before any plays many. A stage may restart the bots."""
        start = 0
        while start < self._plan.deals:
            stop = max(8 * start, SAMPLED_DEALS)
            if not self._plan.has_trials and start < 16:  # so that broken bots show early
                stop = max(1, 4 * start)
            yield range(start, min(stop, self._plan.deals))
            start = stop

    def _playing_jobs(self, stages: Iterable[range]) -> Iterator[Job]:
        for stage in stages:
            for fixture in self._plan.fixtures:
                entrants = tuple(self._entrants[name] for name in fixture)
                for gap in list(self._scoreboard.gaps(fixture, stage)):
                    while gap and self._is_active(fixture):
                        size = self._sizes.get(fixture, 1)
                        deals, gap = gap[:size], gap[size:]
                        yield Job(self._plan, entrants, deals)

    def _run_jobs(self, jobs: Iterator[Job]) -> None:
        under_way: dict[Future[JobResult], Job] = {}
        while True:
            while len(under_way) < self._executor.capacity() and (job := next(jobs, None)):
                under_way[self._executor.submit(job)] = job
            if not any(not job.deals or self._is_active(job.names) for job in under_way.values()):
                if job := next(jobs, None):
                    under_way[self._executor.submit(job)] = job
                    continue
                return
            for future in wait(under_way, PROGRESS_EVERY_SECONDS, FIRST_COMPLETED).done:
                job, done = under_way.pop(future), future.result()
                self._note_conditions(done.conditions)
                if job.deals:
                    self._sizes[job.names] = _next_size(len(job.deals), done.seconds)
                self._accept(job, done)
            self._report_progress()

    def _note_conditions(self, sentence: str) -> None:
        if sentence and sentence not in self._plan.conditions:
            self._plan = replace(self._plan, conditions=(*self._plan.conditions, sentence))
            self._store.set_plan(self._plan)

    def _is_active(self, fixture: Pair) -> bool:
        return self._scoreboard.is_active(fixture)

    def _accept(self, job: Job, done: JobResult) -> None:
        if done.rows:
            self._store_rows(done.rows)
        else:
            error = done.start_failure
            failure, output = (error.reason, error.output) if error else (None, None)
            self._store.note_start(job.names[0], failure, output, done.trial_forfeits)

    def _store_rows(self, rows: Rows) -> None:
        self._store.add(rows, self._plan.is_match)
        block = rows.block
        results = block.wins, block.ties, block.losses
        self._scoreboard.add_block(
            (block.first, block.second), range(block.start, block.stop), results
        )
        self._scoreboard.add_forfeits(rows.forfeits)

    def _report_progress(self, now: bool = False) -> None:
        if self._progress and (
            now or time.monotonic() - self._reported_at > PROGRESS_EVERY_SECONDS
        ):
            scoreboard = self._scoreboard
            results = {
                fixture: scoreboard.results[fixture] for fixture in scoreboard.active_fixtures()
            }
            self._progress(
                TournamentProgress(
                    *scoreboard.progress(), leaderboard(results), [*scoreboard.withdrawn]
                )
            )
            self._reported_at = time.monotonic()


def _next_size(deals: int, seconds: float) -> int:
    """How many deals to play next, when so many took so long."""
    return max(1, min(int(deals * JOB_SECONDS / max(seconds, 1e-6)), 8 * deals, LONGEST_JOB))
