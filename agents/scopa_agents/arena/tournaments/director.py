"""Handing out the jobs of a tournament or a match, and storing each result as it comes."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace

from scopa_agents.arena.playing import BATCH
from scopa_agents.arena.tournaments.entrants import Entrant
from scopa_agents.arena.tournaments.jobs import SAMPLED_DEALS, Done, Job
from scopa_agents.arena.tournaments.ledger import Ledger
from scopa_agents.arena.tournaments.plan import Pair, Plan
from scopa_agents.arena.tournaments.ratings import Leader, leaderboard
from scopa_agents.arena.tournaments.store import Rows, Store
from scopa_agents.arena.tournaments.workers import Workers

JOB_SECONDS = 0.5
LONGEST_JOB = 16 * BATCH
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
        progress: Callable[[Progress], None] | None = None,
    ) -> None:
        self._plan, self._store, self._workers = plan, store, workers
        self._entrants = {entrant.name: entrant for entrant in entrants}
        self._progress = progress
        self._job = Job(
            plan.rules,
            plan.seed,
            plan.limits,
            entrants=(),
            record=record,
            has_report=store.path is not None,
            fresh_decks=plan.fresh_decks,
            is_match=plan.is_match,
        )
        self._ledger = Ledger(plan, store)
        self._sizes: dict[Pair, int] = {}
        self._told_at = 0.0

    def run(self) -> None:
        self._tell_progress(now=True)
        self._carry_out(self._start_up_jobs())
        self._ledger = Ledger(self._plan, self._store)
        self._carry_out(self._playing_jobs([range(1)]))
        self._carry_out(self._playing_jobs(self._later_stages()))
        self._tell_progress(now=True)

    def _start_up_jobs(self) -> Iterator[Job]:
        """A bot that cannot start would cost its whole start-up time in every game."""
        everything = range(self._plan.deals)
        to_play = {
            name
            for fixture in self._plan.fixtures
            if self._is_active(fixture) and any(self._ledger.gaps(fixture, everything))
            for name in fixture
        }
        for name, entrant in self._entrants.items():
            is_due = name in to_play or self._ledger.last_deal.get(name) == -1
            if is_due and (entrant.is_outside or entrant.failure):
                yield replace(self._job, entrants=(entrant,))

    def _later_stages(self) -> Iterator[range]:
        """Every pairing plays a few deals before any plays many, so that broken bots show early.

        Each stage may start every bot again, so the small ones end once all bots look sound.
        """
        start = 1
        while start < self._plan.deals:
            stop = 8 * start
            if start < SAMPLED_DEALS:
                is_small = start < 16 and not self._ledger.all_look_sound(start)
                stop = 4 * start if is_small else SAMPLED_DEALS
            yield range(start, min(stop, self._plan.deals))
            start = stop

    def _playing_jobs(self, stages: Iterable[range]) -> Iterator[Job]:
        for stage in stages:
            for fixture in self._plan.fixtures:
                entrants = tuple(self._entrants[name] for name in fixture)
                for gap in list(self._ledger.gaps(fixture, stage)):
                    while gap and self._is_active(fixture):
                        size = self._sizes.get(fixture, 1)
                        deals, gap = gap[:size], gap[size:]
                        yield replace(self._job, entrants=entrants, deals=deals)

    def _carry_out(self, jobs: Iterator[Job]) -> None:
        under_way: dict[Future[Done], Job] = {}
        while True:
            while len(under_way) < self._workers.capacity() and (job := next(jobs, None)):
                under_way[self._workers.submit(job)] = job
            if not any(not job.deals or self._is_active(job.names) for job in under_way.values()):
                if job := next(jobs, None):
                    under_way[self._workers.submit(job)] = job
                    continue
                return
            for future in wait(under_way, PROGRESS_EVERY_SECONDS, FIRST_COMPLETED).done:
                job, done = under_way.pop(future), future.result()
                if job.deals:
                    self._sizes[job.names] = _next_size(len(job.deals), done.seconds)
                self._book(job, done)
            self._tell_progress()

    def _is_active(self, fixture: Pair) -> bool:
        return self._ledger.is_active(fixture)

    def _book(self, job: Job, done: Done) -> None:
        if done.rows:
            self._keep(done.rows)
        else:
            error = done.start_failure
            failure, output = (error.reason, error.output) if error else (None, None)
            self._store.note_start(job.names[0], failure, output)

    def _keep(self, rows: Rows) -> None:
        self._store.add(rows)
        block = rows.block
        results = block.wins, block.ties, block.losses
        self._ledger.add_block((block.first, block.second), range(block.start, block.stop), results)
        self._ledger.add_forfeits(rows.forfeits)

    def _tell_progress(self, now: bool = False) -> None:
        if self._progress and (now or time.monotonic() - self._told_at > PROGRESS_EVERY_SECONDS):
            ledger = self._ledger
            results = {fixture: ledger.results[fixture] for fixture in ledger.active_fixtures()}
            self._progress(Progress(*ledger.progress(), leaderboard(results), [*ledger.withdrawn]))
            self._told_at = time.monotonic()


def _next_size(deals: int, seconds: float) -> int:
    """How many deals to play next, when so many took so long."""
    return max(1, min(int(deals * JOB_SECONDS / max(seconds, 1e-6)), 8 * deals, LONGEST_JOB))
