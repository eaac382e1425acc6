"""Handing out a tournament's jobs, and storing each result as it comes."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from scopa_agents.arena.matches import next_stretch
from scopa_agents.arena.tournaments.entrants import Entrant
from scopa_agents.arena.tournaments.jobs import Done, Job
from scopa_agents.arena.tournaments.ledger import Ledger
from scopa_agents.arena.tournaments.plan import Pair, Plan
from scopa_agents.arena.tournaments.ratings import Leader, leaderboard
from scopa_agents.arena.tournaments.store import Store
from scopa_agents.arena.tournaments.workers import Workers

JOB_SECONDS = 0.5
PROGRESS_EVERY_SECONDS = 0.25


@dataclass(frozen=True)
class Progress:
    """How far a tournament has come. Deals are counted over all of its pairings."""

    played: int
    planned: int
    leaders: list[Leader]
    withdrawn: list[str]


class Director:
    def __init__(
        self,
        plan: Plan,
        entrants: Iterable[Entrant],
        store: Store,
        workers: Workers,
        record: bool,
        progress: Callable[[Progress], None] | None,
    ) -> None:
        self._plan, self._store, self._workers = plan, store, workers
        self._entrants = {entrant.name: entrant for entrant in entrants}
        self._record, self._progress = record, progress
        self._ledger = Ledger(plan, store)
        self._sizes: dict[Pair, int] = {}
        self._told_at = 0.0

    def run(self) -> None:
        self._tell_progress(now=True)
        self._carry_out(self._start_up_jobs())
        self._ledger = Ledger(self._plan, self._store)
        self._carry_out(self._playing_jobs())
        self._tell_progress(now=True)

    def _start_up_jobs(self) -> Iterator[Job]:
        """A bot that cannot start would cost its whole start-up time in every game."""
        everything = range(self._plan.deals)
        to_play = {
            name
            for fixture in self._plan.fixtures
            if self._ledger.is_active(fixture) and any(self._ledger.gaps(fixture, everything))
            for name in fixture
        }
        for name, entrant in self._entrants.items():
            if entrant.is_outside and (name in to_play or self._ledger.last_deal.get(name) == -1):
                yield Job(self._plan.rules, self._plan.seed, self._plan.limits, (entrant,))

    def _playing_jobs(self) -> Iterator[Job]:
        plan = self._plan
        for stage in _stages(plan.deals):
            for fixture in plan.fixtures:
                entrants = tuple(self._entrants[name] for name in fixture)
                for gap in list(self._ledger.gaps(fixture, stage)):
                    while gap and self._ledger.is_active(fixture):
                        size = self._sizes.get(fixture, 1)
                        deals, gap = gap[:size], gap[size:]
                        record = self._record or deals.start == 0  # the report shows deal 0
                        yield Job(plan.rules, plan.seed, plan.limits, entrants, deals, record)

    def _carry_out(self, jobs: Iterator[Job]) -> None:
        under_way: dict[Future[Done], Job] = {}
        while True:
            while len(under_way) < self._workers.capacity() and (job := next(jobs, None)):
                under_way[self._workers.submit(job)] = job
            if not any(self._counts(job) for job in under_way.values()):
                if job := next(jobs, None):
                    under_way[self._workers.submit(job)] = job
                    continue
                return
            for future in wait(under_way, PROGRESS_EVERY_SECONDS, FIRST_COMPLETED).done:
                self._book(under_way.pop(future), future.result())
            self._tell_progress()

    def _counts(self, job: Job) -> bool:
        return not job.deals or self._ledger.is_active(job.names)

    def _book(self, job: Job, done: Done) -> None:
        if (block := done.block) is None:
            error = done.start_failure
            failure, output = (error.reason, error.output) if error else (None, None)
            self._store.note_start(job.names[0], failure, output)
            return
        self._store.add(block, done.forfeits, done.records)
        self._ledger.add_block(job.names, job.deals, (block.wins, block.ties, block.losses))
        self._ledger.add_forfeits(done.forfeits)
        self._sizes[job.names] = next_stretch(len(job.deals), done.seconds, JOB_SECONDS)

    def _tell_progress(self, now: bool = False) -> None:
        if self._progress and (now or time.monotonic() - self._told_at > PROGRESS_EVERY_SECONDS):
            ledger = self._ledger
            results = {fixture: ledger.results[fixture] for fixture in ledger.active_fixtures()}
            self._progress(Progress(*ledger.progress(), leaderboard(results), [*ledger.withdrawn]))
            self._told_at = time.monotonic()


def _stages(deals: int) -> Iterator[range]:
    """Every pairing plays a few deals before any plays many, so that broken bots show early."""
    start, stop = 0, 1
    while start < deals:
        yield range(start, min(stop, deals))
        start, stop = stop, stop * (4 if stop < 16 else 8)
