"""What a worker does: seat two entrants, play a run of deals, and pack up the result."""

import json
import time
import warnings
import zlib
from dataclasses import dataclass, field

import numpy as np

from scopa_agents.arena.kernels import LOSS, TIE, WIN
from scopa_agents.arena.playing import Outcomes, Table, seats_of_teams
from scopa_agents.arena.recording import record_of
from scopa_agents.arena.teams import Seat, fill_seats
from scopa_agents.arena.tournaments.entrants import Entrant
from scopa_agents.arena.tournaments.store import GAME, Block, ForfeitRow, RecordRow
from scopa_agents.networks.shipped import UntrainedRulesWarning
from scopa_agents.outside.agent import Limits
from scopa_agents.outside.errors import BotError
from scopa_env import Rules, records

# Starting a bot can take longer than a job does, so a worker keeps this much of them waiting.
IDLE_BOT_BYTES = 1 << 30
MAX_IDLE_SEATS = 64


@dataclass(frozen=True)
class Job:
    """With a single entrant, the job is only to see whether it starts."""

    rules: Rules
    seed: int
    limits: Limits
    entrants: tuple[Entrant, ...]
    deals: range = range(0)
    record: bool = False

    @property
    def names(self) -> tuple[str, str]:
        return self.entrants[0].name, self.entrants[-1].name


@dataclass(frozen=True)
class Done:
    seconds: float = 0.0
    block: Block | None = None
    forfeits: list[ForfeitRow] = field(default_factory=list)
    records: list[RecordRow] = field(default_factory=list)
    start_failure: BotError | None = None


class Room:
    """One worker's seats, kept from job to job."""

    def __init__(self) -> None:
        self._seats: dict[tuple[str, int], Seat] = {}  # the longest unused first

    def run(self, job: Job) -> Done:
        # The tournament's own process gave this warning when it read the entrants.
        with warnings.catch_warnings(action="ignore", category=UntrainedRulesWarning):
            return self._try_start(job) if len(job.entrants) == 1 else self._play(job)

    def close(self) -> None:
        while self._seats:
            self._seats.popitem()[1].close()

    def _play(self, job: Job) -> Done:
        started = time.perf_counter()
        first, second = (
            self._seat(entrant, seats, job)
            for entrant, seats in zip(job.entrants, seats_of_teams(job.rules), strict=True)
        )
        self._evict_all_but(len(first) + len(second))
        label = json.dumps(job.names)
        table = Table(job.rules, job.seed, first, second, forfeits=True, label=label)
        outcomes = table.play(job.deals, job.record)
        if outcomes.faults:  # a bot that was started again has read its files again
            for entrant in job.entrants:
                entrant.check_unchanged()
        kept = [(*job.names, *game, _line(job, outcomes, *game)) for game in outcomes.moves]
        block, forfeits = _block(job, outcomes), _forfeits(job, outcomes)
        return Done(time.perf_counter() - started, block, forfeits, kept)

    def _try_start(self, job: Job) -> Done:
        seats = self._seat(job.entrants[0], len(job.entrants[0].members), job)
        self._evict_all_but(len(seats))
        try:
            for seat in seats:
                if seat.process:
                    seat.process.start()
        except BotError as error:
            return Done(start_failure=error)
        return Done()

    def _seat(self, entrant: Entrant, count: int, job: Job) -> list[Seat]:
        seats = []
        for index, member in enumerate(fill_seats(entrant.members, count)):
            seat = self._seats.pop((entrant.name, index), None)
            if seat is None or (seat.process and not seat.process.memory()):
                entrant.check_unchanged()
            seats.append(seat or Seat(member, job.rules, job.limits, quiet=True))
            self._seats[entrant.name, index] = seats[-1]
        return seats

    def _evict_all_but(self, in_use: int) -> None:
        held = 0
        for count, key in enumerate(list(reversed(self._seats))[in_use:]):
            process = self._seats[key].process
            held += process.memory() if process else 0
            if count >= MAX_IDLE_SEATS or (process and held > IDLE_BOT_BYTES):
                self._seats.pop(key).close()


def _block(job: Job, outcomes: Outcomes) -> Block:
    games = np.zeros(outcomes.results.shape, GAME)
    games["lead"], games["result"] = outcomes.leads(), outcomes.results
    for fault in outcomes.faults:
        games["forfeited"][fault.deal - job.deals.start, fault.game] = True
    points = outcomes.points[~games["forfeited"].any(axis=1)].sum(axis=0)
    sums = {"points": points.tolist(), "seconds": outcomes.seconds, "plays": outcomes.plays}
    wins, ties, losses = (int((outcomes.results == result).sum()) for result in (WIN, TIE, LOSS))
    packed = zlib.compress(games.tobytes(), level=1)
    start, stop = job.deals.start, job.deals.stop
    return Block(*job.names, start, stop, wins, ties, losses, packed, json.dumps(sums))


def _forfeits(job: Job, outcomes: Outcomes) -> list[ForfeitRow]:
    return [
        ForfeitRow(
            *job.names,
            deal=fault.deal,
            game=fault.game,
            bot=job.names[fault.team],
            seat=fault.seat,
            kind=fault.error.kind,
            reason=fault.error.reason,
            output=fault.error.output,
            record=_line(job, outcomes, fault.deal, fault.game),
        )
        for fault in outcomes.faults
    ]


def _line(job: Job, outcomes: Outcomes, deal: int, game: int) -> str:
    return records.dumps(record_of(outcomes, job.names, deal, game))
