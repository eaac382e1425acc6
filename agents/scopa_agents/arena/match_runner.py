"""A match: two agents, the same deals from every side. It runs as a tournament of one fixture."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from pathlib import Path

from scopa_agents.arena.entrants import (
    Entrant,
    read_team,
    unwatched_entrant,
    warn_of_unwatched,
    watched_entrant,
)
from scopa_agents.arena.executors import Executor, LazyPool, local_executor
from scopa_agents.arena.jobs import SAMPLED_DEALS, Job, JobResult, rows_of
from scopa_agents.arena.match_result import MatchResult, summarise_match, write_match_json
from scopa_agents.arena.plan import Pair, Plan
from scopa_agents.arena.play import Outcomes, record_of
from scopa_agents.arena.reports import PAGE, RESULTS, report_file
from scopa_agents.arena.resume import open_results
from scopa_agents.arena.scheduler import Scheduler
from scopa_agents.arena.settings import DEFAULT_DEALS, Settings
from scopa_agents.arena.sprt import SequentialTest, Sprt
from scopa_agents.arena.store import Store
from scopa_agents.loading import Team
from scopa_agents.stand_ins import rules_for
from scopa_env import Rules
from scopa_env.checks import check_bool
from scopa_env.records import Writer
from scopa_env.scoring import widest_margin
from scopa_env.settings import field_types, validate_all

DEFAULT_SPRT_DEALS = 100_000


def match(
    a: Team,
    b: Team,
    rules: Rules | str | None = None,
    deals: int | float | str | None = None,
    seed: int | None = None,
    *,
    sprt: bool | Sprt = False,
    record: str | Path | None = None,
    move_time: float = 60.0,
    progress: Callable[[int, int], None] | None = None,
    workers: int | None = 1,
    out: str | Path | None = None,
    fresh_decks: bool = False,
) -> MatchResult:
    """Play each deal once with `a` on each side, and `b` on all the others.

    An agent is an object, a spec, or a pair of them for a mixed partnership.

    Args:
        rules: A `Rules` or a preset's name. By default they are those of the training runs that
            play, or else `scopa`.
        deals: 1,000 by default. With `sprt` it is a ceiling, 100,000 by default.
        seed: Fixes the decks and the agents' random numbers. If none is given, one is drawn.
        sprt: Stop as soon as a sequential test decides. Give an `Sprt` to set its error rates.
        record: A file of records, to which the games are added.
        move_time: The seconds that a bot in its own process has for a move. If it takes longer or
            fails, the match stops with a `BotError`.
        progress: Called now and then with the deals played and the deals planned.
        workers: The number of processes, which does not change the result. `None` takes every core
            once the agents have thought for a second, as the command does.
        out: A folder for the games, `report.html` and `results.json`. A match that is there already
            is resumed, and more `deals` are added to it. Other rules, agents, seeds or tests are
            refused.
        fresh_decks: Give every game decks of its own, so that no bot can remember them.
    """
    rules = rules_for([a, b], rules)
    test = sprt if isinstance(sprt, Sprt) else Sprt() if check_bool("sprt", sprt) else None
    values = {"deals": deals, "seed": seed, "out": out, "workers": workers, "move_time": move_time}
    values |= {"fresh_decks": fresh_decks, "record": record is not None, "withdraw_after": 0}
    given = Settings(**validate_all(values, field_types(Settings)))
    pool = LazyPool() if workers is None else local_executor(given.workers)
    first, second = _read_entrants(a, b, rules, is_watched=workers != 1 or out is not None)
    most = given.deals or (DEFAULT_SPRT_DEALS if test else DEFAULT_DEALS)
    names = first.name, second.name
    plan = Plan.of(given, names, rules=rules, deals=most, is_match=True, sprt=test)
    folder = plan.out
    with ExitStack() as stack:
        opened = open_results(plan, given, (first, second))
        plan, (first, second), store = stack.enter_context(opened)
        stack.enter_context(closing(pool))
        if folder:
            warn_of_unwatched((first, second))
        # No file is begun for agents that turn out not to play.
        writer = None if record is None else cache(lambda: stack.enter_context(Writer(record)))
        decision = _MatchScheduler(plan, (first, second), store, pool, writer, progress).decide()
        pool.close()
        result = summarise_match(plan, store, (first.player, second.player), decision)
        if folder:
            _write_reports(result, plan, store, folder)
        return result


def _read_entrants(a: Team, b: Team, rules: Rules, is_watched: bool) -> tuple[Entrant, Entrant]:
    first, second = (
        (watched_entrant if is_watched else unwatched_entrant)(name, members, rules)
        for name, members in (read_team(a, rules), read_team(b, rules))
    )
    if first.name == second.name:
        second = replace(second, name=f"{second.name} (2)")
    return first, second


def _write_reports(result: MatchResult, plan: Plan, store: Store, folder: Path) -> None:
    from scopa_agents.arena.html_report import render_match_page

    with report_file(folder / RESULTS) as file:
        write_match_json(result, file)
    with report_file(folder / PAGE) as file:
        file.write(render_match_page(result, plan, store))


class _MatchScheduler(Scheduler):
    """Takes the deals in their order, whoever played them, up to the one that decides the test."""

    def __init__(
        self,
        plan: Plan,
        entrants: Sequence[Entrant],
        store: Store,
        workers: Executor,
        writer: Callable[[], Writer] | None,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        super().__init__(plan, entrants, store, workers)
        self._writer, self._report = writer, progress or (lambda played, planned: None)
        scale = plan.rules.sides * (plan.rules.sides - 1)
        self._test = plan.sprt and SequentialTest(plan.sprt, scale, widest_margin(plan.rules))
        self._played = store.last_deal()
        self._early: dict[int, tuple[Job, JobResult]] = {}  # by their first deal

    def decide(self) -> str | None:
        """Play what is missing, and give the test's decision."""
        if self._played:
            self._report(self._played, self._plan.deals)
        if self._test:
            for block in self._store.blocks(self._plan.fixtures[0], range(self._played)):
                self._test.add(block.unpack(self._plan.rules)["lead"].sum(axis=1))
        deals = range(self._plan.deals)
        sampled = SAMPLED_DEALS if self._plan.out else 0
        self._run_jobs(self._playing_jobs([deals[:sampled], deals[sampled:]]))
        return self._test.decision if self._test else None

    def _is_active(self, fixture: Pair) -> bool:
        return not self._test or self._test.decision == "undecided"

    def _accept(self, job: Job, done: JobResult) -> None:
        self._early[job.deals.start] = job, done
        while self._played in self._early and self._is_active(job.names):
            job, done = self._early.pop(self._played)
            assert done.outcomes
            faults = done.outcomes.faults
            if sound := (faults[0].deal if faults else job.deals.stop) - job.deals.start:
                self._take(job, done.outcomes.first(sound))
            if faults and self._is_active(job.names):
                raise faults[0].error

    def _take(self, job: Job, outcomes: Outcomes) -> None:
        if self._test:
            outcomes = outcomes.first(self._test.add(outcomes.leads.sum(axis=1)))
        if self._writer:
            for deal, game in sorted(outcomes.moves):
                self._writer().write(record_of(outcomes, job.players, deal, game))
        self._store_rows(rows_of(job, outcomes))
        self._played = outcomes.deals.stop
        self._report(self._played, self._plan.deals)
