"""A run of deals for a worker to play, and what is kept of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from scopa_agents.arena.entrants import Entrant
from scopa_agents.arena.kernels import LOSS, WIN
from scopa_agents.arena.plan import Plan
from scopa_agents.arena.play import Outcomes, record_of
from scopa_agents.arena.store import Block, DefeatRow, ForfeitRow, RecordRow, Rows
from scopa_agents.external.errors import BotError
from scopa_env import records

# The report shows each bot's heaviest defeats in these first deals, where moves are kept.
SAMPLED_DEALS = 128
DEFEATS_SHOWN = 3


@dataclass(frozen=True)
class Job:
    """With a single entrant, the job is to see whether it starts, and passes its trial."""

    plan: Plan
    entrants: tuple[Entrant, ...]
    deals: range = range(0)
    has_trial: bool = False

    @property
    def names(self) -> tuple[str, str]:
        return self.entrants[0].name, self.entrants[-1].name

    @property
    def players(self) -> tuple[str, str]:
        return self.entrants[0].player, self.entrants[-1].player

    @property
    def is_sampled(self) -> bool:
        return bool(self.plan.out) and self.deals.start < SAMPLED_DEALS


@dataclass(frozen=True)
class JobResult:
    """A match gets `outcomes`, since it may want only their first deals; a tournament, `rows`."""

    seconds: float = 0.0
    rows: Rows | None = None
    outcomes: Outcomes | None = field(default=None, repr=False)
    start_failure: BotError | None = None
    trial_forfeits: Sequence[ForfeitRow] = ()  # of a bot that failed its trial
    conditions: str = ""  # how its bots were confined


def rows_of(job: Job, outcomes: Outcomes) -> Rows:
    kept: list[RecordRow] = [
        (*job.names, deal, game, _line(job, outcomes, deal, game))
        for deal, game in outcomes.moves
        if job.plan.record or (job.is_sampled and deal == 0)
    ]
    defeats = list(_heaviest_defeats(job, outcomes)) if job.is_sampled else []
    return Rows(Block.pack(job.names, outcomes), forfeit_rows(job, outcomes), kept, defeats)


def forfeit_rows(job: Job, outcomes: Outcomes) -> list[ForfeitRow]:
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


def _heaviest_defeats(job: Job, outcomes: Outcomes) -> Iterator[DefeatRow]:
    start, leads = outcomes.deals.start, np.abs(outcomes.leads).tolist()
    forfeited = {(fault.deal, fault.game) for fault in outcomes.faults}
    for bot, result in zip(job.names, (LOSS, WIN), strict=True):
        lost = sorted(
            (-leads[row][game], start + row, game)
            for row, game in np.argwhere(outcomes.results == result).tolist()
            if (start + row, game) not in forfeited
        )
        for lead, deal, game in lost[:DEFEATS_SHOWN]:
            yield DefeatRow(*job.names, deal, game, bot, lead, _line(job, outcomes, deal, game))


def _line(job: Job, outcomes: Outcomes, deal: int, game: int) -> str:
    return records.dumps(record_of(outcomes, job.players, deal, game))
