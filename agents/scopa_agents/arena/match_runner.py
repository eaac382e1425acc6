"""A match: two agents, the same deals from every side. It runs as a tournament of one fixture."""

import itertools
import json
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from scopa_agents.arena.entrants import Entrant
from scopa_agents.arena.executors import Executor, LazyPool, local_executor
from scopa_agents.arena.jobs import SAMPLED_DEALS, Job, JobResult, rows_of
from scopa_agents.arena.match_result import MatchResult, summarise_match
from scopa_agents.arena.plan import Pair, Plan
from scopa_agents.arena.play import Outcomes
from scopa_agents.arena.reports import outputs_in, write_match_reports
from scopa_agents.arena.resume import open_results
from scopa_agents.arena.roster import read_opponents
from scopa_agents.arena.scheduler import Scheduler
from scopa_agents.arena.seeds import game_seeds, player_seeds
from scopa_agents.arena.settings import DEFAULT_DEALS, Settings
from scopa_agents.arena.sprt import SequentialTest, Sprt
from scopa_agents.arena.store import Store
from scopa_agents.loading import Team
from scopa_agents.locking import check_not_results
from scopa_agents.stand_ins import rules_for
from scopa_env import Rules
from scopa_env.checks import check_bool, check_path, public_seed
from scopa_env.records import Writer
from scopa_env.rules import changed_fields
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
    fresh_decks: bool | None = None,
    trust: bool = False,
    memory: int = Settings.memory,
) -> MatchResult:
    """Play each deal once with `a` on each side, and `b` on all the others.

    An agent is an object, a spec, or a pair of them for a mixed partnership.

    Args:
        rules: A `Rules` or a preset's name. By default they are those of the training runs that
            play, or else `scopa`.
        deals: 1,000 by default. With `sprt` it is a ceiling, 100,000 by default.
        seed: Fixes the decks and the agents' random numbers. If none is given, one is drawn.
        sprt: Stop as soon as a sequential test decides. Give an `Sprt` to set its error rates.
        record: A file of records, to which the games are added. With `out`, it gets each game once.
        move_time: The seconds that a bot in its own process has for a move. If it takes longer or
            fails, the match stops with a `BotError`.
        progress: Called now and then with the deals played and the deals planned.
        workers: The number of processes, which does not change the result. `None` takes every core
            once the agents have thought for a second, as the command does.
        out: A folder for the games, `report.html` and `results.json`. A match that is there already
            is resumed, and more `deals` are added to it. Other rules, agents, seeds or tests are
            refused.
        fresh_decks: Give every game decks of its own. An outside bot never sees a deck twice
            anyway, but an object could remember one. By default it is as in `out`, or else false.
        trust: Run outside bots unconfined, in their own folders and with your rights.
        memory: The megabytes that a confined bot may use.
    """
    rules = rules_for([a, b], rules)
    test = sprt if isinstance(sprt, Sprt) else Sprt() if check_bool("sprt", sprt) else None
    values = {"deals": deals, "seed": seed, "out": out, "workers": workers, "move_time": move_time}
    values |= {"fresh_decks": fresh_decks, "record": record is not None, "withdraw_after": 0}
    values |= {"trust": trust, "memory": memory}
    given = Settings(**validate_all(values, field_types(Settings)))
    pool = LazyPool() if workers is None else local_executor(given.workers)
    file = None if record is None else check_path("the file", record).absolute()
    if file:
        check_not_results(file, given.out, allowed=["games.jsonl"])
    outputs = {*outputs_in(given.out), *filter(None, [file])}
    first, second = read_opponents((a, b), rules, outputs, trust, workers != 1 or out is not None)
    if first.name == second.name:
        second = replace(second, name=f"{second.name} (2)")
    most = given.deals or (DEFAULT_SPRT_DEALS if test else DEFAULT_DEALS)
    plan = Plan.of(given, (first, second), rules=rules, deals=most, is_match=True, sprt=test)
    folder = plan.out
    with ExitStack() as stack:
        opened = open_results(plan, given, (first, second))
        plan, (first, second), store = stack.enter_context(opened)
        stack.enter_context(closing(pool))
        scheduler = _MatchScheduler(plan, (first, second), store, pool, progress)
        if file:
            scheduler.record_in(file)
        decision = scheduler.decide()
        pool.close()
        result = summarise_match(plan, store, (first.player, second.player), decision)
        if folder:
            write_match_reports(result, plan, store, folder, file)
        return result


class _RecordFile:
    """A match's file of records, which may hold other matches too. Nothing leaves it."""

    def __init__(self, path: Path, plan: Plan, players: Pair, is_resumed: bool) -> None:
        self.path, self._plan, self._players = path, plan, players
        self._games: dict[int, tuple[int, int]] = {}  # that it began with, by their lines' hashes
        self._is_ready = False
        if is_resumed and path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                lines = map(str.strip, file)
                self._games = {hash(line): game for line in lines if (game := self._game_of(line))}

    def games(self) -> set[tuple[int, int]]:
        return set(self._games.values())

    def add(self, lines: Iterable[str]) -> None:
        """Those that it lacks. No file is begun for agents that turn out not to play."""
        if not self._is_ready:
            Writer(self.path).close()  # which refuses another kind of file, and mends a cut line
            self._is_ready = True
        with self.path.open("a", encoding="utf-8", newline="") as file:
            file.writelines(f"{line}\n" for line in lines if hash(line) not in self._games)

    def _game_of(self, line: str) -> tuple[int, int] | None:
        """The deal and game, if it is a record of this match."""
        plan, rules = self._plan, self._plan.rules
        with suppress(ValueError, TypeError, LookupError, OverflowError):
            record = json.loads(line)
            deal, game, seeds = (record["metadata"][key] for key in ("deal", "game", "seeds"))
            deals = range(deal, deal + 1)
            deck = game_seeds(plan.seed, deals, rules.sides, "", plan.fresh_decks)[0, game]
            players = [self._players[seat % rules.sides != game] for seat in range(rules.players)]
            found = [record[key] for key in ("seed", "rules", "players")]
            is_alike = found == [public_seed(deck), changed_fields(rules), players]
            if is_alike and seeds == player_seeds(plan.seed, deals, rules)[0, game].tolist():
                return deal, game
        return None


class _MatchScheduler(Scheduler):
    """Takes the deals in their order, whoever played them, up to the one that decides the test."""

    def __init__(
        self,
        plan: Plan,
        entrants: Sequence[Entrant],
        store: Store,
        workers: Executor,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        super().__init__(plan, entrants, store, workers)
        self._report = progress or (lambda played, planned: None)
        self._file: _RecordFile | None = None
        scale = plan.rules.sides * (plan.rules.sides - 1)
        self._test = plan.sprt and SequentialTest(plan.sprt, scale, widest_margin(plan.rules))
        self._played = store.last_deal()
        self._early: dict[int, tuple[Job, JobResult]] = {}  # by their first deal

    def record_in(self, path: Path) -> None:
        """First add the stored games that the file lacks.

        The store has the records of the last block, which a stop may have kept from the file. Any
        others are played again, and must end as they did.
        """
        plan, entrants, lacking = self._plan, tuple(self._entrants.values()), 0
        self._file = file = _RecordFile(path, plan, Job(plan, entrants).players, self._played > 0)
        recorded, sides, (fixture,) = file.games(), plan.rules.sides, plan.fixtures
        for block in list(self._store.blocks(fixture, range(self._played))):
            job = Job(plan, entrants, range(block.start, block.stop))
            missing = set(itertools.product(job.deals, range(sides))) - recorded
            if not missing:
                continue
            lines = list(self._store.records(fixture, job.deals))
            if len(lines) < len(job.deals) * sides:
                outcomes = cast(Outcomes, self._executor.submit(job).result().outcomes)
                leads = block.unpack(plan.rules)["lead"]
                is_same = not outcomes.faults and np.array_equal(outcomes.leads, leads)
                rows = sorted(rows_of(job, outcomes).records) if is_same else []
                lines = [line for _, _, deal, game, line in rows if (deal, game) in missing]
                lacking += len(missing) - len(lines)
            file.add(lines)
        if lacking:
            message = "%s lacks %d earlier games, which the agents did not play the same way again."
            logging.getLogger(__name__).warning(message, path.name, lacking)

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
        rows = rows_of(job, outcomes)
        self._store_rows(rows)
        if self._file:
            self._file.add(line for *_, line in sorted(rows.records))
        self._played = outcomes.deals.stop
        self._report(self._played, self._plan.deals)
