"""A worker seats two entrants and plays a run of deals.

Run as a script, it takes pickled jobs and gives pickled results, for as long as its input lasts.
"""

import json
import os
import pickle
import time
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import BinaryIO

from scopa_agents.arena.entrants import Entrant, Seat, fill_seats
from scopa_agents.arena.jobs import Job, JobResult, rows_of
from scopa_agents.arena.play import Table, seats_of_teams
from scopa_agents.external.errors import (
    ENOUGH_BYTES,
    BotError,
    HostError,
    shortage_behind,
    spare_bytes,
    spare_descriptors,
)
from scopa_agents.external.process import take_streams, tracker
from scopa_agents.networks.agents import UntrainedRulesWarning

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
        self._seats: dict[tuple[str, int], Seat] = {}  # the longest unused first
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
            return self._try_start(job) if len(job.entrants) == 1 else self._play(job)

    def _play(self, job: Job) -> JobResult:
        started = time.perf_counter()
        first, second = (
            self._seat(entrant, seats, job)
            for entrant, seats in zip(job.entrants, seats_of_teams(job.plan.rules), strict=True)
        )
        self._evict_all_but(len(first) + len(second))
        label = "" if job.plan.is_match else json.dumps(job.names)
        table = Table(
            job.plan.rules,
            job.plan.seed,
            first,
            second,
            not job.plan.is_match,
            label,
            job.plan.fresh_decks,
        )
        outcomes = table.play(job.deals, job.plan.record or job.is_sampled)
        for entrant, seats in zip(job.entrants, (first, second), strict=True):
            _check_if_started(entrant, seats)
        if job.plan.is_match:
            return JobResult(time.perf_counter() - started, outcomes=outcomes)
        rows = rows_of(job, outcomes)
        return JobResult(time.perf_counter() - started, rows)

    def _try_start(self, job: Job) -> JobResult:
        (entrant,) = job.entrants
        seats = self._seat(entrant, len(entrant.members), job)
        self._evict_all_but(len(seats))
        try:
            for seat in seats:
                if seat.process:
                    seat.process.start()
        except BotError as error:
            return JobResult(start_failure=error)
        _check_if_started(entrant, seats)
        return JobResult(start_failure=entrant.failure)

    def _seat(self, entrant: Entrant, count: int, job: Job) -> list[Seat]:
        seats = []
        for index, member in enumerate(fill_seats(entrant.members, count)):
            seat = self._seats.pop((entrant.name, index), None)
            if seat is None:
                entrant.check_unchanged()
            seats.append(
                seat or Seat(member, job.plan.rules, job.plan.limits, quiet=not job.plan.is_match)
            )
            self._seats[entrant.name, index] = seats[-1]
        return seats

    def _evict_all_but(self, in_use: int) -> None:
        idle = list(self._seats)[: len(self._seats) - in_use]
        held = {key: each.memory() for key in idle if (each := self._seats[key].process)}
        for key in idle:
            is_too_much = sum(held.values()) > IDLE_BOT_BYTES or (key in held and _is_tight())
            if len(self._seats) - in_use > self._most_idle or (key in held and is_too_much):
                self._seats.pop(key).close()
                held.pop(key, None)
            elif key in held:
                return


def _check_if_started(entrant: Entrant, seats: list[Seat]) -> None:
    """A bot that has been started has read its files, which may have been edited by then."""
    started = [seat.process for seat in seats if seat.process and seat.process.has_read_files]
    for process in started:
        process.has_read_files = False
    if started:
        entrant.check_unchanged()


def _is_tight() -> bool:
    return spare_descriptors() < _SPARE_DESCRIPTORS or spare_bytes() < _SPARE_BYTES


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


if __name__ == "__main__":
    main()
