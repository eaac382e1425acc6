"""A worker seats two entrants and plays a run of deals.

In a process of its own, it takes pickled jobs and gives pickled results until its input ends.
"""

import os
import pickle
import time
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from typing import BinaryIO

from scopa_agents.arena.entrants import Entrant, Seat, fill_seats
from scopa_agents.arena.jobs import Job, JobResult, forfeit_rows, rows_of
from scopa_agents.arena.plan import TRIAL_OPPONENT
from scopa_agents.arena.play import Table, seats_of_teams
from scopa_agents.arena.store import ForfeitRow
from scopa_agents.external.confinement import TRUSTED
from scopa_agents.external.errors import (
    ENOUGH_BYTES,
    BotError,
    HostError,
    shortage_behind,
    spare_descriptors,
)
from scopa_agents.external.process import take_streams, tracker
from scopa_agents.external.program import Program
from scopa_agents.networks.agents import UntrainedRulesWarning
from scopa_agents.specs import parse_spec
from scopa_env.threads import available_memory

# Starting a bot can take longer than a job does, so a worker keeps this much of them waiting.
IDLE_BOT_BYTES = 5 << 28
MAX_IDLE_SEATS = 64
# What idle bots must leave: enough for a table of four to start, and for the results' files.
_SPARE_DESCRIPTORS = 32
_SPARE_BYTES = 4 * ENOUGH_BYTES
_SECONDS_BEFORE_RETRY = 0.2


class Worker:
    """One worker's seats, kept from job to job."""

    def __init__(self) -> None:
        self._seats: dict[tuple[str, int, int], Seat] = {}  # the longest unused first
        self._most_idle = MAX_IDLE_SEATS

    def run(self, job: Job) -> JobResult:
        """If the machine lacks something, the job is tried again with fewer bots kept waiting."""
        while True:
            try:
                return self._run(job)
            except Exception as error:
                if not self._most_idle or not (
                    isinstance(error, HostError) or shortage_behind(error)
                ):
                    raise
            self._most_idle = min(self._most_idle, len(self._seats)) // 2
            self.close()
            time.sleep(_SECONDS_BEFORE_RETRY)

    def close(self) -> None:
        while self._seats:
            self._seats.popitem()[1].close()

    def _run(self, job: Job) -> JobResult:
        # A watched entrant gave this warning when it was read.
        silence = warnings.catch_warnings(action="ignore", category=UntrainedRulesWarning)
        with silence if job.entrants[0].watched else nullcontext():
            result = self._try_start(job) if len(job.entrants) == 1 else self._play(job)
        if not any(entrant.is_outside for entrant in job.entrants):
            return result
        confinement = job.plan.confinement
        return replace(result, conditions=confinement.describe() if confinement else TRUSTED)

    def _play(self, job: Job) -> JobResult:
        started, plan = time.perf_counter(), job.plan
        table = self._table(job, plan.label_of(job.names), plan.fresh_decks)
        outcomes = table.play(job.deals, plan.record or job.is_sampled)
        self._check_if_started(job)
        if plan.is_match:
            return JobResult(time.perf_counter() - started, outcomes=outcomes)
        rows = rows_of(job, outcomes)
        return JobResult(time.perf_counter() - started, rows)

    def _try_start(self, job: Job) -> JobResult:
        (entrant,) = job.entrants
        seats = self._seat(entrant, len(entrant.members), job)
        self._evict_all_but(seats)
        try:
            for seat in seats:
                if seat.process:
                    seat.process.start()
        except BotError as error:
            return JobResult(start_failure=error)
        result = self._trial(job) if job.has_trial else JobResult(start_failure=entrant.failure)
        self._check_if_started(job)
        return result

    def _trial(self, job: Job) -> JobResult:
        """Every bot gets the same games, so who else has entered makes no difference."""
        plan, forfeits = job.plan, list[ForfeitRow]()
        random = Entrant(TRIAL_OPPONENT, plan.rules, (parse_spec("random"),), player="random")
        job = replace(job, entrants=(*job.entrants, random))
        table = self._table(job, "trial", fresh_decks=True)
        for deal in range(plan.trial_deals):
            forfeits += forfeit_rows(job, table.play(range(deal, deal + 1)))
            if len(forfeits) >= plan.withdraw_after:
                reason = f"forfeited {len(forfeits)} of {(deal + 1) * plan.rules.sides} trial games"
                return JobResult(start_failure=BotError("exit", reason), trial_forfeits=forfeits)
        return JobResult()

    def _table(self, job: Job, label: str, fresh_decks: bool) -> Table:
        """In a match, each game of a deal has its own processes, so none sees a deck twice."""
        plan, (first, second), sizes = job.plan, job.entrants, seats_of_teams(job.plan.rules)
        teams = [
            (self._seat(first, sizes[0], job, game), self._seat(second, sizes[1], job, game))
            for game in range(plan.rules.sides if plan.is_match and not fresh_decks else 1)
        ]
        self._evict_all_but([seat for both in teams for team in both for seat in team])
        return Table(plan.rules, plan.seed, teams, not plan.is_match, label, fresh_decks)

    def _seat(self, entrant: Entrant, count: int, job: Job, game: int = 0) -> list[Seat]:
        plan, seats = job.plan, []
        for index, member in enumerate(fill_seats(entrant.members, count)):
            key = entrant.name, index, game if isinstance(member, Program) else 0
            seat = self._seats.pop(key, None)
            if seat is None:
                entrant.check_unchanged(plan.trust)
                seat = plan.seat(member, quiet=not plan.is_match)
            self._seats[key] = seat
            seats.append(seat)
        return seats

    def _check_if_started(self, job: Job) -> None:
        """A bot that has been started has read its files, which may have been edited by then."""
        for entrant in job.entrants:
            for (name, *_), seat in self._seats.items():
                if name == entrant.name and seat.process and seat.process.has_read_files:
                    seat.process.has_read_files = False
                    entrant.check_unchanged(job.plan.trust)

    def _evict_all_but(self, in_use: list[Seat]) -> None:
        idle = [key for key, seat in self._seats.items() if seat not in in_use]
        held = {key: each.memory() for key in idle if (each := self._seats[key].process)}
        for key in list(idle):
            is_too_much = sum(held.values()) > IDLE_BOT_BYTES or (key in held and _is_tight())
            if len(idle) > self._most_idle or (key in held and is_too_much):
                self._seats.pop(key).close()
                idle.remove(key)
                held.pop(key, None)
            elif key in held:
                return


def _is_tight() -> bool:
    return spare_descriptors() < _SPARE_DESCRIPTORS or available_memory() < _SPARE_BYTES


def _run(worker: Worker, job: Job, results: BinaryIO) -> None:
    try:
        reply = pickle.dumps(worker.run(job))
    except BaseException as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        try:
            reply = pickle.dumps(error if isinstance(error, Exception) else RuntimeError(error))
        except Exception:
            reply = pickle.dumps(RuntimeError(traceback.format_exc()))
    results.write(reply)
    results.flush()


def main() -> None:
    jobs, results = take_streams()
    # Jobs run aside, so that the end of the input is seen in the middle of one too.
    worker, aside = Worker(), ThreadPoolExecutor(1)
    try:
        while True:
            aside.submit(_run, worker, pickle.load(jobs), results)
    finally:
        with tracker.lock:
            tracker.end_all()
            os._exit(0)
